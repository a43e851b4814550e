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
	Subnet resource.Ref  `json:"subnet" ref:"Subnet,parent" spec:"immutable" doc:"The subnet, whose gateway address the router takes unless port is given. Default: the subnet of that port."`
	Router resource.Ref  `json:"router" ref:"Router,parent" spec:"required,immutable" doc:"The router."`
	Port   *resource.Ref `json:"port" ref:"Port" spec:"immutable" doc:"A Port on one subnet, whose address the router takes. Neutron deletes it with the interface, so the two can only be removed together."`
}

// RouterInterfaceKind defines RouterInterface.
func RouterInterfaceKind() rest.Kind {
	return rest.Define(client.Network, resource.Def[*RouterInterface]{
		Doc:       "The connection between a subnet and a router. Write one when the subnet has no manifest here, or to connect through a port; otherwise the Subnet's router field is shorter.",
		Ownership: resource.Part, PartOf: "router",
		Duration:  2 * time.Second,
		Settings:  []string{rest.AdminStateUp().Field},
		Links:     (*RouterInterface).links,
		Lock:      (*RouterInterface).lock,
		Summary:   (*RouterInterface).summary,
		Export:    (*RouterInterface).export,
		Preflight: (*RouterInterface).preflight,
		Prepare:   []func(*resource.Estate){acceptOthersPorts},
	}, rest.Driver{List: listInterfaces, Get: getInterface, Create: createInterface, Delete: deleteInterface})
}

var _ resource.Validator = (*RouterInterface)(nil)

// Validate implements resource.Validator.
func (i *RouterInterface) Validate(errs *resource.FieldErrors) {
	if i.Subnet.IsZero() && i.Port == nil {
		errs.Add("", "subnet is required, unless port is given")
	}
}

func (i *RouterInterface) links(*resource.Index) []resource.Link {
	var addresses netip.Prefix
	if subnet := resource.SpecOf[Subnet](&i.Subnet); subnet != nil {
		addresses = subnet.prefix()
	}
	links := []resource.Link{
		resource.Offers("interface", i.Router).Within(addresses),
		resource.Holds("interface", i.Router, i.Subnet).Unique(fmt.Sprintf("the interface of router %s on subnet %s", i.Router, i.Subnet)),
	}
	if i.takesGateway() {
		links = append(links, resource.Holds("gateway address", i.Subnet))
	}
	if i.Port != nil {
		links = append(links, resource.Holds("router's port", *i.Port).Unique("port "+i.Port.String()))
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
	if i.Port != nil {
		return "port " + i.Port.String() + " on router " + i.Router.String()
	}
	return "subnet " + i.Subnet.String() + " on router " + i.Router.String()
}

func (i *RouterInterface) export(d resource.Drafts, o *resource.Object) error {
	subnet, observed := resource.DraftOf[Subnet](d, i.Subnet), resource.ObservedOf[Subnet](d, &i.Subnet)
	switch {
	case i.Port != nil && resource.DraftOf[Port](d, *i.Port) != nil && len(d.Object("Port", i.Port.ID).Addresses) == 1:
		d.Add(o, "RouterInterface", "", resource.Clone(i))
	case observed == nil || !slices.ContainsFunc(o.Addresses, func(a resource.Address) bool { return rest.IP(a.IP) == rest.IP(observed.Gateway) }):
		return errors.New("the router does not have the subnet's gateway address")
	case subnet != nil:
		subnet.Router = new(i.Router)
	case resource.DraftOf[Router](d, i.Router) != nil:
		d.Add(o, "RouterInterface", "", &RouterInterface{Subnet: i.Subnet, Router: i.Router})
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
	collection := Ports()
	collection.Shared = filter != nil // an admin may have been given another project's router
	ports, err := collection.Entries(ctx, s, filter)
	for _, a := range ports {
		if !isInterfaceOwner(a.Text("device_owner")) {
			continue
		}
		port := Ports().Object(s, a)
		alone, err := standsAlone(ctx, s, port)
		if err != nil {
			return nil, err
		}
		for _, address := range port.Addresses {
			o := interfaceObject(a.Text("device_id"), address.Subnet)
			if rest.WithID(found, o.ID) != nil {
				continue
			}
			o.Foreign, o.Created, o.Addresses = port.Foreign, port.Created, []resource.Address{address}
			o.Unusual = a.Unusual([]rest.Watch{rest.AdminStateUp()})
			o.Links = []resource.Link{needsGateway(address)}
			if alone {
				o.Spec.(*RouterInterface).Port = resource.ByID(port.ID)
				o.Links = append(o.Links, resource.Deletes(port.ID))
			}
			if port.Marker != nil {
				o.Unusual = nil // the port has a manifest to say that
			}
			found = append(found, o)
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

func changeInterface(ctx context.Context, s *rest.Session, action string, i *RouterInterface, body map[string]any) error {
	return routers().Send(ctx, s, http.MethodPut, routers().At(i.Router.ID)+"/"+action, body)
}

func createInterface(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	i := w.Spec.(*RouterInterface)
	if err := i.checkPort(); err != nil {
		return nil, err
	}
	o, body := interfaceObject(i.Router.ID, i.Subnet.ID), map[string]any{"subnet_id": i.Subnet.ID}
	if i.Port != nil {
		o.Spec.(*RouterInterface).Port, body = resource.ByID(i.Port.ID), map[string]any{"port_id": i.Port.ID}
	}
	err := changeInterface(ctx, s, "add_router_interface", i, body)
	if says(err, "overlaps with cidr") {
		// The other subnet may be about to leave the router.
		return nil, resource.Errorf(resource.Waiting, "%w", err)
	}
	return o, err
}

// deleteInterface names the subnet, and never the port, which other subnets may share.
func deleteInterface(ctx context.Context, s *rest.Session, o *resource.Object) error {
	i := o.Spec.(*RouterInterface)
	return changeInterface(ctx, s, "remove_router_interface", i, map[string]any{"subnet_id": i.Subnet.ID})
}
