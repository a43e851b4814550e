package conformance

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/rig"
)

// adminInProject returns a clouds.yaml whose entry "openstack" is a new user with the role admin in p's project.
func adminInProject(t *testing.T, p *rig.Project, cloudsFile string) string {
	admin := rig.New(t, rig.Options{Admin: true, Beside: p, Owner: p.Name + "-helper"})
	name := p.Name + "-admin"
	user := admin.Make(client.Identity, "users", "user", map[string]any{"name": name, "password": name})
	t.Cleanup(func() { admin.TidyUp(client.Identity, "users/"+user) })
	role := admin.ByHand(client.Identity, http.MethodGet, "roles?name=admin", nil)["roles"].([]any)[0].(map[string]any)["id"]
	admin.ByHand(client.Identity, http.MethodPut, fmt.Sprintf("projects/%s/users/%s/roles/%s", p.Session().ProjectID, user, role), nil)

	clouds, err := os.ReadFile(cloudsFile)
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(clouds), "auth_url: ")
	url, _, _ := strings.Cut(rest, "\n")
	file := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil,
		"clouds: {openstack: {region_name: RegionOne, auth: {auth_url: %q, username: %s, password: %[2]s, user_domain_name: Default, project_id: %q}}}",
		url, name, p.Session().ProjectID), 0o600))
	return file
}

// cutter ends a pass at the first write to some path, once the cloud has taken that, and lets nothing more of the pass through.
type cutter struct {
	mu     sync.Mutex
	path   string
	cut    func()
	killed bool
}

func (c *cutter) hook(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
	c.mu.Lock()
	killed := c.killed
	last := !killed && c.path != "" && r.Writes() && strings.Contains(r.Path, c.path)
	c.killed = killed || last
	cut := c.cut
	c.mu.Unlock()
	if killed {
		return nil
	}
	reply := forward()
	if last {
		cut()
		return nil
	}
	return reply
}

// kill runs a pass that dies at a write to path. The next pass begins with the records of that instant.
func (c *cutter) kill(p *rig.Project, manifests, path string) {
	ctx, cancel := context.WithCancel(p.T.Context())
	defer cancel()
	survivor, dead := statestore.Memory(), make(chan struct{})
	c.mu.Lock()
	c.path = path
	c.cut = func() {
		assert.NoError(p.T, survivor.Put(p.Store.Records()))
		cancel()
		close(dead)
	}
	c.mu.Unlock()
	_, err := p.Pass(ctx, reconcile.Request{Desired: p.Load(manifests), Guards: p.Guards})
	require.Error(p.T, err, "the pass had no write to %s", path)
	<-dead
	c.mu.Lock()
	c.path, c.killed = "", false
	c.mu.Unlock()
	p.Store = survivor
}

func TestAMemberBuildsOnAnAdminsManifestsThroughKills(t *testing.T) {
	t.Parallel()
	for name, oneProject := range rig.Sorted(map[string]bool{"two projects": false, "one project": true}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{})
			p.StopTranscript()
			p.Owner, p.Guards.ApproveAll = p.Name, true // on the lab, other tests have objects in the admin's project too
			var c cutter
			tapped := p.Tap(c.hook)
			p.AddCloud("", tapped, "openstack")
			if oneProject {
				p.AddCloud("admin", adminInProject(t, p, tapped), "openstack")
			} else {
				p.AddCloud("admin", tapped, "admin")
			}
			t.Cleanup(func() {
				_, _ = p.Pass(context.Background(), reconcile.Request{Guards: p.Guards})
			})
			keeper := rig.Doc("SecurityGroup/keeper", "")
			ground := keeper + rig.InCloud("admin",
				rig.Doc("Flavor/small", "name: "+p.Name+", vcpus: 1, ram: 512, disk: 5"),
				rig.Doc("Network/shared", fmt.Sprintf("name: %s, shared: %t", p.Name, !oneProject)),
				rig.Doc("Subnet/shared", "name: "+p.Name+", network: shared, cidr: 10.77.0.0/24"))
			text := ground + rig.Doc("Machine/guest", "flavor: small, image: debian-12, subnet: shared")

			c.kill(p, text, "/networks")
			c.kill(p, text, "/ports")
			made := p.Apply(text)
			p.LoseState()
			p.Idle(text)

			port := p.Make(client.Network, "ports", "port", map[string]any{"name": "by-hand", "network_id": p.ID(made, "Network/shared")})
			c.kill(p, keeper, "/servers")
			subnet := p.StatusOf(p.Try(keeper).Last, "Subnet/shared")
			assert.Equal(t, planner.Waiting, subnet.State)
			assert.Contains(t, subnet.Message, "by-hand")

			p.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
			c.kill(p, keeper, "/subnets")
			p.Apply(keeper)
			p.LoseState()
			p.Idle(keeper)
			assert.Equal(t, []string{"security_groups keeper"}, p.Census())
		})
	}
}
