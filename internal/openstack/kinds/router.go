package kinds

import (
	"cmp"
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Router is the spec of a Neutron router.
type Router struct {
	resource.Meta
	ExternalNetwork       *resource.Ref `json:"externalNetwork" ref:"Network,external" spec:"always" doc:"The external network that its gateway is on. Left out, it has no gateway."`
	AdminStateUp          *bool         `json:"adminStateUp" api:"admin_state_up" doc:"Whether the router is switched on."`
	Routes                []StaticRoute `json:"routes" spec:"parts,set,always" doc:"Static routes. Each next hop must be on a subnet that the router is connected to."`
	Distributed           *bool         `json:"distributed" api:"distributed" spec:"immutable" doc:"Whether it runs on every compute host. Admins only."`
	AvailabilityZoneHints []string      `json:"availabilityZoneHints" api:"availability_zone_hints" spec:"immutable,set" among:"NetworkZone" doc:"The zones in which to run it."`
}

func routerKind() kind {
	return neutronKind[Router](resource.Kind{
		Duration: 2 * time.Second, Prepare: prepareRouters,
		Doc: "A router between subnets, and from them to an external network. A Subnet's router field connects it.",
	}, routerDriver{neutronRouters()})
}

// Parts implements resource.Parter.
func (router *Router) Parts(r *resource.Resource) (parts []*resource.Resource) {
	for _, route := range router.Routes {
		parts = append(parts, r.Part("Route", ":"+route.String(), &Route{r.Ref(), route}))
	}
	return parts
}

// Normalize implements resource.Normalizer.
func (router *Router) Normalize() { router.Routes = resource.WithoutRepeats(router.Routes) }

// Follows implements resource.Follower.
func (router *Router) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	return subnetKeys(router.ExternalNetwork, all)
}

// Check implements resource.Checker.
func (router *Router) Check(*resource.Object) error { return checkExternal(router.ExternalNetwork) }

// Cost implements resource.Coster.
func (*Router) Cost() map[string]int { return map[string]int{"router": 1} }

// Summary implements resource.Summarizer.
func (router *Router) Summary() string {
	if router.ExternalNetwork == nil {
		return "no gateway"
	}
	return "gateway on " + networkWords(router.ExternalNetwork)
}

// prepareRouters keeps a router from being deleted for a distributed one that these credentials could not make.
func prepareRouters(e *resource.Estate) {
	seen := survey(e)
	for i, r := range e.Resources {
		if router, ok := r.Spec.(*Router); ok && router.Distributed != nil && *router.Distributed {
			if o := seen.objectOf(r); o != nil && o.Facts["distributed"] == nil {
				seen.block(i, "Neutron does not show these credentials whether a router is distributed, nor let them choose; remove distributed")
			}
		}
	}
}

func neutronRouters() neutron[Router] {
	return neutron[Router]{
		path: "routers", one: "router", extra: []string{"external_gateway_info", "routes", "availability_zones"},
		read: func(a attributes, router *Router, o *resource.Object) {
			gateway := attribute[attributes](a, "external_gateway_info")
			router.ExternalNetwork = resource.ByID(gateway.text("network_id"))
			if string(gateway["enable_snat"]) == "false" {
				o.Beyond = []string{"enable_snat"}
			}
			o.Unusual = append(o.Unusual, gateway.unusual(gatewayWatches())...)
			o.Addresses = fixedAddresses(gateway, "external_fixed_ips")
			for _, address := range o.Addresses {
				o.Uses = append(o.Uses, address.Subnet)
			}
			if router.Distributed != nil {
				o.Facts = map[string]any{"distributed": *router.Distributed}
			}
			router.Distributed = cmp.Or(router.Distributed, new(false))
		},
		write: func(w resource.Write, router *Router, body map[string]any) {
			omitDefaults(w, body, map[string]any{"availability_zone_hints": []any{}})
			switch changed := changes(w, "externalNetwork"); {
			case router.ExternalNetwork != nil && (changed || w.Object == nil):
				body["external_gateway_info"] = map[string]any{"network_id": router.ExternalNetwork.ID}
			case changed:
				body["external_gateway_info"] = map[string]any{}
			}
		},
	}
}

type routerDriver struct{ neutron[Router] }

// create sends `distributed: false` only where it can matter and is allowed: as an admin, to a cloud that has such routers.
func (d routerDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	if router := *w.Spec.(*Router); isOff(router.Distributed) {
		has, err := s.HasExtension(ctx, "dvr")
		if err != nil {
			return nil, err
		}
		if !has || !s.Admin {
			router.Distributed, w.Spec = nil, &router
		}
	}
	return d.neutron.create(ctx, s, w)
}
