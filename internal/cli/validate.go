package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/rules"
)

func (a *App) validate() *cobra.Command {
	return takesFolder(&cobra.Command{
		Use:   "validate DIR",
		Short: "Check manifests, and list every error with its file and line",
		Long: `Check manifests, and list every error with its file and line. It needs no cloud, no owner and no key.
With --rules it checks that file too. What the rules say of the manifests shows only in a plan.`,
		Example: `  osgitops validate ./manifests
  osgitops validate --rules rules.yaml ./manifests`,
		RunE: func(c *cobra.Command, args []string) error {
			s, err := a.settings.Load()
			if err != nil {
				return err
			}
			_, rulesErr := rules.Read(s.Rules, compose.Catalog())
			desired, err := a.loadManifests(c.Context(), args[0], nil)
			if err != nil && rulesErr != nil {
				a.printError(rulesErr)
			}
			if err := cmp.Or(err, rulesErr); err != nil {
				return err
			}
			if n := len(desired.Manifests); n != 1 {
				return a.print(fmt.Appendf(nil, "%d manifests are valid.\n", n))
			}
			return a.print([]byte("1 manifest is valid.\n"))
		},
	})
}
