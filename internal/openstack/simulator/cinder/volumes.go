package cinder

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func volumeMetadata() schema.Check { return novastyle.MetadataOf(schema.Text(1, 255)) }

func volumeFields() schema.Fields {
	none := schema.Nullable(schema.OneOf()) // what is not simulated, which the openstack command sends as null
	return schema.Fields{
		"name":                schema.Mutable(schema.Nullable(schema.ShortText), nil),
		"description":         schema.Mutable(schema.Nullable(schema.ShortText), nil),
		"metadata":            schema.Mutable(schema.Nullable(volumeMetadata()), nil),
		"size":                schema.CreateOnly(schema.Nullable(schema.Integer(1, schema.Unbounded)), nil),
		"volume_type":         schema.CreateOnly(schema.Nullable(schema.ShortText), nil),
		"availability_zone":   schema.CreateOnly(schema.Nullable(schema.ShortText), nil),
		"imageRef":            schema.CreateOnly(schema.Nullable(schema.ShortText), nil),
		"source_volid":        schema.CreateOnly(schema.Nullable(schema.UUID), nil),
		"snapshot_id":         schema.CreateOnly(schema.Nullable(schema.UUID), nil),
		"consistencygroup_id": schema.CreateOnly(none, nil),
		"backup_id":           schema.CreateOnly(schema.Nullable(schema.UUID), nil),
	}
}

// MakeVolume starts to create a volume in the caller's project, from a body that is valid.
func (s *Service) MakeVolume(q *core.Call, in object) *core.Record {
	for _, name := range []string{"name", "description"} {
		if text, ok := in[name].(string); ok {
			in[name] = strings.TrimSpace(text)
		}
	}
	fields := object{
		"name": in["name"], "description": in["description"], "metadata": attr.Merged(attr.Obj(in["metadata"])), "size": in["size"],
		"snapshot_id": in["snapshot_id"], "source_volid": in["source_volid"], "attachments": []any{},
		"bootable": "false", "encrypted": false, "multiattach": false, "user_id": q.Caller.UserID, "created_at": attr.Now(attr.BareMicros),
	}
	ready := object{"status": "available"}
	if root := glance.RootSnapshot(s.glance.Get("images", in["imageRef"])); root != nil && q.Minor >= 46 {
		in = object{"snapshot_id": root, "availability_zone": in["availability_zone"], "volume_type": in["volume_type"]}
	}
	ready = attr.Merged(ready, s.fill(q, in, fields))
	if fields["size"] == nil {
		core.Reject(400, "Invalid input received: Volume size 'None' must be an integer and greater than 0")
	}
	kind := s.volumeType(q, cmp.Or(attr.Str(in["volume_type"]), defaultVolumeType))
	fields["availability_zone"] = s.chooseZone(attr.Str(in["availability_zone"]), kind)
	if s.Has(RoundsSizesUp) {
		ready["size"] = (attr.Int(fields["size"]) + 7) / 8 * 8
	}
	if id := attr.Str(in["imageRef"]); id != "" {
		switch image := s.glance.Get("images", id); {
		case !q.Sees(image):
			core.Reject(400, "Invalid image identifier or unable to access requested image.")
		case image.Fields["status"] != "active":
			core.Reject(400, "Invalid input received: Image %s is not active.", id)
		case glance.Gibibytes(image) > attr.Int(fields["size"]):
			core.Reject(400, "Invalid input received: Volume size %dGB cannot be smaller than the image minDisk size %dGB.", attr.Int(fields["size"]), glance.Gibibytes(image))
		default:
			ready["bootable"], ready["volume_image_metadata"] = "true", attr.Merged(glance.Properties(image), object{
				"image_id": id, "image_name": image.Fields["name"], "min_ram": strconv.Itoa(attr.Int(image.Fields["min_ram"])),
			})
		}
	}
	fields["volume_type"], fields["os-vol-tenant-attr:tenant_id"] = kind.Fields["name"], q.Caller.ID
	s.checkVolumeQuota(q.Caller.ID, "volumes", attr.Int(fields["size"]))
	s.checkNewVolumeQuota(q.Caller.ID, kind.Str("name"), attr.Int(fields["size"]))
	r := s.Draft("volumes", q.Caller.ID, fields)
	r.Hidden["type"] = kind.ID
	if backup := s.Get("backups", in["backup_id"]); backup != nil {
		s.transition(backup, "restoring", object{"status": "available"})
	}
	s.transition(r, "creating", ready)
	return r
}

