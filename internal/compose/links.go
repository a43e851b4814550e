package compose

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// links returns those of each resource, in the order of the resources.
func (x *expansion) links() [][]resource.Link {
	index := resource.NewIndex(x.catalog, x.resources)
	links := make([][]resource.Link, len(x.resources))
	for i, r := range x.resources {
		if r.Existing == nil && !x.faulty[r.Origin()] {
			links[i] = x.kinds[r.Key.Kind].Links(r.Spec, index)
		}
	}
	return links
}

// checkExclusive refuses two resources that ask for what only one can have.
func (x *expansion) checkExclusive(links [][]resource.Link) {
	holders := map[resource.Key]*resource.Resource{}
	asWritten := func(ref resource.Ref) string { return resource.Written(ref) }
	for i, r := range x.resources {
		if x.faulty[r.Origin()] {
			continue
		}
		for _, link := range links[i] {
			if link.Label == "" || link.SubjectBy(asWritten) == "" {
				continue
			}
			claim := r.Key.Sibling(r.Key.Kind, link.SubjectBy(asWritten))
			if first := holders[claim]; first != nil {
				x.failField(r, x.kinds[r.Key.Kind].PathOf(link), "%s is also given to %s, and only one can have it", link.Label, x.place(first))
			}
			holders[claim] = r
		}
	}
}

// addDependencies puts each resource after those that offer what it needs or follows. Only manifests count here, not lookups.
func (x *expansion) addDependencies(links [][]resource.Link) {
	offers := map[string][]resource.Key{}
	for i, r := range x.resources {
		for _, link := range links[i] {
			if subject := desiredSubject(r, link); link.Type == resource.LinkOffers && subject != "" {
				offers[subject] = append(offers[subject], r.Key)
			}
		}
	}
	for i, r := range x.resources {
		for _, link := range links[i] {
			switch {
			case link.Type != resource.LinkNeeds && link.Type != resource.LinkFollows:
			case link.Name == "":
				r.After = append(r.After, link.Of[0].Key)
			default:
				r.After = append(r.After, offers[desiredSubject(r, link)]...)
			}
		}
		r.After = slices.DeleteFunc(r.After, func(key resource.Key) bool { return key == r.Key || x.byKey[key] == nil })
		slices.SortFunc(r.After, resource.Key.Compare)
		r.After = slices.Compact(r.After)
	}
	x.dropCircularOffers()
}

// desiredSubject identifies what a resource's link is about: some manifests, or one plain value such as the name of a domain.
// It is empty for anything else.
func desiredSubject(r *resource.Resource, link resource.Link) string {
	if len(link.Of) == 1 && link.Of[0].Key.IsZero() && link.Of[0].ID != "" {
		return r.Key.Cloud + "/" + link.Subject()
	}
	return link.SubjectBy(func(ref resource.Ref) string {
		if ref.Key.IsZero() {
			return ""
		}
		return ref.Key.Cloud + "/" + ref.Key.String()
	})
}

// dropCircularOffers frees a resource that names the offer it takes from waiting for another that needs it in turn. A port follows
// all the subnets of its network, for example, and the name server of a second subnet may be that port.
func (x *expansion) dropCircularOffers() {
	if len(x.formulas) == 0 {
		return // only a value can close such a cycle
	}
	needs := map[resource.Key]map[resource.Key]bool{}
	for _, r := range x.resources {
		r.After = slices.DeleteFunc(slices.Clone(r.After), func(key resource.Key) bool {
			namesOne := func(at resource.RefAt) bool { return at.Field.Ref == key.Kind }
			if len(x.byKey[key].Sources) == 0 || !slices.ContainsFunc(x.kinds[r.Key.Kind].Refs(r.Spec), namesOne) {
				return false
			}
			if needs[key] == nil {
				needs[key] = resource.NeededForValues(x.resources, []resource.Key{key})
			}
			return needs[key][r.Key]
		})
	}
}

// checkCycles refuses resources that wait for each other.
func (x *expansion) checkCycles() {
	const done = -1
	var trail []*resource.Resource
	depth := make(map[*resource.Resource]int, len(x.resources))
	var visit func(r *resource.Resource)
	visit = func(r *resource.Resource) {
		if at := depth[r]; r == nil || at != 0 {
			if at > 0 && !x.faulty[r.Origin()] {
				x.fail(r, "spec", "these wait for each other, so none can be made: %s", cycle(trail[at-1:])+inputsInCycle(trail[at-1:]))
			}
			return
		}
		trail = append(trail, r)
		depth[r] = len(trail)
		for _, key := range x.kinds[r.Key.Kind].Dependencies(r) {
			visit(x.byKey[key])
		}
		trail = trail[:len(trail)-1]
		depth[r] = done
	}
	for _, r := range x.resources {
		visit(r)
	}
}

func cycle(members []*resource.Resource) string {
	var out strings.Builder
	for _, r := range members {
		out.WriteString(r.Key.String() + " → ")
	}
	return out.String() + members[0].Key.String()
}

// inputsInCycle names the values by which some members of a cycle need the next, since those are what a person can take out.
func inputsInCycle(members []*resource.Resource) string {
	var reads []string
	for i, r := range members {
		next := members[(i+1)%len(members)]
		for _, f := range r.Formulas {
			for _, in := range f.Inputs {
				if in.Key == next.Key {
					reads = append(reads, r.Key.String()+" reads "+in.Name)
				}
			}
		}
	}
	if len(reads) == 0 {
		return ""
	}
	return "; " + strings.Join(union(reads, nil), ", and ")
}
