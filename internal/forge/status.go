package forge

import (
	"strings"
	"unicode"
)

// State is how a check stands.
type State string

// The states. A status that someone else set may have another, in the forge's own word.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// Status is the outcome of one check of a commit. Context names the check, and is what a branch rule requires.
type Status struct {
	Context           string
	State             State
	Description, Link string
}

// The tightest limits of the three forges, in characters.
const (
	maxDescription = 140 // GitHub's
	maxLink        = 255 // GitLab's
)

// Fit returns the status as every forge takes it and gives it back. So it need not be sent if Client.Status returns s.Fit().
// The description becomes one short line, and a link that is too long is left out.
func (s Status) Fit() Status {
	plain := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r > 0xffff: // GitHub refuses characters of four bytes here
			return unicode.ReplacementChar
		}
		return r
	}, s.Description)
	s.Description = shorten(plain, maxDescription)
	if len(s.Link) > maxLink {
		s.Link = ""
	}
	return s
}

// shorten makes one line of at most limit characters.
func shorten(text string, limit int) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > limit {
		line = append(line[:limit-1], '…')
	}
	return string(line)
}
