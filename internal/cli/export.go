package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/cli/newfiles"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) export() *cobra.Command {
	c := takesFolder(&cobra.Command{
		Use:   "export DIR",
		Short: "Write manifests for what the project has",
		Long: `Write manifests that adopt what the project has, unchanged, and list what they cannot say.
It only reads the cloud. It needs no owner; with one, it leaves out what other owners have.`,
		Example: `  osgitops export ./manifests
  osgitops export --portable --cloud production ./staging
  tofu show -json | osgitops export ./manifests --from-tfstate -
  osgitops export ./manifests --from-heat shop
  osgitops export --all-projects --cloud admin ./operator`,
	})
	portable := c.Flags().Bool("portable", false, "leave out adoption IDs and public addresses, for use in another project")
	machines := c.Flags().Bool("machines", false, "write a server with its ports, volumes and floating IP as one Machine")
	allProjects := c.Flags().Bool("all-projects", false, "with an admin's credentials, write the cloud's projects, groups, roles, quotas and shared networks")
	force := c.Flags().Bool("force", false, "overwrite files that have the same names")
	var from origin
	from.addFlags(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := from.check(c); err != nil {
			return err
		}
		s, err := a.settings.Load()
		if err != nil {
			return err
		}
		h, err := host.Connect(s, host.Options{Getenv: a.Getenv, Version: a.Version})
		if err != nil {
			return err
		}
		options := export.Options{Owner: s.Owner, Portable: *portable, Machines: *machines, AllProjects: *allProjects}
		result, steps, err := a.exportFrom(c.Context(), h, from, options, args[0])
		if err != nil {
			return err
		}
		subject := fmt.Sprintf("project %q", result.Project.Name)
		if *allProjects {
			subject = "the cloud"
		}
		if from != (origin{}) {
			if err := checkNoOtherExport(args[0], result); err != nil {
				return err
			}
		}
		if err := a.checkCombined(c.Context(), args[0], result); err != nil {
			return err
		}
		if err := a.saveExport(args[0], subject, result, *force); err != nil || steps == "" {
			return err
		}
		return a.print([]byte("\n" + steps))
	}
	return a.withSettings(c, config.Installation|config.Cloud)
}

func (a *App) saveExport(dir, subject string, result *export.Result, force bool) error {
	notes := filepath.Join(dir, export.NotesFile)
	switch err := newfiles.Write(dir, result.Files, force); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%w; export to another folder, or pass --force to overwrite", err)
	case err != nil:
		return err
	case result.Notes != "":
		a.notef("What the manifests do not say, also in %s:", notes)
		for line := range strings.Lines(result.Notes) {
			a.notef("  %s", strings.TrimSuffix(line, "\n"))
		}
	case force:
		if err := os.Remove(notes); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	line := strings.ToUpper(subject[:1]) + subject[1:] + " has nothing to export."
	if result.Manifests > 0 {
		line = fmt.Sprintf("Exported %s to %s. Manifests: %d. Next, see what `osgitops plan` says of them.", subject, dir, result.Manifests)
	}
	return a.print([]byte(report.Line(line) + "\n"))
}
