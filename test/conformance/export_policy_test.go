package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnExportKeepsThatADeletionNeedsApproval(t *testing.T) {
	p := onSimulator(t)
	p.Apply(rig.Doc("Network/net", "", "onDelete: approve"))
	_, text := exported(p, export.Options{Owner: p.Owner})
	require.Contains(t, text, "onDelete: approve")
}

func TestAnExportSpellsOutARuleThatAllowsEverything(t *testing.T) {
	p := anyCloud(t)
	group := neutronMake(p, "security-groups", attrs{"name": "open"})
	neutronMake(p, "security-group-rules", attrs{"security_group_id": group, "direction": "ingress", "ethertype": "IPv4"})
	_, text := adoptsUnchanged(p)
	require.Contains(t, text, "- {direction: ingress}")
}
