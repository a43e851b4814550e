package conformance

func networkRows() []row { return nil }
