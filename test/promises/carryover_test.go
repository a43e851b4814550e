package promises

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// sharing is an object that is opened to projects by hand, and then replaced.
type sharing struct {
	name, from, to string
	service        client.Service
	// listing is the path of its list of projects, with ID for its own.
	listing string
	grant   func(p *rig.Project, id, project string)
}

func privateFlavor(more string) sharing {
	const spec = "vcpus: 1, isPublic: false, "
	return sharing{
		name: "Flavor/f", from: rig.Doc("Flavor/f", spec+"ram: 128, "+more), to: rig.Doc("Flavor/f", spec+"ram: 256, "+more),
		service: client.Compute, listing: "flavors/ID/os-flavor-access",
		grant: func(p *rig.Project, id, project string) {
			p.ByHand(client.Compute, http.MethodPost, "flavors/"+id+"/action", map[string]any{"addTenantAccess": map[string]string{"tenant": project}})
		},
	}
}

func sharings(t *testing.T) map[string]sharing {
	disks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a disk")) }))
	t.Cleanup(disks.Close)
	image := func(path string) string {
		return rig.Doc("Image/i", "content: {diskFormat: raw, download: {url: '"+disks.URL+path+"'}}")
	}
	return map[string]sharing{
		"a flavor":                 privateFlavor(""),
		"a flavor with a given ID": privateFlavor("id: fixed"),
		"an image": {
			name: "Image/i", from: image("/one"), to: image("/two"), service: client.Image, listing: "images/ID/members",
			grant: func(p *rig.Project, id, project string) {
				p.ByHand(client.Image, http.MethodPost, "images/"+id+"/members", map[string]string{"member": project})
			},
		},
		"a network": {
			name: "Network/n", from: rig.Doc("Network/n", ""), to: rig.Doc("Network/n", "availabilityZoneHints: []"),
			service: client.Network, listing: "rbac-policies?object_id=ID",
			grant: func(p *rig.Project, id, project string) {
				p.Sim.Patch("networks", id, map[string]any{"availability_zone_hints": []string{"closed"}})
				p.Make(client.Network, "rbac-policies", "rbac_policy", map[string]any{"object_type": "network", "object_id": id, "action": "access_as_shared", "target_tenant": project})
			},
		},
	}
}

// begin makes the object, and opens it to the projects "one" and "two".
func (s sharing) begin(t *testing.T) (p *rig.Project, id string) {
	p = rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	id = p.ID(p.Apply(s.from), s.name)
	s.grant(p, id, p.Sim.ProjectID("one"))
	s.grant(p, id, p.Sim.ProjectID("two"))
	return p, id
}

// openTo returns which of those two projects may use the object.
func (s sharing) openTo(p *rig.Project, id string) []string {
	listed := fmt.Sprint(p.ByHand(s.service, http.MethodGet, strings.Replace(s.listing, "ID", id, 1), nil))
	var projects []string
	for _, name := range []string{"one", "two"} {
		if strings.Contains(listed, p.Sim.ProjectID(name)) {
			projects = append(projects, name)
		}
	}
	return projects
}

func TestProjectAccessSurvivesAKillAtAnyWriteOfAReplacement(t *testing.T) {
	for name, s := range sharings(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			killed := true
			for n := 2; killed; n++ {
				p, _ := s.begin(t)
				killed = p.Kill(s.to, "", n/2, n%2 == 1)
				require.True(t, killed || n > 8, "the replacement has fewer than four writes")
				assert.Equal(t, []string{"one", "two"}, s.openTo(p, p.ID(p.Apply(s.to), s.name)), "killed at %d", n)
				p.Idle(s.to)
			}
		})
	}
}

func TestAnAccessListThatCannotBeReadStopsTheReplacement(t *testing.T) {
	for name, s := range sharings(t) {
		for _, reply := range []*simulator.Reply{{Status: 503}, {Status: 404}, {Status: 403}, {Status: 200, Body: []byte("{}")}} {
			t.Run(fmt.Sprint(name, " ", reply.Status), func(t *testing.T) {
				p, _ := s.begin(t)
				path, _, _ := strings.Cut(s.listing[strings.LastIndex(s.listing, "/")+1:], "?")
				p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
					if strings.HasSuffix(r.Path, path) {
						return reply
					}
					return forward()
				})
				assert.Empty(t, writes(p, func() {
					assert.Contains(t, strings.Join(rig.Troubles(p.Try(s.to).Last), "\n"), "could not be read")
				}))
				p.Sim.SetHook(nil)
				assert.Equal(t, []string{"one", "two"}, s.openTo(p, p.ID(p.Apply(s.to), s.name)))
			})
		}
	}
}

func TestAccessThatIsWithdrawnAfterAKillIsNotGivenBack(t *testing.T) {
	s := privateFlavor("id: fixed")
	for _, next := range []string{s.from, s.to} {
		p, id := s.begin(t)
		require.True(t, p.Kill(s.to, "", 1, false))
		withdrawal := map[string]any{"removeTenantAccess": map[string]string{"tenant": p.Sim.ProjectID("two")}}
		p.ByHand(client.Compute, http.MethodPost, "flavors/"+id+"/action", withdrawal)
		p.Apply(next)
		assert.Equal(t, []string{"one"}, s.openTo(p, id))
	}
}
