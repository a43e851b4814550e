package daemon

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func TestUnmanagedObjectsAreCountedByKindAndAFailedListingHasNoCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.Listen = "127.0.0.1:0"
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", "")+rig.Doc("Volume/a", "size: 1"))
	f.Make(client.Volume, "volumes", "volume", map[string]any{"size": 1})
	var failing atomic.Bool
	var groupListings atomic.Int64
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/os-server-groups") {
			groupListings.Add(1)
		}
		if failing.Load() && strings.HasSuffix(r.Path, "/volumes/detail") {
			return &simulator.Reply{Status: http.StatusBadRequest}
		}
		return forward()
	})
	d, err := New(f.options)
	require.NoError(t, err)
	defer d.Close()
	require.NoError(t, d.Bind(t.Context()))
	scrapeAfterAPass := func() string {
		require.NotNil(t, d.session.Load().pass(t.Context(), passRequest{}))
		reply := httptest.NewRecorder()
		d.publicHandler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return reply.Body.String()
	}
	_, err = d.Once(t.Context())
	require.NoError(t, err)

	metrics := scrapeAfterAPass()
	require.Contains(t, metrics, `osgitops_unmanaged_objects{kind="Volume"} 1`)
	require.Contains(t, metrics, `osgitops_unmanaged_objects{kind="Network"} 0`)
	require.NotContains(t, metrics, `osgitops_unmanaged_objects{kind="ServerGroup"}`)
	require.Zero(t, groupListings.Load(), "nothing is listed for the metric's sake")

	failing.Store(true)
	metrics = scrapeAfterAPass()
	require.NotContains(t, metrics, `osgitops_unmanaged_objects{kind="Volume"}`)
	require.Contains(t, metrics, `osgitops_unmanaged_objects{kind="Network"} 0`)
}
