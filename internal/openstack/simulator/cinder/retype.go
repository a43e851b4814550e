package cinder

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// retype changes a volume's type. A type on another back end takes a migration, which the request must allow and which snapshots
// rule out. Cinder finds that only after it has answered, and then leaves the volume as it was.
func (s *Service) retype(q *core.Call, r *core.Record) {
	in := novastyle.Body(q, "os-retype", schema.Fields{
		"new_type": schema.Required(schema.ShortText), "migration_policy": schema.CreateOnly(schema.OneOf("never", "on-demand"), nil),
	}, schema.Post, nil)
	from, to, status := s.Get("volume_types", r.Hidden["type"]), s.volumeType(q, attr.Str(in["new_type"])), r.Str("status")
	if from == to || status != "available" && status != "in-use" {
		core.Reject(400, "Invalid volume: Retype needs volume to be in available or in-use state, and the requested type has to be different.")
	}
	backEnd := func(kind *core.Record) string {
		return attr.Str(attr.Obj(kind.Fields["extra_specs"])["volume_backend_name"])
	}
	moves := backEnd(to) != "" && backEnd(to) != backEnd(from)
	mayMove := in["migration_policy"] == "on-demand" && s.Count("snapshots", "volume_id", r.ID) == 0
	r.Set(object{"status": "retyping"})
	s.After(s.Options.ChangeTime, r, func() {
		if !moves || mayMove {
			r.Hidden["type"] = to.ID
			r.Fields["volume_type"] = to.Fields["name"]
		}
		r.Set(object{"status": status})
	})
}
