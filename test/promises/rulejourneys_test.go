package promises

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// nosyRules hold every step, and read every value of it before they let it pass.
const nosyRules = `
- {name: holds, then: hold, when: 'true'}
- {name: reads, then: deny, when: "toJSON(resource) + toJSON(step) == ''"}
`

func TestOneCodeTakesEveryJourneyPastRulesThatHoldAll(t *testing.T) {
	all := journeys(t)
	if os.Getenv("THOROUGH") == "" {
		all = slices.DeleteFunc(all, func(j journey) bool { return j.name != "tiers replace" && j.name != "cluster update" })
	}
	for _, j := range valueJourneys(t) {
		all = append(all, j.journey)
	}
	for _, j := range all {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			p, _ := j.begin(t)
			useRules(p, nosyRules)
			p.Approve(j.to)
			require.False(t, reconcile.HasApprovals(p.Store))
		})
	}
}

func TestRulesThatReadEveryValueLetAnyEstateBecomeAnyOther(t *testing.T) {
	if os.Getenv("THOROUGH") == "" {
		t.Skip("it takes ten seconds; set THOROUGH=1")
	}
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(check *rapid.T) {
		from, to := drawEstate(t, check).text, drawEstate(t, check).text
		check.Logf("from %s\n\nto %s", from, to)
		p := rig.Simulated(checker{t, check, dir}, neutron.KeepsAddressOfFloatingIP)
		p.Executor.Tick, p.Guards.ApproveAll = 50*time.Microsecond, true
		p.UseSecretKey(hostKey)
		useRules(p, nosyRules)
		p.Apply(from)
		p.Apply(to)
		p.Destroy()
	})
}
