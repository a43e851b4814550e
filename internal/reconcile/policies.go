package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// SeenPolicy is what revisions said of one manifest's removal. Its JSON is a stored format.
type SeenPolicy struct {
	Key      resource.Key `json:"key"`
	OnDelete string       `json:"onDelete,omitempty"`
	// Protect is nil if no revision had the field.
	Protect *bool `json:"protect,omitempty"`
	// Trusted says that OnDelete replaces what the records have, and that Protect may be false. Otherwise they only add to it.
	Trusted bool `json:"trusted,omitempty"`
	// RenamedFrom is the name that the manifest's object may still have.
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

// Policies has one entry for each manifest, in the order of their keys.
type Policies []SeenPolicy

// PoliciesOf returns the policies of a valid revision.
func PoliciesOf(desired []*resource.Resource) Policies {
	var seen Policies
	for _, r := range desired {
		if len(r.Path) == 0 {
			seen = append(seen, Stated(r.Key, r.Policy)...)
		}
	}
	return Policies{}.Then(seen)
}

// Stated returns a manifest's policy under its name, and under the one that it was renamed from.
func Stated(key resource.Key, policy resource.Policy) Policies {
	own := SeenPolicy{Key: key, OnDelete: policy.OnDelete, Protect: policy.Protect, Trusted: true, RenamedFrom: policy.RenamedFrom}
	if policy.RenamedFrom == "" {
		return Policies{own}
	}
	former := own
	former.Key = key.Sibling(key.Kind, policy.RenamedFrom)
	former.RenamedFrom = ""
	return Policies{own, former}
}

// Safer returns the value of policy.onDelete that loses less: keep, then approve, then approval of losses alone, then delete.
func Safer(a, b string) string {
	for _, value := range []string{resource.Keep, resource.Approve, resource.ApproveLosses} {
		if a == value || b == value {
			return value
		}
	}
	return ""
}

// Untrusted returns the policies as those of a revision that can add keep, approve and protect, and lift none.
func (p Policies) Untrusted() Policies {
	var kept Policies
	for _, seen := range p {
		seen.Trusted = false
		seen.OnDelete = Safer(seen.OnDelete, "")
		if !seen.protects() {
			seen.Protect = nil
		}
		if seen.OnDelete != "" || seen.Protect != nil || seen.RenamedFrom != "" {
			kept = append(kept, seen)
		}
	}
	return kept
}

func (s SeenPolicy) protects() bool { return s.Protect != nil && *s.Protect }

// Then merges later policies into p. A trusted one replaces onDelete; an untrusted one can only make it safer.
func (p Policies) Then(later Policies) Policies {
	all := p.byKey()
	for _, next := range later {
		was := all[next.Key]
		if !next.Trusted {
			next.OnDelete = Safer(was.OnDelete, next.OnDelete)
			next.Trusted = was.Trusted
		}
		next.Protect = cmp.Or(next.Protect, was.Protect)
		next.RenamedFrom = cmp.Or(next.RenamedFrom, was.RenamedFrom)
		all[next.Key] = next
	}
	return slices.SortedFunc(maps.Values(all), func(a, b SeenPolicy) int { return a.Key.Compare(b.Key) })
}

func (p Policies) byKey() map[resource.Key]SeenPolicy {
	all := make(map[resource.Key]SeenPolicy, len(p))
	for _, seen := range p {
		all[seen.Key] = seen
	}
	return all
}

// inherit gives each resource whose manifest is silent on protect what earlier revisions said, as if each had had its own pass.
func (p Policies) inherit(desired []*resource.Resource) []*resource.Resource {
	if len(p) == 0 {
		return desired
	}
	all := p.byKey()
	renamedFrom := map[resource.Key]resource.Key{}
	for _, r := range desired {
		if len(r.Path) == 0 && !r.Former.IsZero() {
			renamedFrom[r.Key] = r.Former
		}
	}
	resources := slices.Clone(desired)
	for i, r := range resources {
		protect := cmp.Or(all[r.Origin()].Protect, all[renamedFrom[r.Origin()]].Protect)
		if protect != nil && r.Policy.Protect == nil {
			copied := *r
			copied.Policy.Protect = protect
			resources[i] = &copied
		}
	}
	return resources
}

// forRemoved returns the policy that each manifest has if it is removed.
func (p Policies) forRemoved(owner string, records resource.Records, snapshot *resource.Snapshot) map[resource.Key]resource.Policy {
	if len(p) == 0 {
		return nil
	}
	applied := appliedOnDelete(owner, records, snapshot)
	former := map[resource.Key]resource.Policy{}
	for _, seen := range p.Then(p.alongRenames()) {
		if !seen.Trusted {
			seen.OnDelete = Safer(seen.OnDelete, applied[seen.Key])
		}
		former[seen.Key] = resource.Policy{OnDelete: seen.OnDelete, Protect: seen.Protect}
	}
	return former
}

// alongRenames hands each policy down to all earlier names. If a became b and then c while no pass could write, the object is
// still marked a, and c's protection must reach it.
func (p Policies) alongRenames() Policies {
	all := p.byKey()
	var propagated Policies
	for _, seen := range p {
		visited := map[string]bool{seen.Key.Name: true}
		for name := seen.RenamedFrom; name != "" && !visited[name]; {
			visited[name] = true
			key := seen.Key.Sibling(seen.Key.Kind, name)
			propagated = append(propagated, SeenPolicy{Key: key, OnDelete: seen.OnDelete, Protect: seen.Protect})
			name = all[key].RenamedFrom
		}
	}
	return propagated.Untrusted()
}

// appliedOnDelete returns the safest policy.onDelete that the records and the markers have for each manifest.
func appliedOnDelete(owner string, records resource.Records, snapshot *resource.Snapshot) map[resource.Key]string {
	applied := map[resource.Key]string{}
	add := func(cloud string, marker *resource.Marker, flags resource.Flags) {
		origin := resource.Origin(marker.In(cloud))
		applied[origin] = Safer(applied[origin], flags.OnDelete())
	}
	for key, record := range records {
		add(key.Cloud, &record.Marker, record.Policy)
	}
	for scope, listing := range snapshot.Listings {
		for _, o := range listing.Objects {
			if o.Marker != nil && o.Marker.Owner == owner {
				add(scope.Cloud, o.Marker, o.Marker.Flags)
			}
		}
	}
	return applied
}
