package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

func (a *App) replace() *cobra.Command {
	c := &cobra.Command{
		Use:   "replace KIND/NAME...",
		Short: "Have the daemon replace something once",
		Long: `Have the daemon replace something once, although its manifest has not changed, and wait for the outcome.
A machine gets a new server and a new root volume, and keeps its ports, data volumes and floating IP. A group rolls through its machines.
It first shows the steps and what they lose, and in a terminal it asks. With no daemon, use apply --replace.`,
		Example: `  osgitops replace Machine/web-0
  osgitops replace --withdraw MachineGroup/web`,
		Args: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError(c, errors.New("replace needs KIND/NAME, such as Machine/web-0"))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	yes := yesFlag(c)
	withdraw := c.Flags().Bool("withdraw", false, "take back a request that is not done, also one that a commit made")
	c.RunE = func(c *cobra.Command, names []string) error {
		s, err := a.settings.Find()
		if err != nil {
			return err
		}
		if *withdraw {
			return a.withdrawRequests(c.Context(), s, names)
		}
		return a.requestReplacements(c.Context(), s, names, !*yes && isTerminal(a.In))
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation), config.Cloud)
}

// replaceFlag adds --replace to a command that plans.
func replaceFlag(c *cobra.Command) *[]string {
	return c.Flags().StringSlice("replace", nil, "replace `KIND/NAME` once, although its manifest has not changed; can be repeated")
}

func (a *App) requestReplacements(ctx context.Context, s *config.Settings, names []string, ask bool) error {
	planned, err := daemon.CallWith(ctx, s.Socket(), "replace/plan", url.Values{"name": names})
	err = pointToLeader(ctx, s, err)
	if errors.Is(err, daemon.ErrNotRunning) {
		return fmt.Errorf("%w\nwith no daemon, run osgitops apply --replace %s DIR", err, strings.Join(names, ","))
	} else if err != nil {
		return err
	}
	if text := report.StepsText(planned.Pending); text != "" {
		if loss := planned.PendingLoss(); loss != "" {
			text += "\n" + report.Line(loss) + "\n"
		}
		if err := a.print([]byte(text + "\n")); err != nil {
			return err
		}
	}
	if ask {
		if err := a.ask(ctx, fmt.Sprintf("Replace %s of owner %q?", strings.Join(names, ", "), planned.Owner)); err != nil {
			return err
		}
	}
	status, err := daemon.CallWith(ctx, s.Socket(), "replace", url.Values{"name": names})
	if err != nil && ctx.Err() != nil {
		return errInterruptedCall
	} else if err != nil {
		return err
	}
	defer a.offerApproval(status, "osgitops approve")
	return a.printSummary(status)
}

// withdrawRequests asks the daemon, or changes the state if none is running.
func (a *App) withdrawRequests(ctx context.Context, s *config.Settings, names []string) error {
	_, err := daemon.CallWith(ctx, s.Socket(), "replace/withdraw", url.Values{"name": names})
	err = pointToLeader(ctx, s, err)
	if errors.Is(err, daemon.ErrNotRunning) {
		err = withdrawStored(ctx, s, names)
	}
	if err != nil {
		return err
	}
	return a.print([]byte(report.Line("Withdrawn: "+strings.Join(names, ", ")+". A replacement that is under way may still finish.") + "\n"))
}

func withdrawStored(ctx context.Context, s *config.Settings, names []string) error {
	if _, err := host.PeekState(ctx, s); err != nil { // opening it would make a new one
		return fmt.Errorf("no daemon is running, and the state cannot be read: %w", err)
	}
	state, err := openState(ctx, s, "replace")
	if err != nil {
		return err
	}
	return errors.Join(reconcile.WithdrawRequests(state.Store, names), reconcile.ForgetEndedRequests(state.Store), state.Close())
}

// noteStalledRequests tells of the requests that a plan has refused, or has no step for.
func (a *App) noteStalledRequests(plan *planner.Plan) {
	for _, r := range plan.Requests {
		switch {
		case r.Done || slices.ContainsFunc(slices.Concat(plan.Steps, plan.Later, plan.Held), r.Covers):
		case r.Refusal != "":
			a.notef("%s", reconcile.RequestWarnings([]planner.Request{r})[0])
		case r.Waits != "":
			a.notef("The replacement of %s waits: %s", r.Name, r.Waits)
		}
	}
}

// endRequests says what apply leaves of the requests, and forgets those that have ended.
func (a *App) endRequests(store *statestore.Store, result *reconcile.Result, asked []string) {
	stored := reconcile.ReadRequests(store)
	for _, r := range result.Last.Requests {
		doneBefore := slices.ContainsFunc(result.First.Requests, func(first planner.Request) bool { return first.Is(r) && first.Done })
		switch {
		case r.Commit == "" && doneBefore && slices.Contains(asked, r.Name):
			a.notef("An earlier run that was cut short has already replaced %s. To replace it once more, run this again.", r.Name)
		case r.Done || r.Commit != "" && r.Refusal != "":
		case r.Refusal != "" || slices.ContainsFunc(stored, r.Is):
			a.notef("%s", reconcile.RequestWarnings([]planner.Request{r})[0])
		default:
			a.notef("%s was not replaced, and the request is not kept: %s", r.Name, r.Waits)
		}
	}
	if err := reconcile.ForgetEndedRequests(store); err != nil {
		a.notef("%v", err)
	}
}
