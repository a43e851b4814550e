package report

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
)

// Revision is the newest commit, with its subject, and says how far it has come.
type Revision struct {
	Attempted string `json:"attempted"`
	// Applied is the last one that was applied in full.
	Applied string `json:"applied"`
	Subject string `json:"subject,omitempty"`
	// Rejected says that Attempted is invalid or wrongly signed. AcceptedBefore says that it was not always so, as when a key
	// that it needs has gone since.
	Rejected       bool `json:"rejected,omitempty"`
	AcceptedBefore bool `json:"acceptedBefore,omitempty"`
	// Enforced is the commit that passes work toward in place of Attempted. It may be newer than Applied. With Rejected and
	// no Enforced, nothing is enforced.
	Enforced string `json:"enforced,omitempty"`
	// Pending says that Attempted is valid, and that no pass has compared it with the cloud yet.
	Pending bool `json:"pending,omitempty"`
	// Shown is the commit for which the resources were last read, if that is not the one in force.
	Shown string `json:"shown,omitempty"`
}

// InForce is the commit that passes work toward, or "".
func (r Revision) InForce() string {
	if r.Rejected {
		return r.Enforced
	}
	return cmp.Or(r.Enforced, r.Attempted)
}

// ReadFor is the commit for which the resources were last read, or "".
func (r Revision) ReadFor() string {
	if r.Pending {
		return cmp.Or(r.Shown, r.Enforced)
	}
	return cmp.Or(r.Shown, r.InForce())
}

// Confirming reports whether a pass has done all that the newest commit asks for, and has yet to read the cloud once more.
func (s *Status) Confirming() bool {
	r := s.Revision
	return s.State == Progressing && !r.Pending && !r.Rejected && r.Attempted != r.Applied && len(s.Pending) == 0 &&
		!slices.ContainsFunc(s.Resources, func(r Resource) bool { return r.State != planner.Ready })
}

// RevisionNote explains a revision that was rejected, is pending or is being confirmed, and resources that were read for an earlier one.
// It is empty otherwise, when the revision is either applied or not applied in full. It is not escaped.
func (s *Status) RevisionNote() string {
	r := s.Revision
	var note string
	switch {
	case r.Rejected && r.AcceptedBefore:
		note = Short(r.Attempted) + " was accepted before, and is rejected now. " + s.enforcedNote()
	case r.Rejected:
		note = Short(r.Attempted) + " was rejected, and none of it was applied. " + s.enforcedNote()
	case r.Pending && r.Enforced != "":
		note = Short(r.Attempted) + " is pending. " + s.enforcedNote()
	case r.Pending:
		note = Short(r.Attempted) + " is pending: it has not been compared with the cloud yet."
	case s.Confirming():
		note = Short(r.Attempted) + " has no step left, and counts as applied once a reading of the cloud confirms that."
	}
	if note != "" && r.Shown != "" {
		note += " The resources are shown as they were last seen, at " + Short(r.Shown) + "."
	}
	return note
}

func (s *Status) enforcedNote() string {
	switch {
	case s.Revision.Enforced == "":
		return "Nothing is enforced until a good revision arrives."
	case s.ReadOnlyReason() != "":
		return Short(s.Revision.Enforced) + " is still enforced, once changes may be made."
	}
	return Short(s.Revision.Enforced) + " is still enforced."
}
