package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

const (
	// failureQuietPeriod is how long a failure must stay away to count as a new one.
	failureQuietPeriod = time.Hour
	// recoveryDelay is how long a failure that has come back must stay away before the recovery is told.
	recoveryDelay = 30 * time.Minute
	// longWait is how long resources may wait, with nothing getting done, before that counts as a failure.
	longWait = 30 * time.Minute
	// After burst messages about one revision, further ones are burstGap apart. That catches errors whose words keep changing.
	burst    = 3
	burstGap = time.Hour
)

// toldFailures is what has been told of errors.
type toldFailures struct {
	// Known are the failures that were told of, by their fingerprints.
	Known map[string]knownFailure `json:"known,omitempty"`
	// Since is when the first of them was told. It is zero once the recovery has been.
	Since time.Time `json:"since,omitzero"`
	// Flaps says that a failure has come back soon after its recovery.
	Flaps bool `json:"flaps,omitempty"`
	// Quiet is since when passes have shown no failure at all, while the recovery has not been told.
	Quiet time.Time `json:"quiet,omitzero"`
	// Count is the number of messages about Revision, and Last is the time of the newest.
	Revision string    `json:"revision,omitempty"`
	Count    int       `json:"count,omitempty"`
	Last     time.Time `json:"last,omitzero"`
	// Waiting is since when resources have waited with nothing getting done.
	Waiting time.Time `json:"waiting,omitzero"`
}

type knownFailure struct {
	// Resource is a Kind/name, or empty for an error of the whole pass.
	Resource string `json:"resource,omitempty"`
	// Gone is when a pass first showed that it is over.
	Gone time.Time `json:"gone,omitzero"`
}

func (t toldFailures) after(p Pass) (toldFailures, []Event) {
	switch waits := slices.ContainsFunc(p.Status.Troubled(), func(r report.Resource) bool { return !isFailing(r) }); {
	case !waits:
		t.Waiting = time.Time{}
	case t.Waiting.IsZero() || slices.ContainsFunc(p.Done, isAskedFor):
		t.Waiting = p.Time
	}
	failures := failuresOf(p.Status, !t.Waiting.IsZero() && p.Time.Sub(t.Waiting) >= longWait)
	if len(failures) == 0 && t.Since.IsZero() {
		return t, nil
	}
	t.Known = t.withEnded(p, failures)
	if len(failures) == 0 {
		return t.afterRecovery(p)
	}
	t.Quiet = time.Time{}
	return t.afterFailures(p, failures)
}

// withEnded returns the known failures with those marked that a pass shows to be over. A pause shows nothing, nor does another try.
func (t toldFailures) withEnded(p Pass, failures []failure) map[string]knownFailure {
	s := p.Status
	present := map[string]bool{}
	for _, f := range failures {
		present[f.fingerprint] = true
	}
	notReady := map[string]bool{}
	for _, r := range s.Resources {
		if r.State != planner.Ready && r.State != planner.Drifted {
			notReady[r.Key()] = true
		}
	}
	known := map[string]knownFailure{}
	maps.Copy(known, t.Known)
	for id, k := range known {
		hidden := k.Resource != "" && (notReady[k.Resource] || len(s.Errors) > 0)
		if k.Gone.IsZero() && !present[id] && !hidden && isConclusive(s) {
			k.Gone = p.Time
			known[id] = k
		}
	}
	return known
}

// isConclusive reports whether a status shows how things have turned out. Steps that may not be done do not keep it from that.
func isConclusive(s *report.Status) bool {
	return !s.Paused && (s.State != report.Progressing || s.Waiting != "")
}

func (t toldFailures) afterRecovery(p Pass) (toldFailures, []Event) {
	s := p.Status
	lasts := func(k knownFailure) bool { return k.Gone.IsZero() }
	if !isConclusive(s) || slices.ContainsFunc(slices.Collect(maps.Values(t.Known)), lasts) {
		return t, nil
	}
	if t.Quiet.IsZero() {
		t.Quiet = p.Time
	}
	// A new commit is a person's answer to the failure, so there is no need to wait and see.
	if t.Flaps && s.Revision.Attempted == t.Revision && p.Time.Sub(t.Quiet) < recoveryDelay {
		return t, nil
	}
	e := p.event(Recovered, "recovered"+at(s.Revision.InForce()))
	e.Text = sentences(revisionLine(s, e.Revision), "What failed at "+clock(t.Since)+" is over.", "Resources: "+s.StateCounts()+".", s.ReadOnlyReason())
	t.Since = time.Time{}
	t.Quiet = time.Time{}
	t.Flaps = false
	return t, []Event{e}
}

func (t toldFailures) afterFailures(p Pass, failures []failure) (toldFailures, []Event) {
	isOld := func(_ string, k knownFailure) bool {
		return !k.Gone.IsZero() && p.Time.Sub(k.Gone) >= failureQuietPeriod
	}
	isNew := func(f failure) bool {
		k, known := t.Known[f.fingerprint]
		return !known || isOld("", k)
	}
	begins := t.Since.IsZero()
	freshRevision := p.Status.Revision.Attempted != t.Revision
	if freshRevision && (begins || slices.ContainsFunc(failures, isNew)) {
		t.Revision = p.Status.Revision.Attempted
		t.Count = 0
	}
	tracked := failures[:min(len(failures), maxRemembered/2)]
	hasNews := slices.ContainsFunc(tracked, isNew)
	rested := p.Time.Sub(t.Last) >= burstGap
	tells := begins || hasNews && (t.Count < burst || rested)
	// The new ones come first, since a message has room for only a few.
	ordered := slices.Concat(slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return !isNew(f) }),
		slices.DeleteFunc(slices.Clone(failures), isNew))
	if tells {
		if begins && rested {
			t.Count = 0
		}
		if begins {
			t.Since = p.Time
			t.Flaps = !hasNews && !freshRevision || t.Count >= burst
		}
		t.Count++
		t.Last = p.Time
		maps.DeleteFunc(t.Known, isOld)
		if len(t.Known)+len(tracked) > maxRemembered {
			clear(t.Known)
		}
	}
	for _, f := range tracked {
		if tells || !isNew(f) {
			t.Known[f.fingerprint] = knownFailure{Resource: f.key()}
		}
	}
	if !tells {
		return t, nil
	}
	return t, []Event{failedEvent(p, ordered, begins && t.Flaps)}
}
