package resource

import "time"

// Build says how an object stands with rebuilds, which are the updates that change a field with the trait "erases".
type Build struct {
	// Possible says that the object has been complete once, so that a rebuild may mend it even if it has failed.
	Possible bool
	// Mark is empty until a rebuild is sent, and is another after each. An approval holds for one mark, as the ID stays.
	Mark string
	// At is when the object last started anew, if it has a Mark.
	At time.Time
	// Missed says that the cloud accepted the last rebuild and has not carried it out. The object's fields and its marker may
	// then show values that it does not have.
	Missed bool
}

// Started is when the object was made or, if that is later, rebuilt.
func (o *Object) Started() time.Time {
	if o.Build.At.After(o.Created) {
		return o.Build.At
	}
	return o.Created
}

// Rebuilds reports whether a change to the field is made by a rebuild, given the spec that asks for it.
func (k *Kind) Rebuilds(f *Field, spec any) bool { return f.Erases && !k.NeedsNewObject(f, spec) }
