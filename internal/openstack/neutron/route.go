package neutron

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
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

// RouteKind defines Route.
func RouteKind() rest.Kind {
	return rest.Define(client.Network, resource.Def[*Route]{
		Doc:       "One of a router's static routes.",
		Ownership: resource.Part, Internal: true, PartOf: "routes",
		Duration: time.Second,
		Links:    (*Route).links,
		Lock:     (*Route).lock,
		Summary:  func(r *Route) string { return "route to " + r.String() },
		Export:   (*Route).export,
	}, rest.Driver{List: listRoutes, Get: getRoute, Create: createRoute, Delete: deleteRoute})
}

func (r StaticRoute) String() string { return r.Destination + " via " + r.NextHop }

var _ resource.Validator = (*StaticRoute)(nil)

// Validate implements resource.Validator.
func (r *StaticRoute) Validate(errs *resource.FieldErrors) {
	if strings.Contains(r.Destination, ":") != strings.Contains(r.NextHop, ":") {
		errs.Add("nextHop", "the next hop %s is not of the same IP version as %s", r.NextHop, r.Destination)
	}
}

// links ties the route to the interface through which its next hop is reached.
func (r *Route) links(*resource.Index) []resource.Link {
	return []resource.Link{resource.Needs("interface", r.Router).Within(only(r.NextHop))}
}

// Without Neutron's atomic calls, a router's routes are read and written whole.
func (r *Route) lock() string { return "routes " + r.Router.ID }

func (r *Route) export(d resource.Drafts, _ *resource.Object) error {
	if router := resource.DraftOf[Router](d, r.Router); router != nil {
		router.Routes = append(router.Routes, r.StaticRoute)
	}
	return nil
}

// routesOf returns the routes in a router's attributes.
func routesOf(s *rest.Session, a rest.Attributes) (routes []*resource.Object) {
	for _, entry := range rest.Get[[]rest.Attributes](a, "routes") {
		route := &Route{Router: resource.Ref{ID: a.Text("id")}}
		entry.Decode(&route.StaticRoute)
		routes = append(routes, &resource.Object{ID: route.id(), Spec: route, Foreign: isForeign(s, a)})
	}
	return routes
}

func (r *Route) id() string { return r.Router.ID + "/" + r.NextHop + "/" + r.Destination }

func listRoutes(ctx context.Context, s *rest.Session) (routes []*resource.Object, err error) {
	entries, err := routers().Entries(ctx, s, nil)
	for _, a := range entries {
		routes = append(routes, routesOf(s, a)...)
	}
	return routes, err
}

func getRoute(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	routerID, _, _ := strings.Cut(id, "/")
	router, err := routers().Entry(ctx, s, routerID)
	return rest.WithID(routesOf(s, router), id), err
}

func createRoute(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	route := w.Spec.(*Route)
	if err := setRoute(ctx, s, route, true); err != nil {
		return nil, err
	}
	return &resource.Object{ID: route.id(), Spec: &Route{resource.Ref{ID: route.Router.ID}, route.StaticRoute}}, nil
}

func deleteRoute(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return setRoute(ctx, s, o.Spec.(*Route), false)
}

// setRoute adds or removes one route, and leaves the others.
func setRoute(ctx context.Context, s *rest.Session, route *Route, present bool) error {
	put := func(action string, routes ...StaticRoute) error {
		list := make([]map[string]any, len(routes))
		for i := range routes {
			list[i] = rest.Body(resource.Write{Spec: &routes[i]})
		}
		return routers().Send(ctx, s, http.MethodPut, routers().At(route.Router.ID)+action, map[string]any{"router": map[string]any{"routes": list}})
	}
	switch atomic, err := s.HasExtension(ctx, "extraroute-atomic"); {
	case err != nil:
		return err
	case atomic && present:
		return put("/add_extraroutes", route.StaticRoute)
	case atomic:
		return put("/remove_extraroutes", route.StaticRoute)
	}
	router, err := routers().Entry(ctx, s, route.Router.ID)
	if err != nil {
		return err
	}
	var routes []StaticRoute
	for _, o := range routesOf(s, router) {
		routes = append(routes, o.Spec.(*Route).StaticRoute)
	}
	routes = slices.DeleteFunc(routes, func(r StaticRoute) bool { return r == route.StaticRoute })
	if present {
		routes = append(routes, route.StaticRoute)
	}
	return put("", routes...)
}
