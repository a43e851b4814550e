package cinder

import (
	"cmp"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const (
	defaultVolumeType = "__DEFAULT__"
	typeIsPublic      = "os-volume-type-access:is_public"
)

func (s *Service) volumeType(q *core.Call, nameOrID string) *core.Record {
	r := cmp.Or(s.Get("volume_types", nameOrID), s.First("volume_types", "name", nameOrID))
	if r == nil || r.Fields["is_public"] == false && !q.IsAdmin() && !hasAccess(q, r) {
		core.Reject(404, "Volume type with name %s could not be found.", nameOrID)
	}
	return r
}

func (s *Service) volumeTypeRoutes() {
	s.NewTable("volume_types", core.Census{Exemption: "a volume type belongs to no project"}, "name")
	add := func(in object) *core.Record {
		return s.Draft("volume_types", s.Admin.ID, object{
			"name": in["name"], "description": in["description"], "is_public": in[typeIsPublic] != false, "extra_specs": attr.Merged(attr.Obj(in["extra_specs"])),
		}).Save()
	}
	add(object{"name": defaultVolumeType, "description": "Default Volume Type"})
	view := func(q *core.Call, r *core.Record) object {
		view := attr.Merged(r.Fields, object{typeIsPublic: r.Fields["is_public"]})
		if !q.IsAdmin() {
			view["extra_specs"] = attr.Pick(attr.Obj(r.Fields["extra_specs"]), "multiattach", "RESKEY:availability_zones", "replication_enabled")
		}
		return view
	}
	managed := func(q *core.Call) *core.Record {
		q.NeedsAdmin("volume_extension:type_update")
		return s.volumeType(q, q.Args[0])
	}
	validated := func(q *core.Call, r *core.Record, verb schema.Access) object {
		in := novastyle.Body(q, "volume_type", schema.Fields{
			"name": schema.Required(schema.Text(1, 255)).Updatable(), "description": schema.Mutable(schema.Nullable(schema.Matches(`^[^\pC]{0,255}$`)), nil),
			"extra_specs": schema.CreateOnly(novastyle.Metadata(), nil), typeIsPublic: schema.CreateOnly(schema.Boolean, nil), "is_public": schema.UpdateOnly(schema.Boolean, nil),
		}, verb, nil)
		if other := s.First("volume_types", "name", attr.Str(in["name"])); other != nil && other != r {
			core.Reject(409, "Volume Type %s already exists.", in["name"])
		}
		return in
	}
	s.On("GET /types", func(q *core.Call) (int, any) {
		records := core.Filter(s.All("volume_types"), func(r *core.Record) bool {
			return novastyle.Listed(q, r.Fields["is_public"] == true) || !q.IsAdmin() && hasAccess(q, r)
		})
		records = core.AfterMarker(q, records, s.Get("volume_types", q.Query.Get("marker")), core.NewestFirst, 404)
		body := s.Listing(q, "volume_type", records, func(r *core.Record) object { return view(q, r) })
		// Cinder names this one listing's links in the singular.
		return 200, attr.Merged(attr.Pick(body, "volume_type_links"), object{"volume_types": body["volume_type"]})
	})
	s.On("GET /types/*", func(q *core.Call) (int, any) {
		return 200, object{"volume_type": view(q, s.volumeType(q, q.Args[0]))}
	})
	s.On("POST /types", func(q *core.Call) (int, any) {
		q.NeedsAdmin("volume_extension:type_create")
		return 200, object{"volume_type": view(q, add(validated(q, nil, schema.Post)))}
	})
	s.On("PUT /types/*", func(q *core.Call) (int, any) {
		r := managed(q)
		r.Set(validated(q, r, schema.Put))
		for _, volume := range s.Where("volumes", "type", r.ID) {
			volume.Fields["volume_type"] = r.Fields["name"]
		}
		return 200, object{"volume_type": view(q, r)}
	})
	s.On("DELETE /types/*", func(q *core.Call) (int, any) {
		r := managed(q)
		if s.Count("volumes", "type", r.ID) > 0 || r.Fields["name"] == defaultVolumeType {
			core.Reject(400, "Target volume type is still in use.")
		}
		r.Remove()
		return 202, nil
	})
	s.typeAccessRoutes(managed)
	unused := func(q *core.Call) *core.Record {
		r := managed(q)
		if s.Count("volumes", "type", r.ID) > 0 {
			core.Reject(400, "Volume Type is currently in use.")
		}
		return r
	}
	novastyle.Entries{
		Path: "/types/*/extra_specs", Field: "extra_specs", Find: unused, Check: novastyle.CheckExtraSpecs, Deleted: 202, Ignored: ".json",
	}.Serve(s.Service)
}
