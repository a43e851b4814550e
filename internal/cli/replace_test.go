package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestApplyReplacesWhatItIsAskedToAndKeepsNoRequestThatHasNotBegun(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}})
	dir := t.TempDir()
	write := func(policyOfC string) {
		manifests := rig.Doc("Network/a", "") + rig.Doc("Network/b", "") + rig.Doc("Network/c", "", policyOfC)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(manifests), 0o600))
	}
	run := func(wantStatus int, args ...string) string {
		status, out := runIn(p, append(args, "--owner", "test", "--state", p.StateFile, dir)...)
		require.Equal(t, wantStatus, status, out)
		return out
	}
	id := func(name string) string { return idOf(p, client.Network, "networks", name) }
	write("")
	run(0, "apply", "--yes")
	a, b, c := id("a"), id("b"), id("c")

	require.Contains(t, run(2, "plan", "--exit-code", "--replace", "Network/a"), "it was asked for on the host")
	run(1, "apply", "--yes", "--replace", "Network/a", "--replace", "Network/x")
	require.Equal(t, a, id("a"))

	write("paused: true")
	require.Contains(t, run(0, "apply", "--yes", "--replace", "Network/a", "--replace", "Network/b,Network/c"), "2 replaced")
	require.NotEqual(t, a, id("a"))
	require.NotEqual(t, b, id("b"))

	write("")
	run(0, "plan", "--exit-code")
	require.Equal(t, c, id("c"))
}
