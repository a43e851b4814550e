package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// unchangedEntries returns the texts of a setting's entries that the plan leaves as they are. It warns of those that go with another
// object's step, since they have none of their own.
func (n *node) unchangedEntries(field string, entries resource.SettingEntries, s *ResourceStatus) (left []string) {
	p := n.draft.planner
	var lost []string
	for _, entry := range entries {
		text := entry.Text
		part := p.index(resource.Scope{Cloud: n.key.Cloud, Kind: entry.Kind}).byID[entry.ID]
		if part != nil {
			text = p.kinds[entry.Kind].Summary(p.linked(n.key.Cloud, part))
		}
		own, base := p.whole.byObject[part], p.whole.byObject[p.find(n.key.Cloud, entry.RestsOn)]
		switch {
		case own != nil && own.isDeleted():
		case base == nil || own != nil && own.r != nil:
			left = append(left, text)
		case base.isDeleted():
			lost = append(lost, fmt.Sprintf("the %s goes with %s", text, base.key))
		case base.action != "" && len(base.fields) > 0 && !entry.Survives(base.merged):
			lost = append(lost, fmt.Sprintf("the %s goes with the change to %s", text, base.key))
		default:
			left = append(left, text)
		}
	}
	if len(lost) > 0 {
		slices.Sort(lost)
		warning := fmt.Sprintf("%s; nothing brings back what %s does not state", strings.Join(lost, ", and "), field)
		s.Warning = strings.TrimPrefix(s.Warning+"; "+warning, "; ")
	}
	slices.Sort(left)
	return left
}
