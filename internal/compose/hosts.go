package compose

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// Resolver finds a host name's addresses, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// ResolveHosts returns the resources with the addresses of the host names in them. It does not change its input, and its
// only I/O is the resolver's, which is the system's if nil.
func ResolveHosts(ctx context.Context, resources []*resource.Resource, resolver Resolver) []*resource.Resource {
	if resolver == nil {
		resolver = net.DefaultResolver
	}
	e := &resource.Estate{Resources: slices.Clone(resources)}
	for _, r := range resources {
		switch spec := r.Spec.(type) {
		case *neutron.FloatingIP:
			if _, err := netip.ParseAddr(spec.FloatingIP); err != nil && spec.FloatingIP != "" {
				resolveFloatingIP(ctx, e.Edit(r.Key), resolver)
			}
		case *octavia.LoadBalancer:
			if spec.VIPHost != "" {
				resolveVIP(ctx, e.Edit(r.Key).Spec.(*octavia.LoadBalancer), resolver)
			}
		}
	}
	return e.Resources
}

// resolveFloatingIP puts the address in place of the name. A name that does not give exactly one makes the resource wait.
func resolveFloatingIP(ctx context.Context, r *resource.Resource, resolver Resolver) {
	spec := r.Spec.(*neutron.FloatingIP)
	switch found, err := resolver.LookupNetIP(ctx, "ip4", spec.FloatingIP); {
	case err != nil:
		r.Blocked = fmt.Sprintf("the host name %s cannot be resolved", spec.FloatingIP)
	case len(found) != 1:
		r.Blocked = fmt.Sprintf("the host name %s has %d IPv4 addresses; give the one to use", spec.FloatingIP, len(found))
	default:
		spec.FloatingIP = found[0].Unmap().String()
	}
}

// resolveVIP leaves a failure for the planner to find, as it matters only when the balancer is to be made.
func resolveVIP(ctx context.Context, spec *octavia.LoadBalancer, resolver Resolver) {
	found, _ := resolver.LookupNetIP(ctx, "ip", spec.VIPHost)
	for _, ip := range found {
		spec.HostAddresses = append(spec.HostAddresses, ip.Unmap())
	}
}
