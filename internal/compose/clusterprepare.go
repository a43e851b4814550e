package compose

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// prepareClusters adds to each cluster what rests on addresses that only the cloud knows.
func prepareClusters(e *resource.Estate) {
	for _, r := range e.Resources {
		spec, ok := r.Spec.(*Cluster)
		if !ok {
			continue
		}
		s := observe(e, r.Key.Cloud)
		c := observedCluster{s, r.Key, spec}
		c.showEndpoint()
		c.allowOwnAddresses()
		c.allowOtherVersion()
	}
}

type observedCluster struct {
	*observed
	key  resource.Key
	spec *Cluster
}

func (c observedCluster) part(kind, suffix string) resource.Key {
	return c.key.Sibling(kind, c.key.Name+suffix)
}

func (c observedCluster) subnetRef() *resource.Ref {
	return cmp.Or(c.spec.Subnet, &resource.Ref{Key: c.part("Subnet", "")})
}

func (c observedCluster) showEndpoint() {
	api := &c.spec.API
	holder := c.part("FloatingIP", apiSuffix)
	if api.FloatingIP != nil && !api.FloatingIP.Wanted() {
		holder = c.part("LoadBalancer", apiSuffix)
	}
	o := c.object(holder)
	if o == nil || len(o.Addresses) == 0 {
		return
	}
	c.Edit(c.key).Outputs = map[string]any{"apiEndpoint": net.JoinHostPort(o.Addresses[0].IP, strconv.Itoa(api.port()))}
}

// allowOwnAddresses lets in the range that the subnet has in the cloud, which Git does not tell while it is looked up or awaits its
// replacement. It also lets the cluster reach an API that allowedCIDRs restricts.
func (c observedCluster) allowOwnAddresses() {
	ref, api := c.subnetRef(), &c.spec.API
	c.err = nil
	subnet, borrowed, cidr := c.target("Subnet", ref), c.borrowed(ref), ""
	if subnet != nil {
		cidr = subnet.Spec.(*neutron.Subnet).CIDR
	} else if borrowed && c.err == nil {
		c.err = fmt.Errorf("the cloud has no subnet %q, or more than one", ref)
	}
	if borrowed || subnet != nil {
		c.addRules(roleWorker, nodePortRules(cidr))
	}
	if len(api.AllowedCIDRs) == 0 || api.balanced() && !borrowed {
		return
	}
	var own octavia.AlsoAllowed
	add := func(to *[]resource.Ref, objects ...*resource.Object) {
		for _, o := range objects {
			*to = append(*to, resource.Ref{Object: o})
		}
	}
	if subnet != nil {
		add(&own.Subnets, subnet)
		add(&own.Routers, c.routers(subnet)...)
	}
	if bastion := c.spec.Bastion; bastion != nil && !api.balanced() {
		add(&own.FloatingIPs, c.object(c.part("FloatingIP", bastionSuffix)))
		for i, entry := range bastion.portEntries() {
			add(&own.Ports, c.object(c.part("Port", bastionSuffix+"-"+entry.suffix(i))))
		}
	}
	ranges := slices.DeleteFunc(own.Ranges(), func(r string) bool { return ipVersion(r) != ipVersion(cidr) })
	if !api.balanced() {
		c.addRules(roleControlPlane, apiRules(api, ranges...))
		return
	}
	for _, port := range api.ports() {
		listener := c.Edit(c.part("BalancerListener", apiSuffix+listenerSuffix("TCP", port)))
		if c.err != nil {
			listener.Blocked = c.err.Error()
		}
		spec := listener.Spec.(*octavia.BalancerListener)
		spec.AllowedCIDRs = union(spec.AllowedCIDRs, slices.DeleteFunc(slices.Clone(ranges), func(r string) bool {
			return ipVersion(r) != ipVersion(api.AllowedCIDRs[0])
		}))
	}
}

// addRules gives a role's group further rules. If what they rest on is not known, the group stays as it is.
func (c observedCluster) addRules(role string, rules []neutron.Rule) {
	key := c.part("SecurityGroup", groupSuffix(role))
	if c.err != nil {
		c.Edit(key).Blocked = c.err.Error()
		return
	}
	more := &neutron.SecurityGroup{DefaultEgress: new(false), Rules: rules}
	resource.Check(more)
	for _, rule := range neutron.SecurityGroupKind().Parts(more, c.Get(key)) {
		resource.Check(rule.Spec)
		if c.Get(rule.Key) == nil {
			c.Resources = append(c.Resources, rule)
		}
	}
}
