package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestEveryCommandThatPlansFollowsTheRules(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "rules.yaml")
	expect := func(status int, words string, args ...string) {
		t.Helper()
		got, out := runIn(p, append(args, "--owner", "test", "--state", p.StateFile, "--rules", file)...)
		require.Contains(t, out, words)
		require.Equal(t, status, got, out)
	}
	gittest.Write(t, filepath.Join(dir, "a.yaml"), rig.Doc("Network/n", "")+rig.Doc2("SecurityGroup/s", `description: "${{ Network.n.id }}"`))
	for _, args := range [][]string{{"validate", dir}, {"plan", dir}, {"apply", "-y", dir}, {"destroy", "-y"}} {
		expect(1, "", args...) // the file is missing
	}
	expect(1, "FAIL  rules", "doctor")

	gittest.Write(t, file, "- {name: r, when: step.kind == 'Network', then: deny, message: No.}")
	expect(0, "2 manifests are valid", "validate", dir)
	expect(1, `"reason": "Denied"`, "plan", "-o", "json", dir)
	expect(1, "denied by rule r: No.", "apply", "-y", dir)
	gittest.Write(t, file, "- {name: r, when: step.kind == 'Network', then: hold}")
	expect(3, "held: rule r", "apply", "-y", dir)
	require.Empty(t, p.Sim.Objects(p.Name, "networks"))

	gittest.Write(t, file, "- {name: r, when: step.kind == 'SecurityGroup' && resource.spec.description != '', then: warn, message: Late.}")
	expect(0, "warning: SecurityGroup/s: rule r: Late.", "apply", "-y", dir)
	gittest.Write(t, file, "- {name: r, when: step.kind == 'Network' && step.destroys, then: deny}")
	expect(1, "denied by rule r", "destroy", "-y")
	require.Len(t, p.Sim.Objects(p.Name, "networks"), 1)
	gittest.Write(t, file, "- {name: r, when: step.destroys, then: hold, message: Ask first.}")
	expect(0, "Going on approves what rule r holds (Network/n): Ask first.", "destroy", "-y")
	require.Empty(t, p.Sim.Objects(p.Name, "networks"))
}
