package planner

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// isRequested reports whether a person has asked for the replacement that a delete belongs to, and that stands for their approval.
// It does not for data or an address, or if the new object would differ in a field that cannot change.
func (v *verifier) isRequested(op *Op, r *resource.Resource) bool {
	if op.Kind.Loss.IsDataOrAddress() && !r.Disposable {
		return false
	}
	for _, change := range op.Step.Changes {
		f := op.Kind.Field(change.Field)
		if f != nil && f.Immutable && f.Ref == "" {
			return false
		}
	}
	return slices.ContainsFunc(v.Guards.Replace, func(request Request) bool {
		if request.Done || request.Refusal != "" {
			return false
		}
		if len(request.Objects) > 0 {
			return slices.ContainsFunc(request.Objects, func(bound BoundObject) bool { return bound.ID == op.Object.ID })
		}
		name, _, _ := strings.Cut(request.Name, "@")
		named := func(key resource.Key) bool { return key.String() == name }
		namedBeside := func(other *resource.Resource) bool { return named(other.Key) && slices.Equal(other.Path, r.Path) }
		return named(r.Key) || slices.ContainsFunc(r.Path, named) || r.Disposable && slices.ContainsFunc(v.Desired, namedBeside)
	})
}
