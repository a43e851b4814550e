package resource

import (
	"strconv"
	"strings"
)

// Clause returns a message without its full stop, so that more can follow it. Many of OpenStack's messages end in one.
func Clause(message string) string { return strings.TrimSuffix(message, ".") }

// AsClause returns an error that wraps err, and whose text is the Clause of err's.
func AsClause(err error) error { return clauseError{err} }

type clauseError struct{ err error }

func (e clauseError) Error() string { return Clause(e.err.Error()) }
func (e clauseError) Unwrap() error { return e.err }

// Count returns a number with its noun, as in "1 port" and "3 ports".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Lower makes the first letter of a kind's name small and spaces its words, for use in a sentence.
func Lower(kind string) string {
	if rest, found := strings.CutPrefix(kind, "QoS"); found { // the one word with a capital at its end
		return "QoS " + Lower(rest)
	}
	var out strings.Builder
	upper := func(i int) bool { return i >= 0 && i < len(kind) && kind[i] >= 'A' && kind[i] <= 'Z' }
	for i := range len(kind) {
		startsWord := upper(i) && i+1 < len(kind) && !upper(i+1)
		if i > 0 && upper(i) && (startsWord || !upper(i-1)) {
			out.WriteByte(' ')
		}
		if startsWord {
			out.WriteByte(kind[i] + 'a' - 'A')
		} else {
			out.WriteByte(kind[i])
		}
	}
	return out.String()
}
