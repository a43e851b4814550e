package conformance

func computeRows() []row { return nil }
