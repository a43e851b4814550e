package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// losses returns what the node's step destroys for good.
func (n *node) losses() (losses []Loss) {
	if !n.dying() {
		return nil
	}
	if n.kind.Precious != "" {
		losses = append(losses, lossOf(n.kind, n.key.Name, n.object))
	}
	for _, id := range n.object.Takes {
		taken := n.from.find(n.key.Cloud, id)
		if taken == nil || n.from.byObject[taken] != nil { // one of ours has a step of its own
			continue
		}
		if kind := n.from.kinds[taken.Kind]; kind.Precious != "" {
			losses = append(losses, lossOf(kind, taken.Name, taken))
		}
	}
	return losses
}

func lossOf(kind *resource.Kind, name string, o *resource.Object) Loss {
	loss := Loss{Kind: kind.Name, ID: o.ID, Name: name, GiB: cost(o.Spec)["gigabytes"]}
	if field := addressField(kind); field != nil {
		loss.Address, _ = field.Encode(o.Spec).(string)
	}
	return loss
}

// addressField returns the field that holds the public address of a kind's objects, or nil.
func addressField(kind *resource.Kind) *resource.Field {
	i := slices.IndexFunc(kind.Fields(), func(f *resource.Field) bool { return f.Address })
	if i < 0 {
		return nil
	}
	return kind.Fields()[i]
}

// find returns the listed object that has an ID, whatever its kind, or nil. It leaves out parts, whose IDs are not their own.
func (inv *inventory) find(cloud, id string) *resource.Object {
	for _, scope := range inv.scopes {
		s := inv.shelves[scope]
		if scope.Cloud == cloud && s.kind.Ownership != resource.Part && s.byID[id] != nil {
			return s.byID[id]
		}
	}
	return nil
}
