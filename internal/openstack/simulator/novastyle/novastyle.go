// Package novastyle holds the conventions that Nova shares with the services that were forked from it, such as Cinder.
package novastyle

import (
	"cmp"
	"maps"
	"strings"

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

// ReadRoutes serves a collection's listing of names, its listing in detail, and each object. list gives the records from
// the query's marker on.
func ReadRoutes(s *core.Service, singular string, list func(*core.Call) []*core.Record, find func(*core.Call) *core.Record, show View) {
	plural := singular + "s"
	s.On("GET /"+plural, func(q *core.Call) (int, any) {
		return 200, s.Listing(q, plural, list(q), func(r *core.Record) object { return attr.Pick(r.Fields, "id", "name", "links") })
	})
	s.On("GET /"+plural+"/detail", func(q *core.Call) (int, any) {
		return 200, s.Listing(q, plural, list(q), func(r *core.Record) object { return show(q, r) })
	})
	s.On("GET /"+plural+"/*", func(q *core.Call) (int, any) { return 200, object{singular: show(q, find(q))} })
}

// View shows a record to a caller.
type View = func(*core.Call, *core.Record) object

// Listed reports whether a listing has a flavor or a volume type. Only an administrator can ask for private ones.
func Listed(q *core.Call, public bool) bool {
	asked := strings.ToLower(q.Query.Get("is_public"))
	if !q.IsAdmin() {
		return public
	}
	return asked == "none" || public == (asked != "false")
}

// Zones are a service's availability zones: only the default one, or three.
func Zones(three bool) []string {
	if three {
		return []string{"nova", "az1", "az2"}
	}
	return []string{"nova"}
}

// LimitRoutes serves the availability zones, and the project's limits as absolute gives them.
func LimitRoutes(s *core.Service, zones func() []string, absolute func(project string) object) {
	s.On("GET /os-availability-zone", func(*core.Call) (int, any) {
		return 200, object{"availabilityZoneInfo": attr.Each(zones(), func(name string) object {
			return object{"zoneName": name, "zoneState": object{"available": true}}
		})}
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

// Entries are the metadata or the extra specs of an object, which are added and deleted by key.
type Entries struct {
	Path    string // as in "/servers/*/metadata"
	Field   string // in the record and in bodies
	Find    func(*core.Call) *core.Record
	Check   func(r *core.Record, entries object) // refuses what they would become
	Deleted int                                  // the status of a delete
	Ignored string                               // an ending that is dropped from a key in a path
}

// Serve adds the routes.
func (e Entries) Serve(s *core.Service) {
	s.On("POST "+e.Path, func(q *core.Call) (int, any) {
		r := e.Find(q)
		validate(q, schema.Fields{e.Field: schema.Required(schema.AnyObject)}, q.JSON(), schema.Post)
		entries := attr.Merged(attr.Obj(r.Fields[e.Field]), q.Wrapped(e.Field))
		e.Check(r, entries)
		r.Set(object{e.Field: entries})
		return 200, attr.Pick(r.Fields, e.Field)
	})
	s.On("DELETE "+e.Path+"/*", func(q *core.Call) (int, any) {
		r := e.Find(q)
		key := strings.TrimSuffix(q.Args[1], e.Ignored)
		left := attr.Merged(attr.Obj(r.Fields[e.Field]))
		if !attr.Has(left, key) {
			core.Reject(404, "Metadata item %s was not found", key)
		}
		delete(left, key)
		e.Check(r, left)
		r.Fields[e.Field] = left // the object's own row is not written, so the time of its last change stays
		return e.Deleted, nil
	})
}

// CheckExtraSpecs is the Check of a flavor's or a volume type's extra specs.
func CheckExtraSpecs(_ *core.Record, specs object) { CheckField("extra_specs", specs, Metadata()) }
