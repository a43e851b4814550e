package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// separateObjects holds the objects that keep a manifest of their own because a plan has found fault with their Machine, each with the reason.
type separateObjects map[*resource.Object]string

// draftMachines returns manifests in which each server is a Machine, if its plan still changes nothing but markers. The project must
// have converged. Each attempt takes something out of the Machines, so they end, at the latest with the primitives.
func (p *project) draftMachines(ctx context.Context, portable bool) (*drafts, error) {
	kept := separateObjects{}
	for {
		d := p.draft(false)
		machines := d.foldMachines(kept)
		faults, err := d.try(ctx)
		switch {
		case err != nil:
			return nil, err
		case len(faults) == 0 && portable:
			d = p.draft(true)
			d.foldMachines(kept)
			return d, nil
		case len(faults) == 0:
			return d, nil
		case len(machines) == 0:
			return nil, faults[0].refusal()
		}
		kept.addFaulty(d, machines, faults)
	}
}

// addFaulty takes the least that it can out of the Machines. A fault of another manifest may only follow from a Machine's, so
// it counts when no Machine has one.
func (kept separateObjects) addFaulty(d *drafts, machines []*machine, faults []fault) {
	before := len(kept)
	for _, m := range machines {
		own := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.key != m.Key })
		if i := slices.IndexFunc(own, func(f fault) bool { return m.optionalPart(f) != nil }); i >= 0 {
			kept[m.optionalPart(own[i])] = own[i].why
		} else if len(own) > 0 {
			kept[m.object] = own[0].why
		}
	}
	if len(kept) > before {
		return
	}
	f, suspects := faults[0], machines
	if user := d.byKey[f.key]; user != nil {
		targets := d.targets(user)
		used := slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return !slices.Contains(targets, m.draft) })
		if len(used) > 0 {
			suspects = used
		}
	}
	for _, m := range suspects {
		kept[m.object] = fmt.Sprintf("%s would have a fault: %s", f.key, f.why)
	}
}

// optionalPart returns the volume or the floating IP that a fault is about, or nil. A Machine can do without those.
func (m *machine) optionalPart(f fault) *resource.Object {
	for key, part := range m.parts {
		written := key.Kind == "FloatingIP" && f.invalid && slices.Contains(f.fields, "floatingIP")
		if key.Kind != "Port" && (written || slices.Contains(f.within, key)) {
			return part.object
		}
	}
	return nil
}

// foldMachines turns the servers into Machines, and has all references to their parts follow. The manifests must have their names.
func (d *drafts) foldMachines(kept separateObjects) (machines []*machine) {
	f := &folding{drafts: d, kept: kept, users: map[*draft][]*draft{}, partKeys: map[resource.Key]bool{}}
	for _, m := range d.manifests {
		for _, target := range d.targets(m) {
			f.users[target] = append(f.users[target], m)
		}
	}
	for _, server := range f.chooseServers() {
		machines = append(machines, f.machine(server))
	}
	partNames := map[resource.Key]string{}
	for _, m := range machines {
		d.byKey[m.Key] = m.draft
		for key, part := range m.parts {
			partNames[resource.Key{Kind: key.Kind, Name: part.object.ID}] = key.Name
			part.dropped = true
			d.byObject[part.object] = m.draft
		}
	}
	d.manifests = slices.DeleteFunc(d.manifests, func(m *draft) bool { return m.dropped })
	for _, m := range d.manifests {
		for _, at := range resource.AllRefs(m.Spec) {
			if name, folded := partNames[resource.Key{Kind: at.Field.Ref, Name: at.Ref.ID}]; folded {
				at.Ref.Name = name
			}
		}
	}
	return machines
}
