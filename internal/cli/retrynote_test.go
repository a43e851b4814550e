package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestApplyNotesEachRetry(t *testing.T) {
	t.Parallel()
	p, dir := rig.Simulated(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(rig.Doc("Network/n", "")), 0o600))
	var listings atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		switch {
		case !strings.HasSuffix(r.Path, "/networks"):
		case r.Method == http.MethodPost:
			forward()
			return &simulator.Reply{Status: http.StatusInternalServerError}
		case listings.Add(1) == 1:
			return &simulator.Reply{Status: http.StatusServiceUnavailable}
		}
		return forward()
	})
	env := map[string]string{"OS_CLIENT_CONFIG_FILE": p.CloudsFile, "OS_CLOUD": p.Cloud, "HOME": t.TempDir()}
	var stdout, stderr strings.Builder
	app := cli.App{Out: &stdout, Err: &stderr, Getenv: func(name string) string { return env[name] }}

	require.Zero(t, app.Run(t.Context(), []string{"apply", "--yes", "--owner", "dev", dir}), stderr.String())
	require.Regexp(t, `^Neutron answered 503 to GET networks \(try 1\); trying again in \d+ms\n$`, stderr.String())
	require.Regexp(t, `Network/n +Neutron answered 500 to POST networks \(try 1\); trying again in \d+ms\n\+ Network/n +created`, stdout.String())
}
