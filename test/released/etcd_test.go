//go:build lab

package released

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/etcdtest"
)

// values returns those of the state file that a release stores.
func (s *site) values() map[string]string {
	s.t.Helper()
	store, err := statestore.Peek(s.stateFile(), owner)
	require.NoError(s.t, err)
	texts := map[string]string{}
	for _, name := range []string{"approved", "backlog", "daemon", "health", "orphans", "outputs", "projects", "reach", "readAt", "replace", "status"} {
		var value json.RawMessage
		if store.Value(name, &value) {
			texts[name] = string(value)
		}
	}
	require.Contains(s.t, texts, "daemon")
	return texts
}

func TestAReleasedStateMovesIntoEtcdAndBackWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, held)
		code := r.status(t, held).Approval
		records := s.records()
		values := s.values()
		s.env["OSGITOPS_ETCD"] = etcdtest.Start(t, etcdtest.Options{}).Endpoints()[0]

		s.run(0, "state", "move", "--to", "etcd")
		require.NoFileExists(t, s.stateFile())
		assert.Equal(t, code, s.plan(2).Approval)
		assert.Equal(t, code, s.status().Approval)

		s.run(0, "state", "move", "--to", "file")
		assert.Equal(t, records, s.records())
		assert.Equal(t, values, s.values())
		require.Empty(t, s.writes())

		s.run(0, "state", "move", "--to", "etcd")
		s.run(0, "apply", "--yes", "--approve", code, s.repo.work)
		s.assertReleased(r)
	})
}
