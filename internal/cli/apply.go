package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/host"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/settings"
	"github.com/osgitops/osgitops/internal/statestore"
)

func (a *App) apply() *cobra.Command {
	c := takesFolder(&cobra.Command{
		Use:   "apply DIR",
		Short: "Plan, ask, and carry the plan out",
		Long: `Plan, ask, and carry the plan out. What failed earlier is tried again.
It can be stopped at any time: the next run finishes the job.`,
		Example: `  osgitops apply --owner prod ./manifests
  osgitops apply --owner prod --yes --approve 3f9c2a71d0b4 ./manifests`,
	})
	yes := yesFlag(c)
	codes := c.Flags().StringSlice("approve", nil, "release the held steps that have this `CODE`")
	c.RunE = func(c *cobra.Command, args []string) error {
		h, err := a.connect()
		if err != nil {
			return err
		}
		desired, err := a.read(c.Context(), args[0], h)
		if err != nil {
			return err
		}
		guards := h.Guards()
		guards.Codes = *codes
		return a.carryOut(c.Context(), h, desired, guards, *yes, "Apply this plan?")
	}
	return a.withSettings(c, settings.Installation|settings.Cloud|settings.Planning)
}

func yesFlag(c *cobra.Command) *bool { return c.Flags().BoolP("yes", "y", false, "do not ask") }

// carryOut runs one pass for a person: it shows the plan, asks, shows the progress, and says what is left.
func (a *App) carryOut(ctx context.Context, h *host.Host, desired *reconcile.Desired, guards planner.Guards, yes bool, question string) (err error) {
	store, err := statestore.Open(h.State, h.Owner)
	if err != nil {
		return err
	}
	defer func() {
		if unclosed := store.Close(); err == nil {
			err = unclosed
		}
	}()
	if store.SetAside != "" {
		a.notef("%s", daemon.SetAsideNotice(store))
	}

	progress := report.NewProgress(a.Out, a.fancy())
	r := h.Reconciler(store)
	r.Executor.Observe, guards.Retry = progress.Observe, true
	var shown bool
	var refusal error
	show := func(plan *planner.Plan) {
		if !shown {
			shown, refusal = true, a.showBeforeApplying(plan, guards.Codes)
		}
	}
	request := reconcile.Request{Desired: desired.Resources, Guards: guards, Planned: func(plan *planner.Plan) { show(plan); progress.Planned(plan) }}
	if !yes {
		request.Confirm = func(plan *planner.Plan) bool {
			if show(plan); refusal == nil && len(plan.Steps)+len(plan.Later) > 0 {
				refusal = a.ask(ctx, question)
			}
			return refusal == nil
		}
	}
	result, err := r.Pass(ctx, request)
	if progress.Close(); result == nil || refusal != nil || ctx.Err() != nil {
		return cmp.Or(refusal, err, ctx.Err())
	}
	show(result.First)

	status := report.Summarize(report.Input{Owner: h.Owner, Plan: result.Last, Manifests: desired.Manifests, Errors: []error{err}})
	if err := daemon.SaveStatus(store, status); err != nil {
		a.notef("%v", err)
	}
	if err == nil && result.Last == result.First { // the plan has said it all
		return exitWith(status)
	}
	if tally := report.Tally(report.Done(result.First, result.Done)); tally != "" {
		_, _ = fmt.Fprintf(a.Out, "\n%s.\n", tally)
	}
	return a.conclude(status)
}

func (a *App) showBeforeApplying(plan *planner.Plan, codes []string) error {
	text := report.PlanText(plan, a.fancy())
	if len(plan.Ops) > 0 {
		text += "\n"
	}
	err := a.print([]byte(text))
	if len(codes) > 0 && (plan.Approval != "" || len(plan.Approved) == 0) {
		a.notef("The code given with --approve matches no held steps, and releases nothing.")
	}
	return err
}

// conclude prints what a pass has left undone, and returns the exit status.
func (a *App) conclude(status *report.Status) error {
	rest := *status
	rest.Errors = nil
	if err := a.print([]byte(rest.Outcome(a.fancy()))); err != nil {
		return err
	}
	if standstill := status.Standstill(); standstill != "" {
		a.notef("%s", standstill)
	}
	for _, message := range status.Errors {
		a.notef("%s", message)
	}
	return exitWith(status)
}

func exitWith(status *report.Status) error {
	if code := status.ExitCode(); code != 0 {
		return exit(code)
	}
	return nil
}
