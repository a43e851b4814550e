package resource

import "time"

// Repair says when an unhealthy member of a set is replaced, and holds the three brakes on that.
type Repair struct {
	// After is how long a member must have been unhealthy.
	After time.Duration
	// MaxConcurrent is how many members may be under repair at once.
	MaxConcurrent int
	// MaxUnhealthy is how many members may be unhealthy. With more, none is repaired.
	MaxUnhealthy int
	// MaxTries is how often in a row one member is replaced.
	MaxTries int
}

// HealthRecord is what the state file knows of a member that is unhealthy, or was repaired lately. Its JSON is a stored format,
// which docs/formats.md describes.
type HealthRecord struct {
	Key Key `json:"key"`
	// ID and Started are those of the object which the record is about.
	ID      string    `json:"id"`
	Started time.Time `json:"started,omitzero"`
	// UnhealthySince is when a pass first found the object unhealthy, if none has found it otherwise since.
	UnhealthySince time.Time `json:"unhealthySince,omitzero"`
	// Replacing is when a repair began to replace the object.
	Replacing time.Time `json:"replacing,omitzero"`
	// Recovering says that a repair made the object, and that it has not been available yet.
	Recovering bool `json:"recovering,omitempty"`
	// AvailableSince is when a repaired member was first found available, if it has not been unhealthy since.
	AvailableSince time.Time `json:"availableSince,omitzero"`
	// Tries counts the objects that repairs have replaced in a row.
	Tries int `json:"tries,omitempty"`
	// Widespread says that too many of the set were unhealthy when a pass last looked.
	Widespread bool `json:"widespread,omitempty"`
}
