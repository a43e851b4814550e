package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (a *App) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version and the commit",
		Example: "  osgitops version",
		Args:    exactArgs(),
		RunE:    func(*cobra.Command, []string) error { return a.print([]byte(a.versionLine() + "\n")) },
	}
}

func (a *App) versionLine() string {
	return fmt.Sprintf("osgitops %s (commit %s, %s, %s/%s)", a.Version, a.Commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// fillVersion fills in what the linker did not, from what the go command recorded.
func (a *App) fillVersion() {
	if info, ok := debug.ReadBuildInfo(); ok {
		a.Version = cmp.Or(a.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				a.Commit = cmp.Or(a.Commit, setting.Value)
			}
		}
	}
	if a.Version == "" || a.Version == "(devel)" {
		a.Version = "devel"
	}
	// A module that was fetched has no record of its commit, but a version that is no tag ends with it.
	if untagged := regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`).FindStringSubmatch(a.Version); untagged != nil {
		a.Commit = cmp.Or(a.Commit, untagged[1])
	}
	a.Commit = cmp.Or(a.Commit, "unknown")
}
