// Package schema validates request bodies against a description of their fields.
package schema

import (
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Access says in which requests a field may appear.
type Access int

// A create is a Post, and an update a Put.
const (
	Post Access = 1 << iota
	Put
)

// Field describes one attribute of a request. The zero value is read-only.
type Field struct {
	Access              Access
	Check               Check
	Default             any // when a create leaves it out
	required, adminOnly bool
}

// Required is a field that a create must give, and an update cannot change.
func Required(check Check) Field { return Field{Access: Post, Check: check, required: true} }

// CreateOnly is an optional field that an update cannot change.
func CreateOnly(check Check, def any) Field { return Field{Access: Post, Check: check, Default: def} }

// UpdateOnly is a field that a create cannot give.
func UpdateOnly(check Check, def any) Field { return Field{Access: Put, Check: check, Default: def} }

// Mutable is an optional field of both creates and updates.
func Mutable(check Check, def any) Field {
	return Field{Access: Post | Put, Check: check, Default: def}
}

// Updatable lets an update change a required field.
func (f Field) Updatable() Field {
	f.Access |= Put
	return f
}

// AdminOnly refuses the field to members, even at its default value, which some clouds let pass.
func (f Field) AdminOnly() Field {
	f.adminOnly = true
	return f
}

// Fields are those that a request may carry.
type Fields map[string]Field

// Messages is how a service refuses a body. Each is a format that takes the field's name; invalid also takes the reason.
type Messages struct{ Unknown, ReadOnly, Missing, Invalid, Forbidden string }

// Validate refuses a body that is not fit for a create or an update.
func (s Fields) Validate(q *core.Call, messages Messages, in object, verb Access) {
	for _, name := range slices.Sorted(maps.Keys(in)) {
		f, known := s[name]
		switch {
		case !known:
			core.Refuse(400, "HTTPBadRequest", messages.Unknown, name)
		case f.Access&verb == 0:
			core.Refuse(400, "HTTPBadRequest", messages.ReadOnly, name)
		case f.Check(in[name]) != "":
			core.Refuse(400, "HTTPBadRequest", messages.Invalid, name, f.Check(in[name]))
		case f.adminOnly && !q.IsAdmin():
			core.Refuse(403, "PolicyNotAuthorized", messages.Forbidden, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if verb == Post && s[name].required && !attr.Has(in, name) {
			core.Refuse(400, "HTTPBadRequest", messages.Missing, name)
		}
	}
}

// WithDefaults is in, with the default of each field that it lacks. Stored lists and maps are replaced and never changed in
// place, so records can share the defaults.
func (s Fields) WithDefaults(in object) object {
	out := make(object, len(s)+8)
	for name, f := range s {
		out[name] = f.Default
	}
	maps.Copy(out, in)
	return out
}
