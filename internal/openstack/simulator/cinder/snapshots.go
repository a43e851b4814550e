package cinder

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) snapshotRoutes() {
	snapshot := func(q *core.Call) *core.Record {
		return s.Find(q, "snapshots", q.Args[0], 404, "Snapshot %s could not be found.")
	}
	s.On("GET /snapshots", func(q *core.Call) (int, any) {
		return 200, s.Listing(q, "snapshots", s.list(q, "snapshots"), s.Store["snapshots"].View)
	})
	s.On("GET /snapshots/detail", func(q *core.Call) (int, any) {
		return 200, s.Listing(q, "snapshots", s.list(q, "snapshots"), func(r *core.Record) object { return r.Fields })
	})
	s.On("GET /snapshots/*", func(q *core.Call) (int, any) { return 200, object{"snapshot": snapshot(q).Fields} })
	s.On("POST /snapshots", func(q *core.Call) (int, any) {
		common := volumeFields()
		in := novastyle.Body(q, "snapshot", schema.Fields{
			"volume_id": schema.Required(schema.UUID), "force": schema.CreateOnly(schema.Boolean, nil),
			"name": common["name"], "description": common["description"], "metadata": common["metadata"],
		}, schema.Post, nil)
		volume := s.Find(q, "volumes", in["volume_id"], 404, VolumeNotFound)
		if volume.Fields["status"] != "available" && (volume.Fields["status"] != "in-use" || in["force"] != true && q.Minor < 66) {
			core.Reject(400, "Invalid volume: Volume %s status must be available, but current status is: %s.", volume.ID, volume.Str("status"))
		}
		s.checkVolumeQuota(volume.Project, "snapshots", attr.Int(volume.Fields["size"]))
		r := s.Draft("snapshots", volume.Project, object{
			"volume_id": volume.ID, "size": volume.Fields["size"], "name": in["name"], "description": in["description"],
			"metadata": attr.Merged(attr.Obj(in["metadata"])), "created_at": attr.Now(attr.BareMicros),
		})
		s.transition(r, "creating", object{"status": "available"})
		return 202, object{"snapshot": r.Fields}
	})
	s.On("PUT /snapshots/*", func(q *core.Call) (int, any) {
		common, r := volumeFields(), snapshot(q)
		r.Set(novastyle.Body(q, "snapshot", schema.Fields{"name": common["name"], "description": common["description"]}, schema.Put, nil))
		return 200, object{"snapshot": r.Fields}
	})
	novastyle.Entries{
		Path: "/snapshots/*/metadata", Field: "metadata", Find: snapshot, Deleted: 200, Ignored: ".json",
		Check: func(_ *core.Record, metadata object) { novastyle.CheckField("metadata", metadata, volumeMetadata()) },
	}.Serve(s.Service)
	s.On("DELETE /snapshots/*", func(q *core.Call) (int, any) {
		r := snapshot(q)
		if r.Fields["status"] != "available" && r.Fields["status"] != "error" {
			core.Reject(400, "Invalid snapshot: Snapshot status must be available or error and must not be part of a group.")
		}
		s.transition(r, "deleting", nil)
		return 202, nil
	})
}
