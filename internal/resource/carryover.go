package resource

// Carryover is what others gave an object, and what its replacement must get too, such as the projects that may use a private
// flavor. It is journalled before the old object can go, and stays in the record until the new one has it.
type Carryover struct {
	// From is the ID of the old object, for as long as that may still exist.
	From string `json:"from,omitempty"`
	// Entries mean something only to the kind's driver.
	Entries map[string]string `json:"entries"`
}

// OwedTo reports whether an object has yet to get the carryover. The one that it was read from has it already, and must not get
// back what someone has taken from it since.
func (l *Carryover) OwedTo(o *Object) bool { return l != nil && o != nil && l.From != o.ID }
