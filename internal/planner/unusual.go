package planner

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// reportUnusual adds to a standing the settings that stop or divert traffic and of which the manifest says nothing, such as
// a member that someone disabled. They are drift that no step undoes: only a field that a manifest states is corrected.
func (n *node) reportUnusual(s *Standing) {
	if n.r == nil || n.object == nil || n.borrowed || n.dying() || n.driftMode() == resource.DriftIgnore || n.ignored(n.root) {
		return
	}
	var found []string
	for _, setting := range n.object.Unusual {
		field := n.kind.Field(setting.Field)
		stated := field != nil && field.Encode(n.r.Spec) != nil
		if stated || slices.Contains(n.r.Policy.IgnoreFields, setting.Field) {
			continue
		}
		s.Drift = append(s.Drift, Change{setting.Field, setting.Value, setting.Default})
		found = append(found, setting.Field)
	}
	if len(found) > 0 && s.State == Ready {
		s.State, s.Reason = Drifted, ReasonDrift
		s.Message = strings.Join(found, ", ") + " changed outside Git, and is left so because the manifest does not state it"
	}
}
