package cli

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

func (a *App) plan() *cobra.Command {
	c := takesFolder(&cobra.Command{
		Use:   "plan DIR",
		Short: "Show what would change, field by field",
		Long: `Show what would change, field by field, with the reason for each step.
It only reads, needs no state file, and works while the daemon runs.`,
		Example: `  osgitops plan --owner prod ./manifests
  osgitops plan --instance prod --exit-code --output markdown ./manifests`,
	})
	output := outputFlag(c, "text", "json", "markdown")
	exitCode := c.Flags().Bool("exit-code", false, "exit with 2 if there are changes or drift")
	replace := replaceFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		h, err := a.connect()
		if err != nil {
			return err
		}
		desired, err := a.loadManifests(c.Context(), args[0], h)
		if err != nil {
			return err
		}
		store, err := host.PeekState(c.Context(), h.Settings)
		stateless := errors.Is(err, fs.ErrNotExist) || errors.Is(err, statestore.ErrDamaged)
		if stateless {
			store = statestore.Memory()
		} else if err != nil {
			return err
		}
		request := reconcile.Request{Desired: desired.Resources, LeftOut: desired.LeftOut, Guards: h.Guards(), Replace: *replace, ReadOnly: true}
		request.Guards.Retry = true // as apply has it
		result, err := h.Reconciler(store).Pass(c.Context(), request)
		if err != nil {
			return err
		}
		if stateless {
			a.notef("There is no usable state %s, so this plan may differ from the daemon's in which steps need approval.", host.StatePlace(h.Settings))
		}
		if err := a.printPlan(result.First, output.chosen); err != nil {
			return err
		}
		a.noteStalledRequests(result.First)
		switch {
		case blocked(result.First):
			return exitFailed
		case *exitCode && report.HasChanges(result.First):
			return exitChanges
		}
		return nil
	}
	return a.withSettings(c, config.Installation|config.Cloud|config.Planning)
}

func (a *App) printPlan(plan *planner.Plan, format string) error {
	switch format {
	case "json":
		return a.print(report.PlanJSON(plan))
	case "markdown":
		return a.print([]byte(report.PlanMarkdown(plan)))
	}
	return a.print([]byte(report.PlanText(plan, a.styled())))
}

// blocked reports whether something has failed, or waits for what neither the plan nor time will bring.
func blocked(plan *planner.Plan) bool {
	temporary := []string{planner.ReasonPending, planner.ReasonBusy, planner.ReasonDependency, planner.ReasonRolling}
	return len(plan.Errors) > 0 || slices.ContainsFunc(plan.Statuses, func(s *planner.ResourceStatus) bool {
		if report.IsSoundOutput(s.Key.Kind, s.State) {
			return false
		}
		return s.State == planner.Failed || s.State == planner.Waiting && !slices.Contains(temporary, s.Reason)
	})
}
