package simulator

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const volumeNotFound = "Volume %v could not be found."

func (c *Cloud) cinder() *service {
	s := &service{
		name: Volume, catalogType: c.options.VolumeCatalogType, endpoint: "/v3/{project}", prefix: "/v3/{project}",
		errorBody: computeError, major: 3, maxMinor: 70,
	}
	s.versions = func(q *call) (int, any) {
		version := merged(versionEntry(q, "v3.0", "/v3/"), object{"min_version": "3.0", "version": "3.70"})
		return map[bool]int{true: 300, false: 200}[q.Path == "/"], object{"versions": []any{version}}
	}
	for _, name := range []string{"volumes", "snapshots"} {
		t := c.newTable(name, "volume_id")
		t.touch = func(r *record) { r.f["updated_at"] = now(bareMicros) }
		t.derive = func(r *record) []indexKey { return []indexKey{{"type", str(r.private["type"])}} }
		listAll := func(view func(*record) object) handler {
			return func(q *call) (int, any) {
				records := filterBy(q, c.scope(q, name), "name", "status", "volume_id")
				return c.listing(q, name, afterMarker(q, records, c.get(name, q.Query.Get("marker")), newestFirst, 404), view)
			}
		}
		s.on("GET /"+name+"/detail", func(q *call) (int, any) {
			return listAll(func(r *record) object { return withTypeID(q, r) })(q)
		})
		s.on("GET /"+name, listAll(func(r *record) object {
			if name == "volumes" {
				return pick(r.f, "id", "name")
			}
			return r.f
		}))
	}
	c.volumeRoutes(s)
	c.snapshotRoutes(s)
	c.volumeTypeRoutes(s)
	s.on("GET /os-availability-zone", availabilityZones)
	s.on("PUT /os-quota-sets/*", c.putQuotaSet)
	s.on("GET /limits", func(q *call) (int, any) {
		project := q.caller.id
		return 200, object{"limits": object{"rate": []any{}, "absolute": object{
			"maxTotalVolumes": c.quota(project, "volumes"), "totalVolumesUsed": c.count("volumes", "project", project),
			"maxTotalSnapshots": c.quota(project, "snapshots"), "totalSnapshotsUsed": c.count("snapshots", "project", project),
			"maxTotalVolumeGigabytes": c.quota(project, "gigabytes"), "totalGigabytesUsed": c.gigabytesUsed(project),
		}}}
	})
	return s
}

// withTypeID shows a record as the caller's microversion does: from 3.63, a volume has its type's ID.
func withTypeID(q *call, r *record) object {
	if _, isVolume := r.f["volume_type"]; isVolume && q.minor >= 63 {
		return merged(r.f, object{"volume_type_id": r.private["type"]})
	}
	return r.f
}

func (c *Cloud) gigabytesUsed(project string) (total int) {
	for _, name := range []string{"volumes", "snapshots"} {
		for r := range c.tables[name].index[indexKey{"project", project}] {
			total += num(r.f["size"])
		}
	}
	return total
}

// checkVolumeQuota refuses more gigabytes, and one more of the collection if one is named.
func (c *Cloud) checkVolumeQuota(project, collection string, gigabytes int) {
	if limit := c.quota(project, "gigabytes"); limit >= 0 && c.gigabytesUsed(project)+gigabytes > limit {
		reject(413, "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota. Requested %dG, quota is %dG and %dG has been consumed.", gigabytes, limit, c.gigabytesUsed(project))
	}
	if collection != "" && c.exceeds(project, collection, c.count(collection, "project", project)+1) {
		reject(413, "VolumeLimitExceeded: Maximum number of %s allowed (%d) exceeded for quota '%[1]s'.", collection, c.quota(project, collection))
	}
}

// transition puts a volume or a snapshot in a status, and later makes the changes unless something else has happened to it.
func (c *Cloud) transition(r *record, status string, then object) {
	r.set(object{"status": status})
	c.after(c.options.ChangeTime, r, func() {
		if status == "deleting" {
			r.remove()
		} else if r.f["status"] == status {
			r.set(then)
		}
	})
}

func volumeMetadata() check { return metadataOf(text(1, 255)) }

