package simulator

import (
	"cmp"
	"strings"
)

const (
	defaultVolumeType = "__DEFAULT__"
	typeIsPublic      = "os-volume-type-access:is_public"
)

func (c *Cloud) volumeType(q *call, nameOrID string) *record {
	r := cmp.Or(c.get("volume_types", nameOrID), c.first("volume_types", "name", nameOrID))
	if r == nil || r.f["is_public"] == false && !q.isAdmin() {
		reject(404, "Volume type with name %s could not be found.", nameOrID)
	}
	return r
}

func (c *Cloud) volumeTypeRoutes(s *service) {
	c.newTable("volume_types", "name")
	add := func(in object) *record {
		return c.draft("volume_types", c.admin.id, object{
			"name": in["name"], "description": in["description"], "is_public": in[typeIsPublic] != false, "extra_specs": merged(obj(in["extra_specs"])),
		}).save()
	}
	add(object{"name": defaultVolumeType, "description": "Default Volume Type"})
	view := func(q *call, r *record) object {
		view := merged(r.f, object{typeIsPublic: r.f["is_public"]})
		if !q.isAdmin() {
			view["extra_specs"] = pick(obj(r.f["extra_specs"]), "multiattach", "RESKEY:availability_zones", "replication_enabled")
		}
		return view
	}
	managed := func(q *call) *record {
		q.needsAdmin("volume_extension:type_update")
		return c.volumeType(q, q.args[0])
	}
	validated := func(q *call, r *record, verb access) object {
		in := q.body("volume_type", schema{
			"name": {required | put, text(1, 255), nil}, "description": {both, nullable(matches(`^[^\pC]{0,255}$`)), nil},
			"extra_specs": {post, novaMetadata(), nil}, typeIsPublic: {post, boolean, nil}, "is_public": {put, boolean, nil},
		}, verb, nil)
		if other := c.first("volume_types", "name", str(in["name"])); other != nil && other != r {
			reject(409, "Volume Type %s already exists.", in["name"])
		}
		return in
	}
	s.on("GET /types", func(q *call) (int, any) {
		asked := strings.ToLower(q.Query.Get("is_public"))
		records := keep(c.all("volume_types"), func(r *record) bool {
			return q.isAdmin() && asked == "none" || r.f["is_public"] == (!q.isAdmin() || asked != "false")
		})
		records = afterMarker(q, records, c.get("volume_types", q.Query.Get("marker")), newestFirst, 404)
		status, body := c.listing(q, "volume_type", records, func(r *record) object { return view(q, r) })
		// Cinder names this one listing's links in the singular.
		return status, merged(pick(obj(body), "volume_type_links"), object{"volume_types": obj(body)["volume_type"]})
	})
	s.on("GET /types/*", func(q *call) (int, any) {
		if q.args[0] == "default" {
			q.args[0] = defaultVolumeType
		}
		return 200, object{"volume_type": view(q, c.volumeType(q, q.args[0]))}
	})
	s.on("POST /types", func(q *call) (int, any) {
		q.needsAdmin("volume_extension:type_create")
		return 200, object{"volume_type": view(q, add(validated(q, nil, post)))}
	})
	s.on("PUT /types/*", func(q *call) (int, any) {
		r := managed(q)
		r.set(validated(q, r, put))
		for _, volume := range c.where("volumes", "type", r.id) {
			volume.f["volume_type"] = r.f["name"]
		}
		return 200, object{"volume_type": view(q, r)}
	})
	s.on("DELETE /types/*", func(q *call) (int, any) {
		r := managed(q)
		if c.count("volumes", "type", r.id) > 0 || r.f["name"] == defaultVolumeType {
			reject(400, "Target volume type is still in use.")
		}
		r.remove()
		return 202, nil
	})
	s.on("GET /types/*/extra_specs", func(q *call) (int, any) { return 200, pick(view(q, c.volumeType(q, q.args[0])), "extra_specs") })
	unused := func(q *call) *record {
		r := managed(q)
		if c.count("volumes", "type", r.id) > 0 {
			reject(400, "Volume Type is currently in use.")
		}
		return r
	}
	s.on("POST /types/*/extra_specs", func(q *call) (int, any) { return addExtraSpecs(q, unused(q)) })
	s.on("DELETE /types/*/extra_specs/*", func(q *call) (int, any) {
		r := unused(q)
		r.set(object{"extra_specs": without(r.f["extra_specs"], strings.TrimSuffix(q.args[1], ".json"))})
		return 202, nil
	})
}
