package compose

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/kinds"
	"github.com/osgitops/osgitops/internal/resource"
)

// prepareClusters adds to each cluster what rests on addresses that only the cloud knows.
func prepareClusters(e *resource.Estate) {
	var s *sight
	for _, r := range e.Resources {
		spec, ok := r.Spec.(*Cluster)
		if !ok {
			continue
		}
		if s == nil {
			s = newSight(e)
		}
		c := observedCluster{s, r.Key, spec}
		c.showEndpoint()
		c.admitOwn()
	}
}

type observedCluster struct {
	*sight
	key  resource.Key
	spec *Cluster
}

func (c observedCluster) part(kind, suffix string) resource.Key {
	return c.key.Sibling(kind, c.key.Name+suffix)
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
	c.Edit(c.key).Facts = map[string]any{"apiEndpoint": net.JoinHostPort(o.Addresses[0].IP, strconv.Itoa(api.port()))}
}

// admitOwn lets in the range that the subnet has in the cloud, which Git does not tell while it is looked up or awaits its
// replacement. It also lets the cluster reach an API that allowedCIDRs restricts.
func (c observedCluster) admitOwn() {
	ref, api := c.spec.Subnet, &c.spec.API
	if ref == nil {
		ref = &resource.Ref{Key: c.part("Subnet", "")}
	}
	c.err = nil
	subnet, borrowed, cidr := c.behind(c.key.Cloud, "Subnet", ref), c.borrowed(ref), ""
	if subnet != nil {
		cidr = subnet.Spec.(*kinds.Subnet).CIDR
	} else if borrowed && c.err == nil {
		c.err = fmt.Errorf("the cloud has no subnet %q, or more than one", ref)
	}
	if borrowed || subnet != nil {
		c.addRules(roleWorker, nodePortRules(cidr))
	}
	if len(api.AllowedCIDRs) == 0 || api.balanced() && !borrowed {
		return
	}
	var own kinds.AlsoAllowed
	add := func(to *[]resource.Ref, objects ...*resource.Object) {
		for _, o := range objects {
			*to = append(*to, resource.Ref{Object: o})
		}
	}
	if subnet != nil {
		add(&own.Subnets, subnet)
		add(&own.Routers, c.routers(c.key.Cloud, subnet)...)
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
		spec := listener.Spec.(*kinds.BalancerListener)
		spec.AllowedCIDRs = union(spec.AllowedCIDRs, slices.DeleteFunc(slices.Clone(ranges), func(r string) bool {
			return ipVersion(r) != ipVersion(api.AllowedCIDRs[0])
		}))
	}
}

// addRules gives a role's group further rules. If what they rest on is not known, the group stays as it is.
func (c observedCluster) addRules(role string, rules []kinds.Rule) {
	key := c.part("SecurityGroup", groupSuffix(role))
	if c.err != nil {
		c.Edit(key).Blocked = c.err.Error()
		return
	}
	more := &kinds.SecurityGroup{DefaultEgress: new(false), Rules: rules}
	resource.Check(more)
	for _, rule := range more.Parts(c.Resource(key)) {
		if resource.Check(rule.Spec); c.Resource(rule.Key) == nil {
			c.Resources = append(c.Resources, rule)
		}
	}
}
