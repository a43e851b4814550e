package daemon

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// freezing serves the repository over HTTP. It never answers the requests whose service is in frozen, where "*" is every one.
func (f *fixture) freezing() (frozen *atomic.Value, waiting *atomic.Int32) {
	frozen, waiting = &atomic.Value{}, &atomic.Int32{}
	frozen.Store("none")
	backend := f.repo.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if service := frozen.Load(); service != "*" && service != r.URL.Query().Get("service") {
			backend.ServeHTTP(w, r)
			return
		}
		waiting.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	f.T.Cleanup(server.Close)
	f.set.Repo = server.URL + "/" + filepath.Base(f.repo.Bare)
	f.options.silenceTimeout = 2 * time.Second
	return frozen, waiting
}

// syncUntil repeats a sync that a busy machine has made slower than the test's silenceTimeout.
func (f *fixture) syncUntil(d *Daemon, wanted func(*report.Status) bool) {
	f.Eventually("a sync gives the status", func() bool {
		status, err := d.Sync(f.T.Context())
		return err == nil && wanted(status)
	})
}

func TestSyncSaysThatTheRemoteIsFrozenAndWorksOnceItIsBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	frozen, waiting := f.freezing()
	first := f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	d := f.start()
	f.syncUntil(d, func(s *report.Status) bool { return s.State == report.Synced })

	frozen.Store("*")
	d.fetches.send()
	f.Eventually("a poll hangs", func() bool { return waiting.Load() > 0 })
	_, err := d.Sync(t.Context())
	require.ErrorContains(t, err, "the Git remote "+f.set.Repo+" has not answered for 2s, so nothing was fetched, and "+first[:7]+" is still enforced")

	frozen.Store("none")
	second := f.repo.Commit("Add more", "b.yaml", rig.Doc("Network/b", ""))
	f.syncUntil(d, func(s *report.Status) bool { return s.Revision.Applied == second })
}

func TestAPauseIsAnsweredAlthoughThePushOfItsStatusHangs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	frozen, _ := f.freezing()
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	d := f.start()
	f.syncUntil(d, func(s *report.Status) bool { return s.State == report.Synced })

	frozen.Store("git-receive-pack")
	status, err := d.SetPaused(t.Context(), true)
	require.NoError(t, err)
	require.True(t, status.Paused)
	require.Contains(t, status.Warnings, "the status branch is behind: "+f.set.Repo+" has not answered for 2s; the daemon keeps trying")
	frozen.Store("none")
}

func TestSyncSaysThatAnSSHServerIsFrozen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	// The system accepts connections for a listener that nobody serves, as it does for a stopped process.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	f.set.Repo = "ssh://git@" + listener.Addr().String() + "/repo.git"
	f.set.SSHKeyFile, _ = gittest.NewKey(t, "ed25519")
	f.set.KnownHostsFile = gittest.Write(t, filepath.Join(t.TempDir(), "known_hosts"), "\n")
	f.options.silenceTimeout = 500 * time.Millisecond
	_, err = f.start().Sync(t.Context())
	require.ErrorContains(t, err, "has not answered for 500ms, so nothing was fetched, and nothing is enforced yet")
}
