package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli"
	"github.com/osgitops/osgitops/test/rig"
)

func TestInitExportAndDoctorKeepTheirExitStatuses(t *testing.T) {
	t.Parallel()
	p, home := rig.Simulated(t), t.TempDir()
	env := map[string]string{"OS_CLIENT_CONFIG_FILE": p.CloudsFile, "OS_CLOUD": p.Cloud, "HOME": home}
	run := func(status int, says string, args ...string) {
		t.Helper()
		var out strings.Builder
		app := cli.App{Out: &out, Err: &out, Getenv: func(name string) string { return env[name] }}
		require.Equal(t, status, app.Run(t.Context(), args), out.String())
		require.Contains(t, out.String(), says)
	}
	repo, exported := filepath.Join(home, "repo"), filepath.Join(home, "exported")

	run(0, "has nothing to export", "export", exported)
	require.NoDirExists(t, exported)
	run(0, "manifests/network.yaml", "init", repo)
	run(1, "README.md", "init", repo)
	run(0, "", "apply", "--yes", "--owner", "dev", repo)

	run(0, "Manifests: 3.", "export", "--owner", "dev", exported)
	edited := filepath.Join(exported, "security-groups.yaml")
	require.NoError(t, os.WriteFile(edited, nil, 0o600))
	run(1, "pass --force", "export", "--owner", "dev", exported)
	run(0, "2 manifests are valid", "validate", exported)
	run(0, "Manifests: 3.", "export", "--owner", "dev", "--force", exported)
	run(0, "3 manifests are valid", "validate", exported)
	run(1, "not together with the other files", "export", "--force", repo)
	require.NoFileExists(t, filepath.Join(repo, "security-groups.yaml"))

	run(0, "has 7 records", "doctor", "--owner", "dev", "--dir", exported)
	run(0, `"dev", from --owner`, "doctor", "--owner", "dev", "--dir", exported)
	run(1, "To do: ", "doctor", "--cloud", "nowhere")
}
