package daemon

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
)

// idleDaemon returns a daemon that does not run, so that a test can give it a term.
func idleDaemon(t *testing.T) (*Daemon, *bytes.Buffer) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	log := &bytes.Buffer{}
	f.options.Log = log
	d, err := New(f.options)
	require.NoError(t, err)
	first := d.session.Load()
	t.Cleanup(func() {
		d.etcd = nil
		d.session.Store(first)
		_ = d.Close()
	})
	return d, log
}

func TestTheWarningOfASecondDaemonNamesTheEtcdSettingAsItsCause(t *testing.T) {
	d, _ := idleDaemon(t)
	s := d.session.Load()
	file, first, second := s.election.self, Home{Cluster: 0xa1}.identity("x"), Home{Cluster: 0xb2}.identity("y")
	for _, c := range []struct {
		self, other identity
		want        string
	}{
		{file, first, "etcd cluster a1 .* that one keeps its state in etcd .* --etcd is missing on this host"},
		{first, file, "--etcd is missing on that host"},
		{first, second, "etcd cluster b2 .* whose cluster is a1, .* a wrong --etcd"},
	} {
		s.election.self = c.self
		s.setRole(role{})
		for _, now := range []writerFile{{Writer: c.self, Standbys: []identity{c.other}}, {Writer: c.other}} {
			s.observeWriterFile(now.encode())
			require.Len(t, s.writerWarnings(), 1)
			require.Regexp(t, c.want, s.writerWarnings()[0])
			require.NotContains(t, s.writerWarnings()[0], "stop it")
		}
	}

	d.etcd = &etcd.Cluster{}
	answer := httptest.NewRecorder()
	d.serveReadiness(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/readyz", nil))
	require.Equal(t, http.StatusServiceUnavailable, answer.Code)
	require.Contains(t, answer.Body.String(), "writes nothing: "+second.String()+" has taken over")
}

func TestAStandbyWithoutEtcdSaysThatItsStatusMayBeOld(t *testing.T) {
	d, _ := idleDaemon(t)
	d.etcd = &etcd.Cluster{}
	s := d.bareSession(d.session.Load().Settings, standbyTerm(nil))
	s.Host = d.session.Load().Host
	require.Contains(t, s.leadership(t.Context()).Note(), "etcd has not answered yet")

	s.mandate.(*candidacy).seen.Store(&leaderView{err: errors.New("etcd is down")})
	require.Contains(t, warned(s.standbyStatus()), "cannot be read from etcd")
	s.leadersStatus.status = &report.Status{}
	require.Contains(t, warned(s.standbyStatus()), "may be out of date: it is from when this daemon last led")
	s.leadersStatus.goodAt = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	require.Contains(t, warned(s.standbyStatus()), "may be out of date: it is what etcd had at 2027-01-02T03:04:05Z")
}

// expired is the mandate of a leader whose lease has ended.
type expired struct{ endless }

func (expired) Check() error { return errInDoubt }

func TestACommandIsLoggedOnlyOnceItHolds(t *testing.T) {
	d, log := idleDaemon(t)
	s := d.session.Load()
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // no pass will answer
	_, _ = d.SetPaused(ctx, true)
	require.Contains(t, log.String(), "msg=paused")

	// A folder in the state file's place refuses every write.
	require.NoError(t, os.Remove(s.State))
	require.NoError(t, os.MkdirAll(filepath.Join(s.State, "in the way"), 0o700))
	_, err := d.SetPaused(ctx, false)
	require.ErrorContains(t, err, "only until the daemon restarts")
	require.Contains(t, log.String(), "resumed, but only until the daemon restarts")

	s.mandate = expired{}
	log.Reset()
	_, err = d.SetPaused(ctx, false)
	require.Error(t, err)
	require.NotContains(t, log.String(), "resumed")
}
