package compose

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/kinds"
	"github.com/osgitops/osgitops/internal/resource"
)

// Resolver finds a host name's addresses, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// ResolveHosts returns the resources with an address in place of each floating IP's host name. One whose name does not
// give exactly one address waits. It does not change its input, and its only I/O is the resolver's, which is the
// system's if nil.
func ResolveHosts(ctx context.Context, resources []*resource.Resource, resolver Resolver) []*resource.Resource {
	if resolver == nil {
		resolver = net.DefaultResolver
	}
	resources = slices.Clone(resources)
	for i, r := range resources {
		spec, ok := r.Spec.(*kinds.FloatingIP)
		if !ok || spec.FloatingIP == "" {
			continue
		}
		host := spec.FloatingIP
		if _, err := netip.ParseAddr(host); err == nil {
			continue
		}
		own := *r
		spec = resource.Clone(spec)
		own.Spec, resources[i] = spec, &own
		switch found, err := resolver.LookupNetIP(ctx, "ip4", host); {
		case err != nil:
			own.Blocked = fmt.Sprintf("the host name %s cannot be resolved", host)
		case len(found) != 1:
			own.Blocked = fmt.Sprintf("the host name %s has %d IPv4 addresses; give the one to use", host, len(found))
		default:
			spec.FloatingIP = found[0].Unmap().String()
		}
	}
	return resources
}
