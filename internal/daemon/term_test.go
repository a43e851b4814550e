package daemon

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/notifytest"
	"github.com/osgitops/osgitops/test/rig"
)

var errInDoubt = errors.New("the lease is in doubt")

// inDoubt is the mandate of a leader that goes on after a freeze, and whose contexts have not ended yet.
type inDoubt struct{ endless }

func (inDoubt) Confirm(context.Context) error { return errInDoubt }

func TestASinkThatIsAlreadyAtWorkSendsNothingOnceTheLeaseIsInDoubt(t *testing.T) {
	t.Parallel()
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		answer := "[]"
		if strings.HasSuffix(r.URL.Path, "/status") {
			answer = `{"state": "pending", "statuses": []}`
		}
		_, _ = w.Write([]byte(answer))
	}))
	defer server.Close()
	f := newFixture(t, simulator.Options{})
	commit := f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", ""))
	hook := notifytest.NewHook(t)
	f.notifies(hook)
	f.set.Forge, f.set.ForgeURL = forge.Gitea, server.URL+"/ops/cloud"
	f.set.ForgeTokenFile = gittest.Write(t, filepath.Join(t.TempDir(), "token"), "token")
	d, err := New(f.options)
	require.NoError(t, err)
	defer d.Close()
	s, err := d.newSession(f.set, newTerm(report.Leading, inDoubt{}, d.session.Load().store))
	require.NoError(t, err)
	s.look(t.Context())

	s.reportOutcome(outcome{status: report.Summarize(report.Input{
		Owner: "test", Revision: report.Revision{Attempted: commit}, Errors: []error{errors.New("the login failed")},
	})})
	require.Len(t, s.sinks, 3)
	for _, worker := range s.sinks {
		require.ErrorContains(t, worker.sink.flush(t.Context()), errInDoubt.Error(), worker.name)
	}
	require.Zero(t, writes.Load())
	require.Zero(t, hook.Tries())
	require.Empty(t, f.repo.Remote("branch", "--list", statusBranch))
}
