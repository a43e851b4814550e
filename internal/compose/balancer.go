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

// balancerParts gives each listener of a balancer whose references are bound, with its pool, monitor and members.
func (x *expansion) balancerParts(r *resource.Resource, spec *octavia.LoadBalancer, yield func(*resource.Resource) bool) {
	extras := x.extras[r.Key]
	meta := func() octavia.PartMeta { return octavia.PartMeta{Tags: slices.Clone(spec.Tags)} }
	part := func(of *resource.Resource, kind, suffix string, spec any) *resource.Resource {
		p := of.Part(kind, suffix, spec)
		p.Policy.IgnoreFields = shapes{"tags": "tags"}.ignored(r.Policy.IgnoreFields, x.kinds[kind])
		if r.Policy.Adopt != "" { // no manifest can name a part, so one that was made by hand keeps the name it has
			p.Policy.IgnoreFields = append(p.Policy.IgnoreFields, "name")
		}
		return p
	}
	for _, l := range spec.Listeners {
		suffix := listenerSuffix(l.Protocol, l.Port)
		listener := part(r, "BalancerListener", suffix, &octavia.BalancerListener{
			Balancer: r.Ref(), PartMeta: meta(), Protocol: l.Protocol, Port: l.Port, AllowedCIDRs: l.AllowedCIDRs,
			ConnectionLimit: l.ConnectionLimit, Timeouts: l.Timeouts, AlsoAllowed: resource.Clone(extras.allowed),
		})
		pool := part(r, "BalancerPool", suffix, &octavia.BalancerPool{
			Balancer: r.Ref(), Listener: new(listener.Ref()), PartMeta: meta(), Protocol: l.Protocol,
			Algorithm: l.Algorithm, SessionPersistence: l.SessionPersistence,
		})
		if !yield(listener) || !yield(pool) {
			return
		}
		if monitor := monitorOf(l); monitor.Type != octavia.None &&
			!yield(part(pool, "BalancerMonitor", ":monitor", &octavia.BalancerMonitor{Pool: pool.Ref(), Balancer: r.Ref(), PartMeta: meta(), Monitor: monitor})) {
			return
		}
		for _, entry := range slices.Concat(l.Members, extras.members) {
			for _, member := range x.members(entry) {
				member.Pool, member.Balancer, member.PartMeta = pool.Ref(), r.Ref(), meta()
				member.Port, member.Weight = cmp.Or(entry.Port, l.Port), cmp.Or(entry.Weight, new(1))
				member.AdminStateUp, member.Backup = entry.AdminStateUp, entry.Backup
				if !yield(part(pool, "BalancerMember", fmt.Sprintf(":%s:%d", memberName(member), member.Port), member)) {
					return
				}
			}
		}
	}
}

func listenerSuffix(protocol string, port int) string {
	return fmt.Sprintf(":%s-%d", strings.ToLower(protocol), port)
}

func monitorOf(l octavia.Listener) (monitor octavia.Monitor) {
	if l.Monitor != nil {
		monitor = *l.Monitor
	}
	monitor.Type = cmp.Or(monitor.Type, map[string]string{"UDP": "UDP-CONNECT", "SCTP": "SCTP"}[l.Protocol], "TCP")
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
		for _, suffix := range specOf[MachineGroup](x, entry.MachineGroup.Key).suffixes() {
			addMachine(entry.MachineGroup.Key, suffix)
		}
	default:
		members = append(members, &octavia.BalancerMember{Address: entry.Address})
	}
	return members
}
