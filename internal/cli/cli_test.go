package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func invoke(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, err strings.Builder
	app := App{In: strings.NewReader(""), Out: &out, Err: &err, Getenv: func(string) string { return "" }, Version: "v1.2.3", Commit: "abc"}
	return app.Run(t.Context(), args), out.String(), err.String()
}

func TestEveryCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	for _, c := range new(App).Root().Commands() {
		require.Contains(t, c.Example, "osgitops "+c.Name())
		require.Regexp(t, "(`|osgitops )"+c.Name()+"[ `]", string(page))
	}
}

func TestMisuseExitsWithOneAndSaysWhatToDo(t *testing.T) {
	for line, want := range map[string]string{
		"plna":                                 "Did you mean this?",
		"help plna":                            "Did you mean this?",
		"sync --dry-run":                       "unknown flag",
		"apply . --window 09:00-10:00":         "unknown flag",
		"plan":                                 "plan needs DIR",
		"plan . --output yaml":                 "use one of text, json, markdown",
		"plan . --owenr x":                     "see `osgitops plan --help`",
		"plan .":                               "no owner is set",
		"run --owner a --state s":              "nothing to watch",
		"run --owner a --state s --interval 5": `--interval: "5" is not a duration`,
		"completion \x1b[2J":                   `"\x1b[2J"`,
	} {
		status, stdout, stderr := invoke(t, strings.Fields(line)...)
		require.Equal(t, 1, status, line)
		require.Empty(t, stdout, line)
		require.Contains(t, stderr, want, line)
	}
}

func TestCommandsThatNeedNoCloudPrintTheirResult(t *testing.T) {
	for line, want := range map[string]string{
		"version":                                                    "osgitops v1.2.3 (commit abc",
		"validate ../../manifests/web":                               "9 manifests are valid",
		"render ../../manifests/cluster":                             "kind: RouterInterface",
		"render --parts ../../manifests/cluster":                     "kind: BalancerMember",
		"render ../../manifests/tiers":                               "apiVersion: osgitops/v2\nkind: Server",
		"graph ../../manifests/web":                                  "flowchart",
		"graph -o dot ../../manifests/web":                           "digraph",
		"validate --owner a --cloud b --state c ../../manifests/web": "9 manifests are valid",
		"help plan":       "--exit-code",
		"schema":          `"$schema"`,
		"completion bash": "__start_osgitops",
	} {
		status, stdout, stderr := invoke(t, strings.Fields(line)...)
		require.Zero(t, status, stderr)
		require.Contains(t, stdout, want, line)
	}
}
