package planner

import (
	"cmp"
	"errors"

	"github.com/osgitops/osgitops/internal/resource"
)

// cause is why a resource is not ready, or why it gets no step. The planner decides by causes, and describe.go turns them into
// the states, reasons and messages that people see.
type cause int

const (
	none cause = iota
	// pending says that a step will change it, or would in a later pass.
	pending
	drifted
	// busy, notReady and inError are the states of its object.
	busy
	notReady
	inError
	dependency
	// notFound is a lookup that may find something later, and notOffered one that will not.
	notFound
	notOffered
	unknownListing
	invalid
	inUse
	overQuota
	rolling
	// refused says that a call failed, and is not yet due to be tried again.
	refused
	needsApproval
	protected
	paused
	// denied says that one of the host's rules forbids its step.
	denied
)

// status is how a node stands. As a pin, it is why the node gets no step. The zero value is ready.
type status struct {
	cause  cause
	detail string
	// waitsFor is the first resource in a chain of dependencies. The detail is then that resource's.
	waitsFor resource.Key
	// inherited is the cause of what it waits for, if only a person can end that wait.
	inherited cause
	// awaitsValue says that all it lacks is the value of a field.
	awaitsValue bool
	// short is what must be freed, if it was pinned because the plan needs too much of a quota.
	short *shortfall
}

func (c cause) because(detail string) status { return status{cause: c, detail: detail} }

// rootCause is the inherited cause, if there is one.
func (s status) rootCause() cause { return cmp.Or(s.inherited, s.cause) }

// held reports whether it waits for approval, is protected or is denied, itself or through another resource.
func (s status) held() bool {
	return s.rootCause() == needsApproval || s.rootCause() == protected || s.rootCause() == denied
}

// paused reports whether it is paused, itself or through another resource.
func (s status) paused() bool { return s.rootCause() == paused }

// awaited is the status of what cannot go on without n. It names the first cause, however long the chain.
func (n *node) awaited() *status {
	why := &status{cause: dependency, waitsFor: cmp.Or(n.waitsFor, n.key), detail: n.detail}
	if n.held() || n.paused() || n.rootCause() == drifted {
		why.inherited = n.rootCause()
	}
	return why
}

func stateOf(o *resource.Object) status {
	detail := "OpenStack has it as " + cmp.Or(o.Status, "not ready")
	switch o.State {
	case resource.Busy:
		return busy.because(detail)
	case resource.Stalled:
		return notReady.because(detail)
	case resource.Failed:
		return inError.because(detail)
	}
	return status{}
}

// statusError carries a status through a kind's Preflight, which returns the errors of the view.
type statusError struct{ status }

func (e statusError) Error() string { return e.message() }

// refusal is the status that an error from a kind gives.
func refusal(err error) *status {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[statusError](err); ok {
		if own.waitsFor.IsZero() {
			own.detail = err.Error() // the kind may have added to it
		}
		return &own.status
	}
	if resource.ClassOf(err) == resource.Waiting {
		return new(dependency.because(err.Error()))
	}
	return new(invalid.because(err.Error()))
}
