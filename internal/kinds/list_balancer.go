package kinds

func balancerKinds() []kind {
	return []kind{
		loadBalancerKind(), balancerListenerKind(), balancerPoolKind(), balancerMonitorKind(), balancerMemberKind(),
		loadBalancerFlavorKind(),
	}
}
