package octavia

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Listener is an entry of a load balancer's listeners. It stands for a listener, its routes, and pools with monitors and members.
type Listener struct {
	Port            int       `json:"port" spec:"required" min:"1" max:"65535" doc:"The port that it answers on."`
	Protocol        string    `json:"protocol" enum:"TCP,UDP,SCTP,HTTP,HTTPS,TERMINATED_HTTPS" default:"TCP" doc:"The protocol. HTTPS is passed through to the members, and TERMINATED_HTTPS is decrypted."`
	AllowedCIDRs    []string  `json:"allowedCIDRs" format:"cidr" spec:"many,set" emptied:"list the ranges or remove the listener; to allow every address, write 0.0.0.0/0 or leave the key out" doc:"The address ranges that may connect. Default: anywhere. Where the provider cannot enforce them, the listener fails and is not left open."`
	ConnectionLimit *int      `json:"connectionLimit" min:"-1" doc:"The most connections at once; -1 for no limit."`
	Timeouts        Timeouts  `json:"timeouts" doc:"Time limits, in milliseconds."`
	AdminStateUp    *bool     `json:"adminStateUp" doc:"Whether it answers. Default: true."`
	InsertHeaders   []string  `json:"insertHeaders" spec:"many,set" enum:"X-Forwarded-For,X-Forwarded-Port,X-Forwarded-Proto,X-Forwarded-IP,X-Client-IP,X-Real-IP,X-SSL-Client-Verify,X-SSL-Client-Has-Cert,X-SSL-Client-DN,X-SSL-Client-CN,X-SSL-Issuer,X-SSL-Client-SHA1,X-SSL-Client-Not-Before,X-SSL-Client-Not-After" doc:"Headers to add to each request. Those that others add stay."`
	Routes          []Route   `json:"routes" doc:"Where certain requests go instead. The first match wins. With no routes and no redirect, L7 policies that others add stay."`
	Redirect        *Redirect `json:"redirect" doc:"Where the requests that no route takes are redirected to, in place of members."`
	ListenerTLS
	Backend
}

// Timeouts are a listener's time limits.
type Timeouts struct {
	ClientData    *int `json:"clientData" api:"timeout_client_data" min:"0" max:"2073600000" doc:"How long a client may be silent."`
	MemberConnect *int `json:"memberConnect" api:"timeout_member_connect" min:"0" max:"2073600000" doc:"How long connecting to a member may take."`
	MemberData    *int `json:"memberData" api:"timeout_member_data" min:"0" max:"2073600000" doc:"How long a member may be silent."`
	TCPInspect    *int `json:"tcpInspect" api:"timeout_tcp_inspect" min:"0" max:"2073600000" doc:"How long to wait for more packets to inspect."`
}

var _ resource.Validator = (*Listener)(nil)

// Validate implements resource.Validator.
func (l *Listener) Validate(errs *resource.FieldErrors) {
	l.checkProtocol(l.Protocol, "", errs)
	l.validateTLS(l.Protocol, errs)
	l.checkRoutes(errs)
	for _, header := range l.InsertHeaders {
		switch {
		case strings.HasPrefix(header, "X-SSL-") && l.Protocol != TerminatedHTTPS:
			errs.Add("insertHeaders", "only a TERMINATED_HTTPS listener can insert %s; remove it", header)
		case !l.readsHTTP():
			errs.Add("insertHeaders", "a %s listener cannot insert %s; use the protocol HTTP or TERMINATED_HTTPS, or memberProtocol: PROXY", l.Protocol, header)
		}
	}
	if slices.ContainsFunc(l.AllowedCIDRs, func(cidr string) bool { return rest.IsIPv6(cidr) != rest.IsIPv6(l.AllowedCIDRs[0]) }) {
		errs.Add("allowedCIDRs", "allowedCIDRs mixes IPv4 and IPv6; keep those of the load balancer's IP version")
	}
}

func isDatagrams(protocol string) bool { return protocol == "UDP" || protocol == "SCTP" }

// listenerSocket is what two listeners of one balancer cannot share.
func listenerSocket(protocol string, port int) string {
	if !isDatagrams(protocol) {
		protocol = "TCP"
	}
	return fmt.Sprintf("%s port %d", protocol, port)
}

// BalancerListener is the spec of one listener as Octavia has it.
type BalancerListener struct {
	Balancer resource.Ref `json:"balancer" api:"loadbalancer_id" ref:"LoadBalancer,parent,dies" spec:"required,immutable" doc:"The load balancer."`
	PartMeta
	Protocol        string   `json:"protocol" api:"protocol" spec:"immutable" doc:"The protocol."`
	Port            int      `json:"port" api:"protocol_port" spec:"immutable" doc:"The port."`
	AdminStateUp    *bool    `json:"adminStateUp" api:"admin_state_up" default:"true" doc:"Whether it answers."`
	AllowedCIDRs    []string `json:"allowedCIDRs" api:"allowed_cidrs" format:"cidr" spec:"always,set,derived" doc:"The address ranges that may connect."`
	ConnectionLimit *int     `json:"connectionLimit" api:"connection_limit" doc:"The most connections at once."`
	InsertHeaders   []string `json:"insertHeaders" spec:"additive" doc:"The headers that it adds to each request."`
	// Routed has the name under which L7 policies are reported, so that they are not where the manifest states routes.
	Routed bool `json:"l7Policies" spec:"local" doc:"Whether its manifest has the say over its L7 policies."`
	Timeouts
	AlsoAllowed
	Termination

	// policyIDs are those of an observed listener's L7 policies.
	policyIDs []string
}

