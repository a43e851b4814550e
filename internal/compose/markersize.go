package compose

import (
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// checkMarkerSize refuses what would not fit in the field that carries the marker.
func (x *expansion) checkMarkerSize() {
	for _, r := range x.resources {
		k := x.kinds[r.Key.Kind]
		if k.Ownership != resource.Marked || r.Existing != nil || len(r.Path) > 0 && x.faulty[r.Origin()] {
			continue
		}
		marked := *r
		if claim, ok := r.Spec.(*neutron.FloatingIP); ok && claim.Pool != nil {
			marked.Group = claim.Pool.Name
		}
		room, used, _ := k.MarkerSizeLimit(r.Spec)
		left := room - k.MarkerSize(&marked)
		switch {
		case left < 0:
			x.fail(r, "metadata.name", "the ownership marker of %s would be %d characters too long; use a shorter name or fewer lookups", r.Key, -left)
		case used > 0 && used >= left: // a space parts the two
			x.failField(r, "description", "the description has %d characters, and the ownership marker leaves room for %d; shorten it", used, max(left-1, 0))
		}
	}
}
