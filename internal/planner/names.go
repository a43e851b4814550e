package planner

import (
	"cmp"
	"reflect"

	"github.com/osgitops/osgitops/internal/resource"
)

// referredNames returns the names of what the node's object refers to by ID, by field. It leaves out lists.
func (n *node) referredNames() map[string]string {
	if n.object == nil || n.object.Spec == nil || n.isPart() {
		return nil
	}
	names := map[string]string{}
	for _, at := range resource.AllRefs(n.object.Spec) {
		if at.Field != at.Top || at.Top.Type.Kind() == reflect.Slice {
			continue
		}
		if target := n.draft.planner.target(n.key.Cloud, at); target != nil {
			names[at.Top.Name] = target.Name
		} else if name := n.lookedUpName(at); name != "" {
			names[at.Top.Name] = name
		}
	}
	return names
}

// lookedUpName returns the name by which the manifest found an object that the cloud no longer lists, such as a withdrawn image.
func (n *node) lookedUpName(used resource.RefAt) string {
	if n.spec == nil {
		return ""
	}
	for _, at := range resource.AllRefs(n.spec) {
		if at.Field == used.Field && at.Ref.ID == used.Ref.ID && at.Ref.Existing != nil && at.Ref.Existing.NameOrID != at.Ref.ID {
			return cmp.Or(at.Ref.Existing.NameOrID, at.Ref.Existing.Name)
		}
	}
	return ""
}
