package neutron

import (
	"context"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron deletes a router's port along with its interface, whoever made the port. So an interface names its port only where that
// is an object in its own right, and the planner then removes the interface only together with the port.

// standsAlone reports whether a router's port was made by itself, and not for the interface: it has a marker, or it has a name and
// no subnet's gateway address. With that address and no marker, it serves just as one that Neutron made.
func standsAlone(ctx context.Context, s *rest.Session, port *resource.Object) (bool, error) {
	if port.Marker != nil || port.Name == "" {
		return port.Marker != nil, nil
	}
	entries, err := subnets().Entries(ctx, s, nil)
	byID := rest.ByID(entries)
	return !slices.ContainsFunc(port.Addresses, func(address resource.Address) bool {
		subnet := byID[address.Subnet]
		return subnet == nil || rest.IP(subnet.Text("gateway_ip")) == rest.IP(address.IP)
	}), err
}

// revealRouterPorts lets the routers' ports that stand alone be adopted and exported, like any that a person made.
func revealRouterPorts(ctx context.Context, s *rest.Session, ports []*resource.Object) error {
	for _, o := range ports {
		if owner, _ := o.Outputs["deviceOwner"].(string); !isInterfaceOwner(owner) {
			continue
		}
		alone, err := standsAlone(ctx, s, o)
		if err != nil {
			return err
		}
		o.Incidental = !alone
	}
	return nil
}

// acceptOthersPorts lets an interface that names no port be one that exists on somebody else's port.
func acceptOthersPorts(e *resource.Estate) {
	for _, r := range e.Resources {
		want, ok := r.Spec.(*RouterInterface)
		if !ok || want.Port != nil || r.Existing != nil {
			continue
		}
		// A listing that failed stops the interface anyway.
		view := e.View(r.Key.Cloud)
		all, _ := view.All("RouterInterface")
		for _, o := range all {
			have := o.Spec.(*RouterInterface)
			if have.Port == nil || !names(view, "Router", want.Router, have.Router.ID) || !names(view, "Subnet", want.Subnet, have.Subnet.ID) {
				continue
			}
			if port, _ := view.Target("Port", have.Port); port != nil && (port.Marker == nil || port.Marker.Owner != e.Owner) {
				e.Edit(r.Key).Spec.(*RouterInterface).Port = resource.ByID(port.ID)
			}
		}
	}
}

// names reports whether a desired reference stands for the object with an ID, or will once that is adopted.
func names(view resource.View, kind string, ref resource.Ref, id string) bool {
	o, _ := view.Target(kind, &ref)
	if o == nil {
		o = view.Adopting(ref.Key)
	}
	return o != nil && o.ID == id
}

// takesGateway reports whether the router has the subnet's gateway address through this interface, as far as that is known.
func (i *RouterInterface) takesGateway() bool {
	port, subnet := resource.SpecOf[Port](i.Port), resource.SpecOf[Subnet](&i.Subnet)
	if port == nil || subnet == nil {
		return i.Port == nil
	}
	gateway := rest.IP(subnet.Gateway)
	if subnet.Gateway == "" {
		gateway = subnet.usualGateway()
	}
	return gateway.IsValid() && slices.ContainsFunc(port.Addresses, func(address PortAddress) bool { return rest.IP(address.IP) == gateway })
}

func (i *RouterInterface) preflight(resource.Change[*RouterInterface], resource.View) error {
	port := resource.SpecOf[Port](i.Port)
	if port == nil {
		return nil
	}
	for _, address := range port.Addresses {
		if address.Subnet != nil && address.Subnet.ID != i.Subnet.ID {
			return i.errOtherSubnet()
		}
	}
	switch owner, _ := i.Port.Object.Outputs["deviceOwner"].(string); {
	case isInterfaceOwner(owner):
		return i.errTakesPortAlong()
	case port.bound:
		return resource.Errorf(resource.Waiting, "port %s is in use by another device; give the router a port of its own", i.Port)
	}
	return nil
}

// checkPortsCanLeave refuses to replace a router or a subnet while an interface connects it through a port that is to stay.
func checkPortsCanLeave(replaced *resource.Object, view resource.View) error {
	for _, r := range view.Resources("RouterInterface") {
		want := r.Spec.(*RouterInterface)
		port, _ := view.Target("Port", want.Port)
		if port == nil {
			continue
		}
		owner, _ := port.Outputs["deviceOwner"].(string)
		onSubnet := slices.ContainsFunc(port.Addresses, func(address resource.Address) bool { return address.Subnet == replaced.ID })
		if isInterfaceOwner(owner) && port.Marker != nil && (onSubnet || port.Outputs["deviceID"] == replaced.ID) {
			return want.errTakesPortAlong()
		}
	}
	return nil
}

func (i *RouterInterface) errTakesPortAlong() error {
	return fmt.Errorf("the interface that has port %s now must go first, and Neutron would delete the port along with it; "+
		"give the Port another name, so that it is made again", i.Port)
}

// checkPort looks at the addresses that the port has got. Each would connect the router to a subnet, and only one is in Git.
func (i *RouterInterface) checkPort() error {
	elsewhere := func(address resource.Address) bool { return address.Subnet != i.Subnet.ID }
	if i.Port != nil && i.Port.Object != nil && slices.ContainsFunc(i.Port.Object.Addresses, elsewhere) {
		return i.errOtherSubnet()
	}
	return nil
}

func (i *RouterInterface) errOtherSubnet() error {
	return fmt.Errorf("port %s has an address outside subnet %s, and a router's port must be on that one subnet alone; "+
		"change its addresses, or connect the subnet without a port", i.Port, i.Subnet)
}
