package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/export"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnExportKeepsThatADeletionNeedsApproval(t *testing.T) {
	p := onSimulator(t)
	p.Apply(rig.Doc("Network/net", "", "onDelete: approve"))
	_, text := exported(p, export.Options{Owner: p.Owner})
	require.Contains(t, text, "onDelete: approve")
}
