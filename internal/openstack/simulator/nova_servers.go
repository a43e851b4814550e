package simulator

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	taskState         = "OS-EXT-STS:task_state"
	zoneField         = "OS-EXT-AZ:availability_zone"
	maxServerMetadata = 128
	maxTombstones     = 20_000
)

func serverTags() check { return listOf(matches(`^[^,/]{1,60}$`), 50) }

func vmState(r *record) string {
	renamed := map[string]string{"BUILD": "building", "SHUTOFF": "stopped", "VERIFY_RESIZE": "resized", "RESIZE": "active", "RESCUE": "rescued"}
	return cmp.Or(renamed[r.str("status")], strings.ToLower(r.str("status")))
}

// needsState refuses an action unless the server has one of these statuses and, if idle is set, no task.
func needsState(r *record, action string, idle bool, statuses ...string) {
	if !slices.Contains(statuses, r.str("status")) {
		reject(409, "Cannot '%s' instance %s while it is in vm_state %s", action, r.id, vmState(r))
	}
	if idle && r.f[taskState] != nil {
		reject(409, "Cannot '%s' instance %s while it is in task_state %s", action, r.id, r.str(taskState))
	}
}

func (c *Cloud) instance(q *call) *record {
	r := c.owned(q, "servers", q.args[0], 404, "Instance %s could not be found.")
	if c.mishaps.cellDown[r.str("name")] {
		reject(500, "Unexpected API Error. <class 'nova.exception.NovaException'>")
	}
	return r
}

func (c *Cloud) serverView(r *record, minor int, admin bool) object {
	view := merged(r.f, object{"OS-EXT-STS:vm_state": vmState(r), "OS-EXT-STS:power_state": map[string]int{"ACTIVE": 1, "VERIFY_RESIZE": 1, "RESIZE": 1, "PAUSED": 3, "SHUTOFF": 4}[r.str("status")]})
	view["os-extended-volumes:volumes_attached"] = each(objects(r.private["volumes"]), func(a object) object {
		return object{"id": a["volumeId"], "delete_on_termination": a["delete_on_termination"]}
	})
	addresses, groups := object{}, []any{}
	for _, port := range c.serverPorts(r) {
		network := c.get("networks", port.f["network_id"]).str("name")
		add := func(address any, kind string) {
			version := map[bool]int{true: 4, false: 6}[addr(address).Is4()]
			addresses[network] = append(list(addresses[network]), object{"addr": address, "version": version, "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": port.f["mac_address"]})
		}
		for _, ip := range objects(port.f["fixed_ips"]) {
			add(ip["ip_address"], "fixed")
		}
		for _, ip := range c.where("floatingips", "port_id", port.id) {
			add(ip.f["floating_ip_address"], "floating")
		}
		for _, id := range list(port.f["security_groups"]) {
			if group := c.get("security_groups", id); group != nil {
				groups = append(groups, pick(group.f, "name"))
			}
		}
	}
	if view["addresses"] = addresses; len(groups) > 0 {
		view["security_groups"] = groups
	}
	if flavor := obj(r.private["flavor"]); minor >= 47 {
		view["flavor"] = merged(pick(flavor, "vcpus", "ram", "disk", "swap", "extra_specs"), object{"original_name": flavor["name"], "ephemeral": flavor["OS-FLV-EXT-DATA:ephemeral"]})
	}
	for name, since := range map[string]int{"locked": 9, "description": 19, "tags": 26} {
		if minor < since {
			delete(view, name)
		}
	}
	if !admin {
		delete(view, "OS-EXT-SRV-ATTR:user_data")
		delete(view, "OS-EXT-SRV-ATTR:host")
	}
	if view["status"] != "ERROR" && view["status"] != "DELETED" {
		delete(view, "fault")
	}
	return view
}

