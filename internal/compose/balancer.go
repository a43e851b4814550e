package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// listenerExtras is what a cluster adds to each listener of its load balancer. It is kept out of the balancer's spec,
// whose digest in the marker would otherwise change with every machine.
type listenerExtras struct {
	members []octavia.Member
	allowed octavia.AlsoAllowed
}

func (x *expansion) exposeBalancer(r *resource.Resource, want *neutron.PublicAddress, at string, c *cluster) {
	r.Retains = retained(r.Policy.IgnoreFields)
	if want.Wanted() {
		ip := x.floatingIP(r, "", at, want, c, r.Spec.(*octavia.LoadBalancer).Tags)
		ip.Spec.(*neutron.FloatingIP).Balancer = new(r.Ref())
	}
}

// balancerParts gives each listener of a balancer whose references are bound, with its routes, pools, monitors and members.
func (x *expansion) balancerParts(r *resource.Resource, spec *octavia.LoadBalancer, yield func(*resource.Resource) bool) {
	b := &balancerExpansion{x: x, balancer: r, tags: spec.Tags, yield: yield}
	for i := range spec.Listeners {
		b.at = resource.EntryPath("listeners", i)
		b.addListener(&spec.Listeners[i], x.extras[r.Key])
	}
}

// balancerExpansion is the work on the parts of one load balancer.
type balancerExpansion struct {
	x        *expansion
	balancer *resource.Resource
	tags     []string
	yield    func(*resource.Resource) bool
	// at is the path of the listener that is being worked on.
	at string
	// stopped says that yield wants no more.
	stopped bool
}

func (b *balancerExpansion) meta() octavia.PartMeta {
	return octavia.PartMeta{Tags: slices.Clone(b.tags)}
}

func (b *balancerExpansion) add(of *resource.Resource, kind, suffix string, spec any, after ...resource.Key) *resource.Resource {
	p := of.Part(kind, suffix, spec)
	p.After = after
	if member, ok := spec.(*octavia.BalancerMember); ok {
		p.Surge = b.x.surgeOf(member.Server)
	}
	p.Policy.IgnoreFields = shapes{"tags": "tags"}.ignored(b.balancer.Policy.IgnoreFields, b.x.kinds[kind])
	if b.balancer.Policy.Adopt != "" { // no manifest can name a part, so one that was made by hand keeps the name it has
		p.Policy.IgnoreFields = append(p.Policy.IgnoreFields, "name")
	}
	b.stopped = b.stopped || !b.yield(p)
	return p
}

func (b *balancerExpansion) addListener(l *octavia.Listener, extras listenerExtras) {
	suffix := listenerSuffix(l.Protocol, l.Port)
	listener := b.add(b.balancer, "BalancerListener", suffix, &octavia.BalancerListener{
		Balancer: b.balancer.Ref(), PartMeta: b.meta(), Protocol: l.Protocol, Port: l.Port, AllowedCIDRs: l.AllowedCIDRs,
		ConnectionLimit: l.ConnectionLimit, Timeouts: l.Timeouts, AlsoAllowed: resource.Clone(extras.allowed),
		AdminStateUp: l.AdminStateUp, InsertHeaders: l.InsertHeaders, Routed: l.StatesRoutes(), Termination: b.termination(l.ListenerTLS),
	})
	policies := l.Policies(func(route *octavia.Route) *resource.Ref {
		return new(b.addPool(l, route.Backend, suffix+":"+route.Label(), &octavia.BalancerPool{Route: l.RouteID(route)}).Ref())
	})
	var first []resource.Key
	if len(policies) > 0 {
		routes := b.add(listener, "BalancerRoutes", ":routes", &octavia.BalancerRoutes{Listener: listener.Ref(), Balancer: b.balancer.Ref(), Policies: policies})
		if l.Rejects() { // a new listener must not serve what it is to reject
			first = append(first, routes.Key)
		}
	}
	if l.HasPool() {
		backend := l.Backend
		backend.Members = slices.Concat(backend.Members, extras.members)
		b.addPool(l, backend, suffix, &octavia.BalancerPool{Listener: new(listener.Ref())}, first...)
	}
}

