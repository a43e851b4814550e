package kinds

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// RouterInterface is the spec of the connection between a subnet and a router.
type RouterInterface struct {
	Subnet resource.Ref `json:"subnet" ref:"Subnet,parent" spec:"required,immutable" doc:"The subnet. The router takes its gateway address."`
	Router resource.Ref `json:"router" ref:"Router,parent" spec:"required,immutable" doc:"The router."`
}

func routerInterfaceKind() kind {
	return neutronKind[RouterInterface](resource.Kind{
		Ownership: resource.Part, PartOf: "router", Duration: 2 * time.Second,
		Doc: "The connection between a subnet and a router. Write one when the subnet has no manifest here; otherwise the Subnet's router field is shorter.",
	}, interfaceDriver{})
}

// Claims implements resource.Claimer: only one router can have a subnet's gateway address.
func (i *RouterInterface) Claims() []string { return claimOn("subnet", i.Subnet.ID) }

// Lock implements resource.Locker. The IPv6 subnets of a network share one port of the router, which Neutron reads and
// writes whole.
func (i *RouterInterface) Lock() string {
	if subnet := specBehind[Subnet](&i.Subnet); subnet != nil && subnet.ipVersion() == 4 {
		return ""
	}
	return "interfaces " + i.Router.ID
}

// Summary implements resource.Summarizer.
func (i *RouterInterface) Summary() string {
	return "subnet " + i.Subnet.String() + " on router " + i.Router.String()
}

// interfaceName is the name that an interface provides to the routes and the floating IPs that need it.
func interfaceName(routerID, subnetID string) string { return "interface:" + routerID + "/" + subnetID }

func interfaceObject(routerID, subnetID string) *resource.Object {
	return &resource.Object{
		ID: routerID + "/" + subnetID, Provides: []string{interfaceName(routerID, subnetID)},
		Spec: &RouterInterface{Subnet: resource.Ref{ID: subnetID}, Router: resource.Ref{ID: routerID}},
	}
}

type interfaceDriver struct{ neverUpdated }

func (interfaceDriver) among(ctx context.Context, s *session, filter url.Values) (found []*resource.Object, err error) {
	ports, err := portDriver().entries(ctx, s, filter)
	for _, a := range ports {
		switch a.text("device_owner") {
		case "network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface":
			for _, address := range fixedAddresses(a, "fixed_ips") {
				if o := interfaceObject(a.text("device_id"), address.Subnet); objectWithID(found, o.ID) == nil {
					o.Foreign, o.Created, o.Addresses = foreignTo(s, a), a.time("created_at"), []resource.Address{address}
					o.Unusual = a.unusual(watches("RouterInterface"))
					found = append(found, o)
				}
			}
		}
	}
	return found, err
}

func (d interfaceDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	return d.among(ctx, s, nil)
}

func (d interfaceDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	routerID, _, _ := strings.Cut(id, "/")
	found, err := d.among(ctx, s, url.Values{"device_id": {routerID}})
	return objectWithID(found, id), err
}

// call names the subnet, and never the port, which other subnets may share.
func (interfaceDriver) call(ctx context.Context, s *session, action string, i *RouterInterface) error {
	return neutronCall(ctx, s, http.MethodPut, neutronRouters().at(i.Router.ID)+"/"+action, map[string]any{"subnet_id": i.Subnet.ID}, nil)
}

func (d interfaceDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	i := w.Spec.(*RouterInterface)
	o, err := interfaceObject(i.Router.ID, i.Subnet.ID), d.call(ctx, s, "add_router_interface", i)
	if err == nil {
		return o, nil
	}
	if status := client.Status(err); status == http.StatusBadRequest || status == http.StatusConflict {
		if there, _ := d.get(ctx, s, o.ID); there != nil {
			return there, nil
		}
	}
	if neutronSays(err, "overlaps with cidr") {
		// The other subnet may be about to leave the router.
		return nil, resource.Errorf(resource.Waiting, "%w", err)
	}
	return nil, err
}

func (d interfaceDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return d.call(ctx, s, "remove_router_interface", o.Spec.(*RouterInterface))
}
