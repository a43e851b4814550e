package kinds

func networkKinds() []kind {
	return []kind{
		networkKind(), subnetKind(), routerKind(), routeKind(), routerInterfaceKind(), securityGroupKind(), securityGroupRuleKind(),
		portKind(), trunkKind(), floatingIPKind(), floatingIPAssociationKind(), floatingIPPoolKind(),
	}
}
