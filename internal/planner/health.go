package planner

import (
	"cmp"
	"fmt"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// This file finds out which members of a repaired set are unhealthy, and keeps track of since when.

// forgetTriesAfter is how long a repaired member must stay healthy to get all its tries again. If being available once were enough,
// one that fails a minute after each start would be replaced for ever.
const forgetTriesAfter = time.Hour

// member is one of a set that is repaired, as this plan finds it.
type member struct {
	*match
	health resource.HealthRecord
	// symptom says how it is unhealthy, and is empty if it is not.
	symptom string
	// withdrawn says how someone has taken one of its checks out of service.
	withdrawn string
	// outdated says that it is to be interrupted anyway, by a roll.
	outdated bool
	// refused says that a repair has begun, and that the cloud would not delete the object.
	refused bool
	// availableAt is when it may become available with nothing else happening.
	availableAt time.Time

	// due says that it is to be replaced. If it is unhealthy and is not, notRepaired and detail say why.
	due         bool
	notRepaired NotRepaired
	detail      string
}

// needsRepair reports whether the member is unhealthy, and left to us.
func (m *member) needsRepair() bool { return m.symptom != "" && m.withdrawn == "" }

// beingReplaced reports whether a repair has begun on the member's object, and has not been refused.
func (m *member) beingReplaced() bool { return !m.health.Replacing.IsZero() && !m.refused }

// underRepair reports whether the member's repair has begun, and it has neither become available nor been given up.
func (m *member) underRepair() bool {
	return m.beingReplaced() || m.health.Recovering && !m.refused && m.notRepaired != NotRepairedGivenUp
}

// healthUnknown reports whether a listing has failed that the node's health is read from.
func (d *draft) healthUnknown(n *node, checks []*node) bool {
	return d.planner.index(n.key.Scope()).Err != nil || len(checks) > 0 && d.planner.index(checks[0].key.Scope()).Err != nil
}

// examine brings the member up to date with what the snapshot shows of its node.
func (d *draft) examine(m *member, n *node, checks []*node) {
	m.follow(n.object)
	if n.object == nil {
		return
	}
	h := &m.health
	m.outdated = n.outdated()
	m.refused = !h.Replacing.IsZero() && n.recorded() && n.record.Failure != nil && n.record.Failure.At.After(h.Replacing)
	own := n.health()
	// Whoever has stopped, shelved or rescued it knows why it does not serve.
	setAside := n.object.State == resource.Stalled && !n.object.SoftDeleted || n.object.State == resource.Ready && (own.Stalled || own.Withdrawn != "")
	failed, withdrawn := d.readChecks(n, checks)
	m.withdrawn = withdrawn
	switch {
	case n.object.State == resource.Failed:
		m.symptom = stateOf(n.object).detail
	case n.object.State == resource.Ready && !setAside:
		m.symptom = failed
	}

	level, _, until := d.availabilityOf(n, checks)
	available := level == serving && m.symptom == ""
	m.availableAt = until
	if available || setAside || withdrawn != "" {
		h.Replacing, h.Recovering = time.Time{}, false
	}
	if m.refused && m.symptom == "" && n.object.State == resource.Ready {
		h.Replacing = time.Time{}
	}
	m.keepTime(d.planner.Now, available)
}

// follow makes the member's record one about the object that it has now. An object that no repair has made starts with no tries.
func (m *member) follow(o *resource.Object) {
	was := m.health
	switch repaired := !was.Replacing.IsZero(); {
	case o == nil && repaired:
	case o == nil:
		m.health = resource.HealthRecord{}
	case o.ID != was.ID && repaired:
		m.health = resource.HealthRecord{ID: o.ID, Started: o.Started().UTC(), Tries: was.Tries, Recovering: true}
	case o.ID != was.ID || !o.Started().Equal(was.Started):
		m.health = resource.HealthRecord{ID: o.ID, Started: o.Started().UTC()}
	}
}

// keepTime notes when the member's health changed. A record changes only then, so that other passes write nothing.
func (m *member) keepTime(now time.Time, available bool) {
	h := &m.health
	if m.needsRepair() {
		h.UnhealthySince = cmp.Or(h.UnhealthySince, now.UTC())
		h.AvailableSince = time.Time{}
		return
	}
	h.UnhealthySince, h.Widespread = time.Time{}, false
	if !available || h.Tries == 0 {
		return
	}
	h.AvailableSince = cmp.Or(h.AvailableSince, now.UTC())
	if now.Sub(h.AvailableSince) >= forgetTriesAfter {
		h.Tries, h.AvailableSince = 0, time.Time{}
	}
}

// readChecks describes one of the node's checks that has failed, and one that someone has taken out of service. Of several it takes
// the last by the alphabet, since the order of a listing may change from one pass to the next.
func (d *draft) readChecks(n *node, checks []*node) (failed, withdrawn string) {
	if len(checks) == 0 {
		return "", ""
	}
	for check, health := range d.checkResults(n, checks[0].kind) {
		// A check that Git has dropped condemns nothing. In a roll, all of an outdated member's are such, and it is not repaired anyway.
		counts := check.r != nil || n.outdated()
		origin := resource.Origin(check.key, check.path)
		switch {
		case health.Withdrawn != "":
			withdrawn = max(withdrawn, fmt.Sprintf("it is %s in %s", health.Withdrawn, origin))
		case health.Unhealthy && counts:
			failed = max(failed, fmt.Sprintf("it fails the health check of %s", origin))
		}
	}
	return failed, withdrawn
}

// healthRecord returns what the state must keep of the member, and whether that is anything.
func (m *member) healthRecord() (resource.HealthRecord, bool) {
	h := m.health
	h.Key = m.key
	return h, h.Tries > 0 || !h.UnhealthySince.IsZero()
}
