package nova

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// RebuildFault is a way in which a rebuild fails after Nova has accepted it.
type RebuildFault int

const (
	// RebuildWorks is no fault.
	RebuildWorks RebuildFault = iota
	// RebuildFindsNoHost is the scheduler's refusal of a new image. The server is in ERROR, and shows its old image again.
	RebuildFindsNoHost
	// RebuildFailsToSpawn leaves the server in ERROR, showing all that the rebuild asked for.
	RebuildFailsToSpawn
	// RebuildIsDropped leaves it running as it was, and showing all that too, as when its host cannot reach Glance.
	RebuildIsDropped
)

// FailRebuilds says how the rebuilds of the servers with that name end.
func (f *Faults) FailRebuilds(name string, fault RebuildFault) {
	defer f.cloud.Lock()()
	if f.rebuilds == nil {
		f.rebuilds = map[string]RebuildFault{}
	}
	f.rebuilds[name] = fault
}

func (s *Service) rebuild(q *core.Call, r *core.Record) {
	in := novastyle.Body(q, "rebuild", schema.Fields{
		"imageRef":  schema.Required(schema.UUID),
		"metadata":  schema.CreateOnly(schema.AnyObject, nil),
		"key_name":  schema.CreateOnly(schema.Nullable(printableName()), nil),
		"user_data": schema.CreateOnly(schema.Nullable(base64Text), nil),
	}, schema.Post, map[string]int{"key_name": 54, "user_data": 57})
	s.checkRebuild(q, r, in)

	// All of this is stored before any work is done.
	status, image := r.Fields["status"], r.Fields["image"]
	if image != "" {
		r.Set(object{"image": object{"id": in["imageRef"]}})
	}
	for name, field := range map[string]string{"metadata": "metadata", "key_name": "key_name", "user_data": "OS-EXT-SRV-ATTR:user_data"} {
		if attr.Has(in, name) {
			r.Set(object{field: in[name]})
		}
	}
	r.Set(object{"status": "REBUILD"})
	s.task(r, "rebuilding", s.Options.BootTime, func() {
		fail := func(message string) {
			r.Set(object{"status": "ERROR", "fault": object{"code": 500, "message": message, "created": attr.Now(attr.ZonedSeconds)}})
		}
		switch s.Faults.rebuilds[r.Str("name")] {
		case RebuildFindsNoHost:
			r.Set(object{"image": image})
			fail("No valid host was found.")
		case RebuildFailsToSpawn:
			fail("Failed to spawn the guest.")
		case RebuildIsDropped:
			r.Set(object{"status": status})
		case RebuildWorks:
			if status == "ERROR" {
				status = "ACTIVE"
			}
			r.Set(object{"status": status, "OS-SRV-USG:launched_at": attr.Now(attr.BareMicros)})
		}
	})
}

func (s *Service) checkRebuild(q *core.Call, r *core.Record, in object) {
	needsState(r, "rebuild", true, "ACTIVE", "SHUTOFF", "ERROR")
	if r.Fields["OS-SRV-USG:launched_at"] == nil {
		core.Reject(409, "Cannot 'rebuild' instance %s while it is in launched_at None", r.ID)
	}
	if in["key_name"] != nil && s.keypair(q, attr.Str(in["key_name"])) == nil {
		core.Reject(400, "Invalid key_name provided.")
	}
	if !q.Sees(s.glance.Get("images", in["imageRef"])) {
		core.Reject(400, "Cannot find image for rebuild")
	}
	disks := attr.Objects(r.Hidden["volumes"])
	if i := slices.IndexFunc(disks, func(disk object) bool { return disk["device"] == rootDevice }); i >= 0 {
		volume := s.cinder.Get("volumes", disks[i]["volumeId"])
		if attr.Obj(volume.Fields["volume_image_metadata"])["image_id"] != in["imageRef"] {
			core.Reject(400, "Image %s is unacceptable: Unable to rebuild with a different image for a volume-backed server.", in["imageRef"])
		}
	}
	flavor := attr.Obj(r.Hidden["flavor"])
	s.checkImageFits(q, in["imageRef"], attr.Int(flavor["disk"]), attr.Int(flavor["ram"]))
	checkServerMetadata(attr.Merged(attr.Obj(in["metadata"])))
}