// addPool completes a spec that says only what the pool serves, and adds the pool with its monitor and members.
func (b *balancerExpansion) addPool(
	l *octavia.Listener, backend octavia.Backend, suffix string, spec *octavia.BalancerPool, after ...resource.Key,
) *resource.Resource {
	spec.Balancer, spec.PartMeta, spec.Protocol = b.balancer.Ref(), b.meta(), backend.PoolProtocol(l.Protocol)
	spec.Algorithm, spec.SessionPersistence = backend.Algorithm, backend.SessionPersistence
	spec.AdminStateUp, spec.ExternalMembers = backend.PoolAdminStateUp, backend.ExternalMembers
	spec.Encryption = b.encryption(l, backend.MemberTLS)
	pool := b.add(b.balancer, "BalancerPool", suffix, spec, after...)
	if monitor := monitorOf(backend, l.Protocol); monitor.Type != octavia.None {
		b.add(pool, "BalancerMonitor", ":monitor", &octavia.BalancerMonitor{Pool: pool.Ref(), Balancer: b.balancer.Ref(), PartMeta: b.meta(), Monitor: monitor})
	}
	for _, entry := range backend.Members {
		if b.stopped {
			break
		}
		for _, member := range b.x.members(entry) {
			member.Pool, member.Balancer, member.PartMeta = pool.Ref(), b.balancer.Ref(), b.meta()
			member.Port, member.Weight = cmp.Or(entry.Port, l.Port), cmp.Or(entry.Weight, new(1))
			member.AdminStateUp, member.Backup = entry.AdminStateUp, entry.Backup
			member.MonitorPort, member.MonitorAddress = entry.MonitorPort, entry.MonitorAddress
			b.add(pool, "BalancerMember", fmt.Sprintf(":%s:%d", memberName(member), member.Port), member)
		}
	}
	return pool
}

func listenerSuffix(protocol string, port int) string {
	return fmt.Sprintf(":%s-%d", strings.ToLower(protocol), port)
}

func monitorOf(backend octavia.Backend, protocol string) (monitor octavia.Monitor) {
	if backend.Monitor != nil {
		monitor = *backend.Monitor
	}
	monitor.Type = cmp.Or(monitor.Type, map[string]string{"UDP": "UDP-CONNECT", "SCTP": "SCTP"}[protocol], "TCP")
	return monitor
}

func memberName(m *octavia.BalancerMember) string {
	switch {
	case m.Server == nil:
		return m.Address
	case m.Server.Key.IsZero():
		return "existing " + m.Server.String()
	}
	return m.Server.Key.Name
}

// members returns those that one entry stands for.
func (x *expansion) members(entry octavia.Member) (members []*octavia.BalancerMember) {
	add := func(server resource.Ref) {
		member := &octavia.BalancerMember{Server: &server}
		if spec := specOf[nova.Server](x, server.Key); spec != nil {
			for _, p := range spec.Ports {
				member.ServerPorts = append(member.ServerPorts, p.Port)
			}
		}
		members = append(members, member)
	}
	addMachine := func(machine resource.Key, suffix string) {
		if server := x.byKey[machine.Sibling("Server", machine.Name+suffix)]; server != nil {
			add(server.Ref())
		}
	}
	switch {
	case entry.Server != nil:
		add(*entry.Server)
	case entry.Machine != nil:
		addMachine(entry.Machine.Key, "")
	case entry.MachineGroup != nil:
		group := specOf[MachineGroup](x, entry.MachineGroup.Key)
		for place := range group.Size() {
			addMachine(entry.MachineGroup.Key, group.Suffix(place))
		}
	default:
		members = append(members, &octavia.BalancerMember{Address: entry.Address})
	}
	return members
}
