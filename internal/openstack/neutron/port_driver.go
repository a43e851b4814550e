package neutron

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Ports is the collection of ports, from which Nova's kinds read too.
func Ports() rest.Collection[Port] {
	return rest.Collection[Port]{
		Service: service(), Path: "ports", One: "port", Extra: []string{"device_id", "device_owner", "binding:profile", "ip_allocation"},
		Watch: []rest.Watch{rest.AdminStateUp(), watchQoS(), rest.Watching("extraDHCPOptions", "extra_dhcp_opts", nil)},
		Read:  readPort, Write: writePort,
	}
}

func listPorts(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	ports, err := Ports().List(ctx, s)
	if err == nil {
		err = revealRouterPorts(ctx, s, ports)
	}
	if s.Admin && len(ports) > 0 && profileNeedsService(ctx, s) {
		for _, o := range ports {
			o.Spec.(*Port).profileNeedsService = true
		}
	}
	return ports, err
}

func createPort(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	body := Ports().Body(s, w)
	if server := w.Spec.(*Port).HostServer; server != nil {
		host, err := hostOf(ctx, s, server)
		if err != nil {
			return nil, err
		}
		body["binding:host_id"] = host
	}
	o, err := Ports().Post(ctx, s, w, body)
	return o, explainPolicy(err)
}

// hostOf asks Nova for the name of a server's host. The hostId that every user sees is only a digest, to which nothing can be bound.
func hostOf(ctx context.Context, s *rest.Session, server *resource.Ref) (string, error) {
	const attribute = "OS-EXT-SRV-ATTR:host"
	a, err := s.One(ctx, client.Request{Service: client.Compute, Method: http.MethodGet, Path: "servers/" + url.PathEscape(server.ID)}, "server")
	switch {
	case err != nil:
		return "", err
	case a[attribute] == nil:
		return "", resource.Errorf(resource.Terminal, "Nova shows the host of server %s only to admins; use such credentials, or leave hostServer out", server)
	case a.Text(attribute) == "":
		return "", resource.Errorf(resource.Waiting, "server %s is on no host", server)
	}
	return a.Text(attribute), nil
}

func updatePort(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	o, err := Ports().Update(ctx, s, w)
	return o, explainPolicy(err)
}

func readPort(a rest.Attributes, p *Port, o *resource.Object) {
	p.VNICType = cmp.Or(p.VNICType, "normal")
	p.DNSName, p.DNSDomain = cmp.Or(p.DNSName, new("")), cmp.Or(p.DNSDomain, new(""))
	p.TrustedVIF = cmp.Or(p.TrustedVIF, new(false))
	p.cloudLacksGroups = a["security_groups"] == nil
	p.bare = len(p.Addresses) == 0
	p.bound = a.Text("device_id") != ""
	o.Rewritten = p.rewrittenFields()
	p.addressless = a.Text("ip_allocation") == "deferred" || a.Text("ip_allocation") == "none"
	p.Addresses = slices.DeleteFunc(p.Addresses, func(address PortAddress) bool { return madeFromMAC(rest.IP(address.IP), p.MACAddress) })
	profile := rest.Get[rest.Attributes](a, "binding:profile")
	for name, raw := range profile {
		if p.BindingProfile == nil {
			p.BindingProfile = map[string]string{}
		}
		p.BindingProfile[name] = string(raw)
		if raw[0] == '"' {
			p.BindingProfile[name] = profile.Text(name)
		}
	}
	owner := a.Text("device_owner")
	o.Purpose = purposeOf(owner, a.Text("device_id"))
	if strings.HasPrefix(owner, "compute:") && a.Text("device_id") != "" {
		o.UsedBy = "Server"
	}
	o.Addresses = fixedAddresses(a, "fixed_ips")
	if o.Marker == nil {
		o.Serves, o.Incidental = madeByProvider(a, o)
		o.Incidental = o.Incidental || strings.HasPrefix(owner, "network:")
	}
	if device := a.Text("device_id"); device != "" || owner != "" {
		o.Outputs = resource.Values{"deviceID": device, "deviceOwner": owner}
	}
}

// madeFromMAC reports whether an address ends in the EUI-64 form of a MAC address, as those of SLAAC do.
func madeFromMAC(ip netip.Addr, text string) bool {
	mac, _ := net.ParseMAC(text)
	return ip.Is6() && len(mac) == 6 && bytes.Equal(ip.AsSlice()[8:], []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
}

func writePort(w resource.Write, p *Port, body map[string]any) {
	rest.OmitDefaults(w, body, map[string]any{
		"binding:vnic_type": "normal", "allowed_address_pairs": []any{}, "extra_dhcp_opts": []any{}, "dns_name": "", "dns_domain": "", "trusted": false,
	})
	if body["extra_dhcp_opts"] != nil {
		body["extra_dhcp_opts"] = p.dhcpOptionsToSend(w.Object)
	}
	if w.Object == nil {
		p.addValueSpecs(body)
	}
	if w.Object == nil && p.inheritsSecurity() {
		delete(body, "port_security_enabled")
	}
	if groups, ok := body["security_groups"].([]any); ok { // two references may lead to one group
		body["security_groups"] = resource.WithoutRepeats(groups)
	}
	if w.Object == nil && len(p.BindingProfile) > 0 || w.Changes("bindingProfile") {
		profile := map[string]any{}
		for name, value := range p.BindingProfile {
			profile[name] = value
			if json.Valid([]byte(value)) {
				profile[name] = json.RawMessage(value)
			}
		}
		body["binding:profile"] = profile
	}
	// Under a drift policy that leaves port security off, groups that Git changes must still apply, and they need it.
	if !w.Changes("portSecurityEnabled") && w.Changes("securityGroups", "allowedAddressPairs") && p.unfiltered() && p.needsFiltering() {
		body["port_security_enabled"] = true
	}
	// Neutron turns port security off only along with what needs it, such as the default group that it added itself.
	if w.Changes("portSecurityEnabled") && p.unfiltered() {
		if len(p.SecurityGroups) > 0 {
			body["security_groups"] = []any{}
		}
		if len(p.AllowedAddressPairs) > 0 {
			body["allowed_address_pairs"] = []any{}
		}
	}
}
