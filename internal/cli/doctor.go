package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/cli/doctor"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) doctor() *cobra.Command {
	return a.withSettings(&cobra.Command{
		Use:   "doctor",
		Short: "Check credentials, services, quota, Git access, key files and the state",
		Long: `Check credentials, services, quota, Git access, key files and the state, and say what to do about each failure.
It takes the settings of run, changes nothing, and works while the daemon runs. It exits with 1 if a check fails.`,
		Example: `  osgitops doctor --cloud production
  osgitops doctor --instance prod`,
		Args: exactArgs(),
		RunE: func(c *cobra.Command, _ []string) error {
			s, err := a.settings.Load()
			if err != nil {
				return err
			}
			var outcome, printErr error
			doctor.Run(c.Context(), s, host.Options{Getenv: a.Getenv, Version: a.Version}, func(f doctor.Finding) {
				if f.Verdict == doctor.Failed {
					outcome = exitFailed
				}
				if c.Context().Err() == nil { // after an interrupt, every check fails for that reason
					printErr = cmp.Or(printErr, a.print(findingText(f)))
				}
			})
			return cmp.Or(c.Context().Err(), printErr, outcome)
		},
	}, config.All)
}

func findingText(f doctor.Finding) (text []byte) {
	lines := strings.Split(f.Detail, "\n")
	if f.Advice != "" {
		lines = append(lines, "To do: "+f.Advice)
	}
	for _, line := range lines {
		text = append(text, report.Line(fmt.Sprintf("%-4s  %-19s  %s", f.Verdict, f.Subject, line))+"\n"...)
		f.Verdict, f.Subject = "", ""
	}
	return text
}
