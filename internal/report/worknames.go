package report

import (
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// This file keeps the names of a flavor, an image and the like true while a pass changes the object that has them.

// learnNames notes the names of an object that an operation has left, and of what the operation refers to.
func (w *Work) learnNames(op *planner.Op, object *resource.Object) {
	w.names[object.ID] = object.Name
	if op.Spec == nil {
		return
	}
	for _, at := range resource.AllRefs(op.Spec) {
		if target := at.Ref.Object; target != nil && target.Name != "" {
			w.names[target.ID] = target.Name
		}
	}
}

// namesOf returns the Names of a resource whose object a write has left. The plan's name holds only for a reference that has stayed.
func (w *Work) namesOf(object *resource.Object, was *planner.ResourceStatus) map[string]string {
	before := referredIDs(was.Object)
	names := map[string]string{}
	for field, id := range referredIDs(object) {
		names[field] = w.names[id]
		if before[field] == id && was.Names[field] != "" {
			names[field] = was.Names[field]
		}
	}
	return names
}

// referredIDs returns the IDs that an object, which may be nil, refers to, by field.
func referredIDs(object *resource.Object) map[string]string {
	if object == nil || object.Spec == nil {
		return nil
	}
	ids := map[string]string{}
	for _, at := range resource.AllRefs(object.Spec) {
		if at.Field == at.Top && at.Ref.ID != "" {
			ids[at.Top.Name] = at.Ref.ID
		}
	}
	return ids
}
