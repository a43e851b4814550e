package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// The kinds that reports treat in a way of their own.
const (
	machineKind = "Machine"
	serverKind  = "Server"
	clusterKind = "Cluster"
	outputKind  = "Output"

	volumeKind     = "Volume"
	portKind       = "Port"
	floatingIPKind = "FloatingIP"
	balancerKind   = "LoadBalancer"
)

// unitOf is what a resource is shown under: the machine that it is or belongs to, else its manifest.
func unitOf(key resource.Key, path []resource.Key) resource.Key {
	if key.Kind == machineKind {
		return key
	}
	if i := slices.IndexFunc(path, func(above resource.Key) bool { return above.Kind == machineKind }); i >= 0 {
		return path[i]
	}
	return resource.Origin(key, path)
}

// primaryOf is the resource whose object represents a unit: the Server of a Machine, or else the unit itself.
func primaryOf(unit resource.Key) resource.Key {
	if unit.Kind == machineKind {
		return unit.Sibling(serverKind, unit.Name)
	}
	return unit
}

// unit is a manifest or a machine, with the statuses of all that is shown under it.
type unit struct {
	key, origin resource.Key
	// own is nil for a composite that has left Git, and primary for a unit that no one object stands for.
	own, primary *planner.ResourceStatus
	members      []*planner.ResourceStatus
}

// units are in the order of the plan.
type units struct {
	list  []*unit
	byKey map[resource.Key]*unit
}

func foldStatuses(statuses []*planner.ResourceStatus) *units {
	all := &units{byKey: map[resource.Key]*unit{}}
	for _, s := range statuses {
		origin := resource.Origin(s.Key, s.Path)
		all.get(origin, origin)
		u := all.get(unitOf(s.Key, s.Path), origin)
		u.members = append(u.members, s)
		if s.Key == u.key && (u.own == nil || u.own.Removed && !s.Removed) {
			u.own = s
		}
		if s.Key == primaryOf(u.key) && !s.Virtual && (u.primary == nil || u.primary.Removed && !s.Removed) {
			u.primary = s
		}
	}
	return all
}

func (all *units) get(key, origin resource.Key) *unit {
	u := all.byKey[key]
	if u == nil {
		u = &unit{key: key, origin: origin}
		all.byKey[key] = u
		all.list = append(all.list, u)
	}
	return u
}

func (u *unit) removed() bool { return u.own == nil || u.own.Removed }

// isEntry reports whether a name is that of an entry of its parent's field, such as a rule. No manifest's name has a colon.
func isEntry(name string) bool { return strings.Contains(name, ":") }

// parentOf names the object that such a part belongs to, unless that is the unit's own.
func (u *unit) parentOf(part bool, path []resource.Key) string {
	for _, above := range slices.Backward(path) {
		if !part || above == u.key || above == primaryOf(u.key) {
			break
		}
		if !isEntry(above.Name) {
			return above.String()
		}
	}
	return ""
}

func (u *unit) summary() string {
	if s := cmp.Or(u.own, u.primary); s != nil {
		return s.Summary
	}
	return ""
}

// label names a part for people. An entry such as a rule has a generated name, so its summary is used.
func label(key resource.Key, part bool, summary string) string {
	if part && summary != "" {
		return summary
	}
	return key.String()
}
