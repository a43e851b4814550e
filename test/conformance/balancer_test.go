package conformance

func balancerRows() []row { return nil }
