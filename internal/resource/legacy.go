package resource

import "context"

// Legacy is what others gave an object, and what its replacement must get too, such as the projects that may use a private
// flavor. It is journalled before the old object can go, and stays in the record until the new one has it.
type Legacy struct {
	// From is the ID of the old object, for as long as that may still exist.
	From string `json:"from,omitempty"`
	// Entries mean something only to the kind's driver.
	Entries map[string]string `json:"entries"`
}

// OwedTo reports whether an object has yet to get the legacy. The one that it was read from has it already, and must not get
// back what someone has taken from it since.
func (l *Legacy) OwedTo(o *Object) bool { return l != nil && o != nil && l.From != o.ID }

// Trustee is a Cloud that can carry a legacy from one object to the next.
type Trustee interface {
	// ReadLegacy returns the entries of an object that is about to be replaced. Most kinds have none, and send no request.
	// The write's Spec is the object's with the manifest's changes made. A failed read is an error, never an empty legacy.
	ReadLegacy(ctx context.Context, old Write) (map[string]string, error)
	// GrantLegacy gives the entries to the new object. It can be called again after it was cut off.
	GrantLegacy(ctx context.Context, heir *Object, entries map[string]string) error
}
