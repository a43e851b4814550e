package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// obstacles pins the steps that something in the cloud, or in the plan, stands in the way of.
func (d *draft) obstacles() pins {
	out := maps.Clone(d.graph.blocked)
	maps.Copy(out, d.refusals)
	maps.Copy(out, d.stillServing())
	maps.Copy(out, d.keptForProjects())
	return out
}

// prerequisites pins a replacement until the new things that it is built on are there, so that the old object stays if one of
// them fails. It leaves out what may have to wait for the old object to go. That includes whatever comes of a handover whose old
// object is in use, as the pin could keep it in use. The order of operations protects the old object then.
func (d *draft) prerequisites() pins {
	out := pins{}
	blockable := map[*Op]bool{}
	for n := range d.graph.handovers {
		blockable[d.graph.writes[n]] = slices.ContainsFunc(d.planner.users(n.key.Cloud, n.object), func(u use) bool { return u.strength == required })
	}
	for _, n := range d.nodes {
		if !n.startsAnew() {
			continue
		}
		for _, need := range n.needs {
			write := d.graph.writes[need]
			if write == nil || !need.fresh() && need.object.State == resource.Ready {
				continue
			}
			comesOfBlockable := blockable[write] || write.awaits(func(first *Op) bool { return blockable[first] })
			if comesOfBlockable || write.awaitsDelete() || n.holdsWhatIsWantedBy(need) || n.deadlockedWith(need) {
				continue
			}
			done := "replaced"
			if n.rebuilds {
				done = "rebuilt"
			}
			out[n.slot] = dependency.because(fmt.Sprintf("it is %s once %s is ready", done, need.key))
			break
		}
	}
	return out
}

// holdsWhatIsWantedBy reports whether the node's object has a claim that another node's spec makes too.
func (n *node) holdsWhatIsWantedBy(other *node) bool {
	p := n.draft.planner
	held := resource.Subjects(p.claimsOf(n.key.Cloud, n.object), resource.LinkHolds)
	wanted := resource.Subjects(p.linksOfSpec(other.kind, cmp.Or(other.spec, other.r.Spec)), resource.LinkHolds)
	return slices.ContainsFunc(wanted, func(claim string) bool { return slices.Contains(held, claim) })
}

// inThisPass reports whether something happened since the pass began.
func (p *planner) inThisPass(at time.Time) bool {
	return !p.Guards.Started.IsZero() && !at.Before(p.Guards.Started)
}

// backOff pins what failed too recently to try again.
func (d *draft) backOff() pins {
	out := pins{}
	for _, n := range d.nodes {
		if n.action == "" {
			continue
		}
		switch f := n.failure(); {
		case f == nil:
		case n.fresh() && (n.undone() || f.Undone):
			if why := d.afterUndo(n, f); why != nil {
				out[n.slot] = *why
			}
		case f.Class != resource.Waiting:
			if d.planner.inThisPass(f.At) || !d.planner.Guards.Retry && d.planner.Now.Before(f.Until) {
				out[n.slot] = refused.because(f.Message)
			}
		case n.drainsParts():
			// What only has to wait is otherwise tried in every plan. Here that would keep the parts away for as long.
			if d.planner.inThisPass(f.At) || !d.planner.Guards.Retry && d.planner.Now.Sub(f.At) < retryAfterWait {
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
