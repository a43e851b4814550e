package planner

// shortfall is how much of a quota must be freed before a step fits. next is that of another quota which the step lacks.
type shortfall struct {
	quota  quotaName
	amount int
	next   *shortfall
}

// frees is how much of a quota is given back by a node's delete, or by its update to a smaller size.
func (d *draft) frees(n *node, l quotaName) int {
	shrinks := n.action == Update && len(n.fields) > 0
	if n.action != Delete && !shrinks || n.object == nil || n.key.Cloud != l.cloud || n.isElsewhere() {
		return 0
	}
	freed := n.kind.Quota(d.planner.linked(l.cloud, n.object))[l.name]
	if shrinks {
		freed -= n.kind.Quota(n.spec)[l.name]
	}
	return max(freed, 0)
}

// freedEarly is how much of a quota is given back by the deletes that come before the creates.
func (d *draft) freedEarly(l quotaName) (freed int) {
	for _, n := range d.nodes {
		if n.action == Delete && d.graph.early[d.graph.deletes[n]] {
			freed += d.frees(n, l)
		}
	}
	return freed
}

// makesRoom returns a test of whether the draft's own steps free all that is short.
func (d *draft) makesRoom() func(*shortfall) bool {
	freed := map[quotaName]int{}
	return func(first *shortfall) bool {
		for s := first; s != nil; s = s.next {
			if _, counted := freed[s.quota]; !counted {
				for _, n := range d.nodes {
					freed[s.quota] += d.frees(n, s.quota)
				}
			}
			if freed[s.quota] < s.amount {
				return false
			}
		}
		return first != nil
	}
}
