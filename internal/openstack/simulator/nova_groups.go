package simulator

import "strconv"

func (c *Cloud) serverGroupRoutes(s *service) {
	t := c.newTable("server_groups")
	t.view = func(r *record) object {
		return merged(r.f, object{"members": each(c.where("servers", "group", r.id), idOf)})
	}
	view := func(q *call, r *record) object {
		view := t.view(r)
		if q.minor < 64 {
			view["policies"], view["metadata"] = []any{view["policy"]}, object{}
			delete(view, "policy")
			delete(view, "rules")
		}
		return view
	}
	group := func(q *call) *record {
		return c.owned(q, "server_groups", q.args[0], 404, "Instance group %s could not be found.")
	}
	// This listing pages by offset, and has no links.
	s.on("GET /os-server-groups", func(q *call) (int, any) {
		records := c.where("server_groups", "project", q.caller.id)
		offset, _ := strconv.ParseUint(q.Query.Get("offset"), 10, 31)
		page, _ := c.page(q, records[min(int(offset), len(records)):])
		return 200, object{"server_groups": each(page, func(r *record) object { return view(q, r) })}
	})
	s.on("GET /os-server-groups/*", func(q *call) (int, any) { return 200, object{"server_group": view(q, group(q))} })
	s.on("POST /os-server-groups", func(q *call) (int, any) {
		policy := oneOf("affinity", "anti-affinity")
		if q.minor >= 15 {
			policy = oneOf("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
		}
		fields := schema{"name": {required, novaName(), nil}, "policies": {required, listOf(policy, 1), nil}}
		if q.minor >= 64 {
			rules := dict(map[string]check{"max_server_per_host": integer(1, unbounded)})
			fields = schema{"name": fields["name"], "policy": {required, policy, nil}, "rules": {post, rules, nil}}
		}
		in := q.body("server_group", fields, post, nil)
		for _, only := range list(in["policies"]) {
			in["policy"] = only
		}
		if len(obj(in["rules"])) > 0 && in["policy"] != "anti-affinity" {
			reject(400, "Only anti-affinity policy supports rules.")
		}
		if c.exceeds(q.caller.id, "server_groups", c.count("server_groups", "project", q.caller.id)+1) {
			reject(403, "Quota exceeded, too many server groups.")
		}
		r := c.draft("server_groups", q.caller.id, object{
			"name": in["name"], "policy": in["policy"], "rules": merged(obj(in["rules"])), "project_id": q.caller.id, "user_id": q.caller.userID,
		})
		return 200, object{"server_group": view(q, r.save())}
	})
	s.on("DELETE /os-server-groups/*", func(q *call) (int, any) {
		group(q).remove()
		return 204, nil
	})
}