func (c *Cloud) serverRoutes(s *service) {
	t := c.newTable("servers")
	t.derive = func(r *record) []indexKey { return []indexKey{{"group", str(r.private["group"])}} }
	t.touch = func(r *record) { r.f["updated"] = now(zonedSeconds) }
	t.view = func(r *record) object { return c.serverView(r, 46, true) }
	s.on("GET /servers", func(q *call) (int, any) {
		return c.listServers(q, func(r *record) object { return pick(r.f, "id", "name", "links") })
	})
	s.on("GET /servers/detail", func(q *call) (int, any) {
		return c.listServers(q, func(r *record) object { return c.serverView(r, q.minor, q.isAdmin()) })
	})
	s.on("POST /servers", c.createServer)
	s.on("GET /servers/*", func(q *call) (int, any) {
		if r := c.get("servers", q.args[0]); r != nil && q.owns(r) && c.mishaps.cellDown[r.str("name")] && q.minor >= 69 {
			return 200, object{"server": serverStub(r)}
		}
		r := c.instance(q)
		view := c.serverView(r, q.minor, q.isAdmin())
		if view["server_groups"] = []any{}; q.minor < 71 {
			delete(view, "server_groups")
		} else if group := c.get("server_groups", r.private["group"]); group != nil {
			view["server_groups"] = []any{group.id}
		}
		return 200, object{"server": view}
	})
	s.on("PUT /servers/*", func(q *call) (int, any) {
		in, r := q.body("server", serverFields(), put, map[string]int{"description": 19}), c.instance(q)
		r.set(in)
		return 200, object{"server": c.serverView(r, q.minor, q.isAdmin())}
	})
	s.on("DELETE /servers/*", func(q *call) (int, any) {
		r := c.instance(q)
		if r.f["locked"] == true && !q.isAdmin() {
			reject(409, "Instance %s is locked", r.id)
		}
		r.set(object{taskState: "deleting"})
		c.after(c.options.ChangeTime, r, func() { c.destroyServer(r) })
		return 204, nil
	})
	s.on("POST /servers/*/action", c.serverAction)
	c.serverMetadataRoutes(s)
	c.serverTagRoutes(s)
}

func serverStub(r *record) object {
	return merged(pick(r.f, "id", "tenant_id", "created", "links"), object{"status": "UNKNOWN"})
}

func (c *Cloud) listServers(q *call, view func(*record) object) (int, any) {
	records, marked := c.scope(q, "servers"), c.get("servers", q.Query.Get("marker"))
	if marker := q.Query.Get("marker"); marked == nil && marker != "" {
		if i := slices.IndexFunc(c.tombstones, func(r *record) bool { return r.id == marker }); i >= 0 {
			marked = c.tombstones[i]
		}
	}
	if q.Query.Has("changes-since") {
		since, err := time.Parse(time.RFC3339, q.Query.Get("changes-since"))
		if err != nil {
			reject(400, "Invalid input for query parameters changes-since. '%s' is not a 'date-time'", q.Query.Get("changes-since"))
		}
		records = append(records, keep(slices.Clone(c.tombstones), func(r *record) bool { return r.project == q.caller.id })...)
		oldest := since.UTC().Format(zonedSeconds)
		records = keep(records, func(r *record) bool { return r.str("updated") >= oldest })
	}
	if q.Query.Has("name") {
		pattern, err := regexp.Compile("(?i)" + q.Query.Get("name"))
		if err != nil {
			reject(400, "Invalid input for query parameters name. '%s' is not a 'regex'", q.Query.Get("name"))
		}
		records = keep(records, func(r *record) bool { return pattern.MatchString(r.str("name")) })
	}
	if q.minor >= 26 {
		records = filterByTags(q, records)
	}
	down := func(r *record) bool { return c.mishaps.cellDown[r.str("name")] }
	records = keep(filterBy(q, records, "status"), func(r *record) bool { return !down(r) || q.minor >= 69 && len(q.Query) == 0 })
	return c.listing(q, "servers", afterMarker(q, records, marked, newestFirst, 400), func(r *record) object {
		if down(r) {
			return serverStub(r)
		}
		return view(r)
	})
}

// release lets go of a server's ports and volumes.
func (c *Cloud) release(r *record) {
	for _, port := range c.serverPorts(r) {
		c.unplug(port)
	}
	for _, attachment := range objects(r.private["volumes"]) {
		volume := c.detachVolume(r, attachment["volumeId"])
		if volume != nil && attachment["delete_on_termination"] == true && c.count("snapshots", "volume_id", volume.id) == 0 {
			volume.remove()
		}
	}
}

