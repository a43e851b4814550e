package daemon

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestRulesShowInTheCommentAndADenialFailsBothStatuses(t *testing.T) {
	f := newForgeFixture(t)
	f.set.Rules = gittest.Write(t, filepath.Join(t.TempDir(), "rules.yaml"), `
- {name: no-routers, when: "step.kind == 'Router'", then: deny, message: Ask first.}
- {name: groups, when: "step.kind == 'SecurityGroup'", then: hold, message: Look twice.}
- {name: networks, when: "step.kind == 'Network'", then: warn, message: One more.}
`)
	head := f.open("change", "b.yaml", rig.Doc("Network/b", "")+rig.Doc("SecurityGroup/g", ""))
	pass := f.passes()
	require.NoError(t, pass())
	require.Regexp(t, "(?s)rule networks: One more.*groups: Look twice.*Osgitops-Approve", f.comment(1))
	require.Contains(t, f.forge.says("plan", head), "success: Held until approved")

	head = f.push(1, "r.yaml", rig.Doc("Router/r", ""))
	require.NoError(t, pass())
	require.Regexp(t, "Router/r .*no-routers.*Ask first", f.comment(1))
	require.Equal(t, "failure: Denied: Router/r, by the rule no-routers: Ask first.", f.forge.says("plan", head))

	f.repo.Git("merge", "change")
	f.repo.Git("push", "origin", "main")
	require.NoError(t, pass())
	require.Regexp(t, "^failure: Failed: Router/r: .*no-routers", f.forge.says("apply", head))
}
