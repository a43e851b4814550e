package planner

import "github.com/osgitops/osgitops/internal/resource"

// A step that deletes an object shows each of others' additions to it as a change of this field to this value.
const addedByOthers, goesWithIt = "added by others", "(deleted with it)"

// lostAdditions returns a change for each thing that others have added, and that goes with the node's object.
func (n *node) lostAdditions() (changes []Change) {
	if !n.isDeleted() {
		return nil
	}
	d, cloud := n.draft, n.key.Cloud
	seen := map[*resource.Object]bool{n.object: true}
	for queue := []*resource.Object{n.object}; len(queue) > 0; queue = queue[1:] {
		o := queue[0]
		_, recorded := d.planner.recordedAs(cloud, o)
		for _, name := range d.planner.kinds[o.Kind].Additions(o.Spec, recorded || d.byObject[o] != nil, view{d.planner, cloud}) {
			changes = append(changes, Change{Field: addedByOthers, From: name, To: goesWithIt})
		}
		for _, u := range d.planner.users(cloud, o) {
			user := d.byObject[u.object]
			if !seen[u.object] && (user == nil || !user.isDeleted()) && isDeletedWith(u.object, o) {
				seen[u.object] = true
				queue = append(queue, u.object)
			}
		}
	}
	return changes
}

// isDeletedWith reports whether the cloud deletes a part along with the object that is its parent.
func isDeletedWith(part, o *resource.Object) bool {
	for _, at := range resource.AllRefs(part.Spec) {
		if at.Field.Parent && at.Field.Dies && at.Ref.ID == o.ID {
			return true
		}
	}
	return false
}