func volumeFields() schema {
	return schema{
		"name":                {both, nullable(shortText), nil},
		"description":         {both, nullable(shortText), nil},
		"metadata":            {both, nullable(volumeMetadata()), nil},
		"size":                {post, nullable(integer(1, unbounded)), nil},
		"volume_type":         {post, nullable(shortText), nil},
		"availability_zone":   {post, nullable(shortText), nil},
		"imageRef":            {post, nullable(shortText), nil},
		"snapshot_id":         {post, nullable(uuid), nil},
		"source_volid":        {post, nullable(uuid), nil},
		"consistencygroup_id": {post, nullable(uuid), nil},
		"backup_id":           {post, nullable(uuid), nil},
	}
}

func (c *Cloud) makeVolume(q *call, in object) *record {
	for _, name := range []string{"name", "description"} {
		if text, ok := in[name].(string); ok {
			in[name] = strings.TrimSpace(text)
		}
	}
	fields := object{
		"name": in["name"], "description": in["description"], "metadata": merged(obj(in["metadata"])), "size": in["size"],
		"snapshot_id": in["snapshot_id"], "source_volid": in["source_volid"], "availability_zone": "nova", "attachments": []any{},
		"bootable": "false", "encrypted": false, "multiattach": false, "user_id": q.caller.userID, "created_at": now(bareMicros),
	}
	ready := object{"status": "available"}
	for key, collection := range map[string]string{"snapshot_id": "snapshots", "source_volid": "volumes"} {
		if in[key] != nil {
			source := c.owned(q, collection, in[key], 404, "Source %v could not be found.")
			if fields["size"] = cmp.Or(num(in["size"]), num(source.f["size"])); num(fields["size"]) < num(source.f["size"]) {
				reject(400, "Invalid input received: Volume size cannot be smaller than the size of its source.")
			}
			ready = merged(ready, pick(source.f, "bootable", "volume_image_metadata"))
		}
	}
	if fields["size"] == nil {
		reject(400, "Invalid input received: Volume size 'None' must be an integer and greater than 0")
	}
	if zone := str(in["availability_zone"]); zone != "" && zone != "nova" {
		reject(400, "Availability zone '%s' is invalid.", zone)
	}
	if id := str(in["imageRef"]); id != "" {
		switch image := c.get("images", id); {
		case image == nil || !seesImage(q, image):
			reject(400, "Invalid image identifier or unable to access requested image.")
		case image.f["status"] != "active":
			reject(400, "Invalid input received: Image %s is not active.", id)
		case imageGibibytes(image) > num(fields["size"]):
			reject(400, "Invalid input received: Volume size %dGB cannot be smaller than the image minDisk size %dGB.", num(fields["size"]), imageGibibytes(image))
		default:
			ready["bootable"], ready["volume_image_metadata"] = "true", merged(imageProperties(image), object{
				"image_id": id, "image_name": image.f["name"], "min_ram": strconv.Itoa(num(image.f["min_ram"])),
			})
		}
	}
	kind := c.volumeType(q, cmp.Or(str(in["volume_type"]), defaultVolumeType))
	fields["volume_type"], fields["os-vol-tenant-attr:tenant_id"] = kind.f["name"], q.caller.id
	c.checkVolumeQuota(q.caller.id, "volumes", num(fields["size"]))
	r := c.draft("volumes", q.caller.id, fields)
	r.private["type"] = kind.id
	c.transition(r, "creating", ready)
	return r
}

