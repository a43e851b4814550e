package kinds

import (
	"errors"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Trim implements Trimmer.
func (b *LoadBalancer) Trim(d Drafts, _ *resource.Object) {
	if b.Subnet != nil {
		if b.Network = nil; d.Portable() && draftOf[Subnet](d, "Subnet", *b.Subnet) == nil {
			b.VIPAddress = ""
		}
	}
	omitOptional(&b.AdminStateUp, true)
	omit(&b.Provider, "amphora", "octavia")
	slices.SortStableFunc(b.Listeners, func(a, b Listener) int { return a.Port - b.Port })
}

// Fold implements Folder.
func (l *BalancerListener) Fold(d Drafts, _ *resource.Object) error {
	entry := Listener{
		Port: l.Port, Protocol: l.Protocol, ConnectionLimit: l.ConnectionLimit, Timeouts: l.Timeouts,
		AllowedCIDRs: append([]string(nil), l.AllowedCIDRs...),
	}
	if !writable(&entry) {
		return errors.New("a manifest cannot hold such a listener")
	}
	entry.Monitor = &Monitor{Type: None}
	omitOptional(&entry.ConnectionLimit, -1)
	omitOptional(&entry.Timeouts.ClientData, 50000)
	omitOptional(&entry.Timeouts.MemberConnect, 5000)
	omitOptional(&entry.Timeouts.MemberData, 50000)
	omitOptional(&entry.Timeouts.TCPInspect, 0)
	if balancer := draftOf[LoadBalancer](d, "LoadBalancer", l.Balancer); balancer != nil {
		balancer.Listeners = append(balancer.Listeners, entry)
	}
	return nil
}

// entry returns the entry of a draft's listeners that the pool serves, or nil.
func (p *BalancerPool) entry(d Drafts) *Listener {
	if p == nil {
		return nil
	}
	balancer, l := draftOf[LoadBalancer](d, "LoadBalancer", p.Balancer), observedOf[BalancerListener](d, "BalancerListener", p.Listener)
	if balancer == nil || l == nil {
		return nil
	}
	if i := slices.IndexFunc(balancer.Listeners, func(entry Listener) bool { return entry.Port == l.Port && entry.Protocol == l.Protocol }); i >= 0 {
		return &balancer.Listeners[i]
	}
	return nil
}

// Fold implements Folder.
func (p *BalancerPool) Fold(d Drafts, _ *resource.Object) error {
	entry := p.entry(d)
	if entry == nil || entry.Protocol != p.Protocol {
		return errors.New("a manifest holds only the pool of one of its listeners, with that listener's protocol")
	}
	usual := BalancerPool{Balancer: resource.Ref{Object: d.Object("LoadBalancer", p.Balancer.ID)}}
	if err := usual.Complete(); err != nil {
		return err
	}
	entry.Algorithm, entry.SessionPersistence = p.Algorithm, resource.Clone(p.SessionPersistence)
	omit(&entry.Algorithm, usual.Algorithm)
	omitOptional(&entry.SessionPersistence, SessionPersistence{Type: None})
	return nil
}

// Fold implements Folder. A pool that has no entry has said so itself.
func (m *BalancerMonitor) Fold(d Drafts, _ *resource.Object) error {
	entry := observedOf[BalancerPool](d, "BalancerPool", &m.Pool).entry(d)
	if entry == nil {
		return nil
	}
	monitor, usual := m.Monitor, Monitor{Type: "TCP"}
	if resource.Check(&usual); monitor == usual && entry.Protocol != "UDP" && entry.Protocol != "SCTP" {
		entry.Monitor = nil
		return nil
	}
	omit(&monitor.URLPath, "/")
	omit(&monitor.ExpectedCodes, "200")
	entry.Monitor = &monitor
	return nil
}

// Fold implements Folder. It names the server, if a member that did would get this very address.
func (m *BalancerMember) Fold(d Drafts, _ *resource.Object) error {
	entry := observedOf[BalancerPool](d, "BalancerPool", &m.Pool).entry(d)
	if entry == nil {
		return nil
	}
	member := Member{Address: m.Address, Port: m.Port, Weight: m.Weight, AdminStateUp: m.AdminStateUp, Backup: m.Backup}
	omitOptional(&member.AdminStateUp, true)
	omitOptional(&member.Backup, false)
	omit(&member.Port, entry.Port)
	for _, server := range d.Providers("address:" + m.Address) {
		trial := BalancerMember{Balancer: resource.Ref{Object: d.Object("LoadBalancer", m.Balancer.ID)}, Server: &resource.Ref{Object: server}}
		if d.Draft(server) != nil && trial.Complete() == nil && trial.Address == m.Address {
			member.Address, member.Server = "", resource.ByID(server.ID)
		}
	}
	entry.Members = append(entry.Members, member)
	return nil
}
