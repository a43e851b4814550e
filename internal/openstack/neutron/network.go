package neutron

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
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

	// subnets counts those of an observed network.
	subnets int
}

// NetworkKind defines Network.
func NetworkKind() rest.Kind {
	return networks().Define(resource.Def[*Network]{
		Doc:       "A layer 2 network.",
		Duration:  time.Second,
		Outputs:   func(n *Network) resource.Values { return resource.Values{"mtu": n.MTU} },
		Preflight: (*Network).preflight,
		Links: func(n *Network, _ *resource.Index) []resource.Link {
			return []resource.Link{followsZone(valueOf(n.DNSDomain))}
		},
		Quota: resource.CountsAs[Network]("network"),
	}, rest.Driver{List: listNetworks, ReadCarryover: readNetworkAccess, GrantCarryover: grantNetworkAccess, Choices: append(zones(), extensionChoices())})
}

var _ resource.Normalizer = (*Network)(nil)

// Normalize implements resource.Normalizer.
func (n *Network) Normalize() {
	if n.DNSDomain != nil {
		n.DNSDomain = new(absoluteDomain(*n.DNSDomain))
	}
}

func (n *Network) preflight(change resource.Change[*Network], view resource.View) error {
	if !change.Replaces() {
		return nil
	}
	return view.CheckChoice(zoneList, n.AvailabilityZoneHints...)
}

// checkExternal refuses a network that is known not to be external.
func checkExternal(network *resource.Ref) error {
	if spec := resource.SpecOf[Network](network); spec != nil && (spec.External == nil || !*spec.External) {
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
		Service: service(), Path: "networks", One: "network", Shared: true, Extra: []string{"subnets", "availability_zones"},
		Watch: []rest.Watch{rest.AdminStateUp(), watchQoS(), rest.Watching("portSecurityEnabled", "port_security_enabled", true)},
		Read: func(a rest.Attributes, n *Network, o *resource.Object) {
			n.subnets = len(rest.Get[[]string](a, "subnets"))
			if n.subnets > 0 {
				o.UsedBy = "Subnet" // Neutron would delete them with it
			}
			n.Shared, n.External = cmp.Or(n.Shared, new(false)), cmp.Or(n.External, new(false))
			n.DNSDomain = cmp.Or(n.DNSDomain, new(""))
		},
		Write: func(w resource.Write, _ *Network, body map[string]any) {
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

// readNetworkAccess gives the RBAC policies that open a network to single projects, under keys such as "access_as_shared/ID".
// Those for every project are the fields shared and external, which the manifest decides.
func readNetworkAccess(ctx context.Context, s *rest.Session, old resource.Write) (map[string]string, error) {
	has, err := s.HasExtension(ctx, "rbac-policies")
	if err != nil || !has {
		return nil, err
	}
	r := client.Request{Service: client.Network, Path: "rbac-policies", Query: url.Values{"object_id": {old.Object.ID}}}
	policies, err := s.IdentifiedEntries(ctx, r, "rbac_policies")
	if err != nil {
		return nil, err
	}
	entries := map[string]string{}
	for _, a := range policies {
		project := a.Text("target_tenant")
		if a.Text("object_id") == old.Object.ID && project != "*" {
			entries[a.Text("action")+"/"+project] = ""
		}
	}
	return entries, nil
}

func grantNetworkAccess(ctx context.Context, s *rest.Session, replacement *resource.Object, entries map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		action, project, _ := strings.Cut(key, "/")
		policy := map[string]string{"object_type": "network", "object_id": replacement.ID, "action": action, "target_tenant": project}
		r := client.Request{Service: client.Network, Method: http.MethodPost, Path: "rbac-policies", Body: map[string]any{"rbac_policy": policy}}
		err := rest.SendGrant(ctx, s, r)
		if err != nil {
			return err
		}
	}
	return nil
}
