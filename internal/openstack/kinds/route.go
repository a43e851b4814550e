package kinds

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// StaticRoute is an entry of a router's routes or of a subnet's host routes.
type StaticRoute struct {
	Destination string `json:"destination" api:"destination" format:"cidr" spec:"required,immutable" doc:"The address range to reach."`
	NextHop     string `json:"nextHop" api:"nexthop" format:"ip" spec:"required,immutable" doc:"The address to send its packets to."`
}

// Route is the spec of one of a router's static routes. It does not simply die with the router, because it keeps an
// interface from being removed, and that keeps the router.
type Route struct {
	Router resource.Ref `json:"router" ref:"Router,parent" spec:"required,immutable" doc:"The router."`
	StaticRoute
}

func routeKind() kind {
	return neutronKind[Route](resource.Kind{
		Ownership: resource.Part, Internal: true, PartOf: "routes", Duration: time.Second, Doc: "One of a router's static routes.",
	}, routeDriver{})
}

func (r StaticRoute) String() string { return r.Destination + " via " + r.NextHop }

// Validate implements resource.Validator.
func (r *StaticRoute) Validate(errs *resource.FieldErrors) {
	if strings.Contains(r.Destination, ":") != strings.Contains(r.NextHop, ":") {
		errs.Add("nextHop", "the next hop %s is not of the same IP version as %s", r.NextHop, r.Destination)
	}
}

// Follows implements resource.Follower.
func (r *Route) Follows(_ *resource.Resource, all *resource.Index) (keys []resource.Key) {
	for _, link := range all.Referrers(r.Router.Key, "RouterInterface") {
		keys = append(keys, link.Key)
	}
	return keys
}

// Lock implements resource.Locker. Without Neutron's atomic calls, a router's routes are read and written whole.
func (r *Route) Lock() string { return "routes " + r.Router.ID }

// Summary implements resource.Summarizer.
func (r *Route) Summary() string { return "route to " + r.String() }

type routeDriver struct{ neverUpdated }

// routesOf returns the routes in a router's attributes.
func routesOf(s *session, a attributes) (routes []*resource.Object) {
	for _, entry := range attribute[[]attributes](a, "routes") {
		route := &Route{Router: resource.Ref{ID: a.text("id")}}
		entry.decode(&route.StaticRoute)
		routes = append(routes, &resource.Object{ID: route.id(), Spec: route, Foreign: foreignTo(s, a)})
	}
	return routes
}

func (r *Route) id() string { return r.Router.ID + "/" + r.NextHop + "/" + r.Destination }

func (routeDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	routers, err := neutronRouters().entries(ctx, s, nil)
	var routes []*resource.Object
	for _, a := range routers {
		routes = append(routes, routesOf(s, a)...)
	}
	if err != nil || len(routes) == 0 {
		return nil, err
	}
	subnets, err := neutronSubnets().list(ctx, s)
	for _, subnet := range subnets {
		prefix := subnet.Spec.(*Subnet).prefix()
		for _, o := range routes {
			if route := o.Spec.(*Route); prefix.Contains(ipOf(route.NextHop)) {
				o.Uses = append(o.Uses, interfaceName(route.Router.ID, subnet.ID))
			}
		}
	}
	return routes, err
}

func (routeDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	routerID, _, _ := strings.Cut(id, "/")
	router, err := neutronRouters().entry(ctx, s, routerID)
	return objectWithID(routesOf(s, router), id), err
}

func (d routeDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	route := w.Spec.(*Route)
	if err := d.set(ctx, s, route, true); err != nil {
		return nil, err
	}
	return &resource.Object{ID: route.id(), Spec: &Route{resource.Ref{ID: route.Router.ID}, route.StaticRoute}}, nil
}

func (d routeDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return d.set(ctx, s, o.Spec.(*Route), false)
}

// set adds or removes one route, and leaves the others.
func (routeDriver) set(ctx context.Context, s *session, route *Route, present bool) error {
	put := func(action string, routes ...StaticRoute) error {
		list := make([]map[string]any, len(routes))
		for i := range routes {
			list[i] = body(resource.Write{Spec: &routes[i]})
		}
		return neutronCall(ctx, s, http.MethodPut, neutronRouters().at(route.Router.ID)+action, map[string]any{"router": map[string]any{"routes": list}}, nil)
	}
	switch atomic, err := s.HasExtension(ctx, "extraroute-atomic"); {
	case err != nil:
		return err
	case atomic && present:
		return put("/add_extraroutes", route.StaticRoute)
	case atomic:
		return put("/remove_extraroutes", route.StaticRoute)
	}
	router, err := neutronRouters().entry(ctx, s, route.Router.ID)
	if err != nil {
		return err
	}
	var routes []StaticRoute
	for _, o := range routesOf(s, router) {
		routes = append(routes, o.Spec.(*Route).StaticRoute)
	}
	if routes = slices.DeleteFunc(routes, func(r StaticRoute) bool { return r == route.StaticRoute }); present {
		routes = append(routes, route.StaticRoute)
	}
	return put("", routes...)
}
