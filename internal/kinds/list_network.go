package kinds

func networkKinds() []kind { return []kind{networkKind()} }
