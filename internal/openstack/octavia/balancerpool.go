package octavia

import (
	"cmp"
	"errors"
	"slices"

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

// BalancerPool is the spec of the pool behind a listener.
type BalancerPool struct {
	Balancer resource.Ref  `json:"balancer" ref:"LoadBalancer,parent,dies" spec:"required,immutable" doc:"The load balancer."`
	Listener *resource.Ref `json:"listener" api:"listener_id" ref:"BalancerListener" spec:"immutable" doc:"The listener that it serves."`
	PartMeta
	Protocol           string              `json:"protocol" api:"protocol" spec:"immutable" doc:"The protocol."`
	Algorithm          string              `json:"algorithm" api:"lb_algorithm" spec:"derived" doc:"How a member is chosen."`
	SessionPersistence *SessionPersistence `json:"sessionPersistence" api:"session_persistence" doc:"How a client is kept with one member."`

	// adminStateUp is that of an observed pool. No manifest can state it.
	adminStateUp *bool
}

// BalancerPoolKind defines BalancerPool.
func BalancerPoolKind() rest.Kind {
	return pools().define(resource.Def[*BalancerPool]{
		Doc:       "The set of members behind a listener.",
		Links:     (*BalancerPool).links,
		Derive:    (*BalancerPool).derive,
		Preflight: (*BalancerPool).preflight,
		Summary:   (*BalancerPool).summary,
		Export:    (*BalancerPool).export,
	}, rest.Driver{})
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
	return providerOf(balancer).checkPool(p.Algorithm, p.SessionPersistence)
}

func (p *BalancerPool) links(*resource.Index) []resource.Link {
	if p.Listener == nil {
		return nil
	}
	return []resource.Link{resource.Holds("listener", *p.Listener)}
}

func (p *BalancerPool) summary() string {
	if p.Listener == nil {
		return p.Protocol + " pool with no listener"
	}
	return "pool of " + p.Listener.String()
}

// entry returns the entry of a draft's listeners that the pool serves, or nil.
func (p *BalancerPool) entry(d resource.Drafts) *Listener {
	if p == nil {
		return nil
	}
	balancer, l := resource.DraftOf[LoadBalancer](d, p.Balancer), resource.ObservedOf[BalancerListener](d, p.Listener)
	if balancer == nil || l == nil {
		return nil
	}
	if i := slices.IndexFunc(balancer.Listeners, func(entry Listener) bool { return entry.Port == l.Port && entry.Protocol == l.Protocol }); i >= 0 {
		return &balancer.Listeners[i]
	}
	return nil
}

func (p *BalancerPool) export(d resource.Drafts, _ *resource.Object) error {
	entry := p.entry(d)
	if entry == nil || entry.Protocol != p.Protocol {
		return errors.New("a manifest holds only the pool of one of its listeners, with that listener's protocol")
	}
	usual := BalancerPool{Balancer: resource.Ref{Object: d.Object("LoadBalancer", p.Balancer.ID)}}
	if err := usual.derive(); err != nil {
		return err
	}
	entry.Algorithm, entry.SessionPersistence = p.Algorithm, resource.Clone(p.SessionPersistence)
	resource.Omit(&entry.Algorithm, usual.Algorithm)
	resource.OmitOptional(&entry.SessionPersistence, SessionPersistence{Type: None})
	return nil
}

func pools() parts[BalancerPool] {
	c := collection[BalancerPool]("pool", rest.AdminStateUp(), rest.Watching("tlsEnabled", "tls_enabled", false))
	c.Read = func(a rest.Attributes, p *BalancerPool, _ *resource.Object) {
		p.adminStateUp = rest.Get[*bool](a, "admin_state_up")
		p.Listener = cmp.Or(p.Listener, resource.ByID(parentID(a, "listeners")))
		p.SessionPersistence = cmp.Or(p.SessionPersistence, &SessionPersistence{Type: None})
	}
	c.Write = func(w resource.Write, p *BalancerPool, body map[string]any) {
		if w.Object != nil {
			keepAdminState(body, w.Object.Spec.(*BalancerPool).adminStateUp)
		}
		if body["session_persistence"] != nil && p.SessionPersistence.Type == None {
			body["session_persistence"] = nil
		}
	}
	return parts[BalancerPool]{c, func(p *BalancerPool) (*resource.Ref, string) { return &p.Balancer, "" }, mendablePool}
}
