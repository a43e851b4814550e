package released

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli"
	"github.com/osgitops/osgitops/internal/config"
)

// commandTree comes from the package and not from --help, which leaves out the flags that a command only tolerates.
func commandTree() *cobra.Command {
	app := cli.App{Getenv: func(string) string { return "" }}
	root := app.Root()
	root.InitDefaultVersionFlag()
	return root
}

func commandsAndFlags(*testing.T, recording) []string {
	return describeCommand(commandTree())
}

func describeCommand(command *cobra.Command) []string {
	path := command.CommandPath()
	lines := []string{path}
	describeFlag := func(flag *pflag.Flag) {
		name := path + " --" + flag.Name
		lines = append(lines, fmt.Sprintf("%s defaults to %q", name, flag.DefValue))
		if flag.Shorthand != "" {
			lines = append(lines, name+" is also -"+flag.Shorthand)
		}
		if flag.NoOptDefVal != "" {
			lines = append(lines, name+" needs no value")
		}
	}
	command.LocalFlags().VisitAll(describeFlag)
	command.InheritedFlags().VisitAll(describeFlag)
	for _, child := range command.Commands() {
		lines = append(lines, describeCommand(child)...)
	}
	return lines
}

// settingsKeys tries each flag of the daemon as a key of the settings file, and lists those that are accepted.
func settingsKeys(t *testing.T, _ recording) []string {
	run, _, err := commandTree().Find([]string{"run"})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "settings.yaml")
	env := map[string]string{"OSGITOPS_CONFIG": file}

	var keys []string
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		writeFile(t, file, fmt.Appendf(nil, "%s: %q\n", flag.Name, cmp.Or(flag.DefValue, "sample")))
		_, err := config.NewLoader(func(name string) string { return env[name] }).Load()
		if err == nil {
			keys = append(keys, flag.Name)
		}
	})
	return keys
}

// environmentVariables lists those that the program asks for while it makes a plan.
func environmentVariables(t *testing.T, r recording) []string {
	s := r.restore(t, synced)
	var mu sync.Mutex
	var asked []string
	var stderr strings.Builder
	app := cli.App{Out: io.Discard, Err: &stderr}
	app.Getenv = func(name string) string {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, name)
		return s.env[name]
	}
	// Whether the plan is empty is another test's question.
	require.Zero(t, app.Run(t.Context(), []string{"plan", s.repo.work}), &stderr)
	return asked
}

// exitStatuses runs commands in each situation that has a status of its own. The formats of --output are tried on the way.
func exitStatuses(t *testing.T, r recording) []string {
	var lines []string
	note := func(s *site, situation string, commands ...string) {
		for _, command := range commands {
			args := strings.Fields(command)
			if args[len(args)-1] == "DIR" {
				args[len(args)-1] = s.repo.work
			}
			lines = append(lines, fmt.Sprintf("%s: %s exits with %d", situation, command, s.try(args...).status))
		}
	}

	s := r.restore(t, synced)
	note(s, "misuse", "no-such-command", "plan --no-such-flag", "plan")
	note(s, "in sync",
		"version", "schema", "completion bash", "completion zsh", "completion fish",
		"validate DIR", "render --parts DIR", "graph --output mermaid DIR", "graph --output dot DIR",
		"plan --exit-code --output markdown DIR", "status --exit-code --output text")
	note(s, "no daemon", "sync")

	s = r.restore(t, held)
	note(s, "held", "plan --output text DIR", "plan --exit-code DIR", "status", "status --exit-code", "apply --yes DIR")
	daemon := s.startDaemon()
	note(s, "held, with a daemon", "pause", "resume", "sync", "approve 000000000000", "apply --yes DIR")
	lines = append(lines, fmt.Sprintf("SIGTERM: run exits with %d", daemon.stop()))

	writeFile(t, filepath.Join(s.repo.work, "wrong.yaml"), []byte("apiVersion: osgitops/v1\nkind: NoSuchKind\n"))
	s.repo.commit("Break")
	note(s, "invalid", "validate DIR", "plan DIR", "apply --yes DIR", "run --once", "status --exit-code")
	return lines
}
