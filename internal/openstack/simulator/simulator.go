// Package simulator serves OpenStack's HTTP APIs from memory. Each service is a package below this one, built on core.
//
// It stands in for a real cloud in tests and in the demo, so it refuses what the real services refuse, with their
// statuses and error bodies. It has only the routes and fields that the product, its tests and the everyday commands of
// the openstack client use. It knows only HTTP. It listens on loopback, and assumes that its clients are trusted.
//
// Nothing runs in the background: a change that takes time is queued, and is applied when the first request after its
// due time arrives.
package simulator

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/barbican"
	"github.com/osgitops/osgitops/internal/openstack/simulator/cinder"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/designate"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/openstack/simulator/heat"
	"github.com/osgitops/osgitops/internal/openstack/simulator/keystone"
	"github.com/osgitops/osgitops/internal/openstack/simulator/manila"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/openstack/simulator/octavia"
	"github.com/osgitops/osgitops/internal/openstack/simulator/swift"
)

// The services, as named in Request.Service, Options.Without and Cloud.Do.
const (
	Identity     = keystone.Name
	Network      = neutron.Name
	Compute      = nova.Name
	Volume       = cinder.Name
	Image        = glance.Name
	LoadBalancer = octavia.Name
	KeyManager   = barbican.Name
	DNS          = designate.Name
	Share        = manila.Name
	ObjectStore  = swift.Name

	Orchestration = heat.Name
)

// The types of the core that tests use.
type (
	Options = core.Options
	Habit   = core.Habit
	Request = core.Request
	Reply   = core.Reply
)

type object = map[string]any

// Cloud is one simulated OpenStack. Its methods are safe for concurrent use, also from a hook.
type Cloud struct {
	*nova.Faults
	state       *core.Cloud
	server      *httptest.Server
	interceptor interceptor
}

// build makes the services. Each is given those that it uses.
func build(options Options) *Cloud {
	state := core.New(options)
	keystone.Register(state)
	network := neutron.Register(state)
	images := glance.Register(state)
	volumes := cinder.Register(state, images)
	compute := nova.Register(state, network, images, volumes)
	octavia.Register(state, network, barbican.Register(state))

	designate.Register(state)
	manila.Register(state, network)
	swift.Register(state)
	heat.Register(state)
	return &Cloud{Faults: compute.Faults, state: state}
}

// New starts a cloud that offers an external network, flavors and images. It panics if it cannot listen on loopback.
func New(options Options) *Cloud {
	c := build(options)
	c.server = httptest.NewUnstartedServer(c)
	c.state.URL = "http://" + c.server.Listener.Addr().String()
	keystone.ListServices(c.state)
	c.server.Start()
	return c
}

// Collections says, for every collection of every service, how a project's objects are listed or why they are not.
func Collections() (all []core.Census) {
	tables := build(Options{}).state.Tables()
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		all = append(all, tables[name].Census())
	}
	return all
}

// Close stops listening, and drops the open connections.
func (c *Cloud) Close() {
	// Not the test server's own Close, which would wait for a hook that blocks.
	_ = c.server.Config.Close()
	_ = c.server.Listener.Close()
}

// URL is the address of a service's root, to which Request.Path is relative.
func (c *Cloud) URL(service string) string { return c.server.URL + "/" + service }

// CloudsYAML makes the project if it is new. In the clouds.yaml that it returns, cloud "openstack" is a plain member of
// that project, and cloud "admin" is the administrator, in the project "admin".
func (c *Cloud) CloudsYAML(project string) []byte {
	defer c.state.Lock()()
	const entry = `  %s:
    auth:
      auth_url: %s/v3
      password: %q
      project_domain_name: Default
      project_name: %[4]q
      user_domain_name: Default
      username: %[4]q
    identity_api_version: 3
    region_name: RegionOne
`
	text := fmt.Appendf([]byte("clouds:\n"), entry, "admin", c.URL(Identity), c.state.Admin.Password, "admin")
	return fmt.Appendf(text, entry, "openstack", c.URL(Identity), c.state.Project(project).Password, project)
}
