package resource

// Remedy tells a person how to end a state that an object does not leave by itself.
type Remedy struct {
	Advice string
	// Field is the one that the advice says to set, if any. The advice is not given while that is ignored.
	Field string
}
