package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/notify"
)

func (a *App) notify() *cobra.Command {
	const example = `  osgitops notify test --notify-file notify-urls
  osgitops notify test --instance prod`
	test := &cobra.Command{
		Use:   "test",
		Short: "Send a test message to each destination of --notify-file",
		Long: `Send a test message to each destination of --notify-file, and say which took it. It exits with 1 if one did not.
It needs no cloud and no state, and works while the daemon runs.`,
		Example: example,
		Args:    exactArgs(),
		RunE:    func(c *cobra.Command, _ []string) error { return a.testNotifications(c.Context()) },
	}
	c := &cobra.Command{
		Use:     "notify",
		Short:   "Try the destinations of notifications",
		Example: example,
		Args:    exactArgs(),
		RunE: func(c *cobra.Command, _ []string) error {
			return usageError(c, errors.New("notify needs the command test"))
		},
	}
	a.withSettings(test, config.Installation|config.Notifications)
	c.AddCommand(a.withHiddenSettings(test, config.Cloud|config.Planning|config.Git))
	return c
}

func (a *App) testNotifications(ctx context.Context) error {
	s, err := a.settings.Load()
	if err != nil {
		return err
	}
	if s.NotifyFile == "" {
		return errors.New("--notify-file is not set; give it the path of a file with one URL to a line")
	}
	destinations, err := notify.ReadFile(s.NotifyFile, notify.Options{})
	if err != nil {
		return err
	}
	if len(destinations) == 0 {
		return fmt.Errorf("%s has only comments, so there is nowhere to send to", s.NotifyFile)
	}
	event := notify.TestEvent(cmp.Or(s.Owner, "osgitops"), time.Now())
	errs := make([]error, len(destinations))
	var sending sync.WaitGroup
	for i, destination := range destinations {
		sending.Go(func() { errs[i] = destination.Send(ctx, event) })
	}
	sending.Wait()
	var text []byte
	var outcome error
	for i, destination := range destinations {
		if errs[i] == nil {
			text = fmt.Appendf(text, "ok    %s\n", destination)
			continue
		}
		text = fmt.Appendf(text, "FAIL  %s: %s\n", destination, errs[i])
		outcome = exitFailed
	}
	return cmp.Or(ctx.Err(), a.print(text), outcome)
}
