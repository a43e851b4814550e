package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/cli/newfiles"
	"github.com/osgitops/osgitops/internal/cli/starter"
	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/report"
)

func (a *App) initialize() *cobra.Command {
	c := takesFolder(&cobra.Command{
		Use:     "init DIR",
		Short:   "Write a starter repository",
		Long:    "Write a starter repository: manifests that apply as they are, the schema for editors, and a CI job. It overwrites nothing.",
		Example: "  osgitops init ./cloud",
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := starter.Files(compose.Catalog())
			if err != nil {
				return err
			}
			if err := newfiles.Write(args[0], files, false); errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%w; move those away, or choose another folder", err)
			} else if err != nil {
				return err
			}
			text := report.Line("Wrote a starter repository to "+args[0]+". Its README.md says what to do next.") + "\n"
			for _, name := range slices.Sorted(maps.Keys(files)) {
				text += "  " + name + "\n"
			}
			return a.print([]byte(text))
		},
	})
	c.Args = exactArgs("DIR, the folder of the new repository")
	return c
}
