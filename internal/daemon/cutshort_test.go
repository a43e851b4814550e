package daemon

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// stallAfter lets the cloud carry out the first write that matches, and then keeps all reads waiting until release is called.
// reached closes at the first such read.
func (f *fixture) stallAfter(method, path string) (reached <-chan struct{}, release func()) {
	var written atomic.Bool
	return f.stall(func(r *simulator.Request) bool {
		if r.Method == method && strings.Contains(r.Path, path) {
			written.Store(true)
		}
		return written.Load() && r.Method == http.MethodGet
	})
}

// history returns the messages of the status branch's commits after the given one.
func (f *fixture) history(since string) string {
	return f.repo.Remote("log", "--format=%B", since+".."+statusBranch)
}

func TestAStepThatIsCutShortIsToldOnceAsWhatItWas(t *testing.T) {
	t.Parallel()
	none, one, two := groupOf(0, "", "one"), groupOf(1, "", "one"), groupOf(1, "", "two")
	onVolume := strings.NewReplacer("image:", "rootVolume: {size: 5}, image:").Replace
	rebuilt := func(image string) string {
		return none + rig.Doc("Machine/db", "flavor: m1.tiny, subnet: n, rebuild: true, image: "+image, "replace: allow")
	}
	for name, c := range map[string]struct {
		before, after string
		method, path  string
		reload        bool
		tally, lost   string
	}{
		"a replacement after its delete": {one, two, http.MethodDelete, "/servers/", false, "1 replaced", "destroyed 1 server"},
		"a replacement after its create": {one, two, http.MethodPost, "/servers", false, "1 replaced", "destroyed 1 server"},
		"a replacement, by a reload":     {one, two, http.MethodPost, "/servers", true, "1 replaced", "destroyed 1 server"},
		"a replacement with a volume": {
			onVolume(one), onVolume(two), http.MethodDelete, "/servers/", false, "1 replaced", "deleted 1 volume, 5 GiB; destroyed 1 server",
		},
		"a create":  {none, one, http.MethodPost, "/servers", false, "1 created", ""},
		"a delete":  {one, none, http.MethodDelete, "/servers/", false, "1 deleted", "destroyed 1 server"},
		"a rebuild": {rebuilt("debian-12"), rebuilt("ubuntu-24.04"), http.MethodPost, "/action", false, "1 rebuilt", "erased the local disks of 1 server"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Add", "a.yaml", c.before)
			require.Equal(t, report.Synced, f.once().State)
			since := f.repo.Remote("rev-parse", statusBranch)

			reached, release := f.stallAfter(c.method, c.path)
			tip := f.repo.Commit("Change", "a.yaml", c.after)
			d := f.run()
			<-reached
			if old := d.session.Load(); c.reload {
				d.Reload()
				f.Eventually("the daemon has reloaded", func() bool { return d.session.Load() != old })
			} else {
				old.queue.add(passRequest{})
			}
			release()
			f.awaitStatus(d.Status, func(s *report.Status) bool { return s.Revision.Applied == tip })
			d.sync()

			history := f.history(since)
			require.Contains(t, history, "Apply "+tip[:7]+": "+c.tally+"\n")
			require.Equal(t, 1, strings.Count(history, "Apply "), history)
			require.Equal(t, min(len(c.lost), 1), strings.Count(history, "This pass "+c.lost), history)
		})
	}
}

func TestAWrongCodeIsRefusedWhileThePassGoesOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{BootTime: time.Hour})
	f.options.Reported = func(*report.Status, []report.Step) { t.Error("a pass has ended") }
	f.repo.Commit("Add", "a.yaml", groupOf(1, "", "one"))
	d := f.run()
	f.waitFor("servers", 1)

	_, err := d.Approve(t.Context(), "0123456789ab")
	require.ErrorContains(t, err, "matches nothing")
	require.Empty(t, d.session.Load().queue.due, "no other pass is asked for")
}
