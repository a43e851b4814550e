package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

func (a *App) state() *cobra.Command {
	c := &cobra.Command{
		Use:     "state",
		Short:   "Move the state between its file and etcd",
		Example: "  osgitops state move --to etcd --instance prod",
		Args:    exactArgs(),
		RunE:    func(c *cobra.Command, _ []string) error { return c.Help() }, // else a misspelt command would exit with 0
	}
	c.AddCommand(a.stateMove())
	return c
}

func (a *App) stateMove() *cobra.Command {
	c := &cobra.Command{
		Use:   "move",
		Short: "Move the state file into etcd, or back",
		Long: `Move the state file into etcd, or back. Stop the owner's daemons first. Both directions need --etcd.
It checks the copy, sets the source aside, and never overwrites a state. If it is cut short, run it again.`,
		Example: `  osgitops state move --to etcd --instance prod
  osgitops state move --to file --owner prod --etcd https://etcd-1.example.org:2379`,
		Args: exactArgs(),
	}
	to := c.Flags().String("to", "", "the `PLACE` that the state goes to: etcd or file")
	_ = c.RegisterFlagCompletionFunc("to", cobra.FixedCompletions([]string{"etcd", "file"}, cobra.ShellCompDirectiveNoFileComp))
	c.RunE = func(c *cobra.Command, _ []string) error {
		if *to != "etcd" && *to != "file" {
			return usageError(c, errors.New("move needs --to etcd or --to file"))
		}
		s, err := a.settingsWithOwner()
		if err != nil {
			return err
		}
		if len(s.Etcd) == 0 {
			return usageError(c, errors.New("move needs --etcd, in either direction"))
		}
		return a.moveState(c.Context(), s, *to == "etcd")
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation), config.Cloud|config.Planning)
}

func (a *App) moveState(ctx context.Context, s *config.Settings, toEtcd bool) error {
	l, err := takeLead(ctx, s, "state move")
	if err != nil {
		return err
	}
	defer l.giveUp()
	defer context.AfterFunc(ctx, l.Resign)()
	move := statestore.Move{Path: s.State, Owner: s.Owner, KV: l.cluster.Client, Prefix: l.cluster.StatePrefix(), Guard: l.Guard()}
	run, destination := statestore.Move.ToFile, s.State
	next := "The copy in etcd is marked as moved. Start one daemon, without --etcd."
	from, to := daemon.Home{Cluster: l.ClusterID}, daemon.Home{Path: s.State}
	if toEtcd {
		from, to = to, from
		run, destination = statestore.Move.ToEtcd, l.cluster.String()
		next = fmt.Sprintf("The file is set aside as %s. Start the daemons with --etcd.", s.State+statestore.MovedSuffix)
	}
	move.Amend = func(store *statestore.Store) error { return daemon.CarryRole(store, from, to) }
	moved, err := run(move, l.Context())
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w; nothing is lost, and running this again finishes the move", errInterrupted)
	case err != nil:
		return err
	case moved.Already:
		return a.print([]byte(report.Line(fmt.Sprintf("Nothing to do: the state of owner %q is already in %s.", s.Owner, destination)) + "\n"))
	}
	done := fmt.Sprintf("Moved the state of owner %q to %s (records: %d).", s.Owner, destination, moved.Records)
	return a.print([]byte(report.Line(done) + "\n" + report.Line(next) + "\n"))
}
