package cli

import (
	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) apply() *cobra.Command {
	c := takesFolder(&cobra.Command{
		Use:   "apply DIR",
		Short: "Plan, ask, and carry the plan out",
		Long: `Plan, ask, and carry the plan out. What failed earlier is tried again.
It can be stopped at any time: the next run finishes the job.`,
		Example: `  osgitops apply --owner prod ./manifests
  osgitops apply --owner prod --yes --approve 3f9c2a71d0b4 ./manifests
  osgitops apply --owner prod --replace Machine/web-0 ./manifests`,
	})
	yes := yesFlag(c)
	codes := c.Flags().StringSlice("approve", nil, "release the held steps that have this `CODE`")
	replace := replaceFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		h, err := a.connect()
		if err != nil {
			return err
		}
		desired, err := a.loadManifests(c.Context(), args[0], h)
		if err != nil {
			return err
		}
		guards := h.Guards()
		guards.Codes = *codes
		return a.runApply(c.Context(), h, applyOptions{
			command: c.Name(), desired: desired, guards: guards, replace: *replace, yes: *yes, question: "Apply this plan to %s?",
			describe: func(plan *planner.Plan) string { return report.PlanText(plan, a.styled()) },
		})
	}
	return a.withSettings(c, config.Installation|config.Cloud|config.Planning)
}
