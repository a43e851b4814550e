// Package simulator serves OpenStack's HTTP APIs from memory: Keystone, Neutron, Nova, Cinder, Glance and Octavia.
//
// It stands in for a real cloud in tests and in the demo, so it refuses what the real services refuse, with their
// statuses and error bodies. It knows only HTTP. It listens on loopback, and assumes that its clients are trusted.
//
// Nothing runs in the background: a change that takes time is queued, and settles when the first request after its
// due time arrives.
package simulator

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"slices"
	"sort"
	"sync"
	"time"
)

// The services, as named in Request.Service, Options.Without and Cloud.Do.
const (
	Identity     = "identity"
	Network      = "network"
	Compute      = "compute"
	Volume       = "volume"
	Image        = "image"
	LoadBalancer = "lb"
)

// Options say how a cloud differs from the default, which is complete and instant.
type Options struct {
	Latency    time.Duration // added to every request
	BootTime   time.Duration // to build a server or a load balancer
	ChangeTime time.Duration // for every other asynchronous change
	TokenLife  time.Duration // an hour by default
	PageSize   int           // the most items in one page; 1000 by default
	Hosts      int           // for servers with hard anti-affinity to spread over; one by default

	// Without names services (as above, or by catalog type) and Neutron extensions (by alias) that the cloud lacks.
	Without []string

	NovaMicroversion  string // the highest; 2.93 by default
	VolumeCatalogType string // volumev3 by default
	AutoConfirmResize bool
	NoRequestLog      bool
	OrderedIDs        bool // IDs sort in the order of creation, so that ties between objects fall the same way in every run
	FourByteText      bool // the databases store every character, as few clouds' do
}

// Cloud is one simulated OpenStack. Its methods are safe for concurrent use, also from a hook.
type Cloud struct {
	options  Options
	server   *httptest.Server
	services map[string]*service
	closed   chan struct{}
	closing  sync.Once

	tap tap

	mu         sync.Mutex // guards all below
	tables     map[string]*table
	serial     int
	queue      []change
	projects   map[string]*project // by name
	byID       map[string]*project
	tokens     map[string]*token
	admin      *project
	mishaps    mishaps
	tombstones []*record // of servers, oldest first
}

// New starts a cloud that offers an external network, flavors and images. It panics if it cannot listen on loopback.
func New(options Options) *Cloud {
	options.PageSize = cmp.Or(options.PageSize, 1000)
	options.Hosts = cmp.Or(options.Hosts, 1)
	options.TokenLife = cmp.Or(options.TokenLife, time.Hour)
	options.NovaMicroversion = cmp.Or(options.NovaMicroversion, "2.93")
	options.VolumeCatalogType = cmp.Or(options.VolumeCatalogType, "volumev3")
	c := &Cloud{
		options:  options,
		services: map[string]*service{},
		closed:   make(chan struct{}),
		tables:   map[string]*table{},
		projects: map[string]*project{},
		byID:     map[string]*project{},
		tokens:   map[string]*token{},
	}
	c.admin = c.project("admin")
	for _, s := range []*service{c.keystone(), c.neutron(), c.glance(), c.cinder(), c.nova(), c.octavia()} {
		if !c.lacks(s.name) && !c.lacks(s.catalogType) {
			c.services[s.name] = s
		}
	}
	c.server = httptest.NewServer(c)
	return c
}

// Close stops listening, and drops the open connections.
func (c *Cloud) Close() {
	c.closing.Do(func() {
		close(c.closed)
		// Not the test server's own Close, which would wait for a hook that blocks.
		_ = c.server.Config.Close()
		_ = c.server.Listener.Close()
	})
}

// URL is the address of a service's root, to which Request.Path is relative.
func (c *Cloud) URL(service string) string { return c.server.URL + "/" + service }

// CloudsYAML makes the project if it is new. In the clouds.yaml that it returns, cloud "openstack" is a plain member of
// that project, and cloud "admin" is the administrator, in the project "admin".
func (c *Cloud) CloudsYAML(project string) []byte {
	defer c.lock()()
	const entry = `  %s:
    auth:
      auth_url: %s/v3
      password: %s
      project_domain_name: Default
      project_name: %[4]s
      user_domain_name: Default
      username: %[4]s
    identity_api_version: 3
    region_name: RegionOne
`
	text := fmt.Appendf([]byte("clouds:\n"), entry, "admin", c.URL(Identity), scalar(c.admin.password), "admin")
	return fmt.Appendf(text, entry, "openstack", c.URL(Identity), scalar(c.project(project).password), scalar(project))
}

// scalar quotes a text unless YAML is sure to read it as it is.
func scalar(text string) string {
	if matches(`^[a-z][a-z0-9_-]{2,}$`)(text) == "" && !slices.Contains([]string{"yes", "off", "true", "false", "null"}, text) {
		return text
	}
	return fmt.Sprintf("%q", text)
}

func (c *Cloud) lacks(feature string) bool { return slices.Contains(c.options.Without, feature) }

// change is the second half of an asynchronous operation.
type change struct {
	due   time.Time
	apply func()
}

// after queues a change to r, which is dropped if r is gone by then.
func (c *Cloud) after(delay time.Duration, r *record, apply func()) {
	due := time.Now().Add(delay)
	at := sort.Search(len(c.queue), func(i int) bool { return c.queue[i].due.After(due) })
	c.queue = slices.Insert(c.queue, at, change{due, func() {
		if !r.gone {
			apply()
		}
	}})
}

// lock takes the cloud's lock, settles the changes that are due, and returns the function that unlocks.
func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	for len(c.queue) > 0 && !c.queue[0].due.After(time.Now()) {
		next := c.queue[0]
		c.queue = c.queue[1:]
		attempt(next.apply)
	}
	return c.mu.Unlock
}
