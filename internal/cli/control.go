package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
)

// errInterruptedCall is for a command that was interrupted while it waited for the daemon.
var errInterruptedCall = fmt.Errorf("%w; the daemon may still act on this, and `osgitops status` shows how that goes", errInterrupted)

func (a *App) sync() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "sync",
		Short:   "Have the daemon fetch and make a pass now",
		Long:    "Have the daemon fetch and make a pass now, and wait for the outcome. What failed earlier is tried again.",
		Example: "  git push && osgitops sync",
		Args:    exactArgs(),
	}, true)
}

func (a *App) approve() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "approve CODE",
		Short:   "Release the held steps that have this code",
		Long:    "Release the held steps that have this code, and wait for the outcome. `osgitops status` shows the steps and their code.",
		Example: "  osgitops approve 3f9c2a71d0b4",
		Args:    exactArgs("CODE, which `osgitops status` shows"),
	}, true)
}

func (a *App) pause() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "pause",
		Short:   "Stop the daemon's writes to the cloud",
		Long:    "Stop the daemon's writes to the cloud until `osgitops resume`, across restarts too. It goes on planning and reporting.",
		Example: "  osgitops pause --instance prod",
		Args:    exactArgs(),
	}, false)
}

func (a *App) resume() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "resume",
		Short:   "End a pause, and make a pass",
		Long:    "End a pause, and make a pass. A daemon that stands by for another one with the same owner takes over from it.",
		Example: "  osgitops resume --instance prod",
		Args:    exactArgs(),
	}, false)
}

// control makes a command send its own name to the daemon, and print the outcome of the pass that follows. With exitWithPass,
// the command has the exit status of that pass.
func (a *App) control(c *cobra.Command, exitWithPass bool) *cobra.Command {
	c.RunE = func(c *cobra.Command, args []string) error {
		s, err := a.settings.Find()
		if err != nil {
			return err
		}
		ctx := c.Context()
		if c.Name() == "approve" {
			ctx = a.announceWait(ctx)
		}
		status, err := daemon.Call(ctx, s.Socket(), c.Name(), strings.Join(args, ""))
		if err != nil && c.Context().Err() != nil {
			return errInterruptedCall
		} else if err != nil {
			return pointToLeader(c.Context(), s, err)
		}
		err = a.printSummary(status)
		a.offerApproval(status, "osgitops approve")
		if !exitWithPass && errors.As(err, new(exitStatus)) {
			return nil
		}
		return err
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation), config.Cloud)
}

// announceWait returns a context whose call says, once it has reached the daemon, that the answer may take a while.
func (a *App) announceWait(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		_, _ = fmt.Fprintln(a.Err, "Waiting for the daemon's pass. Ctrl-C is safe, and does not stop the pass.")
	}})
}
