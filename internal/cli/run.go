package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
)

func (a *App) run() *cobra.Command {
	c := &cobra.Command{
		Use:   "run",
		Short: "Keep the project as a repository or a folder says",
		Long: `Keep the project as a repository or a folder says, and report on a status branch.
SIGHUP reads the settings and the credentials again, and SIGTERM stops it cleanly.`,
		Example: `  osgitops run --owner prod --repo git@git.example.org:ops/cloud.git
  osgitops run --owner dev --dir ./manifests
  osgitops run --config prod.yaml --once --dry-run`,
		Args: exactArgs(),
	}
	once := c.Flags().Bool("once", false, "make one pass, and exit with its status")
	c.RunE = func(c *cobra.Command, _ []string) error {
		hangups := make(chan os.Signal, 1)
		if !*once {
			signal.Notify(hangups, syscall.SIGHUP)
			defer signal.Stop(hangups)
		}
		options := daemon.Options{Settings: a.settings.Load, Log: a.Err, Getenv: a.Getenv, Version: a.Version, Commit: a.Commit}
		d, err := daemon.New(options)
		if err != nil {
			return suggestSync("run", err)
		}
		defer func() { _ = d.Close() }() // every write has been synced
		if *once {
			return a.runOnce(c.Context(), d)
		}
		ctx, stop := context.WithCancel(c.Context())
		defer stop()
		go func() {
			for ctx.Err() == nil {
				select {
				case <-hangups:
					d.Reload()
				case <-ctx.Done():
				}
			}
		}()
		return d.Run(ctx)
	}
	return a.withSettings(c, config.All)
}

func (a *App) runOnce(ctx context.Context, d *daemon.Daemon) error {
	status, err := d.Once(ctx)
	if status == nil {
		return err
	}
	if outcome := a.printSummary(status); err == nil {
		return outcome
	}
	return fmt.Errorf("the pass ended, but %w", err)
}
