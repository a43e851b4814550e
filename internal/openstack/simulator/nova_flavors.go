package simulator

import (
	"slices"
	"strings"
)

func flavorFields() schema {
	return schema{
		"id":                         {post, nullable(matches(`^[\w.-]([\w. -]{0,253}[\w.-])?$`)), nil},
		"name":                       {required, novaName(), nil},
		"vcpus":                      {required, integer(1, unbounded), nil},
		"ram":                        {required, integer(1, unbounded), nil},
		"disk":                       {required, integer(0, unbounded), nil},
		"swap":                       {post, integer(0, unbounded), 0},
		"OS-FLV-EXT-DATA:ephemeral":  {post, integer(0, unbounded), 0},
		"os-flavor-access:is_public": {post, boolean, true},
		"rxtx_factor":                {post, anything, 1},
		"description":                {both, nullable(text(0, 65535)), nil},
	}
}

func (c *Cloud) addFlavor(in object) *record {
	fields := merged(flavorFields().filled(in), object{"extra_specs": object{}, "OS-FLV-DISABLED:disabled": false})
	return c.draft("flavors", c.admin.id, fields).save()
}

func (c *Cloud) flavor(q *call, id any, status int) *record {
	r := c.get("flavors", id)
	if r == nil || r.f["os-flavor-access:is_public"] == false && !q.isAdmin() && !slices.Contains(grantees(r), any(q.caller.id)) {
		reject(status, "Flavor %v could not be found.", id)
	}
	return r
}

func flavorView(q *call, r *record) object {
	view := merged(r.f)
	if q.minor < 55 {
		delete(view, "description")
	}
	if q.minor < 61 {
		delete(view, "extra_specs")
	}
	if q.minor < 75 && num(view["swap"]) == 0 {
		view["swap"] = ""
	}
	return view
}

func (c *Cloud) flavorRoutes(s *service) {
	c.newTable("flavors", "name")
	c.addFlavor(object{"name": "m1.tiny", "vcpus": 1, "ram": 128, "disk": 1})
	c.addFlavor(object{"name": "m1.small", "vcpus": 1, "ram": 256, "disk": 2})
	c.addFlavor(object{"name": "m1.medium", "vcpus": 2, "ram": 512, "disk": 4})
	listFlavors := func(q *call, view func(*record) object) (int, any) {
		asked := strings.ToLower(q.Query.Get("is_public"))
		records := keep(c.all("flavors"), func(r *record) bool {
			granted := !q.isAdmin() && slices.Contains(grantees(r), any(q.caller.id))
			return granted || q.isAdmin() && asked == "none" || r.f["os-flavor-access:is_public"] == (!q.isAdmin() || asked != "false")
		})
		return c.listing(q, "flavors", afterMarker(q, records, c.get("flavors", q.Query.Get("marker")), byAge, 400), view)
	}
	managed := func(q *call) *record {
		q.needsAdmin("os_compute_api:os-flavor-manage")
		return c.flavor(q, q.args[0], 404)
	}
	c.flavorAccessRoutes(s)
	s.on("GET /flavors", func(q *call) (int, any) {
		return listFlavors(q, func(r *record) object { return pick(r.f, "id", "name") })
	})
	s.on("GET /flavors/detail", func(q *call) (int, any) {
		return listFlavors(q, func(r *record) object { return flavorView(q, r) })
	})
	s.on("GET /flavors/*", func(q *call) (int, any) { return 200, object{"flavor": flavorView(q, c.flavor(q, q.args[0], 404))} })
	s.on("POST /flavors", func(q *call) (int, any) {
		in := q.body("flavor", flavorFields(), post, map[string]int{"description": 55})
		q.needsAdmin("os_compute_api:os-flavor-manage:create")
		if c.count("flavors", "name", str(in["name"])) > 0 || c.get("flavors", in["id"]) != nil {
			reject(409, "Flavor with name %s already exists.", in["name"])
		}
		return 200, object{"flavor": flavorView(q, c.addFlavor(in))}
	})
	s.on("PUT /flavors/*", func(q *call) (int, any) {
		q.needsMicroversion(55)
		r := managed(q)
		r.set(q.body("flavor", flavorFields(), put, nil))
		return 200, object{"flavor": flavorView(q, r)}
	})
	s.on("DELETE /flavors/*", func(q *call) (int, any) {
		managed(q).remove()
		return 202, nil
	})
	s.on("GET /flavors/*/os-extra_specs", func(q *call) (int, any) { return 200, pick(c.flavor(q, q.args[0], 404).f, "extra_specs") })
	s.on("POST /flavors/*/os-extra_specs", func(q *call) (int, any) { return addExtraSpecs(q, managed(q)) })
	s.on("DELETE /flavors/*/os-extra_specs/*", func(q *call) (int, any) {
		r := managed(q)
		r.set(object{"extra_specs": without(r.f["extra_specs"], q.args[1])})
		return 200, nil
	})
}

func addExtraSpecs(q *call, r *record) (int, any) {
	in := q.json()
	schema{"extra_specs": {required, novaMetadata(), nil}}.validate(q, jsonSchemaWording(), in, post)
	r.set(object{"extra_specs": merged(obj(r.f["extra_specs"]), obj(in["extra_specs"]))})
	return 200, in
}
