package expression

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/osgitops/osgitops/internal/resource"
)

// maxSteps is the most that one evaluation may cost.
const maxSteps = 1_000_000

// runName is the name under which meters find the run. No expression can spell it.
const runName = "@run"

// ErrUnknown is what a Mapping returns for an entry that has no value yet. An expression ends with it only if its result may rest on
// that entry, so false && x is still false.
var ErrUnknown = errors.New("the value is not known yet")

// Evaluate returns the expression's value as plain data. The error is an *Error, or one that a Mapping returned.
func (e *Expression) Evaluate(names resource.Mapping, budget *resource.Budget) (value any, err error) {
	r := &run{expression: e, names: names, budget: budget}
	defer func() {
		if cause := recover(); cause != nil {
			if r.fault == nil {
				panic(cause)
			}
			value, err = nil, r.fault
		}
		if err != nil && r.metUnknown {
			err = ErrUnknown
		}
	}()
	r.spend(e.nodes)
	result, _, err := e.program.Eval(r)
	switch {
	case r.fault != nil:
		return nil, r.fault
	case err != nil:
		return nil, r.explain(err)
	}
	return r.plain(result, 0), nil
}

// run is one evaluation. It gives CEL the names, and turns what they hold into its values.
type run struct {
	expression *Expression
	names      resource.Mapping
	budget     *resource.Budget
	spent      int
	// arguments holds those that each call has got so far.
	arguments map[int64][]ref.Val
	// fault is what ended the run.
	fault error
	// missed is the last entry that was looked for in vain, and whyMissed says more of it than CEL would.
	missed    string
	whyMissed func() string
	// missedByName says that it was looked for among names, such as those of a kind's resources, and not in plain data.
	missedByName bool
	// metUnknown says that an entry had no value yet.
	metUnknown bool
}

// abort ends the run at once. An ordinary error would not: CEL goes on, to see whether the rest of a || b makes up for it.
func (r *run) abort(err error) {
	r.fault = err
	panic(interpreter.EvalCancelledError{Message: "aborted"})
}

func (r *run) failf(format string, args ...any) {
	r.abort(&Error{Offset: r.start(), Message: fmt.Sprintf(format, args...)})
}

// start is the offset of the expression's first character.
func (r *run) start() int {
	return len(r.expression.Source) - len(strings.TrimLeft(r.expression.Source, " \t\r\n"))
}

func (r *run) spend(steps int) {
	steps = min(steps, maxSteps+1)
	r.spent += steps
	within := r.budget.Spend(steps)
	if r.spent > maxSteps {
		r.failf("the expression takes more than the limit of 1 million steps; work on shorter lists and texts")
	}
	if !within {
		r.failf("%s", resource.BudgetExhausted)
	}
}

// Parent implements interpreter.Activation.
func (r *run) Parent() interpreter.Activation { return nil }

// ResolveName implements interpreter.Activation. CEL also asks for a whole path, as in "Values.site", and for the names of types.
func (r *run) ResolveName(name string) (any, bool) {
	if name == runName {
		return r, true
	}
	if !r.expression.Uses(name) {
		return nil, false
	}
	value, err := r.names.Get(name)
	if missing, ok := errors.AsType[resource.Missing](err); ok {
		r.abort(&Error{Offset: strings.Index(r.expression.Source, name), Message: string(missing)})
	} else if err != nil {
		r.abort(err)
	}
	return r.NativeToValue(value), true
}

// explain puts CEL's error in the words of the manual.
func (r *run) explain(err error) *Error {
	source := r.expression.Source
	fault := &Error{Offset: r.start(), Message: fmt.Sprintf("%.300s", err), OfValue: true}
	if own, ok := errors.AsType[*types.Err](err); ok {
		fault.Offset = max(fault.Offset, r.expression.offsetOf(own.NodeID()))
	}
	if key, found := strings.CutPrefix(err.Error(), "no such key: "); found {
		fault.Message = fmt.Sprintf("the value has no entry %.64q", key)
		if key == r.missed && r.whyMissed != nil {
			fault.Message = r.whyMissed()
		}
		fault.Message += dashHint(source)
		fault.Missing = true
		// An entry that is written out, or that a resource or Values lack, is missing whatever the cloud has.
		fault.OfValue = !r.missedByName
		if at := max(strings.Index(source, "."+key), strings.Index(source, "'"+key), strings.Index(source, `"`+key)); at >= 0 {
			fault.Offset, fault.OfValue = at+1, false
		}
	}
	if call, found := strings.CutPrefix(err.Error(), "no such overload"); found {
		fault.OfValue = false
		fault.Message = "a value has the wrong type for this operation" + call + "; convert a number with string(), or a text with int()"
	}
	return fault
}
