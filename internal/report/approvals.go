package report

import (
	"slices"
	"strings"
)

// SeenApproval is a code that someone has given, and that no pass has acted on. It has either Waits or Ignored.
type SeenApproval struct {
	Code string `json:"code"`
	// Waits says what must happen before a pass can act on it.
	Waits string `json:"waits,omitempty"`
	// Ignored says why it releases nothing.
	Ignored string `json:"ignored,omitempty"`
}

// Note says what became of the approval. It is not escaped.
func (a SeenApproval) Note() string {
	if a.Ignored != "" {
		return "The approval " + a.Code + " was seen, and does not count: " + strings.TrimSuffix(a.Ignored, ".") + "."
	}
	return "The approval " + a.Code + " was seen, and waits for " + strings.TrimSuffix(a.Waits, ".") + "."
}

// Concerns reports whether a warning is about this approval.
func (a SeenApproval) Concerns(warning string) bool {
	return strings.HasPrefix(warning, "the approval "+a.Code+" ")
}

// ApprovalNotes has the Note of each approval that was seen, up to the length of other lists. They are not escaped.
func (s *Status) ApprovalNotes() []string {
	return mapped(HeadOf(s.Approvals, maxRows).Items, SeenApproval.Note)
}

// CodeToGive is the code that a person must still give. It is empty if there is none, or if it has been given and waits.
func (s *Status) CodeToGive() string {
	if slices.ContainsFunc(s.Approvals, func(a SeenApproval) bool { return a.Code == s.Approval && a.Ignored == "" }) {
		return ""
	}
	return s.Approval
}

// OtherWarnings are the warnings that ApprovalNotes do not repeat.
func (s *Status) OtherWarnings() []string {
	return filtered(s.Warnings, func(warning string) bool {
		return !slices.ContainsFunc(s.Approvals, func(a SeenApproval) bool { return a.Concerns(warning) })
	})
}
