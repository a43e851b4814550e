package daemon

import (
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// outputsValue is kept apart from the status, since it also changes before a pass writes to the cloud.
const outputsValue = "outputs"

// LastOutputs returns the outputs that a state holds.
func LastOutputs(store *statestore.Store) (outputs []report.Output) {
	if !store.Value(outputsValue, &outputs) {
		return nil
	}
	return outputs
}

func saveOutputs(store *statestore.Store, outputs []report.Output) error {
	if len(outputs)+len(LastOutputs(store)) == 0 { // a state that never had outputs gets no such value
		return nil
	}
	return store.SetValue(outputsValue, outputs)
}

// WithdrawOutputs takes out of the state the values that in.Plan may change, and returns the outputs as they then stand. It comes
// before the plan's writes, so that a pass that is killed leaves no value behind that it has made wrong.
func WithdrawOutputs(store *statestore.Store, in report.Input) ([]report.Output, error) {
	in.LastOutputs = LastOutputs(store)
	outputs := report.OutputsUnderWay(in)
	return outputs, saveOutputs(store, outputs)
}

// withdrawOutputs does that, and only logs a failure.
func (s *session) withdrawOutputs(in report.Input, plan *planner.Plan) []report.Output {
	in.Plan = plan
	outputs, err := WithdrawOutputs(s.store, in)
	if err != nil {
		s.log.Warn(err.Error())
	}
	return outputs
}
