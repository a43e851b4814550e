package cli

import (
	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) graph() *cobra.Command {
	c := takesFolder(&cobra.Command{
		Use:   "graph DIR",
		Short: "Print which manifests need which",
		Example: `  osgitops graph ./manifests
  osgitops graph --output dot ./manifests | dot -Tsvg > graph.svg`,
	})
	output := outputFlag(c, "mermaid", "dot")
	limit := c.Flags().Uint16("max-nodes", 0, "collapse a graph of more than `N` nodes by kind (default: never)")
	c.RunE = func(c *cobra.Command, args []string) error {
		desired, err := a.loadManifests(c.Context(), args[0], nil)
		if err != nil {
			return err
		}
		diagram := report.Graph(desired.Resources, int(*limit))
		if output.chosen == "dot" {
			return a.print([]byte(diagram.DOT()))
		}
		return a.print([]byte(diagram.Mermaid()))
	}
	return c
}
