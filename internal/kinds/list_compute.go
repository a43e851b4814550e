package kinds

func computeKinds() []kind { return nil }