// fill checks the snapshot, volume or backup that a create names. It adds what follows from that to the request and to the new
// volume's fields, and returns the fields that the volume gets along with the data.
func (s *Service) fill(q *core.Call, in, fields object) object {
	var source, original *core.Record
	switch {
	case in["snapshot_id"] != nil:
		source = s.Find(q, "snapshots", in["snapshot_id"], 404, "Snapshot %s could not be found.")
		original = s.Get("volumes", source.Fields["volume_id"])
		fields["snapshot_id"] = source.ID
	case in["source_volid"] != nil:
		source = s.Find(q, "volumes", in["source_volid"], 404, VolumeNotFound)
		original = source
	case in["backup_id"] != nil && q.Minor < 47:
		core.Reject(400, novastyle.UnknownField, "backup_id")
	case in["backup_id"] != nil:
		source = s.Find(q, "backups", in["backup_id"], 404, backupNotFound)
	default:
		return nil
	}
	if status := source.Str("status"); status != "available" && status != "in-use" {
		core.Reject(400, "Invalid input received: The originating object's status must be one of 'available' values")
	}
	fields["size"] = cmp.Or(attr.Int(fields["size"]), attr.Int(source.Fields["size"]))
	if attr.Int(fields["size"]) < attr.Int(source.Fields["size"]) {
		core.Reject(400, "Invalid input received: Volume size cannot be smaller than the size of its source.")
	}
	if original == nil {
		return restored(source, fields)
	}
	if zone := attr.Str(in["availability_zone"]); zone != "" && zone != original.Str("availability_zone") {
		core.Reject(400, "Invalid input received: Volume must be in the same availability zone as its source")
	}
	in["availability_zone"] = original.Fields["availability_zone"]
	in["volume_type"] = cmp.Or(attr.Str(in["volume_type"]), attr.Str(original.Hidden["type"]))
	return attr.Pick(original.Fields, "bootable", "volume_image_metadata")
}

// chooseZone gives the zone that was asked for, if the cloud has the type there, or else the default.
func (s *Service) chooseZone(asked string, kind *core.Record) string {
	offered := s.zones()
	if only := attr.Str(attr.Obj(kind.Fields["extra_specs"])["RESKEY:availability_zones"]); only != "" {
		offered = strings.Split(strings.ReplaceAll(only, " ", ""), ",")
	}
	if asked != "" && (!slices.Contains(offered, asked) || !slices.Contains(s.zones(), asked)) {
		core.Reject(400, "Availability zone '%s' is invalid.", asked)
	}
	return cmp.Or(asked, offered[0])
}

func (s *Service) volumeRoutes() {
	volume := func(q *core.Call) *core.Record { return s.Find(q, "volumes", q.Args[0], 404, VolumeNotFound) }
	s.On("POST /volumes", func(q *core.Call) (int, any) {
		return 202, object{"volume": s.MakeVolume(q, novastyle.Body(q, "volume", volumeFields(), schema.Post, nil)).Fields}
	})
	list := func(q *core.Call) []*core.Record { return s.list(q, "volumes") }
	novastyle.ReadRoutes(s.Service, "volume", list, volume, func(q *core.Call, r *core.Record) object {
		if q.Minor < 63 {
			return r.Fields
		}
		return attr.Merged(r.Fields, object{"volume_type_id": r.Hidden["type"]})
	})
	s.On("PUT /volumes/*", func(q *core.Call) (int, any) {
		in, r := novastyle.Body(q, "volume", volumeFields(), schema.Put, nil), volume(q)
		if len(in) == 0 {
			core.Reject(400, "Invalid input for field/attribute volume. {} is not valid under any of the given schemas")
		}
		if in["metadata"] == nil {
			delete(in, "metadata")
		}
		r.Set(in)
		return 200, object{"volume": r.Fields}
	})
	s.On("DELETE /volumes/*", func(q *core.Call) (int, any) {
		r := volume(q)
		snapshots := s.Where("snapshots", "volume_id", r.ID)
		if !slices.Contains([]string{"available", "error", "error_restoring", "error_extending"}, r.Str("status")) || len(snapshots) > 0 && !q.Flag("cascade") {
			core.Reject(400, "Invalid volume: Volume status must be available or error or error_restoring or error_extending or error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots after volume transfer.")
		}
		for _, deleted := range append(snapshots, r) {
			s.transition(deleted, "deleting", nil)
		}
		return 202, nil
	})
	s.On("POST /volumes/*/action", func(q *core.Call) (int, any) {
		r := volume(q)
		if attr.Has(q.JSON(), "os-retype") {
			s.retype(q, r)
			return 202, nil
		}
		size := attr.Int(novastyle.Body(q, "os-extend", schema.Fields{"new_size": schema.Required(schema.Integer(1, schema.Unbounded))}, schema.Post, nil)["new_size"])
		if r.Fields["status"] != "available" && (r.Fields["status"] != "in-use" || q.Minor < 42) {
			core.Reject(400, "Invalid volume: Volume %s status must be 'available' to extend, currently %s.", r.ID, r.Str("status"))
		}
		if size <= attr.Int(r.Fields["size"]) {
			core.Reject(400, "Invalid input received: New size for extend must be greater than current size. (current: %d, extended: %d).", attr.Int(r.Fields["size"]), size)
		}
		s.checkVolumeQuota(r.Project, "", size-attr.Int(r.Fields["size"]))
		s.transition(r, "extending", object{"status": r.Fields["status"], "size": size})
		return 202, nil
	})
	novastyle.Entries{
		Path: "/volumes/*/metadata", Field: "metadata", Find: volume, Deleted: 200, Ignored: ".json",
		Check: func(_ *core.Record, metadata object) { novastyle.CheckField("metadata", metadata, volumeMetadata()) },
	}.Serve(s.Service)
}
