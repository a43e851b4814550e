package promises

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAStateFileThatIsLostIsRebuiltWithNoWrite(t *testing.T) {
	text := rig.Example("web") + rig.Example("tiers") + rig.Example("cluster")
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}, Durable: true})
	p.Apply(text)
	records := len(p.Store.Records())
	for name, damage := range map[string]func(size int64) error{
		"deleted":   func(int64) error { return os.Remove(p.StateFile) },
		"emptied":   func(int64) error { return os.Truncate(p.StateFile, 0) },
		"cut short": func(int64) error { return os.Truncate(p.StateFile, 9000) },
		"garbage": func(size int64) error {
			garbage := make([]byte, size)
			_, _ = rand.Read(garbage)
			return os.WriteFile(p.StateFile, garbage, 0o600)
		},
	} {
		for _, running := range []bool{false, true} {
			if !running {
				require.NoError(t, p.Store.Close())
			}
			info, err := os.Stat(p.StateFile)
			require.NoError(t, err)
			require.NoError(t, damage(info.Size()))
			if !running {
				p.OpenState()
				require.Empty(t, p.Store.Records(), name)
			}
			p.Idle(text)
			p.OpenState()
			require.Len(t, p.Store.Records(), records, name)
		}
	}
}

func TestAnIdlePassDoesNotWriteTheStateFile(t *testing.T) {
	text := rig.Example("web") + rig.Example("tiers") + rig.Example("cluster")
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}, Durable: true})
	p.Apply(text)
	p.OpenState()
	before, err := os.ReadFile(p.StateFile)
	require.NoError(t, err)
	p.Idle(text)
	after, err := os.ReadFile(p.StateFile)
	require.NoError(t, err)
	require.True(t, string(before) == string(after))
}

func TestNoCreateIsSentWhoseIntentCouldNotBeWritten(t *testing.T) {
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{}, Durable: true})
	require.Empty(t, writes(p, func() {
		_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(rig.Example("web")), Planned: func(*planner.Plan) { _ = p.Store.Close() }})
		require.ErrorContains(t, err, "cannot write the state file")
	}))
}

func TestAnOldBackupOfTheStateLiftsNoProtection(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(anchor + rig.Doc("Volume/v", "size: 1"))
	backup := p.Store.Copy()
	p.Apply(anchor + rig.Doc("Volume/v", "size: 1", "protect: true"))
	p.Store = backup
	require.Empty(t, writes(p, func() { p.Try(anchor) }))
	require.True(t, p.Plan(anchor).Held[0].Protected)
}

func TestAMachineWithATrunkAndABorrowedAddressIsDestroyedWithoutTheState(t *testing.T) {
	p := rig.Simulated(t)
	lender := rig.New(t, rig.Options{Beside: p, Owner: "lender"})
	address := lender.StatusOf(lender.Apply(anchor+rig.Doc("FloatingIP/f", "", "onDelete: keep")).Last, "FloatingIP/f").Object.Name
	lender.Apply(anchor)
	p.Apply(ground + rig.Doc("Machine/m", tiny+", subnet: n, trunk: true, floatingIP: "+address))
	p.LoseState()
	p.Destroy()
	require.Empty(t, ids(p, "servers"))
	require.Len(t, ids(p, "floatingips"), 1)
}
