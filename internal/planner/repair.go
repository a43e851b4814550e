package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// A repair is the renewal of a member of a set that has been unhealthy for long enough. This file decides which are due, and
// applies the brakes.

// Repairs is what a plan found of the health of the sets that are repaired.
type Repairs struct {
	// Seen is what Input.Health must be from now on if the plan is not carried out, and Begun if it is. That is stored before the first write.
	Seen, Begun []resource.HealthRecord
	// Due, if it is not zero, is when a further repair may begin. Unlike with Plan.Wake, no pass waits for it.
	Due time.Time
}

// repairPlan is what the planner knows of the sets that are repaired.
type repairPlan struct {
	sets [][]*member
	// bySlot holds each member whose object a repair replaces, also under the slots of its disposable objects.
	bySlot map[resource.Key]*member
	due    time.Time
}

// withRepairs examines the members of the sets that are repaired. It returns the draft with the repairs that are due.
func (d *draft) withRepairs() *draft {
	p := d.planner
	p.repairs = repairPlan{sets: p.repairedSets(), bySlot: map[resource.Key]*member{}}
	if len(p.repairs.sets) == 0 {
		return d
	}
	checks := d.checks()
	for _, set := range p.repairs.sets {
		unknown := func(m *member) bool { return d.healthUnknown(d.bySlot[m.slot], checks[d.bySlot[m.slot]]) }
		if slices.ContainsFunc(set, unknown) {
			leaveUnexamined(set)
			continue
		}
		for _, m := range set {
			d.examine(m, d.bySlot[m.slot], checks[d.bySlot[m.slot]])
		}
		p.chooseRepairs(set)
	}
	if len(p.repairs.bySlot) == 0 {
		return d
	}
	return p.draft(d.pins, d.knownOnly)
}

// repairedSets returns the members of each set that is repaired, with their stored records. A roll's extra member is none of them.
func (p *planner) repairedSets() (sets [][]*member) {
	stored := make(map[resource.Key]resource.HealthRecord, len(p.Health))
	for _, h := range p.Health {
		stored[h.Key] = h
	}
	places := map[resource.Key]int{}
	for _, m := range p.matches {
		if m.r.Roll == nil || m.r.Roll.Repair == nil || m.r.Temporary() {
			continue
		}
		place, known := places[m.r.Roll.Set]
		if !known {
			place = len(sets)
			places[m.r.Roll.Set] = place
			sets = append(sets, nil)
		}
		sets[place] = append(sets[place], &member{match: m, health: cmp.Or(stored[m.key], stored[m.r.Former])})
	}
	return sets
}

// leaveUnexamined keeps the records of a set as they are, since a listing that failed is neither ill health nor a recovery.
func leaveUnexamined(set []*member) {
	for _, m := range set {
		if m.object != nil && m.object.State == resource.Failed {
			m.symptom = stateOf(m.object).detail
			m.holdBack(NotRepairedBlocked, "the health checks of its group cannot be read")
		}
	}
}

func (m *member) holdBack(why NotRepaired, format string, args ...any) {
	m.notRepaired, m.detail = why, fmt.Sprintf(format, args...)
}

// chooseRepairs finds the members of a set that are due, under the brakes on how many are unhealthy and on their tries.
func (p *planner) chooseRepairs(set []*member) {
	rules := set[0].r.Roll.Repair
	unhealthy := 0
	for _, m := range set {
		if m.needsRepair() || m.underRepair() {
			unhealthy++
		}
	}
	widespread := unhealthy > rules.MaxUnhealthy
	for _, m := range set {
		if m.needsRepair() {
			m.noteWidespread(widespread, p.Now)
		}
		switch {
		case m.beingReplaced():
			p.repair(m)
		case m.symptom == "":
		case m.withdrawn != "":
			m.holdBack(NotRepairedWithdrawn, "%s", m.withdrawn)
		case m.outdated && !m.refused: // a repair would give it the change out of turn, and that may be what broke the others
		case widespread:
			m.holdBack(NotRepairedTooMany, "%d of %d are unhealthy, and repair.maxUnhealthy allows %d", unhealthy, len(set), rules.MaxUnhealthy)
		case p.repairTime().Before(m.dueAt()):
			m.holdBack(NotRepairedWaiting, "it has %s to recover", shortDuration(m.gracePeriod()))
			p.repairs.due = earliest(p.repairs.due, m.dueAt())
		case m.health.Tries >= rules.MaxTries && !m.refused:
			m.holdBack(NotRepairedGivenUp, "its tries are used up (repair.maxTries is %d); mend the cause, then run `osgitops replace %s`",
				rules.MaxTries, p.unit(m.key, m.path))
		case p.Guards.OnlyRepairs != nil && !p.Guards.OnlyRepairs[m.key]:
			m.holdBack(NotRepairedBlocked, "its repair was not in the plan that was shown; apply again")
		default:
			p.repair(m)
		}
	}
}

