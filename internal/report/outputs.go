package report

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Output is a value that the manifests publish. Its JSON is a stored format.
type Output struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Value stays JSON, since decoding would round a large integer. It is nil if the value is not known.
	Value json.RawMessage `json:"value,omitempty"`
	// Stale says that Value is an earlier pass's, which the last one could not confirm.
	Stale bool `json:"stale,omitempty"`
	// Waits says why the value is not known, or is stale.
	Waits string `json:"waits,omitempty"`
}

// Known reports whether a script may rely on the value.
func (o Output) Known() bool { return o.Value != nil && !o.Stale }

// Raw is the value for a script: a text as it is, and anything else as JSON on one line. It is not escaped.
func (o Output) Raw() string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(o.Value))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return ""
	}
	if text, ok := value.(string); ok {
		return text
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return string(bytes.TrimSpace(b.Bytes()))
}

// JSON is the value alone.
func (o Output) JSON() []byte { return encodeJSON(o.Value) }

// OutputsJSON is a mapping from each output's name to the rest of it.
func OutputsJSON(outputs []Output) []byte {
	byName := make(map[string]Output, len(outputs))
	for _, o := range outputs {
		name := o.Name
		o.Name = ""
		byName[name] = o
	}
	return encodeJSON(byName)
}

// outputsFile is outputs.json. It does not mark what is stale, so that an outage does not set off whatever watches the file.
func outputsFile(outputs []Output) []byte {
	return OutputsJSON(mapped(outputs, func(o Output) Output {
		if o.Stale {
			o.Stale = false
			o.Waits = ""
		}
		return o
	}))
}

// outputsOf returns the outputs of a pass. One that the pass could not read keeps its last value, as stale.
func outputsOf(in Input) []Output {
	last := lastValues(in.LastOutputs)
	// Another revision may have another expression under the same name.
	if in.Previous != nil && in.Previous.Revision.Attempted != in.Revision.Attempted {
		clear(last)
	}
	if in.Plan == nil {
		return mapped(in.LastOutputs, func(o Output) Output {
			o.Value = last[o.Name]
			o.Stale = o.Value != nil
			o.Waits = "the last pass could not look at the cloud"
			return o
		})
	}
	outputs := mapped(in.Plan.Outputs, outputOf)
	if len(in.Plan.Errors) == 0 || len(last) == 0 {
		return outputs
	}
	outdated := outdatedOutputs(in.Plan)
	for i, o := range outputs {
		if o.Value == nil && last[o.Name] != nil && !outdated[o.Name] {
			outputs[i].Value = last[o.Name]
			outputs[i].Stale = true
		}
	}
	return outputs
}

func outputOf(planned planner.Output) Output {
	o := Output{Name: planned.Name, Description: planned.Description, Waits: planned.Waits}
	if o.Waits != "" {
		return o
	}
	value, err := json.Marshal(planned.Value)
	switch {
	case err != nil:
		o.Waits = "JSON cannot hold its value: " + err.Error()
	case planned.Value == nil:
		o.Waits = "it has no value"
	default:
		o.Value = value
	}
	return o
}

func lastValues(outputs []Output) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, o := range outputs {
		if o.Value != nil {
			values[o.Name] = o.Value
		}
	}
	return values
}

// outdatedOutputs names the outputs that have another cause to wait than a failed listing: they have failed, or what they
// read is to change or is gone.
func outdatedOutputs(plan *planner.Plan) map[string]bool {
	changing := map[resource.Key]bool{}
	for _, step := range slices.Concat(plan.Steps, plan.Later, plan.Held) {
		changing[step.Key] = true
	}
	for _, s := range plan.Statuses {
		if s.Reason == planner.ReasonNotFound {
			changing[s.Key] = true
		}
	}
	outdated := map[string]bool{}
	for _, s := range plan.Statuses {
		if s.Key.Kind == outputKind {
			outdated[s.Key.Name] = s.State == planner.Failed || slices.ContainsFunc(s.Needs, func(need resource.Key) bool { return changing[need] })
		}
	}
	return outdated
}

// OutputsUnderWay returns the outputs that hold while in.Plan is carried out, and if that is cut short: only the values that
// the plan leaves as they were are known.
func OutputsUnderWay(in Input) []Output {
	last := lastValues(in.LastOutputs)
	return mapped(outputsOf(in), func(o Output) Output {
		if o.Value != nil && !bytes.Equal(o.Value, last[o.Name]) {
			o.Value = nil
			o.Waits = "the pass that sets it has not ended"
		}
		return o
	})
}

// IsSoundOutput reports whether a resource is an output that has not failed. Such a one is never trouble by itself: if it
// waits, the cause is reported with the resource that it reads.
func IsSoundOutput(kind string, state planner.State) bool {
	return kind == outputKind && state != planner.Failed
}