// destroyServer leaves a tombstone, for listings with changes-since.
func (c *Cloud) destroyServer(r *record) {
	c.release(r)
	r.set(object{"status": "DELETED", taskState: nil, "metadata": object{}, "tags": []any{}, "OS-EXT-SRV-ATTR:user_data": nil})
	r.remove()
	c.tombstones = append(c.tombstones[max(0, len(c.tombstones)+1-maxTombstones):], r)
}

func (c *Cloud) serverMetadataRoutes(s *service) {
	write := func(q *call, action string, change func(old object) object) object {
		r := c.instance(q)
		needsState(r, action, true, "ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")
		metadata := change(obj(r.f["metadata"]))
		checkServerMetadata(metadata)
		r.set(object{"metadata": metadata})
		return object{"metadata": metadata}
	}
	s.on("GET /servers/*/metadata", func(q *call) (int, any) { return 200, pick(c.instance(q).f, "metadata") })
	s.on("POST /servers/*/metadata", func(q *call) (int, any) {
		return 200, write(q, "update metadata", func(old object) object { return merged(old, q.wrapped("metadata")) })
	})
	s.on("PUT /servers/*/metadata", func(q *call) (int, any) {
		return 200, write(q, "update metadata", func(object) object { return q.wrapped("metadata") })
	})
	s.on("PUT /servers/*/metadata/*", func(q *call) (int, any) {
		write(q, "update metadata", func(old object) object { return merged(old, q.wrapped("meta")) })
		return 200, q.json()
	})
	s.on("DELETE /servers/*/metadata/*", func(q *call) (int, any) {
		left := without(c.instance(q).f["metadata"], q.args[1])
		write(q, "delete metadata", func(object) object { return left })
		return 204, nil
	})
}

func checkServerMetadata(metadata object) {
	if reason := novaMetadata()(metadata); reason != "" {
		reject(400, jsonSchemaWording().invalid, "metadata", reason)
	}
	if len(metadata) > maxServerMetadata {
		reject(403, "Maximum number of metadata items exceeds %d", maxServerMetadata)
	}
}

// tagSet is the tags sorted, without repeats.
func tagSet(tags []any) []any {
	return slices.Compact(append([]any{}, slices.SortedFunc(slices.Values(tags), func(a, b any) int { return strings.Compare(str(a), str(b)) })...))
}

func withoutTag(tags []any, tag string) []any {
	if !slices.Contains(tags, any(tag)) {
		refuse(404, "TagNotFound", "Tag %s could not be found.", tag)
	}
	return slices.DeleteFunc(slices.Clone(tags), func(old any) bool { return old == tag })
}

func (c *Cloud) serverTagRoutes(s *service) {
	write := func(status int, change func(q *call, old []any) any) handler {
		return func(q *call) (int, any) {
			q.needsMicroversion(26)
			r := c.instance(q)
			needsState(r, "update tags", false, "ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")
			tags := change(q, list(r.f["tags"]))
			if reason := serverTags()(tags); reason != "" {
				reject(400, jsonSchemaWording().invalid, "tags", reason)
			}
			if r.set(object{"tags": tagSet(list(tags))}); status != 200 {
				return status, nil
			}
			return status, pick(r.f, "tags")
		}
	}
	s.on("GET /servers/*/tags", func(q *call) (int, any) {
		q.needsMicroversion(26)
		return 200, pick(c.instance(q).f, "tags")
	})
	s.on("PUT /servers/*/tags", write(200, func(q *call, _ []any) any { return q.json()["tags"] }))
	s.on("DELETE /servers/*/tags", write(204, func(*call, []any) any { return []any{} }))
	s.on("PUT /servers/*/tags/*", write(201, func(q *call, old []any) any { return append(slices.Clone(old), q.args[1]) }))
	s.on("DELETE /servers/*/tags/*", write(204, func(q *call, old []any) any { return withoutTag(old, q.args[1]) }))
}
