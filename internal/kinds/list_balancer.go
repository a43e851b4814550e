package kinds

func balancerKinds() []kind { return nil }
