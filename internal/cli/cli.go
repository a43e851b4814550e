// Package cli holds the commands, one to a file. Each parses, calls the packages that do the work, prints, and gives an exit
// status. To add one, write a method that returns it, and list it in Root.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/osgitops/osgitops/internal/config"
)

// App holds the program's streams, environment and version.
type App struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
	// Environ is searched for misspelt settings only.
	Environ []string
	// Version and Commit are taken from the build's information if they are empty.
	Version, Commit string

	settings *config.Loader
}

// exitStatus is an exit status whose cause has already been printed.
type exitStatus int

const (
	exitFailed  exitStatus = 1
	exitChanges exitStatus = 2
)

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// errInterrupted is wrapped by commands that can say what the interruption has left behind.
var errInterrupted = errors.New("interrupted")

// Root returns the tree of commands.
func (a *App) Root() *cobra.Command {
	a.settings = config.NewLoader(a.Getenv)
	a.fillVersion()
	root := &cobra.Command{
		Use:   "osgitops",
		Short: "Keep an OpenStack project as the manifests in a Git repository say",
		Long: `osgitops keeps an OpenStack project as the manifests in a Git repository say.

Exit status: 0 done, or nothing to do; 1 an error, or a resource failed or still waits;
2 plan --exit-code found changes; 3 all else is done, and steps are held for a person.`,
		Example: `  osgitops plan --owner prod ./manifests
  osgitops run --owner prod --repo git@git.example.org:ops/cloud.git`,
		Version:       a.versionLine(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("To begin with:", a.initialize(), a.export(), a.doctor())
	group("With manifests alone:", a.offline(a.validate()), a.offline(a.render()), a.offline(a.graph()), a.secret(), a.schema())
	group("With a cloud:", a.plan(), a.apply(), a.destroy(), a.unmanaged())
	group("The daemon:", a.run(), a.status(), a.output(), a.sync(), a.approve(), a.replace(), a.pause(), a.resume(), a.state(), a.notify())
	root.AddCommand(a.demo(), a.version(), a.completion())

	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  osgitops help plan"
		help.Args = func(_ *cobra.Command, args []string) error { // else an unknown topic would exit with 0
			_, _, err := root.Find(args)
			return err
		}
	}
	return root
}

// Run runs one command, and returns its exit status.
func (a *App) Run(ctx context.Context, args []string) int {
	root := a.Root()
	root.SetArgs(args)
	var status exitStatus
	switch err := root.ExecuteContext(ctx); {
	case err == nil || errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil && !errors.Is(err, errInterrupted):
		a.printError(errInterrupted)
	default:
		a.printError(err)
	}
	return int(exitFailed)
}

func usageError(c *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, c.CommandPath())
}

// exactArgs requires one argument for each name.
func exactArgs(names ...string) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageError(c, fmt.Errorf("%s needs %s", c.Name(), names[len(args)]))
		case len(args) > len(names):
			return usageError(c, fmt.Errorf("%s does not take the argument %q", c.Name(), args[len(names)]))
		}
		return nil
	}
}

// withSettings gives a command the flags of some groups of settings.
func (a *App) withSettings(c *cobra.Command, groups config.Group) *cobra.Command {
	c.Flags().SortFlags = false
	a.settings.AddFlags(c.Flags(), groups)
	c.PreRun = func(*cobra.Command, []string) {
		for _, warning := range config.Misspelt(a.Environ) {
			a.notef("warning: %s", warning)
		}
	}
	return c
}

// withHiddenSettings has a command take further settings without listing them, so that a script can give every command the same flags.
// Never hide one that a person could expect to restrain the command, such as --dry-run on apply.
func (a *App) withHiddenSettings(c *cobra.Command, groups config.Group) *cobra.Command {
	hidden := pflag.NewFlagSet("", pflag.ContinueOnError)
	a.settings.AddFlags(hidden, groups)
	hidden.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	c.Flags().AddFlagSet(hidden)
	return c
}
