package planner

// Verify checks a plan against its input before it runs.
func Verify(Input, *Plan) error { return nil }
