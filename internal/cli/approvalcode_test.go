package cli_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestApplyPrintsOnlyTheCodeThatWorks(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	dir, state := t.TempDir(), filepath.Join(t.TempDir(), "state.db")
	run := func(manifests string, args ...string) (int, string) {
		gittest.Write(t, filepath.Join(dir, "all.yaml"), rig.Doc2("Network/n", "")+rig.Doc2("Subnet/n", "network: n, cidr: 10.0.0.0/24")+manifests)
		return runIn(p, append(args, "--owner", "test", "--state", state, dir)...)
	}
	codesIn := func(text string) (codes []string) {
		for _, found := range regexp.MustCompile(`Osgitops-Approve: (\w+)`).FindAllStringSubmatch(text, -1) {
			codes = append(codes, found[1])
		}
		return codes
	}
	const machine = "flavor: m1.tiny, image: debian-12, subnet: n"
	status, _ := run(rig.Doc2("Machine/web", machine), "apply", "--yes")
	require.Zero(t, status)

	// The code covers the new port's address once that is known.
	changed := rig.Doc2("Port/db", "network: n") + rig.Doc2("Machine/web", machine+", userData: '${{ Port.db.address }}'")
	_, planned := run(changed, "plan")
	status, applied := run(changed, "apply", "--yes")
	require.Equal(t, 3, status)
	require.Len(t, codesIn(applied), 1)
	require.NotEqual(t, codesIn(planned), codesIn(applied))
	status, _ = run(changed, "apply", "--yes", "--approve", codesIn(applied)[0])
	require.Zero(t, status)
}
