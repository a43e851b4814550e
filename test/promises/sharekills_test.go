package promises

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestSharesAndContainersSurviveAKillAroundEveryWrite(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{ChangeTime: 5 * time.Millisecond}})
	p.Executor.Tick = 300 * time.Microsecond
	estate := func(size, access, read string) string {
		return rig.Doc("Network/app", "") + rig.Doc("Subnet/app", "network: app, cidr: 10.7.0.0/24") +
			rig.Doc("ShareNetwork/files", "subnet: app") + rig.Doc("Container/backups", "versioning: true, read: "+read) +
			rig.Doc("Share/files", "shareType: private-network, shareNetwork: files, size: "+size+", access: "+access)
	}
	for _, text := range []string{estate("1", "[{to: [10.0.0.1, 10.0.0.2]}]", "[a]"), estate("2", "[{to: [10.0.0.2, 10.0.0.3], level: ro}]", "[b]")} {
		kills := 0
		for ; p.Kill(text, "", 1, kills%2 == 1); kills++ {
			require.Less(t, kills, 100, "it makes no headway")
		}
		require.Greater(t, kills, 3)
		p.Idle(text)
	}
	require.Len(t, p.Sim.Objects(p.Name, "shares"), 1)
	var rules []string
	for _, rule := range p.Sim.Objects(p.Name, "share_access_rules") {
		rules = append(rules, fmt.Sprint(rule["access_to"], " ", rule["access_level"]))
	}
	assert.ElementsMatch(t, []string{"10.0.0.2 ro", "10.0.0.3 ro"}, rules)
	p.Destroy()
	assert.Empty(t, p.Census())
}
