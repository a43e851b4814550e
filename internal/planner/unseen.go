package planner

import (
	"fmt"
)

// A cloud can take a create and then show nothing of the object, as it does to credentials that may write and not read.
// Such an object has not vanished, so making it again would only add copies.

// awaitsUnseen reports whether the node's record is of an object that was made, and that the cloud has never shown.
func (n *node) awaitsUnseen() bool {
	if n.record == nil || n.record.UnseenSince.IsZero() || n.record.ID == "" {
		return false
	}
	return n.draft.planner.index(n.key.Scope()).byID[n.record.ID] == nil
}

// guardUnseen keeps a resource from getting a further object while its last one has not shown. It waits at first, and then
// leaves the choice to a person.
func (d *draft) guardUnseen(n *node) {
	if !n.fresh() || !n.awaitsUnseen() {
		return
	}
	n.repeatsUnseen = true
	const advice = "check that the credentials have the role reader"
	since := n.record.UnseenSince
	if d.planner.inThisPass(since) || d.planner.Now.Sub(since) < appearWithin {
		n.isDrift = false
		n.stop(busy.because(fmt.Sprintf("it was made as %s, and the cloud does not show it yet; if that lasts, %s", n.record.ID, advice)))
		return
	}
	n.hold = fmt.Sprintf("it was made as %s, which the cloud has never shown, so another may be a duplicate; %s", n.record.ID, advice)
}
