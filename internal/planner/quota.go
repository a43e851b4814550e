package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// growth is how much more of each quota is in use at the peak of a node's step. A delete frees some only if it comes first.
func (d *draft) growth(n *node) map[string]int {
	grows := map[string]int{}
	if n.isElsewhere() { // only the quotas of the credentials' project are read
		return grows
	}
	if n.fresh() && !n.implied && !n.hasSuccessor() || n.action == Update && len(n.fields) > 0 {
		maps.Copy(grows, n.kind.Quota(n.spec))
	}
	if n.action == Update && len(n.fields) > 0 || n.isDeleted() && d.graph.early[d.graph.deletes[n]] && !d.graph.handovers[n] {
		for name, amount := range n.kind.Quota(d.planner.linked(n.key.Cloud, n.object)) {
			grows[name] -= amount
			if n.action == Update {
				grows[name] = max(grows[name], 0)
			}
		}
	}
	return grows
}

type quotaName struct{ cloud, name string }

// excess is a quota of which a draft needs more than is free.
type excess struct {
	why   status
	users []*node
	// lacking is how much more it needs.
	lacking int
}

func (d *draft) exceededQuotas() map[quotaName]excess {
	need, users := map[quotaName]int{}, map[quotaName][]*node{}
	for _, n := range d.nodes {
		if n.action == "" || d.planner.Snapshot.Quotas[n.key.Cloud] == nil {
			continue
		}
		for name, amount := range d.growth(n) {
			l := quotaName{n.key.Cloud, name}
			need[l] += amount
			if amount > 0 {
				users[l] = append(users[l], n)
			}
		}
	}
	exceeded := map[quotaName]excess{}
	for l := range users {
		q, known := d.planner.Snapshot.Quotas[l.cloud][l.name]
		if q.Doubtful { // whatever deletes nothing first may simply try
			users[l] = slices.DeleteFunc(users[l], func(n *node) bool { return n.action != Replace || d.graph.handovers[n] })
		}
		if free := max(q.Limit-q.Used, 0); known && q.Limit >= 0 && need[l] > free && len(users[l]) > 0 {
			why := overQuota.because(fmt.Sprintf("quota exceeded for %s: the plan needs %d, and %d of %d are free", l.name, need[l], free, q.Limit))
			exceeded[l] = excess{why, users[l], need[l] - free}
		}
	}
	return exceeded
}

// quota pins the steps that need more of a quota than is free, all of them, so that none is left half done.
func (d *draft) quota() pins {
	out, exceeded := pins{}, d.exceededQuotas()
	for _, l := range slices.SortedFunc(maps.Keys(exceeded), func(a, b quotaName) int { return cmp.Compare(b.name, a.name) }) {
		amount := exceeded[l].lacking + d.freedEarly(l) // a later draft may lack those deletes
		for _, n := range slices.Concat(exceeded[l].users, d.freeTooLittle(l, exceeded[l])) {
			why := exceeded[l].why
			why.short = &shortfall{quota: l, amount: amount, next: out[n.slot].short}
			out[n.slot] = why
		}
	}
	for _, n := range d.nodes {
		if why := d.replacementQuota(n); why != nil {
			out[n.slot] = *why
		}
	}
	return out
}

// freeTooLittle returns the old parts that would go ahead of their successors, although all the plan's deletes together free too
// little of a quota for those. One rule that becomes two at a full quota stays, for example.
func (d *draft) freeTooLittle(l quotaName, e excess) (parts []*node) {
	for _, n := range d.nodes {
		if n.action != Delete || n.key.Cloud != l.cloud || n.isElsewhere() || d.graph.early[d.graph.deletes[n]] {
			continue
		}
		freed := n.kind.Quota(d.planner.linked(l.cloud, n.object))[l.name]
		e.lacking -= freed
		succeeds := func(user *node) bool { return user.kind == n.kind && user.parent == n.parent }
		if freed > 0 && n.isPart() && n.recorded() && slices.ContainsFunc(e.users, succeeds) {
			parts = append(parts, n)
		}
	}
	if e.lacking <= 0 {
		return nil
	}
	return parts
}

// replacementQuota returns why the new object of a replacement might be refused after the old one has gone, or nil. That happens
// even to one of the same size if the project is over its quota, as it is when an admin lowers the limit.
func (d *draft) replacementQuota(n *node) *status {
	if n.action != Replace || d.graph.handovers[n] || n.isElsewhere() {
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
