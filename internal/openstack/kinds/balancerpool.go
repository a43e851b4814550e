package kinds

import (
	"context"

	"github.com/osgitops/osgitops/internal/resource"
)

// None is the type of a monitor, or of session persistence, that is switched off.
const None = "none"

// SessionPersistence says how a client is kept with one member.
type SessionPersistence struct {
	Type       string `json:"type" api:"type" spec:"required,short" enum:"SOURCE_IP,HTTP_COOKIE,APP_COOKIE,none" doc:"What tells a client: its address, a cookie of the load balancer's, or one of the application's."`
	CookieName string `json:"cookieName" api:"cookie_name" max:"255" doc:"The application's cookie, for APP_COOKIE."`
}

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
}

func balancerPoolKind() kind {
	return balancerPartKind[BalancerPool]("BalancerPool", "The set of members behind a listener.", balancerPoolDriver{octaviaPart{
		octaviaPools, func(s *session, a attributes, family octaviaFamily) (*resource.Object, error) {
			spec := &BalancerPool{Listener: resource.ByID(octaviaParent(a, octaviaListeners)), SessionPersistence: &SessionPersistence{Type: None}}
			return family.part(s, a, "", spec, &spec.Balancer)
		},
	}})
}

// Complete implements resource.Completer. It asks the balancer for its provider, which a flavor or the cloud may have chosen.
func (p *BalancerPool) Complete() error {
	if p.Algorithm == "" {
		p.Algorithm = "ROUND_ROBIN"
		if balancer := specBehind[LoadBalancer](&p.Balancer); balancer != nil && balancer.Provider == "ovn" {
			p.Algorithm = "SOURCE_IP_PORT"
		}
	}
	return nil
}

// Lock implements resource.Locker.
func (p *BalancerPool) Lock() string { return p.Balancer.ID }

// Claims implements resource.Claimer.
func (p *BalancerPool) Claims() []string {
	if p.Listener == nil {
		return nil
	}
	return claimOn("listener", p.Listener.ID)
}

// Summary implements resource.Summarizer.
func (p *BalancerPool) Summary() string {
	if p.Listener == nil {
		return p.Protocol + " pool with no listener"
	}
	return "pool of " + p.Listener.String()
}

type balancerPoolDriver struct{ octaviaPart }

func (balancerPoolDriver) body(w resource.Write) map[string]any {
	attrs := body(w)
	if attrs["session_persistence"] != nil && w.Spec.(*BalancerPool).SessionPersistence.Type == None {
		attrs["session_persistence"] = nil
	}
	return attrs
}

func (d balancerPoolDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	return d.createWith(ctx, s, w, d.body(w))
}

func (d balancerPoolDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	return nil, d.put(ctx, s, w.Object.ID, d.body(w))
}
