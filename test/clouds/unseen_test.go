package clouds

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// hideCollections has the cloud take writes to some collections, and show none of their objects. It is given the key of
// each one's listing by its path.
func hideCollections(p *rig.Project, keys map[string]string) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		for path, key := range keys {
			_, below, found := strings.Cut(r.Path, "/"+path)
			if r.Writes() || !found {
				continue
			}
			if below == "" || below == "/detail" {
				body, _ := json.Marshal(map[string][]any{key: {}})
				return &simulator.Reply{Status: http.StatusOK, Body: body}
			}
			return &simulator.Reply{Status: http.StatusNotFound, Header: http.Header{"X-Openstack-Request-Id": {"req-hidden"}}}
		}
		return forward()
	})
}

// ageRecords makes every create and every failure in the state an hour older.
func ageRecords(p *rig.Project) {
	records := p.Store.Records()
	for key, record := range records {
		aged := *record
		aged.Since = aged.Since.Add(-time.Hour)
		aged.UnseenSince = aged.UnseenSince.Add(-time.Hour)
		records[key] = &aged
	}
	require.NoError(p.T, p.Store.Put(records))
}

func TestWhatWasMadeAndNeverShowsIsNotMadeAgain(t *testing.T) {
	for _, c := range []struct{ name, spec, path, collection string }{
		{"Network/a", "", "networks", "networks"},
		{"Router/a", "", "routers", "routers"},
		{"ServerGroup/a", "policy: affinity", "os-server-groups", "server_groups"},
		{"Volume/a", "size: 1", "volumes", "volumes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			text := rig.Doc(c.name, c.spec, "replace: allow")
			hideCollections(p, map[string]string{c.path: c.collection})
			for range 2 {
				require.Contains(t, p.StatusOf(p.Try(text).Last, c.name).Message, "the cloud does not show it yet")
			}
			ageRecords(p)
			status := p.StatusOf(p.Try(text).Last, c.name)
			require.Equal(t, planner.Held, status.State)
			require.Contains(t, status.Message, "the role reader")
			require.Len(t, p.Sim.Objects(p.Name, c.collection), 1)

			p.Sim.SetHook(nil)
			p.Apply(text)
			require.Len(t, p.Sim.Objects(p.Name, c.collection), 1)
		})
	}
}

func TestAnApprovalMakesOneMoreOfWhatNeverShowed(t *testing.T) {
	t.Parallel()
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")
	hideCollections(p, map[string]string{"networks": "networks"})
	p.Try(text)
	ageRecords(p)
	code := p.Plan(text).Approval
	p.Try(text, code)
	require.Len(t, p.Sim.Objects(p.Name, "networks"), 2)
	ageRecords(p)
	p.Try(text, code)
	require.Len(t, p.Sim.Objects(p.Name, "networks"), 2)
}
