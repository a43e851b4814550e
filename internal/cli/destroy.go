package cli

import (
	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) destroy() *cobra.Command {
	c := &cobra.Command{
		Use:   "destroy",
		Short: "Delete all that the owner has",
		Long: `Delete all that the owner has, except what is protected, kept or borrowed.
The answer, or --yes, is the approval. It exits with 3 if something protected remains.`,
		Example: "  osgitops destroy --owner staging",
		Args:    exactArgs(),
	}
	yes := yesFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		h, err := a.connect()
		if err != nil {
			return err
		}
		guards := h.Guards()
		guards.ApproveAll = true
		return a.runApply(c.Context(), h, applyOptions{
			command: c.Name(), desired: &reconcile.Desired{}, guards: guards, yes: *yes, question: "Delete all this from %s? It cannot be undone.",
			describe: func(plan *planner.Plan) string {
				if len(plan.Statuses)+len(plan.Errors) == 0 {
					return report.Line("Nothing to do: there is nothing of "+describeInstallation(c.Context(), h)+".") + "\n"
				}
				return report.DestroyText(plan, a.styled())
			},
		})
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation|config.Cloud), config.Planning)
}
