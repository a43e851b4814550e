package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// NotRepaired is why an unhealthy member has not been replaced, as a word that programs can rely on.
type NotRepaired string

// The reasons why a member is not repaired.
const (
	NotRepairedWaiting   NotRepaired = "Waiting"          // it may still recover
	NotRepairedPending   NotRepaired = "Pending"          // a step of this plan replaces it
	NotRepairedTurn      NotRepaired = "OtherRepair"      // as many others are under repair as may be
	NotRepairedTooMany   NotRepaired = "TooManyUnhealthy" // more of its set are unhealthy than may be
	NotRepairedGivenUp   NotRepaired = "GivenUp"          // it has had all its tries
	NotRepairedWithdrawn NotRepaired = "Withdrawn"        // someone has taken it out of service
	NotRepairedBlocked   NotRepaired = "Blocked"          // something stands in the way, as it would of any replacement
)

// describeHealth says in the status of each unhealthy member why it has not been repaired.
func (d *draft) describeHealth(statuses []*ResourceStatus) {
	members := map[resource.Key]*member{}
	for _, m := range slices.Concat(d.planner.repairs.sets...) {
		if m.symptom != "" || m.due && (m.object == nil || m.object.State != resource.Busy) {
			members[m.key] = m
		}
	}
	for _, s := range statuses {
		if m := members[s.Key]; m != nil && !s.Removed {
			d.describeMember(m, s)
		}
	}
}

func (d *draft) describeMember(m *member, s *ResourceStatus) {
	n := d.bySlot[m.slot]
	companionGoes := slices.ContainsFunc(n.needs, func(need *node) bool { return need.repairs && need.fresh() })
	detail := m.detail
	s.NotRepaired = m.notRepaired
	switch {
	case s.NotRepaired != "":
	case n.action != "" && n.failure() == nil || companionGoes:
		s.NotRepaired, detail = NotRepairedPending, "its replacement is due"
	default:
		s.NotRepaired, detail = NotRepairedBlocked, s.Message
	}
	s.Message = "unhealthy, not repaired: " + detail
	if m.symptom != "" && m.symptom != detail {
		s.Message += "; " + m.symptom
	}
	switch {
	case s.NotRepaired == NotRepairedPending || s.State == Paused || s.State == Held || s.State == Failed:
	case m.object != nil && m.object.State == resource.Failed:
		s.State, s.Reason = Failed, ReasonError
	case s.NotRepaired == NotRepairedBlocked:
	case m.notRepaired == NotRepairedTooMany || m.notRepaired == NotRepairedGivenUp:
		s.State, s.Reason = Failed, ReasonUnhealthy
	default:
		s.State, s.Reason = Waiting, ReasonUnhealthy
	}
}
