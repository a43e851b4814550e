package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) status() *cobra.Command {
	c := &cobra.Command{
		Use:   "status",
		Short: "Show the last pass, resource by resource",
		Long: `Show the last pass, resource by resource. It asks the daemon, or reads the state if none is running.
With one installation on the host it needs no flags.`,
		Example: `  osgitops status
  osgitops status --instance prod --output json`,
		Args: exactArgs(),
	}
	output := outputFlag(c, "text", "json")
	exitCode := c.Flags().Bool("exit-code", false, "exit as that pass did: 1 if something failed or waits, 3 if steps are held")
	all := c.Flags().Bool("all", false, "give each machine, port and error a line of its own")
	c.RunE = func(c *cobra.Command, _ []string) error {
		s, err := a.settings.Find()
		if err != nil {
			return err
		}
		status, running, err := lastStatus(c.Context(), s)
		if err != nil {
			return err
		}
		switch {
		case running:
		case status.Leadership != nil:
			a.notef("No daemon is running here; this is the last pass that etcd has.")
		default:
			a.notef("No daemon is running; this is the last pass in %s. For another installation, give --config, --instance, --owner or --state.", s.State)
		}
		text := status.JSON()
		switch {
		case output.chosen != "text":
		case *all:
			text = []byte(status.UnfoldedTextAt(time.Now(), a.styled()))
		default:
			text = []byte(status.TextAt(time.Now(), a.styled()))
		}
		if err := a.print(text); err != nil {
			return err
		}
		if running && output.chosen == "text" {
			a.offerApproval(status, "osgitops approve")
		}
		if !*exitCode {
			return nil
		}
		return exitWith(status)
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation), config.All)
}

// lastStatus asks the daemon, or reads the state if none is running.
func lastStatus(ctx context.Context, s *config.Settings) (status *report.Status, running bool, err error) {
	status, err = daemon.Call(ctx, s.Socket(), "status", "")
	if !errors.Is(err, daemon.ErrNotRunning) {
		return status, true, err
	}
	status, err = storedStatus(ctx, s)
	return status, false, err
}

func storedStatus(ctx context.Context, s *config.Settings) (*report.Status, error) {
	store, err := host.PeekState(ctx, s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no daemon is running, and there is no state %s; name another with --config, --instance, --owner or --state", host.StatePlace(s))
	} else if err != nil {
		return nil, err
	}
	status := daemon.StoredStatus(store)
	switch {
	case status == nil && len(s.Etcd) > 0:
		return nil, errors.New("no daemon is running here, and no pass has ended with the state in etcd")
	case status == nil:
		return nil, fmt.Errorf("no daemon is running, and no pass has ended with the state %s", s.State)
	case len(s.Etcd) == 0:
		return status, nil
	}
	leader, err := currentLeader(ctx, s)
	if err != nil {
		return nil, err
	}
	return status.WithLeadership(&report.Leadership{Role: report.Observing, Leader: leader}), nil
}
