package daemon

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

func copyState(t *testing.T, from, to string) {
	data, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(to, data, 0o600))
}

// moveState does to a state what a move to etcd and one from there do. It leaves the source, as a backup would.
func moveState(t *testing.T, from, to string) {
	copyState(t, from, to)
	store, err := statestore.Open(to, "test")
	require.NoError(t, err)
	require.NoError(t, CarryRole(store, Home{Path: from}, Home{Cluster: 1}))
	require.NoError(t, CarryRole(store, Home{Cluster: 1}, Home{Path: to}))
	require.NoError(t, store.Close())
}

func TestAMovedStateIsStillTheWriterAndItsBackupIsAnotherDaemon(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	a.setPaused(true)
	moveState(t, a.set.State, b.set.State)

	commit := a.repo.Commit("Add more", "b.yaml", volume("data"))
	require.Empty(t, b.once().Warnings)
	require.Contains(t, a.published("status.json"), commit, "the status branch goes on in the pause")
	b.setPaused(false)
	require.Equal(t, report.Synced, b.once().State, "it waits for nobody")

	a.setPaused(false)
	restored := a.run()
	require.Contains(t, warned(restored.sync()), "this one stands by")
	restored.resume()
	require.Contains(t, warned(b.once()), "this one stands by", "its former ID is another daemon's now")
}

func TestAMoveGivesACopiedStateNoRole(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	copied := filepath.Join(t.TempDir(), "copy.db")
	copyState(t, a.set.State, copied)
	moveState(t, copied, b.set.State)
	b.setPaused(true)
	require.Contains(t, warned(b.once()), "leaves the status branch alone")
}
