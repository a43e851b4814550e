package neutron

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// RouterInterface is the spec of the connection between a subnet and a router.
type RouterInterface struct {
	Subnet resource.Ref `json:"subnet" ref:"Subnet,parent" spec:"required,immutable" doc:"The subnet. The router takes its gateway address."`
	Router resource.Ref `json:"router" ref:"Router,parent" spec:"required,immutable" doc:"The router."`
}

// RouterInterfaceKind defines RouterInterface.
func RouterInterfaceKind() rest.Kind {
	return rest.Define(client.Network, resource.Def[*RouterInterface]{
		Doc:       "The connection between a subnet and a router. Write one when the subnet has no manifest here; otherwise the Subnet's router field is shorter.",
		Ownership: resource.Part, PartOf: "router",
		Duration: 2 * time.Second,
		Settings: []string{rest.AdminStateUp().Field},
		Links:    (*RouterInterface).links,
		Lock:     (*RouterInterface).lock,
		Summary:  (*RouterInterface).summary,
		Export:   (*RouterInterface).export,
	}, rest.Driver{List: listInterfaces, Get: getInterface, Create: createInterface, Delete: deleteInterface})
}

func (i *RouterInterface) links(*resource.Index) []resource.Link {
	var addresses netip.Prefix
	if subnet := resource.SpecOf[Subnet](&i.Subnet); subnet != nil {
		addresses = subnet.prefix()
	}
	links := []resource.Link{
		resource.Offers("interface", i.Router).Within(addresses),
		resource.Holds("gateway address", i.Subnet),
		resource.Holds("interface", i.Router, i.Subnet).Unique(fmt.Sprintf("the interface of router %s on subnet %s", i.Router, i.Subnet)),
	}
	// A router's subnets may not overlap. Those that wait for a delegated prefix all show ::/64, and are exempt.
	if addresses.IsValid() && !addresses.Addr().IsUnspecified() {
		links = append(links, resource.Holds("range", i.Router).Within(addresses))
	}
	return links
}

// The IPv6 subnets of a network share one port of the router, which Neutron reads and
// writes whole.
func (i *RouterInterface) lock() string {
	if subnet := resource.SpecOf[Subnet](&i.Subnet); subnet != nil && subnet.IPVersion() == 4 {
		return ""
	}
	return "interfaces " + i.Router.ID
}

func (i *RouterInterface) summary() string {
	return "subnet " + i.Subnet.String() + " on router " + i.Router.String()
}

func (i *RouterInterface) export(d resource.Drafts, o *resource.Object) error {
	subnet, observed := resource.DraftOf[Subnet](d, i.Subnet), resource.ObservedOf[Subnet](d, &i.Subnet)
	switch {
	case observed == nil || !slices.ContainsFunc(o.Addresses, func(a resource.Address) bool { return rest.IP(a.IP) == rest.IP(observed.Gateway) }):
		return errors.New("the router does not have the subnet's gateway address")
	case subnet != nil:
		subnet.Router = new(i.Router)
	case resource.DraftOf[Router](d, i.Router) != nil:
		d.Add(o, "RouterInterface", "", new(*i))
	}
	return nil
}

func interfaceID(routerID, subnetID string) string { return routerID + "/" + subnetID }

func interfaceObject(routerID, subnetID string) *resource.Object {
	return &resource.Object{
		ID:   interfaceID(routerID, subnetID),
		Spec: &RouterInterface{Subnet: resource.Ref{ID: subnetID}, Router: resource.Ref{ID: routerID}},
	}
}

func isInterfaceOwner(owner string) bool {
	return slices.Contains([]string{"network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface"}, owner)
}

func findInterfaces(ctx context.Context, s *rest.Session, filter url.Values) (found []*resource.Object, err error) {
	ports, err := Ports().Entries(ctx, s, filter)
	for _, a := range ports {
		if isInterfaceOwner(a.Text("device_owner")) {
			for _, address := range fixedAddresses(a, "fixed_ips") {
				if o := interfaceObject(a.Text("device_id"), address.Subnet); rest.WithID(found, o.ID) == nil {
					o.Foreign, o.Created, o.Addresses = isForeign(s, a), a.Time("created_at"), []resource.Address{address}
					o.Unusual = a.Unusual([]rest.Watch{rest.AdminStateUp()})
					o.Links = []resource.Link{needsGateway(address)}
					found = append(found, o)
				}
			}
		}
	}
	return found, err
}

func listInterfaces(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	return findInterfaces(ctx, s, nil)
}

func getInterface(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	routerID, _, _ := strings.Cut(id, "/")
	found, err := findInterfaces(ctx, s, url.Values{"device_id": {routerID}})
	return rest.WithID(found, id), err
}

// changeInterface names the subnet, and never the port, which other subnets may share.
func changeInterface(ctx context.Context, s *rest.Session, action string, i *RouterInterface) error {
	return routers().Send(ctx, s, http.MethodPut, routers().At(i.Router.ID)+"/"+action, map[string]any{"subnet_id": i.Subnet.ID})
}

func createInterface(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	i := w.Spec.(*RouterInterface)
	err := changeInterface(ctx, s, "add_router_interface", i)
	if says(err, "overlaps with cidr") {
		// The other subnet may be about to leave the router.
		return nil, resource.Errorf(resource.Waiting, "%w", err)
	}
	return interfaceObject(i.Router.ID, i.Subnet.ID), err
}

func deleteInterface(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return changeInterface(ctx, s, "remove_router_interface", o.Spec.(*RouterInterface))
}
