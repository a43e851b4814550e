package octavia

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// None is the type of a monitor, or of session persistence, that is switched off.
const None = "none"

// SessionPersistence says how a client is kept with one member.
type SessionPersistence struct {
	Type       string `json:"type" api:"type" spec:"required,short" enum:"SOURCE_IP,HTTP_COOKIE,APP_COOKIE,none" doc:"What tells a client: its address, a cookie of the load balancer's, or one of the application's."`
	CookieName string `json:"cookieName" api:"cookie_name" max:"255" doc:"The application's cookie, for APP_COOKIE."`
}

var _ resource.Validator = (*SessionPersistence)(nil)

// Validate implements resource.Validator.
func (p *SessionPersistence) Validate(errs *resource.FieldErrors) {
	if (p.Type == "APP_COOKIE") != (p.CookieName != "") {
		errs.Add("", "session persistence needs a cookieName for APP_COOKIE, and takes none otherwise")
	}
}

// BalancerPool is the spec of the pool behind a listener or a route.
type BalancerPool struct {
	Balancer resource.Ref  `json:"balancer" ref:"LoadBalancer,parent,dies" spec:"required,immutable" doc:"The load balancer."`
	Listener *resource.Ref `json:"listener" api:"listener_id" ref:"BalancerListener" spec:"immutable" doc:"The listener whose default pool it is."`
	Route    string        `json:"route" spec:"immutable" doc:"For any other pool, the route that it was made for, or else its own ID."`
	PartMeta
	Protocol           string              `json:"protocol" api:"protocol" spec:"immutable" doc:"The protocol."`
	Algorithm          string              `json:"algorithm" api:"lb_algorithm" spec:"derived" doc:"How a member is chosen."`
	SessionPersistence *SessionPersistence `json:"sessionPersistence" api:"session_persistence" doc:"How a client is kept with one member."`
	AdminStateUp       *bool               `json:"adminStateUp" api:"admin_state_up" spec:"revocable" usual:"true" doc:"Whether it is switched on."`
	ExternalMembers    bool                `json:"externalMembers" spec:"local" doc:"Whether members that others add stay."`
	Encryption

	// listeners are those that send requests to an observed pool, by default or by a policy.
	listeners []socket
	// labelled says that its description names a route.
	labelled bool
}

// socket is a listener's protocol and port.
type socket struct {
	protocol string
	port     int
}

// routePoolDescription is how the description of a route's pool begins. The rest is its Route.
const routePoolDescription = "osgitops route on port "

// BalancerPoolKind defines BalancerPool.
func BalancerPoolKind() rest.Kind {
	return pools().define(resource.Def[*BalancerPool]{
		Doc:       "The set of members behind a listener or a route.",
		Links:     (*BalancerPool).links,
		Derive:    (*BalancerPool).derive,
		Preflight: (*BalancerPool).preflight,
		Leaves:    (*BalancerPool).belongsToOthers,
		Summary:   (*BalancerPool).summary,
		Export:    (*BalancerPool).export,
	}, rest.Driver{List: listPools, Get: getPool, Create: pools().Create, Update: pools().Update})
}

// It asks the balancer for its provider, which a flavor or the cloud may have chosen.
func (p *BalancerPool) derive() error {
	if p.Algorithm == "" {
		p.Algorithm = "ROUND_ROBIN"
		if providerOf(&p.Balancer) == ovn {
			p.Algorithm = "SOURCE_IP_PORT"
		}
	}
	return nil
}

func (p *BalancerPool) preflight(change resource.Change[*BalancerPool], _ resource.View) error {
	balancer := &p.Balancer
	if !change.New {
		balancer = &change.Have.Balancer // the spec of an update has only its ID
	}
	driver := providerOf(balancer)
	return cmp.Or(driver.checkPool(p.Protocol, p.Algorithm, p.SessionPersistence), driver.checkMemberTLS(p.isOn()))
}

// belongsToOthers reports whether the pool serves policies that others gave to listeners whose manifest states no routes.
func (p *BalancerPool) belongsToOthers(parent any) bool {
	balancer, _ := parent.(*LoadBalancer)
	return p.Listener == nil && !p.labelled && slices.ContainsFunc(p.listeners, func(at socket) bool {
		entry := balancer.listener(at.protocol, at.port)
		return entry != nil && !entry.StatesRoutes()
	})
}

// routeName returns the name that the route of an observed pool must have been given, if its conditions make another label.
func (p *BalancerPool) routeName(label string) string {
	if _, name, _ := strings.Cut(p.Route, " "); p.labelled && name != label && resource.IsName(name) {
		return name
	}
	return ""
}

func (p *BalancerPool) links(*resource.Index) []resource.Link {
	if p.Listener == nil {
		return nil
	}
	return []resource.Link{resource.Holds("listener", *p.Listener)}
}

func (p *BalancerPool) summary() string {
	port, label, routed := strings.Cut(p.Route, " ")
	switch {
	case p.Listener != nil:
		return "pool of " + p.Listener.String()
	case routed:
		return "pool of route " + label + " on port " + port
	case len(p.listeners) > 0:
		return p.Protocol + " pool of an L7 policy"
	}
	return p.Protocol + " pool with no listener"
}

