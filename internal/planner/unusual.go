package planner

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// reportUnusual adds to a status the settings that stop or divert traffic and of which the manifest says nothing, such as
// a member that someone disabled. They are drift that no step undoes: only a field that a manifest states is corrected.
func (n *node) reportUnusual(s *ResourceStatus) {
	if n.r == nil || n.object == nil || n.isDeleted() {
		return
	}
	unwatched := n.borrowed || n.driftMode() == resource.DriftIgnore || n.ignored(n.root)
	settings := n.object.Unusual
	if !unwatched {
		settings = n.unusualSettings()
	}
	var found []string
	for _, setting := range settings {
		if entries, ok := setting.Value.(resource.SettingEntries); ok {
			left := n.unchangedEntries(setting.Field, entries, s)
			if len(left) == 0 {
				continue
			}
			setting.Value = left
		}
		if unwatched || n.accountsFor(setting.Field) {
			continue
		}
		s.Drift = append(s.Drift, Change{Field: setting.Field, From: setting.Value, To: setting.Default})
		found = append(found, setting.Field)
	}
	if len(found) > 0 && s.State == Ready {
		s.State, s.Reason = Drifted, ReasonDrift
		s.Message = strings.Join(found, ", ") + " can stop or divert traffic, and is left as it is because the manifest does not state it; " +
			"undo it, state it, or list it in policy.ignoreFields"
	}
}

func (n *node) unusualSettings() []resource.Setting {
	if n.kind.Unusual == nil {
		return n.object.Unusual
	}
	return slices.Concat(n.object.Unusual, n.kind.Unusual(n.draft.planner.linked(n.key.Cloud, n.object)))
}

// accountsFor reports whether a setting is an ordinary field here, goes in this plan, or is ignored.
func (n *node) accountsFor(name string) bool {
	field := n.kind.Field(name)
	// A field that is only implied is not stated, and is compared all the same.
	if field != nil && (field.Stated(n.r.Spec) || slices.Contains(n.fields, field) || slices.Contains(n.drifted, field)) {
		return true
	}
	// A part has no policy of its own to write, so its manifest's names the settings of all its parts.
	manifest := n.draft.planner.desired[n.r.Origin()]
	if manifest != nil && slices.Contains(manifest.r.Policy.IgnoreFields, name) {
		return true
	}
	removesIt := func(part *node) bool { return part.parent == n && part.action == Delete && part.kind.StandsFor == name }
	return slices.Contains(n.r.Policy.IgnoreFields, name) || slices.ContainsFunc(n.draft.nodes, removesIt)
}
