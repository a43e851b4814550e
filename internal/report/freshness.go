package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Freshness says how old a status's knowledge of the cloud is. The status branch leaves it out, as its files hold no clock.
type Freshness struct {
	// ReadAt is when the whole cloud was last read. It is zero if that is not known.
	ReadAt time.Time `json:"readAt,omitzero"`
	// Restored says that ReadAt comes from the state file. An idle pass does not write that, so the last reading may have been later.
	Restored bool `json:"restored,omitempty"`
	// WaitingSince is when a pass began to read the cloud, if that is overdue or is the first reading since the daemon started.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// WaitingFor names what the daemon has waited for since then, if that is not the cloud.
	WaitingFor string `json:"waitingFor,omitempty"`
}

// Doubtful reports whether the status may well be out of date. f may be nil.
func (f *Freshness) Doubtful() bool { return f != nil && (f.Restored || !f.WaitingSince.IsZero()) }

// Note gives the age in sentences. It is empty if f is nil.
func (f *Freshness) Note(now time.Time) string {
	var note string
	switch {
	case f == nil:
		return ""
	case f.Restored && f.ReadAt.IsZero():
		note = "The state file does not say when the cloud was last read."
	case f.Restored:
		note = "By the stored state, the cloud was last read at most " + Age(now.Sub(f.ReadAt)) + " ago."
	case f.ReadAt.IsZero() && f.WaitingFor != "": // the cloud has answered, but the status has nothing of that yet
	case f.ReadAt.IsZero():
		note = "The cloud has not been read in full yet."
	default:
		note = "The cloud was last read " + Age(now.Sub(f.ReadAt)) + " ago."
	}
	if !f.WaitingSince.IsZero() {
		note += " The daemon has been waiting for " + cmp.Or(f.WaitingFor, "the cloud") + " for " + Age(now.Sub(f.WaitingSince)) + "."
	}
	return strings.TrimSpace(note)
}

// Age is a duration as exact as a reader needs it: "42s", "3m 10s", "5h 2m" or "12d 4h".
func Age(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	seconds := max(int64(d/time.Second), 0)
	switch {
	case seconds < minute:
		return fmt.Sprintf("%ds", seconds)
	case seconds < hour:
		return fmt.Sprintf("%dm %ds", seconds/minute, seconds%minute)
	case seconds < day:
		return fmt.Sprintf("%dh %dm", seconds/hour, seconds%hour/minute)
	}
	return fmt.Sprintf("%dd %dh", seconds/day, seconds%day/hour)
}

// WithFreshness returns a copy that says how old it is. The copy is not synced while the daemon waits for the cloud.
func (s *Status) WithFreshness(f Freshness) *Status {
	c := *s
	c.Freshness = &f
	if c.State == Synced && !f.WaitingSince.IsZero() {
		c.State = Progressing
	}
	return &c
}