func (c *Cloud) volumeRoutes(s *service) {
	volume := func(q *call) *record { return c.owned(q, "volumes", q.args[0], 404, volumeNotFound) }
	s.on("POST /volumes", func(q *call) (int, any) {
		return 202, object{"volume": c.makeVolume(q, q.body("volume", volumeFields(), post, nil)).f}
	})
	s.on("GET /volumes/*", func(q *call) (int, any) { return 200, object{"volume": withTypeID(q, volume(q))} })
	s.on("PUT /volumes/*", func(q *call) (int, any) {
		in, r := q.body("volume", volumeFields(), put, nil), volume(q)
		if len(in) == 0 {
			reject(400, "Invalid input for field/attribute volume. {} is not valid under any of the given schemas")
		}
		if in["metadata"] == nil {
			delete(in, "metadata")
		}
		r.set(in)
		return 200, object{"volume": r.f}
	})
	s.on("DELETE /volumes/*", func(q *call) (int, any) {
		r := volume(q)
		snapshots := c.where("snapshots", "volume_id", r.id)
		if !slices.Contains([]string{"available", "error", "error_restoring", "error_extending"}, r.str("status")) || len(snapshots) > 0 && !spells(q.Query.Get("cascade"), true) {
			reject(400, "Invalid volume: Volume status must be available or error or error_restoring or error_extending or error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots after volume transfer.")
		}
		for _, doomed := range append(snapshots, r) {
			c.transition(doomed, "deleting", nil)
		}
		return 202, nil
	})
	s.on("POST /volumes/*/action", func(q *call) (int, any) {
		r := volume(q)
		size := num(q.body("os-extend", schema{"new_size": {required, integer(1, unbounded), nil}}, post, nil)["new_size"])
		if r.f["status"] != "available" && (r.f["status"] != "in-use" || q.minor < 42) {
			reject(400, "Invalid volume: Volume %s status must be 'available' to extend, currently %s.", r.id, r.str("status"))
		}
		if size <= num(r.f["size"]) {
			reject(400, "Invalid input received: New size for extend must be greater than current size. (current: %d, extended: %d).", num(r.f["size"]), size)
		}
		c.checkVolumeQuota(r.project, "", size-num(r.f["size"]))
		c.transition(r, "extending", object{"status": r.f["status"], "size": size})
		return 202, nil
	})
	write := func(change func(q *call, old object) object) handler {
		return func(q *call) (int, any) {
			r := volume(q)
			metadata := change(q, obj(r.f["metadata"]))
			if reason := volumeMetadata()(metadata); reason != "" {
				reject(400, jsonSchemaWording().invalid, "metadata", reason)
			}
			r.set(object{"metadata": metadata})
			return 200, object{"metadata": metadata}
		}
	}
	s.on("GET /volumes/*/metadata", func(q *call) (int, any) { return 200, pick(volume(q).f, "metadata") })
	s.on("POST /volumes/*/metadata", write(func(q *call, old object) object { return merged(old, q.wrapped("metadata")) }))
	s.on("PUT /volumes/*/metadata", write(func(q *call, _ object) object { return q.wrapped("metadata") }))
	s.on("PUT /volumes/*/metadata/*", write(func(q *call, old object) object { return merged(old, q.wrapped("meta")) }))
	s.on("DELETE /volumes/*/metadata/*", write(func(q *call, old object) object { return without(old, strings.TrimSuffix(q.args[1], ".json")) }))
}

func (c *Cloud) snapshotRoutes(s *service) {
	snapshot := func(q *call) *record {
		return c.owned(q, "snapshots", q.args[0], 404, "Snapshot %s could not be found.")
	}
	s.on("GET /snapshots/*", func(q *call) (int, any) { return 200, object{"snapshot": snapshot(q).f} })
	s.on("POST /snapshots", func(q *call) (int, any) {
		common := volumeFields()
		in := q.body("snapshot", schema{
			"volume_id": {required, uuid, nil}, "force": {post, boolean, nil},
			"name": common["name"], "description": common["description"], "metadata": common["metadata"],
		}, post, nil)
		volume := c.owned(q, "volumes", in["volume_id"], 404, volumeNotFound)
		if volume.f["status"] != "available" && (volume.f["status"] != "in-use" || in["force"] != true && q.minor < 66) {
			reject(400, "Invalid volume: Volume %s status must be available, but current status is: %s.", volume.id, volume.str("status"))
		}
		c.checkVolumeQuota(volume.project, "snapshots", num(volume.f["size"]))
		r := c.draft("snapshots", volume.project, object{
			"volume_id": volume.id, "size": volume.f["size"], "name": in["name"], "description": in["description"],
			"metadata": merged(obj(in["metadata"])), "created_at": now(bareMicros),
		})
		c.transition(r, "creating", object{"status": "available"})
		return 202, object{"snapshot": r.f}
	})
	s.on("DELETE /snapshots/*", func(q *call) (int, any) {
		r := snapshot(q)
		if r.f["status"] != "available" && r.f["status"] != "error" {
			reject(400, "Invalid snapshot: Snapshot status must be available or error and must not be part of a group.")
		}
		c.transition(r, "deleting", nil)
		return 202, nil
	})
}
