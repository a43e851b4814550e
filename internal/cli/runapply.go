package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// applyOptions are what differs between apply and destroy.
type applyOptions struct {
	command string
	desired *reconcile.Desired
	guards  planner.Guards
	// replace names what to replace once.
	replace []string
	// describe gives the text of the plan. Unless yes is set, question follows it, with the installation in place of its %s.
	describe func(*planner.Plan) string
	question string
	yes      bool
}

func yesFlag(c *cobra.Command) *bool { return c.Flags().BoolP("yes", "y", false, "do not ask") }

// describeInstallation names the owner and the project, since either may come from a variable that the person has forgotten.
func describeInstallation(ctx context.Context, h *host.Host) string {
	name := fmt.Sprintf("owner %q", h.Owner)
	if project, err := h.Clouds[""].Login(ctx); err == nil {
		name += fmt.Sprintf(" in project %q", project.Name)
	}
	return name
}

// runApply takes the state for the time of one pass. With etcd, that pass ends with the command's lead.
func (a *App) runApply(ctx context.Context, h *host.Host, opts applyOptions) (err error) {
	if h.DryRun {
		return errors.New("dry-run is set, in OSGITOPS_DRY_RUN or the settings file, and this command writes; use `osgitops plan`, or unset it")
	}
	state, err := openState(ctx, h.Settings, opts.command)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := state.Close(); err == nil {
			err = closeErr
		}
	}()
	if state.SetAside != "" {
		a.notef("%s", daemon.SetAsideNotice(state.Store))
	}
	if state.lead != nil { // the clients were made before the election, so that bad credentials or manifests take no lead
		options := a.hostOptions()
		options.Lease = state.lead.Term
		h, err = host.Connect(h.Settings, options)
		if err != nil {
			return err
		}
	}
	ctx, cancel := state.whileWritable(ctx)
	defer cancel()
	err = a.applyPass(ctx, h, state.Store, opts)
	if lost := state.Err(); lost != nil && err != nil {
		return fmt.Errorf("%w; the next run finishes what was begun", lost)
	}
	return err
}

// applyPass shows the plan, asks, shows the progress, and says what is left.
func (a *App) applyPass(ctx context.Context, h *host.Host, store *statestore.Store, opts applyOptions) error {
	progress := report.NewProgress(a.Out, a.styled())
	r := h.Reconciler(store)
	r.Executor.Observe = func(event executor.Event) {
		if ctx.Err() == nil || event.Phase != executor.Failed { // else all that was under way would say that it was interrupted
			progress.Observe(event)
		}
	}
	var shown bool
	var refusal error
	show := func(plan *planner.Plan) {
		if !shown {
			shown = true
			refusal = a.showBeforeApplying(plan, opts)
		}
	}
	request := reconcile.Request{Desired: opts.desired.Resources, LeftOut: opts.desired.LeftOut, Guards: opts.guards, Replace: opts.replace}
	request.Planned = func(plan *planner.Plan) {
		show(plan)
		if _, err := daemon.WithdrawOutputs(store, report.Input{Plan: plan}); err != nil {
			progress.Close() // the note must not land among the live lines, which the next event brings back
			a.notef("%v", err)
		}
		progress.Planned(plan)
	}
	request.Guards.Retry = true
	if !opts.yes {
		request.Confirm = func(plan *planner.Plan) bool {
			show(plan)
			if refusal == nil && len(plan.Steps)+len(plan.Later) > 0 {
				refusal = a.ask(ctx, fmt.Sprintf(opts.question, describeInstallation(ctx, h)))
			}
			return refusal == nil
		}
	}
	result, err := r.Pass(ctx, request)
	progress.Close()
	if refusal == nil && ctx.Err() != nil {
		return fmt.Errorf("%w; the next run finishes what was begun", errInterrupted)
	} else if result == nil || refusal != nil {
		return cmp.Or(refusal, err)
	}
	show(result.First)

	a.endRequests(store, result, opts.replace)
	status := report.Summarize(report.Input{
		Owner: h.Owner, Plan: result.Last, Manifests: opts.desired.Manifests, Errors: []error{err}, LastOutputs: daemon.LastOutputs(store),
		LastSeen: daemon.StoredStatus(store),
	})
	if err := daemon.SaveStatus(store, status); err != nil {
		a.notef("%v", err)
	}
	defer a.offerApproval(status, "this command with --approve")
	if err == nil && result.Last == result.First { // the plan has said it all
		return exitWith(status)
	}
	if tally := report.Tally(report.Done(result.First, result.Last, result.Done)); tally != "" {
		_, _ = fmt.Fprintf(a.Out, "\n%s.\n", tally)
	}
	if outputs := report.OutputsText(status.Outputs, a.styled()); outputs != "" {
		_, _ = fmt.Fprintf(a.Out, "\n%s", outputs)
	}
	return a.printOutcome(status)
}

func (a *App) showBeforeApplying(plan *planner.Plan, opts applyOptions) error {
	text := opts.describe(plan)
	// The code covers IDs and values that the other steps may change, so only the one at the end is sure to work.
	if len(plan.Ops) > 0 && plan.Approval != "" {
		withoutCode := *plan
		withoutCode.Approval = ""
		text = opts.describe(&withoutCode) + "The approval code for what is held follows once the other steps are done.\n"
	}
	if len(plan.Ops) > 0 {
		text += "\n"
	}
	err := a.print([]byte(text))
	if len(opts.guards.Codes) > 0 && (plan.Approval != "" || len(plan.Approved) == 0) {
		a.notef("The code given with --approve matches no held steps, and releases nothing.")
	}
	return err
}
