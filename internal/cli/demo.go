package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/cli/demo"
)

// readingTime is the pause between the demo's chapters on a terminal.
const readingTime = 2500 * time.Millisecond

func (a *App) demo() *cobra.Command {
	c := &cobra.Command{
		Use:   "demo",
		Short: "Take a tour on a simulated cloud",
		Long: `Take a tour: the real daemon runs against a simulated cloud and a temporary repository.
It needs no credentials, network or git, and ignores your settings and your OS_* variables.`,
		Example: `  osgitops demo
  osgitops demo --stay`,
		Args: exactArgs(),
	}
	stay := c.Flags().Bool("stay", false, "keep running after the tour, so that you can push to it and see the status page")
	c.RunE = func(c *cobra.Command, _ []string) error {
		options := demo.Options{Out: a.Out, Colour: a.styled(), Stay: *stay, Version: a.Version}
		if isTerminal(a.Out) {
			options.Pause = readingTime
		}
		return demo.Run(c.Context(), options)
	}
	return c
}
