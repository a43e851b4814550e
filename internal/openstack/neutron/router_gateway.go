package neutron

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron keeps a gateway's settings in one attribute, and treats what a write leaves out of it in different ways: the addresses
// and the QoS policy stay, and enable_snat goes back to the cloud's default.

// gatewayWatches are read from a router's external_gateway_info.
func gatewayWatches() []rest.Watch {
	return []rest.Watch{rest.Watching("enableSNAT", "enable_snat", true), watchQoS()}
}

func (router *Router) readGateway(gateway rest.Attributes, o *resource.Object) {
	router.ExternalNetwork, router.QoSPolicy = resource.ByID(gateway.Text("network_id")), resource.ByID(gateway.Text("qos_policy_id"))
	if router.ExternalNetwork == nil {
		return
	}
	router.observedOn, router.showsSNAT = router.ExternalNetwork.ID, gateway["enable_snat"] != nil
	router.EnableSNAT = cmp.Or(rest.Get[*bool](gateway, "enable_snat"), new(true))
	o.Unusual = append(o.Unusual, gateway.Unusual(gatewayWatches())...)
	o.Addresses = fixedAddresses(gateway, "external_fixed_ips")
	for _, address := range resource.SortedAddresses(o) {
		router.ExternalAddresses = append(router.ExternalAddresses, PortAddress{Subnet: resource.ByID(address.Subnet), IP: address.IP})
		o.Links = append(o.Links, resource.Needs("", resource.Literal(address.Subnet)))
	}
}

var _ resource.Validator = (*Router)(nil)

// Validate implements resource.Validator.
func (router *Router) Validate(errs *resource.FieldErrors) {
	if field := router.firstGatewaySetting(); field != "" && router.ExternalNetwork == nil {
		errs.Add(field, "%s is a setting of the gateway, and the router has none; add externalNetwork, or remove this", field)
	}
	if router.ExternalAddresses != nil && len(router.ExternalAddresses) == 0 {
		errs.Add("externalAddresses", "a gateway cannot be without an address; list some, or leave the key out to keep those that it has")
	}
	for i, address := range router.ExternalAddresses {
		others, at := slices.Delete(slices.Clone(router.ExternalAddresses), i, i+1), resource.EntryPath("externalAddresses", i)
		sameSubnet := func(other PortAddress) bool {
			return resource.Written(other.Subnet) == resource.Written(address.Subnet)
		}
		switch {
		case address.Subnet == nil && address.IP == "":
			errs.Add(at, "an entry of externalAddresses needs a subnet, an ip or both")
		case address.IP == "" && slices.ContainsFunc(others, sameSubnet):
			errs.Add(at, "Neutron picks no second address from subnet %s for a gateway; state the ip", address.Subnet)
		case address.IP != "" && slices.ContainsFunc(others[:i], func(other PortAddress) bool { return other.IP == address.IP }):
			errs.Add(at, "the address %s is listed twice", address.IP)
		}
	}
}

func (router *Router) firstGatewaySetting() string {
	switch {
	case router.EnableSNAT != nil:
		return "enableSNAT"
	case len(router.ExternalAddresses) > 0:
		return "externalAddresses"
	case router.QoSPolicy != nil:
		return "qosPolicy"
	}
	return ""
}

// gatewayAddresses leaves out the observed addresses of a gateway that moves to another network, which it gives up.
func (router *Router) gatewayAddresses() []PortAddress {
	if router.ExternalNetwork == nil || router.observedOn != "" && router.observedOn != router.ExternalNetwork.ID {
		return nil
	}
	return router.ExternalAddresses
}

func (router *Router) links(*resource.Index) []resource.Link {
	links := followsExternalNetwork(router.ExternalNetwork)
	for _, address := range router.gatewayAddresses() {
		links = append(links, HoldsAddress(address.IP, *router.ExternalNetwork))
	}
	return links
}

// fromSLAAC reports whether an address has the form of those that Neutron makes from a MAC address.
func fromSLAAC(address PortAddress) bool {
	ip := rest.IP(address.IP)
	return ip.Is6() && ip.As16()[11] == 0xff && ip.As16()[12] == 0xfe
}

// implies adds to the stated addresses those from SLAAC, which Neutron gives a gateway whatever it is told.
func (router *Router) implies(have *Router, _ []string) *Router {
	if len(router.ExternalAddresses) == 0 || router.ExternalNetwork == nil || router.ExternalNetwork.ID != have.observedOn {
		return router
	}
	implied := resource.Clone(router)
	for _, address := range have.ExternalAddresses {
		isStated := func(stated PortAddress) bool {
			return stated.IP == address.IP || stated.Subnet != nil && address.Subnet != nil && stated.Subnet.ID == address.Subnet.ID
		}
		if fromSLAAC(address) && !slices.ContainsFunc(router.ExternalAddresses, isStated) {
			implied.ExternalAddresses = append(implied.ExternalAddresses, address)
		}
	}
	return implied
}

