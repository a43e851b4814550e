package planner

import (
	"github.com/osgitops/osgitops/internal/resource"
)

// losses returns what the node's step destroys for good. A new object that never became complete has held nothing, and the old one stays.
func (n *node) losses() (losses []Loss) {
	if n.shownAction() == Rebuild {
		return []Loss{{Kind: n.kind.Name, ID: n.object.ID, Name: n.key.Name, Erased: true}}
	}
	if !n.isDeleted() {
		return nil
	}
	if n.kind.Loss.Any() && !n.abandoned() {
		losses = append(losses, lossOf(n.kind, n.key.Name, n.object))
	}
	for _, id := range resource.Subjects(n.object.Links, resource.LinkDeletes) {
		taken := n.draft.planner.find(n.key.Cloud, id)
		if taken == nil || n.draft.byObject[taken] != nil { // one of ours has a step of its own
			continue
		}
		if kind := n.draft.planner.kinds[taken.Kind]; kind.Loss.Any() {
			losses = append(losses, lossOf(kind, taken.Name, taken))
		}
	}
	return losses
}

func lossOf(kind *resource.Kind, name string, o *resource.Object) Loss {
	loss := Loss{Kind: kind.Name, ID: o.ID, Name: name, GiB: kind.Quota(o.Spec)["gigabytes"]}
	if field := kind.Field(kind.Loss.Address); field != nil {
		loss.Address, _ = field.Encode(o.Spec).(string)
	}
	return loss
}
