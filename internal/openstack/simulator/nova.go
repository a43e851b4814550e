package simulator

import (
	"cmp"
	"fmt"
	"slices"
)

// computeError is the error body of Nova and of Cinder.
func computeError(r *refusal) any {
	name := map[int]string{400: "badRequest", 403: "forbidden", 404: "itemNotFound", 405: "badMethod", 409: "conflictingRequest", 413: "overLimit"}[r.status]
	return object{cmp.Or(name, "computeFault"): object{"code": r.status, "message": r.message}}
}

func jsonSchemaWording() wording {
	return wording{
		unknown:   "Invalid input. Additional properties are not allowed ('%s' was unexpected)",
		readOnly:  "Invalid input. Additional properties are not allowed ('%s' was unexpected)",
		missing:   "Invalid input. '%s' is a required property",
		invalid:   "Invalid input for field/attribute %s. %s",
		forbidden: "Policy doesn't allow %s to be set.",
	}
}

// body is the validated object under key, for Nova and Cinder. since gives the microversion that brought each newer field.
func (q *call) body(key string, fields schema, verb access, since map[string]int) object {
	in := q.wrapped(key)
	for name, minor := range since {
		if q.minor < minor {
			delete(fields, name)
		}
	}
	fields.validate(q, jsonSchemaWording(), in, verb)
	return in
}

func (q *call) needsAdmin(rule string) {
	if !q.isAdmin() {
		reject(403, "Policy doesn't allow %s to be performed.", rule)
	}
}

func (q *call) needsMicroversion(minor int) {
	if q.minor < minor {
		reject(404, "The resource could not be found.")
	}
}

// owned finds a record that the caller owns, or refuses with a message that takes the ID.
func (c *Cloud) owned(q *call, collection string, id any, status int, message string) *record {
	r := c.get(collection, id)
	if r == nil || !q.owns(r) {
		reject(status, message, id)
	}
	return r
}

// scope gives the caller's project's records or, to an administrator who asks, everyone's.
func (c *Cloud) scope(q *call, collection string) []*record {
	switch project := cmp.Or(q.Query.Get("project_id"), q.Query.Get("tenant_id")); {
	case !q.isAdmin() || !q.Query.Has("all_tenants"):
		return c.where(collection, "project", q.caller.id)
	case project != "":
		return c.where(collection, "project", project)
	}
	return c.all(collection)
}

// afterMarker drops the records up to the query's marker, which is refused with this status if it names nothing.
func afterMarker(q *call, records []*record, marked *record, order func(a, b *record) int, status int) []*record {
	if marker := q.Query.Get("marker"); marker != "" && marked == nil {
		reject(status, "marker [%s] not found", marker)
	}
	records = keep(records, func(r *record) bool { return marked == nil || order(marked, r) < 0 })
	slices.SortFunc(records, order)
	return records
}

func newestFirst(a, b *record) int { return byAge(b, a) }

// metadataOf allows a map of texts whose keys pass the check.
func metadataOf(key check) check {
	return func(v any) string {
		for name, value := range obj(v) {
			if reason := cmp.Or(key(name), shortText(value)); reason != "" {
				return reason
			}
		}
		return anyObject(v)
	}
}

func novaMetadata() check { return metadataOf(matches(`^[a-zA-Z0-9_:. -]{1,255}$`)) }
func novaName() check     { return matches(`^[^\s\pC]([^\pC]{0,253}[^\s\pC])?$`) }

// without is a copy of a map field that lacks the key, which it must have had.
func without(v any, key string) object {
	if !has(obj(v), key) {
		reject(404, "Metadata item %s was not found", key)
	}
	left := merged(obj(v))
	delete(left, key)
	return left
}

func (c *Cloud) nova() *service {
	s := &service{name: Compute, catalogType: "compute", endpoint: "/v2.1", prefix: "/v2.1", errorBody: computeError}
	if _, err := fmt.Sscanf(c.options.NovaMicroversion, "%d.%d", &s.major, &s.maxMinor); err != nil {
		panic(fmt.Sprintf("simulator: NovaMicroversion %q is not like 2.60", c.options.NovaMicroversion))
	}
	s.versions = func(q *call) (int, any) {
		version := merged(versionEntry(q, "v2.1", "/v2.1/"), object{"min_version": "2.1", "version": c.options.NovaMicroversion})
		if q.Path == "/" {
			return 200, object{"versions": []any{version}}
		}
		return 200, object{"version": version}
	}
	c.flavorRoutes(s)
	c.keypairRoutes(s)
	c.serverGroupRoutes(s)
	c.serverRoutes(s)
	c.attachmentRoutes(s)
	s.on("GET /os-availability-zone", availabilityZones)
	s.on("GET /limits", func(q *call) (int, any) {
		project := q.caller.id
		used := c.computeUsage(project)
		return 200, object{"limits": object{"rate": []any{}, "absolute": object{
			"maxTotalInstances": c.quota(project, "instances"), "totalInstancesUsed": used["instances"],
			"maxTotalCores": c.quota(project, "cores"), "totalCoresUsed": used["cores"],
			"maxTotalRAMSize": c.quota(project, "ram"), "totalRAMUsed": used["ram"],
			"maxServerGroups": c.quota(project, "server_groups"), "totalServerGroupsUsed": c.count("server_groups", "project", project),
			"maxServerGroupMembers": c.quota(project, "server_group_members"), "maxTotalKeypairs": c.quota(project, "key_pairs"),
			"maxServerMeta": maxServerMetadata,
		}}}
	})
	s.on("PUT /os-quota-sets/*", c.putQuotaSet)
	return s
}

func availabilityZones(*call) (int, any) {
	return 200, object{"availabilityZoneInfo": []any{object{"zoneName": "nova", "zoneState": object{"available": true}}}}
}

func (c *Cloud) putQuotaSet(q *call) (int, any) {
	c.setQuotas(q, q.wrapped("quota_set"))
	return 200, q.json()
}

func (c *Cloud) computeUsage(project string) map[string]int {
	used := map[string]int{}
	for r := range c.tables["servers"].index[indexKey{"project", project}] {
		flavor := obj(r.private["flavor"])
		used["instances"]++
		used["cores"] += num(flavor["vcpus"])
		used["ram"] += num(flavor["ram"])
	}
	return used
}

func (c *Cloud) checkComputeQuota(project string, instances, cores, ram int) {
	var used map[string]int
	for i, name := range []string{"instances", "cores", "ram"} {
		more, limit := []int{instances, cores, ram}[i], c.quota(project, name)
		if more <= 0 || limit < 0 {
			continue
		}
		if used == nil {
			used = c.computeUsage(project)
		}
		if used[name]+more > limit {
			reject(403, "Quota exceeded for %s: Requested %d, but already used %d of %d %[1]s", name, more, used[name], limit)
		}
	}
}
