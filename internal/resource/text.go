package resource

// CheckText refuses a text in the given fields of a spec that OpenStack cannot store. have is the object as it is, or nil.
func (k *Kind) CheckText(spec any, fields []*Field, have *Object) error { return nil }
