package planner

import "github.com/osgitops/osgitops/internal/resource"

// A named lookup whose filter has AlsoManaged, as an import of ORC's does, can find what another manifest here manages. It then
// is only a second name for that manifest's object, and must neither keep the object nor lag behind its replacement.

// reachesManaged reports whether the match is such a lookup.
func (m *match) reachesManaged() bool {
	return m.r != nil && m.r.Existing != nil && m.r.Existing.AlsoManaged
}

// isLeaving reports whether an object is ours, has no manifest, and is not to be kept. Nothing new may be built on it.
func (p *planner) isLeaving(o *resource.Object) bool {
	owner := p.owners[o]
	return owner != nil && owner.r == nil && !owner.flags().Keep
}

// followManager makes those that use a lookup take the new object, if the manifest that manages what it found makes one.
func (d *draft) followManager(n *node) {
	manager := d.planner.owners[n.object]
	if !n.reachesManaged() || manager == nil || manager.r == nil {
		return
	}
	d.deciding[d.planner.desired[n.key]] = true // the manager may in turn use the lookup
	if decided := d.decided(manager.key); decided != nil && decided.fresh() {
		n.standsFor = decided
	}
}
