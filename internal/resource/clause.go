package resource

import "strings"

// Clause returns a message without its full stop, so that more can follow it. Many of OpenStack's messages end in one.
func Clause(message string) string { return strings.TrimSuffix(message, ".") }

// AsClause returns an error that wraps err, and whose text is the Clause of err's.
func AsClause(err error) error { return clauseError{err} }

type clauseError struct{ err error }

func (e clauseError) Error() string { return Clause(e.err.Error()) }
func (e clauseError) Unwrap() error { return e.err }
