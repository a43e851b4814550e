package resource

import (
	"context"
	"errors"
	"fmt"
)

// Class says what to do about an error.
type Class string

const (
	// Terminal errors stay until the manifest or the cloud changes. It is the class of an error that names none.
	Terminal Class = "terminal"
	// Transient errors had no effect on the cloud, and the same call may soon succeed.
	Transient Class = "transient"
	// Uncertain errors are transient, but the call may have taken effect: a timeout, a 5xx, a lost reply.
	Uncertain Class = "uncertain"
	// Waiting errors end when something else happens: quota is freed, a user of the object goes.
	Waiting Class = "waiting"
	// Waived errors say that the cloud lacks something optional. They are a warning, and the call is not repeated.
	Waived Class = "waived"
)

// ClassOf returns the class of the first error in err's chain that has a Class method.
func ClassOf(err error) Class {
	var classed interface{ Class() Class }
	switch {
	case errors.As(err, &classed):
		return classed.Class()
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Uncertain
	}
	return Terminal
}

// Errorf is fmt.Errorf for an error of the given class.
func Errorf(class Class, format string, args ...any) error {
	return &classedError{class, fmt.Errorf(format, args...)}
}

// TakenBack marks the failure of an update whose driver has deleted the unfinished object, which has then not vanished.
func TakenBack(failure error) error { return takenBackError{failure} }

// WasTakenBack reports whether err comes from TakenBack.
func WasTakenBack(err error) bool {
	_, ok := errors.AsType[takenBackError](err)
	return ok
}

type takenBackError struct{ error }

func (e takenBackError) Unwrap() error { return e.error }

type classedError struct {
	class Class
	error
}

func (e *classedError) Class() Class  { return e.class }
func (e *classedError) Unwrap() error { return e.error }
