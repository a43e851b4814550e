package neutron

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Network is the spec of a Neutron network. The usual MTUs are Ethernet's, and what GRE, VXLAN and Geneve leave of it over IPv4 and IPv6.
type Network struct {
	resource.InProject
	resource.Meta
	AdminStateUp          *bool    `json:"adminStateUp" api:"admin_state_up" usual:"true" doc:"Whether the network is switched on."`
	MTU                   int      `json:"mtu" api:"mtu" min:"68" max:"65535" usual:"1500,1458,1450,1442,1438,1430,1422" doc:"The largest packet, in bytes."`
	PortSecurityEnabled   *bool    `json:"portSecurityEnabled" api:"port_security_enabled" usual:"true" doc:"The default for the network's new ports."`
	DNSDomain             *string  `json:"dnsDomain" spec:"fromgit" api:"dns_domain" max:"255" usual:"" doc:"The DNS domain of its ports."`
	Shared                *bool    `json:"shared" api:"shared" usual:"false" doc:"Whether every project may use it. Admins only."`
	External              *bool    `json:"external" api:"router:external" usual:"false" doc:"Whether routers may use it as their gateway. Admins only."`
	AvailabilityZoneHints []string `json:"availabilityZoneHints" api:"availability_zone_hints" spec:"immutable,set" doc:"The zones in which to run its DHCP servers."`

	QoSPolicy *resource.Ref `json:"qosPolicy" api:"qos_policy_id" ref:"QoSPolicy" spec:"revocable" emptied:"name the policy; for none, leave the key out" doc:"The policy of each of its ports that has none of its own."`

	Provider   *Segment           `json:"provider" spec:"immutable" emptied:"describe the segment; to let Neutron choose one, leave the key out" doc:"The segment that it is made with, such as a VLAN. Admins only."`
	Segments   []Segment          `json:"segments" spec:"parts,set,revocable,maybenone" emptied:"list the segments, or write [] for none" doc:"Its further segments, as a routed network has one for each rack. Any other is then drift. Admins only."`
	SharedWith []NetworkRecipient `json:"sharedWith" spec:"parts,set,revocable,maybenone" emptied:"list the projects, or write [] for none" doc:"The other projects that may use it. Any other is then drift."`

	// subnets counts those of an observed network, and further holds its segments after the first.
	subnets int
	further []Segment
}

// NetworkKind defines Network.
func NetworkKind() rest.Kind {
	return networks().Define(resource.Def[*Network]{
		Doc:       "A layer 2 network.",
		Duration:  time.Second,
		Outputs:   func(n *Network) resource.Values { return resource.Values{"mtu": n.MTU} },
		Parts:     (*Network).parts,
		Preflight: (*Network).preflight,
		Export:    (*Network).export,
		Links: func(n *Network, _ *resource.Index) []resource.Link {
			return append(n.segmentLinks(), followsZone(valueOf(n.DNSDomain)))
		},
		Quota: resource.CountsAs[Network]("network"),
	}, rest.Driver{
		List: listNetworks, Create: createNetwork,
		ReadCarryover: readNetworkAccess, GrantCarryover: grantNetworkAccess, Choices: append(zones(), extensionChoices()),
	})
}

var _ resource.Normalizer = (*Network)(nil)

// Normalize implements resource.Normalizer.
func (n *Network) Normalize() {
	if n.DNSDomain != nil {
		n.DNSDomain = new(absoluteDomain(*n.DNSDomain))
	}
}

var _ resource.Validator = (*Network)(nil)

// Validate implements resource.Validator.
func (n *Network) Validate(errs *resource.FieldErrors) {
	n.validateSegments(errs)
	n.validateSharing(errs)
}

func (n *Network) preflight(change resource.Change[*Network], view resource.View) error {
	if err := n.checkProvider(change, view); err != nil || !change.Replaces() {
		return err
	}
	return view.CheckChoice(zoneList, n.AvailabilityZoneHints...)
}

// checkExternal refuses a network that is known not to be external.
func checkExternal(network *resource.Ref) error {
	if spec := resource.SpecOf[Network](network); spec != nil && !valueOf(spec.External) && !spec.isExternalToSome() {
		return fmt.Errorf("network %s is not external; name one that is", network)
	}
	return nil
}

// checkGivesAddresses refuses another project's network that has no subnet. One of this project's, or of Git's, may be about to get one.
func checkGivesAddresses(network *resource.Ref) error {
	spec := resource.SpecOf[Network](network)
	if spec != nil && network.Object.Foreign && spec.subnets == 0 && network.Object.Marker == nil && network.ID != "" {
		return fmt.Errorf("%s has no subnet to take an address from; choose another", networkWords(network))
	}
	return nil
}

func networks() rest.Collection[Network] {
	return rest.Collection[Network]{
		Service: service(), Path: "networks", One: "network", Shared: true, Extra: append(segmentAttributes(), "subnets", "availability_zones"),
		Watch: []rest.Watch{rest.AdminStateUp(), watchQoS(), rest.Watching("portSecurityEnabled", "port_security_enabled", true)},
		Read: func(a rest.Attributes, n *Network, o *resource.Object) {
			n.subnets = len(rest.Get[[]string](a, "subnets"))
			if n.subnets > 0 {
				o.UsedBy = "Subnet" // Neutron would delete them with it
			}
			n.Shared, n.External = cmp.Or(n.Shared, new(false)), cmp.Or(n.External, new(false))
			n.DNSDomain = cmp.Or(n.DNSDomain, new(""))
			n.readProvider(a, o)
		},
		Write: func(w resource.Write, n *Network, body map[string]any) {
			if w.Object == nil && n.Provider != nil {
				maps.Copy(body, rest.Body(resource.Write{Spec: n.Provider}))
			}
			rest.OmitDefaults(w, body, map[string]any{"shared": false, "router:external": false, "dns_domain": "", "availability_zone_hints": []any{}})
		},
	}
}

// listNetworks leaves out other projects' private networks, which an admin sees too.
func listNetworks(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	all, err := networks().List(ctx, s)
	return slices.DeleteFunc(all, func(o *resource.Object) bool {
		n := o.Spec.(*Network)
		return s.Admin && o.Foreign && !*n.Shared && !*n.External
	}), err
}