// AlsoAllowed names objects whose addresses join a listener's allowed ranges, as far as they are of the VIP's IP version.
type AlsoAllowed struct {
	Subnets     []resource.Ref `json:"allowedSubnets" ref:"Subnet" spec:"local" doc:"Subnets that may connect."`
	Routers     []resource.Ref `json:"allowedRouters" ref:"Router" spec:"local" doc:"Routers whose external addresses may connect."`
	Ports       []resource.Ref `json:"allowedPorts" ref:"Port" spec:"local" doc:"Ports that may connect."`
	FloatingIPs []resource.Ref `json:"allowedFloatingIPs" ref:"FloatingIP" spec:"local" doc:"Floating IPs that may connect."`
}

// Ranges returns the address ranges of the objects, of both IP versions.
func (a *AlsoAllowed) Ranges() (ranges []string) {
	for _, ref := range a.Subnets {
		if subnet := resource.SpecOf[neutron.Subnet](&ref); subnet != nil {
			ranges = append(ranges, subnet.CIDR)
		}
	}
	for _, ref := range slices.Concat(a.Routers, a.Ports, a.FloatingIPs) {
		if ref.Object == nil {
			continue
		}
		for _, address := range ref.Object.Addresses {
			if ip, err := netip.ParseAddr(address.IP); err == nil {
				ranges = append(ranges, netip.PrefixFrom(ip, ip.BitLen()).String())
			}
		}
	}
	return ranges
}

// BalancerListenerKind defines BalancerListener.
func BalancerListenerKind() rest.Kind {
	return listeners().define(resource.Def[*BalancerListener]{
		Doc: "A port that a load balancer answers on.",
		Links: func(l *BalancerListener, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Holds(listenerSocket(l.Protocol, l.Port), l.Balancer)}
		},
		Derive:    (*BalancerListener).derive,
		Preflight: (*BalancerListener).preflight,
		Warning:   (*BalancerListener).warning,
		Summary:   func(l *BalancerListener) string { return fmt.Sprintf("listener %s %d", l.Protocol, l.Port) },
		Additions: (*BalancerListener).additions,
		Export:    (*BalancerListener).export,
	}, rest.Driver{Create: createListener, Update: updateListener})
}

var errNoVIP = resource.Errorf(resource.Waiting, "its load balancer has no address yet")

// balancerVIP returns the address of a balancer that is known.
func balancerVIP(balancer resource.Ref) (resource.Address, error) {
	if balancer.Object == nil || len(balancer.Object.Addresses) == 0 {
		return resource.Address{}, errNoVIP
	}
	return balancer.Object.Addresses[0], nil
}

func (l *BalancerListener) derive() error {
	ranges := l.Ranges()
	if len(ranges) == 0 {
		return nil
	}
	vip, err := balancerVIP(l.Balancer)
	if err != nil {
		return err
	}
	ranges = slices.DeleteFunc(ranges, func(cidr string) bool { return rest.IsIPv6(cidr) != rest.IsIPv6(vip.IP) })
	l.AllowedCIDRs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.AllowedCIDRs, ranges))))
	return nil
}

// preflight of a new listener looks at its whole entry, since the listener that it succeeds goes before its pool is made.
// An update is tried, so that a listener which cannot be restricted is switched off.
func (l *BalancerListener) preflight(change resource.Change[*BalancerListener], view resource.View) error {
	p := providerOf(&l.Balancer)
	if !change.New || p == "" {
		return nil
	}
	for _, r := range view.Resources("LoadBalancer") {
		if r.Key != l.Balancer.Key {
			continue
		}
		for _, entry := range r.Spec.(*LoadBalancer).Listeners {
			if entry.Port == l.Port && entry.Protocol == l.Protocol {
				return p.checkListener(entry, placeOf(&l.Balancer, view))
			}
		}
	}
	return nil
}

func (l *BalancerListener) warning() string {
	var ignored []string
	if l.ConnectionLimit != nil && *l.ConnectionLimit != -1 {
		ignored = append(ignored, "connectionLimit")
	}
	if l.Timeouts != (Timeouts{}) {
		ignored = append(ignored, "timeouts")
	}
	if len(ignored) == 0 || providerOf(&l.Balancer) != ovn {
		return ""
	}
	return fmt.Sprintf("provider ovn ignores the %s of port %d; use another provider if you rely on that", strings.Join(ignored, " and "), l.Port)
}

