package resource

// SettingEntries is the Value of a Setting whose entries are parts that no manifest states, and that a step for another object can
// take away. A floating IP's forwardings go with the ports that they lead to, for example.
type SettingEntries []SettingEntry

// SettingEntry is one such part, as the listing of its parent shows it.
type SettingEntry struct {
	// Kind and ID are those of the part, which a pass may not have listed. Text says what it is.
	Kind, ID, Text string
	// RestsOn is the ID of the object that OpenStack deletes it with.
	RestsOn string
	// Survives reports whether the part is still there once that object is updated to the spec.
	Survives func(spec any) bool
}
