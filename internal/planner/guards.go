package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// obstacles pins the steps that something in the cloud, or in the plan, stands in the way of.
func (d *draft) obstacles() pins {
	out := maps.Clone(d.graph.blocked)
	maps.Copy(out, d.refusals)
	return out
}

// prerequisites pins a replacement until the new things that it is built on are there, so that the old object stays if one of
// them fails. It leaves out what cannot be made until something is deleted, as that may be the old object.
func (d *draft) prerequisites() pins {
	out := pins{}
	for _, n := range d.nodes {
		if n.action != Replace || n.kind.CreateFirst {
			continue
		}
		held := resource.Subjects(d.planner.claimsOf(n.key.Cloud, n.object), resource.LinkHolds)
		for _, need := range n.needs {
			write := d.graph.writes[need]
			if write == nil || !need.fresh() && need.object.State == resource.Ready || write.awaitsDelete() {
				continue
			}
			wanted := resource.Subjects(d.planner.linksOfSpec(need.kind, cmp.Or(need.spec, need.r.Spec)), resource.LinkHolds)
			if slices.ContainsFunc(wanted, func(claim string) bool { return slices.Contains(held, claim) }) {
				continue
			}
			out[n.slot] = dependency.because(fmt.Sprintf("it is replaced once %s is ready", need.key))
			break
		}
	}
	return out
}

// backOff pins what failed too recently to try again.
func (d *draft) backOff() pins {
	out := pins{}
	for _, n := range d.nodes {
		if n.action == "" {
			continue
		}
		if f := n.failure(); f != nil && f.Class != resource.Waiting {
			inThisPass := !d.planner.Guards.Started.IsZero() && !f.At.Before(d.planner.Guards.Started)
			if inThisPass || !d.planner.Guards.Retry && d.planner.Now.Before(f.Until) {
				out[n.slot] = refused.because(f.Message)
			}
		}
	}
	return out
}

// scope pins what a person who confirmed an earlier plan has not seen.
func (d *draft) scope() pins {
	out := pins{}
	for _, n := range d.nodes {
		if n.action != "" && d.outOfScope(n) {
			out[n.slot] = pending.because("the cloud changed after the plan was shown; apply again")
		}
	}
	return out
}

// outOfScope reports whether the pass is limited to other manifests than the node's.
func (d *draft) outOfScope(n *node) bool {
	return d.planner.Guards.Only != nil && !d.planner.Guards.Only[resource.Origin(n.key, n.path)]
}

// growth is how much more of each quota is in use at the peak of a node's step. A delete frees some only if it comes first.
func (d *draft) growth(n *node) map[string]int {
	grows := map[string]int{}
	if n.fresh() && !n.implied || n.action == Update && len(n.fields) > 0 {
		maps.Copy(grows, n.kind.Quota(n.spec))
	}
	if n.action == Update && len(n.fields) > 0 || n.dying() && d.graph.early[d.graph.deletes[n]] {
		for name, amount := range n.kind.Quota(d.planner.linked(n.key.Cloud, n.object)) {
			grows[name] -= amount
			if n.action == Update {
				grows[name] = max(grows[name], 0)
			}
		}
	}
	return grows
}

// quota pins the steps that need more of a quota than is free, all of them, so that none is left half done.
func (d *draft) quota() pins {
	type limit struct{ cloud, name string }
	need, users := map[limit]int{}, map[limit][]*node{}
	for _, n := range d.nodes {
		if n.action == "" || d.planner.Snapshot.Quotas[n.key.Cloud] == nil {
			continue
		}
		for name, amount := range d.growth(n) {
			l := limit{n.key.Cloud, name}
			need[l] += amount
			if amount > 0 {
				users[l] = append(users[l], n)
			}
		}
	}
	out := pins{}
	for _, l := range slices.SortedFunc(maps.Keys(users), func(a, b limit) int { return cmp.Compare(b.name, a.name) }) {
		q, known := d.planner.Snapshot.Quotas[l.cloud][l.name]
		if free := max(q.Limit-q.Used, 0); known && q.Limit >= 0 && need[l] > free {
			for _, n := range users[l] {
				if q.Doubtful && n.action != Replace {
					continue
				}
				out[n.slot] = overQuota.because(fmt.Sprintf("quota exceeded for %s: the plan needs %d, and %d of %d are free", l.name, need[l], free, q.Limit))
			}
		}
	}
	for _, n := range d.nodes {
		if why := d.replacementQuota(n); why != nil {
			out[n.slot] = *why
		}
	}
	return out
}

// replacementQuota returns why the new object of a replacement might be refused after the old one has gone, or nil. That happens
// even to one of the same size if the project is over its quota, as it is when an admin lowers the limit.
func (d *draft) replacementQuota(n *node) *status {
	if n.action != Replace {
		return nil
	}
	growth := d.growth(n)
	for _, name := range slices.Sorted(maps.Keys(n.kind.Quota(n.spec))) {
		q, known := d.planner.Snapshot.Quotas[n.key.Cloud][name]
		switch {
		case q.Unread && growth[name] > 0:
			return new(unknownListing.because(fmt.Sprintf("the quota for %s could not be read, and the replacement needs more of it", name)))
		case known && q.Limit >= 0 && growth[name] <= 0 && q.Used+growth[name] > q.Limit:
			return new(overQuota.because(fmt.Sprintf("quota exceeded for %s: %d of %d are in use, so its replacement would be refused", name, q.Used, q.Limit)))
		}
	}
	return nil
}

func (d *draft) needsQuota() (clouds []string) {
	for _, n := range d.nodes {
		if _, known := d.planner.Snapshot.Quotas[n.key.Cloud]; known || n.action == "" || slices.Contains(clouds, n.key.Cloud) {
			continue
		}
		grows := slices.ContainsFunc(slices.Collect(maps.Values(d.growth(n))), func(amount int) bool { return amount > 0 })
		if grows || n.action == Replace && len(n.kind.Quota(n.spec)) > 0 {
			clouds = append(clouds, n.key.Cloud)
		}
	}
	return clouds
}
