package neutron

import (
	"cmp"
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Router is the spec of a Neutron router.
type Router struct {
	resource.InProject
	resource.Meta
	ExternalNetwork       *resource.Ref `json:"externalNetwork" ref:"Network,external" spec:"always" doc:"The external network that its gateway is on. Left out, it has no gateway."`
	AdminStateUp          *bool         `json:"adminStateUp" api:"admin_state_up" usual:"true" doc:"Whether the router is switched on."`
	Routes                []StaticRoute `json:"routes" spec:"parts,set,always" doc:"Static routes. Each next hop must be on a subnet that the router is connected to."`
	Distributed           *bool         `json:"distributed" api:"distributed" spec:"immutable" usual:"false" doc:"Whether it runs on every compute host. Admins only."`
	AvailabilityZoneHints []string      `json:"availabilityZoneHints" api:"availability_zone_hints" spec:"immutable,set" doc:"The zones in which to run it."`

	EnableSNAT        *bool         `json:"enableSNAT" spec:"revocable,restricted" usual:"true" doc:"Whether traffic that leaves through the gateway gets the gateway's address as its source. On most clouds only an admin can switch it off."`
	ExternalAddresses []PortAddress `json:"externalAddresses" spec:"set,restricted" doc:"The gateway's addresses. Left out, it keeps those that it has. On most clouds only an admin can choose them."`
	QoSPolicy         *resource.Ref `json:"qosPolicy" ref:"QoSPolicy" spec:"revocable" doc:"The policy that limits the traffic through its gateway."`

	// observedOn is the ID of the network that an observed gateway is on.
	observedOn string
	// showsSNAT says that Neutron has told of an observed gateway's enable_snat, as it does with the extension ext-gw-mode.
	showsSNAT bool
}

// RouterKind defines Router.
func RouterKind() rest.Kind {
	return routers().Define(resource.Def[*Router]{
		Doc:        "A router between subnets, and from them to an external network. A Subnet's router field connects it.",
		Duration:   2 * time.Second,
		Settings:   rest.WatchedNames(gatewayWatches()),
		Attributes: routerAttributes(),
		Parts:      (*Router).parts,
		Links:      (*Router).links,
		Implies:    (*Router).implies,
		Preflight:  (*Router).preflight,
		Quota:      resource.CountsAs[Router]("router"),
		Summary:    (*Router).summary,
		Export:     (*Router).export,
	}, rest.Driver{Create: createRouter, Update: updateRouter, Choices: zones()})
}

func (router *Router) parts(r *resource.Resource) (parts []*resource.Resource) {
	for _, route := range router.Routes {
		parts = append(parts, r.Part("Route", ":"+route.String(), &Route{r.Ref(), route}))
	}
	return parts
}

var _ resource.Normalizer = (*Router)(nil)

// Normalize implements resource.Normalizer.
func (router *Router) Normalize() { router.Routes = resource.WithoutRepeats(router.Routes) }

func (router *Router) preflight(change resource.Change[*Router], view resource.View) error {
	err := cmp.Or(checkExternal(router.ExternalNetwork), router.checkGateway(change, view))
	if err != nil || !change.Replaces() {
		return err
	}
	if router.Distributed != nil && *router.Distributed && change.Object.Outputs["distributed"] == nil {
		return resource.Errorf(resource.Waiting, "Neutron does not show these credentials whether a router is distributed, nor let them choose; remove distributed")
	}
	return cmp.Or(view.CheckChoice(zoneList, router.AvailabilityZoneHints...), checkPortsCanLeave(change.Object, view))
}

func (router *Router) summary() string {
	if router.ExternalNetwork == nil {
		return "no gateway"
	}
	return "gateway on " + networkWords(router.ExternalNetwork)
}

func routers() rest.Collection[Router] {
	return rest.Collection[Router]{
		Service: service(), Path: "routers", One: "router", Extension: "router",
		Extra: []string{"external_gateway_info", "routes", "availability_zones"},
		Watch: []rest.Watch{rest.AdminStateUp()},
		Read: func(a rest.Attributes, router *Router, o *resource.Object) {
			router.readGateway(rest.Get[rest.Attributes](a, "external_gateway_info"), o)
			if router.Distributed != nil {
				o.Outputs = map[string]any{"distributed": *router.Distributed}
			}
			router.Distributed = cmp.Or(router.Distributed, new(false))
		},
		Write: func(w resource.Write, router *Router, body map[string]any) {
			rest.OmitDefaults(w, body, map[string]any{"availability_zone_hints": []any{}})
			if w.Object == nil && router.ExternalNetwork != nil {
				body["external_gateway_info"] = router.gatewayInfo(w)
			}
		},
	}
}

// createRouter sends `distributed: false` only where it can matter and is allowed: as an admin, to a cloud that has such routers.
func createRouter(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if router := *w.Spec.(*Router); rest.IsOff(router.Distributed) {
		has, err := s.HasExtension(ctx, "dvr")
		if err != nil {
			return nil, err
		}
		if !has || !s.Admin {
			router.Distributed, w.Spec = nil, &router
		}
	}
	o, err := routers().Create(ctx, s, w)
	return o, explainGatewayRefusal(err, w)
}

func updateRouter(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if w.Changes("externalNetwork", "enableSNAT", "externalAddresses", "qosPolicy") {
		if err := updateGateway(ctx, s, w); err != nil {
			return nil, err
		}
	}
	return routers().Update(ctx, s, w)
}