// backend returns the entry of a draft's listeners that an observed pool serves, and the place in it for the pool's settings.
// That is nil if there is none.
func (p *BalancerPool) backend(d resource.Drafts) (*Listener, *Backend) {
	if p == nil {
		return nil, nil
	}
	if entry := resource.ObservedOf[BalancerListener](d, p.Listener).entry(d); entry != nil {
		return entry, &entry.Backend
	}
	for _, o := range d.Objects("BalancerRoutes") {
		routes := o.Spec.(*BalancerRoutes)
		i := slices.IndexFunc(routes.Policies, func(policy Policy) bool { return resource.ObservedOf[BalancerPool](d, policy.Pool) == p })
		entry := resource.ObservedOf[BalancerListener](d, &routes.Listener).entry(d)
		switch {
		case i < 0 || entry == nil:
		case i < len(entry.Routes):
			return entry, &entry.Routes[i].Backend
		default:
			return entry, nil
		}
	}
	return nil, nil
}

func (p *BalancerPool) export(d resource.Drafts, _ *resource.Object) error {
	entry, backend := p.backend(d)
	if entry == nil {
		return errors.New("a manifest holds only the pools of its listeners and their routes")
	}
	if backend == nil {
		return nil // it stays with the policies that no route could say
	}
	usual := BalancerPool{Balancer: resource.Ref{Object: d.Object("LoadBalancer", p.Balancer.ID)}}
	if err := usual.derive(); err != nil {
		return err
	}
	if len(entry.Routes) > 0 {
		backend.Members = []Member{}
	}
	if p.Protocol != backend.PoolProtocol(entry.Protocol) {
		backend.MemberProtocol = p.Protocol
	}
	backend.Algorithm, backend.SessionPersistence = p.Algorithm, resource.Clone(p.SessionPersistence)
	backend.Monitor, backend.PoolAdminStateUp = &Monitor{Type: None}, p.AdminStateUp
	backend.MemberTLS = p.exportTLS(d)
	resource.Omit(&backend.Algorithm, usual.Algorithm)
	resource.OmitOptional(&backend.SessionPersistence, SessionPersistence{Type: None})
	resource.OmitOptional(&backend.PoolAdminStateUp, true)
	return nil
}

func pools() parts[BalancerPool] {
	c := collection[BalancerPool]("pool", rest.AdminStateUp(), rest.Watching("tlsEnabled", "tls_enabled", false))
	c.Read = func(a rest.Attributes, p *BalancerPool, o *resource.Object) {
		p.readTLS(a, o)
		p.SessionPersistence = cmp.Or(p.SessionPersistence, &SessionPersistence{Type: None})
	}
	c.Write = func(w resource.Write, p *BalancerPool, body map[string]any) {
		if w.Object != nil {
			keepAdminState(body, w.Object.Spec.(*BalancerPool).AdminStateUp)
		} else if p.Listener == nil {
			body["loadbalancer_id"], body["description"] = p.Balancer.ID, routePoolDescription+p.Route
		}
		if body["session_persistence"] != nil && p.SessionPersistence.Type == None {
			body["session_persistence"] = nil
		}
	}
	return parts[BalancerPool]{c, func(p *BalancerPool) (*resource.Ref, string) { return &p.Balancer, "" }, mendablePool}
}

func listPools(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	entries, err := pools().entries(ctx, s)
	if err != nil {
		return nil, err
	}
	objects, err := pools().objects(s, entries, findListed(ctx, s))
	if len(objects) == 0 {
		return nil, err
	}
	all, err := listeners().entries(ctx, s)
	if err != nil {
		return nil, err
	}
	byID, known := rest.ByID(entries), rest.ByID(all)
	for _, o := range objects {
		o.Spec.(*BalancerPool).readUse(byID[o.ID], known)
	}
	return objects, nil
}

func getPool(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	a, err := pools().Entry(ctx, s, id)
	if err != nil {
		return nil, err
	}
	o, err := pools().read(ctx, s, a)
	if o == nil {
		return nil, err
	}
	var all []rest.Attributes
	if o.State != resource.Busy && parentID(a, "listeners") != "" {
		all, err = listeners().Entries(ctx, s, nil)
	}
	o.Spec.(*BalancerPool).readUse(a, rest.ByID(all))
	return o, err
}

// readUse works out what an observed pool is for. It lists the listeners whose policies lead to it just as the one whose default it is.
func (p *BalancerPool) readUse(a rest.Attributes, listeners map[string]rest.Attributes) {
	for _, use := range rest.Get[[]rest.Attributes](a, "listeners") {
		listener := listeners[use.Text("id")]
		p.listeners = append(p.listeners, socket{listener.Text("protocol"), rest.Get[int](listener, "protocol_port")})
		if listener.Text("default_pool_id") == a.Text("id") || !hasPolicies(listener) {
			p.Listener = resource.ByID(use.Text("id"))
		}
	}
	if p.Listener != nil {
		return
	}
	p.Route, p.labelled = strings.CutPrefix(a.Text("description"), routePoolDescription)
	if !p.labelled {
		p.Route = a.Text("id")
	}
}
