// Package novastyle holds the conventions that Nova shares with the services that were forked from it, such as Cinder.
package novastyle

import (
	"cmp"
	"maps"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

type object = map[string]any

// ErrorBody wraps an error in a key that depends on its status.
func ErrorBody(r *core.Refusal) any {
	name := map[int]string{400: "badRequest", 403: "forbidden", 404: "itemNotFound", 405: "badMethod", 409: "conflictingRequest", 413: "overLimit"}[r.Status]
	return object{cmp.Or(name, "computeFault"): object{"code": r.Status, "message": r.Message}}
}

// UnknownField is the message for a field that the schema lacks. It takes the field's name.
const UnknownField = "Invalid input. Additional properties are not allowed ('%s' was unexpected)"

const invalidField = "Invalid input for field/attribute %s. %s"

func validate(q *core.Call, fields schema.Fields, in object, verb schema.Access) {
	fields.Validate(q, schema.Messages{
		Unknown: UnknownField, ReadOnly: UnknownField, Invalid: invalidField,
		Missing: "Invalid input. '%s' is a required property", Forbidden: "Policy doesn't allow %s to be set.",
	}, in, verb)
}

// Body is the validated object under key. since gives the microversion that brought each newer field.
func Body(q *core.Call, key string, fields schema.Fields, verb schema.Access, since map[string]int) object {
	in := q.Wrapped(key)
	maps.DeleteFunc(fields, func(name string, _ schema.Field) bool { return q.Minor < since[name] })
	validate(q, fields, in, verb)
	return in
}

// CheckField refuses a value that fails the check.
func CheckField(name string, value any, check schema.Check) {
	if reason := check(value); reason != "" {
		core.Reject(400, invalidField, name, reason)
	}
}

// Scope gives the caller's project's records or, to an administrator who asks, everyone's.
func Scope(s *core.Service, q *core.Call, collection string) []*core.Record {
	switch project := cmp.Or(q.Query.Get("project_id"), q.Query.Get("tenant_id")); {
	case !q.IsAdmin() || !q.Query.Has("all_tenants"):
		return s.Where(collection, "project", q.Caller.ID)
	case project != "":
		return s.Where(collection, "project", project)
	}
	return s.All(collection)
}

// LimitRoutes serves the availability zones, the update of quotas, and the project's limits as absolute gives them.
func LimitRoutes(s *core.Service, absolute func(project string) object) {
	s.On("GET /os-availability-zone", func(*core.Call) (int, any) {
		return 200, object{"availabilityZoneInfo": []any{object{"zoneName": "nova", "zoneState": object{"available": true}}}}
	})
	s.On("PUT /os-quota-sets/*", func(q *core.Call) (int, any) {
		s.SetQuotas(q, q.Wrapped("quota_set"))
		return 200, q.JSON()
	})
	s.On("GET /limits", func(q *core.Call) (int, any) {
		return 200, object{"limits": object{"rate": []any{}, "absolute": absolute(q.Caller.ID)}}
	})
}

// MetadataOf allows a map of texts whose keys pass the check.
func MetadataOf(key schema.Check) schema.Check {
	return func(v any) string {
		for name, value := range attr.Obj(v) {
			if reason := cmp.Or(key(name), schema.ShortText(value)); reason != "" {
				return reason
			}
		}
		return schema.AnyObject(v)
	}
}

// Metadata allows a server's metadata, or extra specs.
func Metadata() schema.Check { return MetadataOf(schema.Matches(`^[a-zA-Z0-9_:. -]{1,255}$`)) }

// Without is a copy of a map field that lacks the key, which it must have had.
func Without(v any, key string) object {
	if !attr.Has(attr.Obj(v), key) {
		core.Reject(404, "Metadata item %s was not found", key)
	}
	left := attr.Merged(attr.Obj(v))
	delete(left, key)
	return left
}

// AddExtraSpecs serves a POST to the extra specs of a flavor or a volume type.
func AddExtraSpecs(q *core.Call, r *core.Record) (int, any) {
	in := q.JSON()
	validate(q, schema.Fields{"extra_specs": schema.Required(Metadata())}, in, schema.Post)
	r.Set(object{"extra_specs": attr.Merged(attr.Obj(r.Fields["extra_specs"]), attr.Obj(in["extra_specs"]))})
	return 200, in
}