// checkGateway refuses settings of the gateway that Neutron would not take.
func (router *Router) checkGateway(change resource.Change[*Router], view resource.View) error {
	if router.ExternalNetwork == nil {
		if change.Have != nil && change.Have.ExternalNetwork == nil && router.firstGatewaySetting() != "" {
			return fmt.Errorf("it has no gateway to take %s; take externalNetwork out of policy.ignoreFields", router.firstGatewaySetting())
		}
		return nil
	}
	for _, address := range router.gatewayAddresses() {
		if err := CheckPlace(router.ExternalNetwork, address.Subnet, address.IP); err != nil {
			return err
		}
	}
	newPolicy := router.QoSPolicy != nil && (change.Have == nil || change.Have.QoSPolicy == nil)
	return cmp.Or(
		checkExtension(view, rest.IsOff(router.EnableSNAT), "enableSNAT", "ext-gw-mode"),
		checkExtension(view, newPolicy, "qosPolicy", "qos-gateway-ip"),
		router.checkPolicy(change, view),
	)
}

// checkPolicy refuses a replacement with what only an admin may usually set, unless this cloud has taken the same from us. The old
// router may have to go first, and nobody could then ask for its address again.
func (router *Router) checkPolicy(change resource.Change[*Router], view resource.View) error {
	if !change.Replaces() || view.Project().Admin {
		return nil
	}
	var doubtful []string
	if rest.IsOff(router.EnableSNAT) && !slices.Contains(change.Accepted, "enableSNAT") {
		doubtful = append(doubtful, "enableSNAT")
	}
	if len(router.ExternalAddresses) > 0 && !slices.Contains(change.Accepted, "externalAddresses") {
		doubtful = append(doubtful, "externalAddresses")
	}
	if len(doubtful) == 0 {
		return nil
	}
	return fmt.Errorf("on most clouds only an admin may set %s, and the old router could go before the new one is refused; "+
		"undo the change that replaces it, or leave that out", strings.Join(doubtful, " or "))
}

// export leaves the addresses to the cloud, unless the gateway has more than it would get by itself.
func (router *Router) export(d resource.Drafts, _ *resource.Object) error {
	router.ExternalAddresses = slices.DeleteFunc(router.ExternalAddresses, fromSLAAC)
	versions := map[bool]bool{}
	for _, address := range router.ExternalAddresses {
		versions[rest.IsIPv6(address.IP)] = true
	}
	if d.Portable() || len(versions) == len(router.ExternalAddresses) {
		router.ExternalAddresses = nil
	}
	for i := range router.ExternalAddresses {
		router.ExternalAddresses[i].Subnet = nil // the address tells it
	}
	return nil
}

// gatewayInfo is the external_gateway_info of a write. It has enable_snat only if that is off, as members may not even send true.
func (router *Router) gatewayInfo(w resource.Write) map[string]any {
	if router.ExternalNetwork == nil {
		return map[string]any{}
	}
	info := map[string]any{"network_id": router.ExternalNetwork.ID}
	if rest.IsOff(router.EnableSNAT) {
		info["enable_snat"] = false
	}
	if len(router.ExternalAddresses) > 0 && (w.Object == nil || w.Changes("externalAddresses")) {
		info["external_fixed_ips"] = rest.Body(resource.Write{Spec: &Port{Addresses: router.ExternalAddresses}})["fixed_ips"]
	}
	switch {
	case router.QoSPolicy != nil && (w.Object == nil || w.Changes("qosPolicy")):
		info["qos_policy_id"] = router.QoSPolicy.ID
	case w.Changes("qosPolicy"):
		info["qos_policy_id"] = nil
	}
	return info
}

// updateGateway changes a router's gateway so that it has one at every moment, and translates addresses as it did or is told to.
func updateGateway(ctx context.Context, s *rest.Session, w resource.Write) error {
	want, have := w.Spec.(*Router), w.Object.Spec.(*Router)
	info := want.gatewayInfo(w)
	translates := want.ExternalNetwork != nil && want.EnableSNAT != nil && *want.EnableSNAT
	if translates && have.showsSNAT && s.Admin {
		info["enable_snat"] = true
	}
	put := func() (*resource.Object, error) {
		o, err := routers().Put(ctx, s, w.Object.ID, map[string]any{"external_gateway_info": info})
		return o, explainGatewayRefusal(err, w)
	}
	// Neutron deletes the old port before it makes one on another network, and would leave none if an address were taken.
	if addresses := info["external_fixed_ips"]; addresses != nil && have.ExternalNetwork != nil && w.Changes("externalNetwork") {
		delete(info, "external_fixed_ips")
		if _, err := put(); err != nil {
			return err
		}
		info["external_fixed_ips"] = addresses
	}
	o, err := put()
	if err == nil && translates && rest.IsOff(o.Spec.(*Router).EnableSNAT) { // this cloud's default is off
		info["enable_snat"] = true
		_, err = put()
	}
	return err
}

// explainGatewayRefusal names the field that Neutron's policy has refused.
func explainGatewayRefusal(err error, w resource.Write) error {
	var advice string
	switch {
	case client.Status(err) != http.StatusForbidden:
		return err
	case says(err, "external_fixed_ips"):
		advice = "this cloud does not let these credentials choose externalAddresses; leave them out, or ask its operator"
	case says(err, "enable_snat") && w.Object != nil && !w.Changes("enableSNAT"):
		advice = "this cloud does not let these credentials keep enableSNAT as it is while the gateway changes; " +
			"state enableSNAT: true, or ask its operator"
	case says(err, "enable_snat"):
		advice = "this cloud does not let these credentials set enableSNAT; leave it out, or ask its operator"
	default:
		return err
	}
	return fmt.Errorf("%s: %w", advice, err)
}
