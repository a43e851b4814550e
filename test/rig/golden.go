package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
)

// goldenFolder holds one file for each test, with the plan that each of its passes began with. Only a package that has this
// folder is checked. To write the files again: RECORD_PLANS=1 go test ./test/conformance
const goldenFolder = "testdata/plans"

// transcripts holds the transcript of each running test, which all its projects share.
var transcripts sync.Map

// transcript collects the plans of one test.
type transcript struct {
	mu    sync.Mutex
	plans []string
}

// transcriptOf returns the test's transcript, which is compared with its golden file when the test ends. It returns nil in a
// package that keeps no golden files.
func transcriptOf(t testing.TB) *transcript {
	_, err := os.Stat(goldenFolder)
	if err != nil {
		return nil
	}
	stored, known := transcripts.LoadOrStore(t, &transcript{})
	plans := stored.(*transcript)
	if !known {
		t.Cleanup(func() {
			transcripts.Delete(t)
			plans.compare(t)
		})
	}
	return plans
}

func (s *transcript) add(plan string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plans = append(s.plans, plan)
}

func (s *transcript) compare(t testing.TB) {
	if t.Failed() || t.Skipped() || len(s.plans) == 0 {
		return
	}
	name := regexp.MustCompile(`[^\w-]+`).ReplaceAllString(t.Name(), ".")
	file := filepath.Join(goldenFolder, name+".txt")
	text := "plan\n" + strings.Join(s.plans, "plan\n")
	if os.Getenv("RECORD_PLANS") != "" {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	}
	golden, err := os.ReadFile(file)
	require.NoError(t, err, "record the plans of a new test with RECORD_PLANS=1")
	assert.Equal(t, string(golden), text, "the plans differ from %s", file)
}

// Pass runs a pass, and adds its first plan to the transcript. Passes that only wait for the cloud are left out, because their
// number depends on timing.
func (p *Project) Pass(ctx context.Context, request reconcile.Request) (*reconcile.Result, error) {
	if p.shortcuts != nil && !request.ReadOnly {
		return p.passWithShortcuts(ctx, request)
	}
	result, err := p.Reconciler.Pass(ctx, request)
	if p.transcript != nil && result != nil && !p.polling {
		p.transcript.add(p.describe(result.First))
	}
	return result, err
}

// StopTranscript leaves the plans that follow out of the golden file. It is for plans that depend on which of two parallel
// creates ended first.
func (p *Project) StopTranscript() { p.transcript = nil }

// Sorted ranges over a table of cases in the order of its keys, so that their plans come in the same order in every run.
func Sorted[V any](cases map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(cases)) {
			if !yield(key, cases[key]) {
				return
			}
		}
	}
}

// varying matches what differs between runs, or depends on the order of parallel creates: IDs, allocated addresses, ports on
// loopback and times.
var varying = regexp.MustCompile(strings.Join([]string{
	`[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}`,
	`fa:16:3e(:[0-9a-f]{2}){3}`,
	`127\.0\.0\.1:\d+`,
	`\b(\d+\.){3}[1-9]\d*\b`,
	`\b\d\d:\d\d:\d\d\b`,
}, "|"))

// describe gives a plan as sorted lines: its steps, its operations with their order, and all that is not simply ready.
func (p *Project) describe(plan *planner.Plan) string {
	var lines []string
	for list, steps := range map[string][]*planner.Step{"step": plan.Steps, "step later": plan.Later, "step held": plan.Held} {
		for _, step := range steps {
			lines = append(lines, list+" "+describeStep(step))
		}
	}
	for _, op := range plan.Ops {
		lines = append(lines, "op "+describeOp(op))
	}
	for _, s := range plan.Statuses {
		details := nonEmpty("warning", s.Warning, "drift", describeChanges(s.Drift))
		if s.State != planner.Ready && s.Reason != planner.ReasonPending || details != "" {
			lines = append(lines, fmt.Sprintf("status %s %s%s%s", s.Key, s.State, nonEmpty("reason", s.Reason, "message", s.Message), details))
		}
	}
	for _, err := range plan.Errors {
		lines = append(lines, "error "+err.Error())
	}
	for i, line := range lines {
		line = strings.ReplaceAll(line, p.Name, "NAME")
		lines[i] = "  " + varying.ReplaceAllString(line, "*") + "\n"
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func describeStep(s *planner.Step) string {
	var losses []string
	for _, loss := range s.Losses {
		losses = append(losses, loss.Kind+"/"+loss.Name)
	}
	return fmt.Sprintf("%s %s%s", s.Action, s.Key, nonEmpty("summary", s.Summary, "reason", s.Reason, "changes", describeChanges(s.Changes),
		"drift", s.Drift, "held", s.Held, "waits", s.Waits, "protected", s.Protected, "loses", losses))
}

// describeChanges sorts the entries of lists, because a set of references is shown in the order of their IDs.
func describeChanges(changes []planner.Change) (lines []string) {
	show := func(value any) string {
		if value == nil {
			return "none"
		}
		list, isList := value.([]any)
		if !isList {
			return fmt.Sprint(value)
		}
		var entries []string
		for _, entry := range list {
			entries = append(entries, varying.ReplaceAllString(fmt.Sprint(entry), "*"))
		}
		slices.Sort(entries)
		return fmt.Sprint(entries)
	}
	for _, change := range changes {
		lines = append(lines, fmt.Sprintf("%s: %s → %s", change.Field, show(change.From), show(change.To)))
	}
	return lines
}

// describeOp names only the nearest operations that one follows, so an edge that other edges imply makes no difference.
func describeOp(op *planner.Op) string {
	name := func(op *planner.Op) string {
		if op.Interim {
			return fmt.Sprintf("%s %s (interim)", op.Verb, op.Key)
		}
		return fmt.Sprintf("%s %s", op.Verb, op.Key)
	}
	// Security groups can use each other, and which of them goes first is then a matter of chance.
	follows := func(op *planner.Op) []*planner.Op {
		return slices.DeleteFunc(slices.Clone(op.After), func(before *planner.Op) bool {
			return op.Verb == planner.OpDelete && before.Verb == planner.OpDelete && op.Kind == before.Kind
		})
	}
	implied := map[*planner.Op]bool{}
	var visit func(*planner.Op)
	visit = func(op *planner.Op) {
		for _, before := range follows(op) {
			if !implied[before] {
				implied[before] = true
				visit(before)
			}
		}
	}
	for _, before := range follows(op) {
		visit(before)
	}
	var after []string
	for _, before := range follows(op) {
		if !implied[before] {
			after = append(after, varying.ReplaceAllString(name(before), "*"))
		}
	}
	slices.Sort(after)
	return name(op) + nonEmpty("after", slices.Compact(after), "digest", digestOf(op))
}

// digestOf returns the digest in the operation's marker, unless the manifest holds a value that varies.
func digestOf(op *planner.Op) string {
	if op.Marker == nil || op.Resource == nil || varying.MatchString(resource.Written(op.Resource.Spec)) {
		return ""
	}
	return op.Marker.Digest
}

// nonEmpty formats pairs of a label and a value, and leaves out those whose value is empty or false.
func nonEmpty(pairs ...any) string {
	var text strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		value, _ := json.Marshal(pair[1])
		if !slices.Contains([]string{`""`, "null", "[]", "false"}, string(value)) {
			fmt.Fprintf(&text, " %s=%s", pair[0], value)
		}
	}
	return text.String()
}