// noteWidespread gives a member that fails a check its whole time again once few enough are unhealthy. When what they all
// needed comes back, some are slower to recover than others.
func (m *member) noteWidespread(widespread bool, now time.Time) {
	if m.health.Widespread && !widespread {
		m.health.UnhealthySince = now.UTC()
	}
	m.health.Widespread = widespread && m.object.State != resource.Failed
}

// repairTime is the time by which a repair must be due. In a confirmed pass it stands still, so that no second try begins unasked.
func (p *planner) repairTime() time.Time {
	if p.Guards.Only != nil {
		return p.Guards.Started
	}
	return p.Now
}

// dueAt is when an unhealthy member has had its time. One that runs and is younger than minReady may still be starting.
func (m *member) dueAt() time.Time {
	due := m.health.UnhealthySince.Add(m.r.Roll.Repair.After)
	if mature := m.object.Started().Add(m.r.Roll.MinReady); m.r.Roll.MinReady > 0 && m.object.State != resource.Failed && mature.After(due) {
		return mature
	}
	return due
}

// gracePeriod is the setting that dueAt follows from.
func (m *member) gracePeriod() time.Duration {
	if m.dueAt().After(m.health.UnhealthySince.Add(m.r.Roll.Repair.After)) {
		return m.r.Roll.MinReady
	}
	return m.r.Roll.Repair.After
}

// shortDuration leaves out the zeros that Duration.String ends with.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// repair has every later draft replace the member's object, or make the new one if the old has gone.
func (p *planner) repair(m *member) {
	m.due = true
	p.repairs.bySlot[m.slot] = m
	for _, companion := range p.companions(m.match) {
		p.repairs.bySlot[companion.slot] = m
	}
	_, asked := p.renewals[m.object]
	if m.object != nil && m.object.State != resource.Busy && !asked {
		p.renew(m.match, renewal{why: "repair: " + cmp.Or(m.symptom, "it was unhealthy")})
	}
}

// markRepair notes that a node's step, or the one that is kept from it, belongs to a repair.
func (n *node) markRepair() {
	n.repairs = n.draft.planner.repairs.bySlot[n.slot] != nil && (n.object == nil || n.renewed())
	if n.repairs && n.action == Create {
		n.do(Create, "repair: the unhealthy one has been deleted")
	}
}

// predatesRepair reports whether a failure is that of making the object which a repair replaces. The repair has its own time and
// its own tries, so that back-off does not hold for it.
func (n *node) predatesRepair(f *resource.Failure) bool {
	m := n.draft.planner.repairs.bySlot[n.slot]
	return n.repairs && m.slot == n.slot && (m.health.Replacing.IsZero() || f.At.Before(m.health.Replacing))
}

// repairTurns pins the repairs that would put too many of a set under repair at once.
func (d *draft) repairTurns() pins {
	out := pins{}
	for _, set := range d.planner.repairs.sets {
		var ahead, queue []*member
		for _, m := range set {
			if m.underRepair() {
				ahead = append(ahead, m)
			} else if m.due && d.bySlot[m.slot].action == Replace {
				queue = append(queue, m)
			}
		}
		slices.SortStableFunc(queue, byTurn)
		for _, m := range queue {
			if len(ahead) < m.r.Roll.Repair.MaxConcurrent {
				ahead = append(ahead, m)
				continue
			}
			m.holdBack(NotRepairedTurn, "it waits until %s has been repaired", d.planner.unit(ahead[0].key, ahead[0].path))
			n := d.bySlot[m.slot]
			for _, waits := range append(n.ownReplacements(), n) {
				out[waits.slot] = notReady.because(m.detail)
			}
			d.planner.wakeFor(ahead)
		}
	}
	return out
}

// byTurn puts those first that have been unhealthy for longest, but one whose delete was refused after all others.
func byTurn(a, b *member) int {
	switch {
	case a.refused == b.refused:
		return a.health.UnhealthySince.Compare(b.health.UnhealthySince)
	case a.refused:
		return 1
	}
	return -1
}

// wakeFor asks for a pass when one of the members may have become available.
func (p *planner) wakeFor(members []*member) {
	for _, m := range members {
		if m.symptom == "" {
			p.repairs.due = earliest(p.repairs.due, m.availableAt)
		}
	}
}

// repairOutcome returns what the plan that carries out this draft says of repairs.
func (d *draft) repairOutcome() Repairs {
	begins := map[*member]bool{}
	for slot, m := range d.planner.repairs.bySlot {
		if n := d.bySlot[slot]; n.repairs && n.action == Replace {
			begins[m] = true
		}
	}
	out := Repairs{Due: d.planner.repairs.due}
	for _, m := range slices.Concat(d.planner.repairs.sets...) {
		h, kept := m.healthRecord()
		if !kept {
			continue
		}
		out.Seen = append(out.Seen, h)
		if begins[m] && h.Replacing.IsZero() {
			h.Replacing = d.planner.Now.UTC()
			h.Tries++
		}
		out.Begun = append(out.Begun, h)
	}
	return out
}
