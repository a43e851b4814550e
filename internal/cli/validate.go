package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *App) validate() *cobra.Command {
	return takesFolder(&cobra.Command{
		Use:     "validate DIR",
		Short:   "Check manifests, and list every error with its file and line",
		Long:    "Check manifests, and list every error with its file and line. It needs no cloud, no owner and no key.",
		Example: "  osgitops validate ./manifests",
		RunE: func(c *cobra.Command, args []string) error {
			desired, err := a.loadManifests(c.Context(), args[0], nil)
			if err != nil {
				return err
			}
			if n := len(desired.Manifests); n != 1 {
				return a.print(fmt.Appendf(nil, "%d manifests are valid.\n", n))
			}
			return a.print([]byte("1 manifest is valid.\n"))
		},
	})
}
