package compose

import (
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/resource"
)

// A group with maxSurge is expanded with its temporary machines, so that they are checked like the others before any roll needs
// them. The planner leaves them out until one does.

// surgeSuffix follows the group's name in that of a temporary machine. It is not the next number, since a group that has shrunk
// may still have that machine's data volumes.
func surgeSuffix(i int) string { return "-surge-" + strconv.Itoa(i) }

// surge is how many temporary machines a roll may add. More than the group has would have nothing to stand in for.
func (g *MachineGroup) surge() int { return max(0, min(g.MaxSurge, *g.Replicas)) }

// Size is how many machines the group can have at once, the temporary ones included.
func (g *MachineGroup) Size() int {
	if g.Replicas == nil {
		return 0
	}
	return min(*g.Replicas, MaxResources) + min(g.surge(), MaxResources)
}

// Suffix follows the group's name in that of the machine at a place, from 0. The temporary machines have the last places.
func (g *MachineGroup) Suffix(place int) string {
	if g.isTemporary(place) {
		return surgeSuffix(place - *g.Replicas)
	}
	return replicaSuffix(g.FirstIndex + place)
}

func (g *MachineGroup) isTemporary(place int) bool { return place >= *g.Replicas }

// expandTemporary adds the parts of a temporary machine. They take nothing over, and no policy keeps them or guards them.
func (x *expansion) expandTemporary(m *machine) {
	// Others know a pool's addresses and a borrowed one, so those are not lent to a machine that is about to go.
	if address := m.spec.FloatingIP; address.Wanted() && (address.Pool != nil || address.Borrowed() != "") {
		m.spec.FloatingIP = nil
	}
	m.Surge = m.Key.Sibling("Server", m.Key.Name)
	m.Policy = resource.Policy{
		Paused: m.Policy.Paused, IgnoreFields: m.Policy.IgnoreFields,
		Replace: resource.ReplaceAllow, Drift: resource.DriftCorrect, Protect: new(false),
	}
	first := len(x.resources)
	x.expandMachine(m)
	for _, part := range x.resources[first:] {
		part.Policy.Adopt = ""
		part.Disposable = x.kinds[part.Key.Kind].Loss.Data
	}
}

// surgeOf returns the temporary member that a reference leads to, or the zero key.
func (x *expansion) surgeOf(ref *resource.Ref) resource.Key {
	if ref == nil || x.byKey[ref.Key] == nil {
		return resource.Key{}
	}
	return x.byKey[ref.Key].Surge
}

// checkTemporaryUsers refuses what would rest on a temporary machine, and lets nothing else wait for one.
func (x *expansion) checkTemporaryUsers() {
	if !slices.ContainsFunc(x.resources, (*resource.Resource).Temporary) {
		return
	}
	for _, r := range x.resources {
		mayBeAbsent := func(key resource.Key) bool {
			other := x.byKey[key]
			return other != nil && other.Temporary() && other.Surge != r.Surge
		}
		r.After = slices.DeleteFunc(r.After, mayBeAbsent)
		needs := x.kinds[r.Key.Kind].Dependencies(r)
		if i := slices.IndexFunc(needs, mayBeAbsent); i >= 0 && !x.faulty[r.Origin()] {
			x.fail(r, "spec", "%s exists only while %s rolls, so %s cannot use it; name one of the group's own machines",
				needs[i], x.byKey[needs[i]].Origin(), r.Key)
		}
	}
}