func (l *BalancerListener) export(d resource.Drafts, _ *resource.Object) error {
	entry := Listener{
		Port: l.Port, Protocol: l.Protocol, ConnectionLimit: l.ConnectionLimit, Timeouts: l.Timeouts,
		AllowedCIDRs: append([]string(nil), l.AllowedCIDRs...), InsertHeaders: l.InsertHeaders, AdminStateUp: l.AdminStateUp,
	}
	entry.ListenerTLS = l.exportTLS(d, l.Protocol)
	if !resource.Writable(&entry) {
		return errors.New("a manifest cannot hold such a listener")
	}
	entry.Monitor = &Monitor{Type: None}
	resource.OmitOptional(&entry.AdminStateUp, true)
	resource.OmitOptional(&entry.ConnectionLimit, -1)
	resource.OmitOptional(&entry.Timeouts.ClientData, 50000)
	resource.OmitOptional(&entry.Timeouts.MemberConnect, 5000)
	resource.OmitOptional(&entry.Timeouts.MemberData, 50000)
	resource.OmitOptional(&entry.Timeouts.TCPInspect, 0)
	if balancer := resource.DraftOf[LoadBalancer](d, l.Balancer); balancer != nil {
		balancer.Listeners = append(balancer.Listeners, entry)
	}
	return nil
}

// entry returns the entry of a draft's listeners that stands for an observed listener, or nil.
func (l *BalancerListener) entry(d resource.Drafts) *Listener {
	if l == nil {
		return nil
	}
	return resource.DraftOf[LoadBalancer](d, l.Balancer).listener(l.Protocol, l.Port)
}

// listener returns the entry for a port, or nil.
func (b *LoadBalancer) listener(protocol string, port int) *Listener {
	if b == nil {
		return nil
	}
	if i := slices.IndexFunc(b.Listeners, func(l Listener) bool { return l.Port == port && l.Protocol == protocol }); i >= 0 {
		return &b.Listeners[i]
	}
	return nil
}

func listeners() parts[BalancerListener] {
	c := collection[BalancerListener]("listener", rest.Watching("l7Policies", "l7policies", nil), rest.Watching("connectionLimit", "connection_limit", float64(-1)))
	c.Read = func(a rest.Attributes, l *BalancerListener, o *resource.Object) {
		l.readTLS(a, o)
		for _, policy := range rest.Get[[]rest.Attributes](a, "l7policies") {
			l.policyIDs = append(l.policyIDs, policy.Text("id"))
		}
		for header, on := range rest.Get[map[string]any](a, "insert_headers") {
			if strings.EqualFold(fmt.Sprint(on), "true") {
				l.InsertHeaders = append(l.InsertHeaders, header)
			}
		}
		slices.Sort(l.InsertHeaders)
	}
	c.Write = func(w resource.Write, l *BalancerListener, body map[string]any) {
		if w.Object == nil && len(l.InsertHeaders) > 0 || w.Changes("insertHeaders") {
			headers := map[string]string{}
			for _, header := range l.InsertHeaders {
				headers[header] = "true"
			}
			body["insert_headers"] = headers
		}
		if w.Object == nil && len(l.AllowedCIDRs) == 0 {
			delete(body, "allowed_cidrs")
		}
		if w.Object != nil && w.Object.State == resource.Stalled {
			keepAdminState(body, w.Object.Spec.(*BalancerListener).AdminStateUp)
		}
	}
	return parts[BalancerListener]{c, func(l *BalancerListener) (*resource.Ref, string) { return &l.Balancer, "" }, leftPending}
}

// cannotRestrict reports whether the provider refused a write that carried allowed ranges, or Octavia is too old to know them.
func cannotRestrict(w resource.Write, err error) bool {
	ranges, _ := rest.Body(w)["allowed_cidrs"].([]any)
	refusal, _ := errors.AsType[*client.Error](err)
	return len(ranges) > 0 && refusal != nil && (refusal.Status == http.StatusNotImplemented ||
		refusal.Status == http.StatusBadRequest && strings.Contains(refusal.Message, "Unknown attribute") && strings.Contains(refusal.Message, "allowed_cidrs"))
}

func createListener(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	o, err := listeners().Create(ctx, s, w)
	if cannotRestrict(w, err) {
		return nil, fmt.Errorf("the listener was not made, and is never made without its allowedCIDRs: %w", err)
	}
	return o, err
}

// updateListener switches off a listener that cannot be restricted. Switching it on again goes in one call with the ranges.
func updateListener(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	_, err := listeners().Update(ctx, s, w)
	if !cannotRestrict(w, err) {
		return nil, err
	}
	if up := w.Object.Spec.(*BalancerListener).AdminStateUp; up == nil || *up {
		if _, offErr := listeners().Put(ctx, s, w.Object.ID, map[string]any{"admin_state_up": false}); offErr != nil {
			return nil, fmt.Errorf("its allowedCIDRs were refused, and it could not be switched off: %w", offErr)
		}
	}
	return nil, fmt.Errorf("the listener is switched off until its allowedCIDRs are accepted or removed: %w", err)
}
