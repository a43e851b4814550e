package daemon

import (
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

// addRepairMetrics adds the metrics of the groups that are repaired.
func (m *metrics) addRepairMetrics(last func() *report.Status) {
	const unhealthy = "1 for each unhealthy machine of a group with repair, with why it is not repaired: " +
		"Waiting, Pending, OtherRepair, TooManyUnhealthy, GivenUp, Withdrawn or Blocked."
	m.gauge("unhealthy", unhealthy, []string{"kind", "name", "reason"}, func(emit emit) {
		status := last()
		if status == nil {
			return
		}
		series := map[[3]string]bool{} // two clouds may have the same name
		for _, r := range status.Resources {
			if r.NotRepaired != "" {
				series[[3]string{r.Kind, r.Name, string(r.NotRepaired)}] = true
			}
		}
		for labels := range series {
			emit(1, labels[:]...)
		}
	})
	m.repairs = m.counter("repairs_total", "Machines that a repair has replaced. A try whose new server failed is not counted.")
	m.repairs.WithLabelValues()
}

// noteRepairs logs and counts the repairs among the steps that a pass has carried out.
func (s *session) noteRepairs(done []report.Step) {
	for _, step := range report.Repaired(done) {
		s.log.Info("repaired", "resource", step.Key(), "reason", step.Reason)
		s.metrics.repairs.WithLabelValues().Inc()
	}
}

// wakeAfter is when a pass may find more to do than a plan had, or zero.
func wakeAfter(plan *planner.Plan) time.Time {
	if due := plan.Repairs.Due; !due.IsZero() && (plan.Wake.IsZero() || due.Before(plan.Wake)) {
		return due
	}
	return plan.Wake
}
