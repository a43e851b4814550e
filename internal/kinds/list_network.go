package kinds

import (
	"reflect"

	"github.com/osgitops/osgitops/internal/resource"
)

func networkKinds() []kind {
	d := neutron[Network]{path: "networks", one: "network"}
	k := func(name string, t reflect.Type, own resource.Ownership, internal bool) kind {
		return kind{resource.Kind{Name: name, Spec: t, Ownership: own, Internal: internal, Service: "network"}, d}
	}
	return []kind{
		networkKind(), k("Subnet", reflect.TypeFor[Subnet](), 0, false), k("Router", reflect.TypeFor[Router](), 0, false),
		k("Route", reflect.TypeFor[Route](), resource.Part, true), k("RouterInterface", reflect.TypeFor[RouterInterface](), resource.Part, false),
		k("SecurityGroup", reflect.TypeFor[SecurityGroup](), 0, false), k("SecurityGroupRule", reflect.TypeFor[SecurityGroupRule](), resource.Part, true),
		k("Port", reflect.TypeFor[Port](), 0, false), k("Trunk", reflect.TypeFor[Trunk](), 0, false), k("FloatingIP", reflect.TypeFor[FloatingIP](), 0, false),
		k("FloatingIPAssociation", reflect.TypeFor[FloatingIPAssociation](), resource.Part, true),
		k("FloatingIPPool", reflect.TypeFor[FloatingIPPool](), resource.Virtual, false),
	}
}
