package daemon

import (
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/unmanaged"
)

func (m *metrics) addUnmanagedGauge() {
	m.unmanaged.Store(&map[string]int{})
	m.gauge("unmanaged_objects", "Objects that no owner has, of each kind that the pass listed. A kind whose listing failed has no series.",
		[]string{"kind"}, func(emit emit) {
			for kind, count := range *m.unmanaged.Load() {
				emit(float64(count), kind)
			}
		})
}

// countUnmanaged refreshes that gauge from the snapshot of a pass, which is nil if the pass did not see the cloud.
func (s *session) countUnmanaged(snapshot *resource.Snapshot) {
	var counts map[string]int
	if snapshot != nil && s.listener != nil {
		counts = unmanaged.Count(unmanaged.Input{Kinds: s.Kinds, Snapshot: snapshot, Records: s.store.Records()})
	}
	s.metrics.unmanaged.Store(&counts)
}
