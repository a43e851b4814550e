package notify

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

var start = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

// story feeds passes to what was told, a minute apart, and restarts between any two of them.
type story struct {
	t      *testing.T
	stored []byte
	now    time.Time
	dryRun bool
	events []Event
}

// newStory begins with the revision r1 in sync.
func newStory(t *testing.T) *story {
	s := &story{t: t, stored: []byte("{}"), now: start}
	require.Empty(t, s.pass(synced("r1")), "a first start in sync is no news")
	return s
}

// pass returns the titles of a pass's events.
func (s *story) pass(status *report.Status, done ...report.Step) (titles []string) {
	var told Told
	require.NoError(s.t, json.Unmarshal(s.stored, &told))
	s.now = s.now.Add(time.Minute)
	next, events := told.After(Pass{Status: status, Done: done, DryRun: s.dryRun, Time: s.now})
	require.JSONEq(s.t, string(s.stored), string(encode(told)), "After changed its receiver")
	s.stored = encode(next)
	s.events = append(s.events, events...)
	for _, e := range events {
		titles = append(titles, strings.TrimPrefix(e.Title, "prod: "))
	}
	return titles
}

// idle repeats a pass for some hours, which must neither tell nor store anything.
func (s *story) idle(status *report.Status) {
	before := string(s.stored)
	for range 100 {
		s.now = s.now.Add(10 * time.Minute)
		require.Empty(s.t, s.pass(status))
		require.Equal(s.t, before, string(s.stored))
	}
}

func (s *story) last() Event { return s.events[len(s.events)-1] }

func (s *story) types() (types []Type) {
	for _, e := range s.events {
		types = append(types, e.Type)
	}
	return types
}

func statusAt(state report.State, attempted, applied string, resources ...report.Resource) *report.Status {
	return &report.Status{Owner: "prod", State: state, Revision: report.Revision{Attempted: attempted, Applied: applied}, Resources: resources}
}

func synced(revision string) *report.Status {
	return statusAt(report.Synced, revision, revision, web(planner.Ready, "", ""))
}

func web(state planner.State, reason, message string) report.Resource {
	stuck := state == planner.Failed || state == planner.Waiting && reason != planner.ReasonPending
	return report.Resource{Kind: "Machine", Name: "web", State: state, Reason: reason, Message: message, Stuck: stuck}
}

func refused(message string) *report.Status {
	return statusAt(report.Failed, "r1", "r1", web(planner.Failed, planner.ReasonRefused, message))
}

func broken(errs ...string) *report.Status {
	s := statusAt(report.Failed, "r1", "r1")
	s.Errors = errs
	return s
}

func created(name string) report.Step {
	return report.Step{Action: planner.Create, Kind: "Network", Name: name}
}

func deletedVolume(name string, gib int) report.Step {
	return report.Step{Action: planner.Delete, Kind: "Volume", Name: name, Losses: []report.Loss{{Kind: "Volume", Name: name, ID: name, GiB: gib}}}
}

func holding(revision, code string, steps ...report.Step) *report.Status {
	s := statusAt(report.Held, revision, "r1")
	s.Approval = code
	for _, step := range steps {
		step.Held = "it needs approval"
		for i := range step.Losses {
			step.Losses[i].Held = true
		}
		s.Held = append(s.Held, step)
	}
	return s
}

func TestARevisionIsToldOnceWithAllThatItsPassesDidAndLost(t *testing.T) {
	s := newStory(t)
	s.idle(synced("r1"))
	assert.Empty(t, s.pass(statusAt(report.Progressing, "r2", "r1"), deletedVolume("data", 40)))
	assert.Equal(t, []string{"applied r2: 1 created, 1 deleted"}, s.pass(synced("r2"), created("n")))
	assert.Equal(t, "deleted 1 volume, 40 GiB", s.last().Loss)
	assert.Contains(t, s.last().Text, "That deleted 1 volume, 40 GiB.")
	assert.Equal(t, []Step{{"create", "Network", "n"}, {"delete", "Volume", "data"}}, s.last().Steps)
	s.idle(synced("r2"))
	assert.Equal(t, []string{"applied r3: nothing to change"}, s.pass(synced("r3")))
	assert.Equal(t, []string{"applied r3: 1 created"}, s.pass(synced("r3"), created("n")), "work with no commit, as for a newer image")
}

func TestWhatIsDoneBesideAHoldOrAFailureIsToldOnceAsAPart(t *testing.T) {
	s := newStory(t)
	held := holding("r2", "c0de", deletedVolume("data", 40))
	assert.Equal(t, []string{"applied r2 in part: 1 created", "held at r2: 1 step for a person to decide"}, s.pass(held, created("n")))
	assert.True(t, s.events[0].Partial)
	s.idle(held)

	failing := refused("no valid host")
	failing.Revision.Attempted = "r3"
	assert.Equal(t, []string{"applied r3 in part: 1 created", "failed at r3: Machine/web"}, s.pass(failing, created("again")))
	for range 100 {
		require.Empty(t, s.pass(failing, created("again")), "each try does the step again")
	}
	assert.Equal(t, []string{"applied r3 in full", "recovered at r3"}, s.pass(synced("r3")))
}

func TestAStepThatTakesTwoPassesIsOneAndASecondRequestIsAnother(t *testing.T) {
	s := newStory(t)
	replaced := report.Step{Action: planner.Replace, Kind: "Machine", Name: "web", Losses: []report.Loss{{Kind: "Server", Name: "web", ID: "1"}}}
	begun := replaced
	begun.Partly = true
	s.pass(statusAt(report.Progressing, "r2", "r1"), begun)
	assert.Equal(t, []string{"applied r2: 1 replaced"}, s.pass(synced("r2"), report.Step{Action: planner.Create, Kind: "Machine", Name: "web"}))
	assert.Equal(t, "destroyed 1 server", s.last().Loss)

	another := report.Resource{Kind: "Volume", Name: "v", State: planner.Failed, Stuck: true}
	failing := statusAt(report.Failed, "r2", "r2", web(planner.Ready, "", ""), another)
	s.pass(failing)
	for range 2 {
		assert.Equal(t, []string{"applied r2 in part: 1 replaced"}, s.pass(failing, replaced))
	}
}

func TestALargeChangeDoesNotWaitInTheState(t *testing.T) {
	s := newStory(t)
	var done []report.Step
	for i := range 5000 {
		done = append(done, created(fmt.Sprint("n", i)))
	}
	assert.Equal(t, []string{"applied r2 in part: 5000 created"}, s.pass(statusAt(report.Progressing, "r2", "r1"), done...))
	assert.Less(t, len(s.stored), 20_000)
}

func TestADryRunNeverSaysApplied(t *testing.T) {
	s := newStory(t)
	s.dryRun = true
	assert.Empty(t, s.pass(synced("r2")))
	assert.Equal(t, []string{"failed at r1 (dry run)"}, s.pass(broken("the cloud is down")))
	planned := statusAt(report.Progressing, "r3", "r2")
	planned.Waiting = "this is a dry run"
	assert.Equal(t, []string{"recovered at r3 (dry run)"}, s.pass(planned))
}

func TestAHoldIsToldAgainOnlyWithAnotherCode(t *testing.T) {
	s := newStory(t)
	var steps []report.Step
	for i := range 30 {
		steps = append(steps, deletedVolume(fmt.Sprint("v", i), 30-i))
	}
	require.Len(t, s.pass(holding("r2", "c0de", steps...)), 1)
	assert.Equal(t, "c0de", s.last().Approval)
	assert.Equal(t, 20, s.last().MoreSteps)
	assert.Regexp(t, `(?s)Volume/v0 .*And 20 more: 20 volumes to delete.*deletes 30 volumes, 465 GiB.*Osgitops-Approve: c0de$`, s.last().Text)
	assert.Empty(t, s.pass(holding("r3", "c0de", steps...)))

	partlyRead := holding("r3", "half", steps[0])
	partlyRead.Errors = []string{"cannot list Server: Nova did not answer"}
	assert.Equal(t, []string{"failed at r3"}, s.pass(partlyRead))
	assert.Equal(t, []string{"recovered at r3"}, s.pass(holding("r3", "c0de", steps...)))

	require.Len(t, s.pass(holding("r4", "other", steps[0])), 1)
	s.pass(synced("r5"))
	require.Len(t, s.pass(holding("r6", "other", steps[0])), 1, "a revert was reverted")
	require.Len(t, s.pass(holding("r7", "", steps[0])), 1)
	assert.Contains(t, s.last().Text, "No approval code releases this.")
}

func TestTheSameErrorInAHundredPassesIsOneMessage(t *testing.T) {
	retrying := statusAt(report.Progressing, "r1", "r1", web(planner.Waiting, planner.ReasonPending, ""))
	for name, pass := range map[string]func(i int) *report.Status{
		"request ID": func(i int) *report.Status { return refused(fmt.Sprintf("Nova refused it (403, req-%x): no", i*977)) },
		"port": func(i int) *report.Status {
			return broken(fmt.Sprintf("read tcp 10.0.0.1:%d->10.0.0.2:443: reset", 40000+i))
		},
		"time": func(i int) *report.Status {
			return broken("the token expired at " + start.Add(time.Duration(i)*17*time.Hour).Format(time.RFC1123))
		},
		"try count": func(i int) *report.Status {
			return refused([]string{"Nova failed", "Nova failed after 1 try", fmt.Sprintf("Nova failed after %d tries", i)}[i%3])
		},
		"listings": func(i int) *report.Status {
			return broken("cannot list " + []string{"Port: Neutron failed on /ports", "Network, Subnet: Neutron failed on /networks"}[i%2])
		},
		"progressing": func(i int) *report.Status { return []*report.Status{refused("no"), retrying}[i%2] },
		"progressing after an error": func(i int) *report.Status {
			return []*report.Status{broken("no"), statusAt(report.Progressing, "r1", "r1")}[i%2]
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			for i := range 100 {
				s.pass(pass(i))
			}
			s.pass(pass(0))
			s.idle(pass(0))
			s.pass(synced("r1"))
			s.idle(synced("r1"))
			assert.Equal(t, []Type{Failed, Recovered}, s.types())
		})
	}
}

func TestAnotherErrorIsNewsButEverChangingOnesAreSpacedOut(t *testing.T) {
	s := newStory(t)
	s.pass(broken("the remote is down"))
	require.Len(t, s.pass(broken("the remote is down", "the login is refused")), 1)
	assert.Equal(t, []string{"the login is refused", "the remote is down"}, s.last().Errors)
	for i := range 100 {
		s.pass(broken(strings.Repeat("z", i+1)))
	}
	assert.Len(t, s.events, burst+1)
}

func TestEachRejectedCommitIsTold(t *testing.T) {
	s := newStory(t)
	for i := range 5 {
		rejected := broken("a.yaml:3: unknown field")
		rejected.Revision = report.Revision{Attempted: fmt.Sprint("bad", i), Applied: "r1", Enforced: "r1", Rejected: true}
		require.Equal(t, []string{fmt.Sprint("rejected bad", i)}, s.pass(rejected))
		assert.Contains(t, s.last().Text, "r1 is still enforced")
		require.Empty(t, s.pass(rejected))
	}
	assert.Equal(t, []string{"applied r2: nothing to change", "recovered at r2"}, s.pass(synced("r2")))
}

func TestAnErrorThatFlapsIsToldTwiceAndItsEndOnceItHasSettled(t *testing.T) {
	s := newStory(t)
	for range 100 {
		s.pass(refused("no"))
		s.pass(synced("r1"))
	}
	require.Equal(t, []Type{Failed, Recovered, Failed}, s.types())
	assert.Contains(t, s.last().Text, "comes and goes")
	s.now = s.now.Add(recoveryDelay)
	assert.Equal(t, []string{"recovered at r1"}, s.pass(synced("r1")))

	s.idle(synced("r1"))
	s.pass(refused("no"))
	assert.Equal(t, []string{"recovered at r1"}, s.pass(synced("r1")), "hours later it is a new failure")
}

func TestWhatOnlyHidesAFailureIsNoRecovery(t *testing.T) {
	paused := statusAt(report.Paused, "r1", "r1")
	paused.Paused = true
	closed := statusAt(report.Progressing, "r1", "r1", web(planner.Waiting, planner.ReasonPending, ""))
	closed.Waiting = "the window opens on Monday"
	for name, status := range map[string]*report.Status{
		"a pause":         paused,
		"policy.paused":   statusAt(report.Paused, "r1", "r1", web(planner.Paused, planner.ReasonPaused, "")),
		"a closed window": closed,
	} {
		s := newStory(t)
		s.pass(refused("no"))
		s.idle(status)
		assert.Empty(t, s.pass(refused("no")), name)
	}
}

func TestAWaitIsAFailureIfItWillNotEndByItselfOrHasLastedLong(t *testing.T) {
	s := newStory(t)
	assert.Len(t, s.pass(statusAt(report.Progressing, "r2", "r1", web(planner.Waiting, planner.ReasonQuota, "needs 8 cores"))), 1)

	s = newStory(t)
	building := statusAt(report.Progressing, "r2", "r1", web(planner.Waiting, planner.ReasonBusy, "OpenStack has it as BUILD"))
	assert.Empty(t, s.pass(building))
	s.now = s.now.Add(longWait)
	assert.Equal(t, []string{"failed at r2: Machine/web"}, s.pass(building))
	s.idle(building)
}

func TestDriftThatKeepsComingBackIsToldTwice(t *testing.T) {
	s := newStory(t)
	drift := func(field string, from int) report.Step {
		return report.Step{Action: planner.Update, Kind: "Network", Name: "n", Drift: true, Changes: []report.Change{{Field: field, From: from, To: 0}}}
	}
	for i := range 500 {
		s.pass(synced("r1"), drift("mtu", i))
	}
	require.Equal(t, []Type{DriftCorrected, DriftCorrected}, s.types())
	assert.Contains(t, s.last().Text, "another program")
	assert.Equal(t, []string{"corrected drift in Network/n"}, s.pass(synced("r1"), drift("description", 1)))
	s.idle(synced("r1"))
	assert.Len(t, s.pass(synced("r1"), drift("mtu", 1)), 1)
}

func TestOnlyARepairThatWasFinishedIsToldAsOne(t *testing.T) {
	s := newStory(t)
	repair := report.Step{Action: planner.Replace, Kind: "Machine", Name: "web", Repair: true, Partly: true}
	for _, why := range []planner.NotRepaired{planner.NotRepairedWaiting, planner.NotRepairedTurn, planner.NotRepairedPending} {
		unhealthy := refused("unhealthy: " + string(why))
		unhealthy.Resources[0].NotRepaired = why
		s.pass(unhealthy, repair)
	}
	repair.Partly = false
	s.pass(synced("r1"), repair)
	assert.Equal(t, []Type{Failed, Repaired, Recovered}, s.types())
}

func TestACallThatIsRefusedForQuotaIsAFailureThoughItIsTriedInEachPass(t *testing.T) {
	s := newStory(t)
	waiting := statusAt(report.Progressing, "r2", "r1", web(planner.Waiting, planner.ReasonRefused, "Cinder refused it (413): VolumeLimitExceeded"))
	require.Equal(t, []string{"failed at r2: Machine/web"}, s.pass(waiting))
	require.NotContains(t, s.last().Text, "had been applied")
	s.idle(waiting)
	s.pass(synced("r2"), created("web"))
	require.Equal(t, []Type{Failed, Applied, Recovered}, s.types())
}

func TestAFailureAfterARevisionWasAppliedSaysSo(t *testing.T) {
	s := newStory(t)
	s.pass(broken("cannot reach the remote"))
	require.Contains(t, s.last().Text, "r1 had been applied in full before this.")
}

func TestAHoldNamesTheApprovalThatDidNotCount(t *testing.T) {
	s := newStory(t)
	held := holding("r2", "3f9c2a71d0b4", deletedVolume("data", 40))
	held.Approvals = []report.SeenApproval{{Code: "341ba10e972c", Ignored: "it is out of date"}}
	s.pass(held)
	require.Contains(t, s.last().Text, "The approval 341ba10e972c was seen, and does not count")
}

func TestDriftThatIsLeftToAPersonIsToldOnce(t *testing.T) {
	drifted := func(field string) *report.Status {
		r := web(planner.Drifted, planner.ReasonDrift, field+" is left as it is")
		r.Drift = []report.Change{{Field: field}}
		return statusAt(report.Drifted, "r1", "r1", r)
	}
	told := []string{"drift in Machine/web is left as it is"}
	s := newStory(t)
	require.Equal(t, told, s.pass(drifted("tags")))
	require.Equal(t, []string{"Machine/web: tags is left as it is"}, s.last().Errors)
	s.idle(drifted("tags"))

	for range 5 {
		require.Empty(t, s.pass(synced("r1")))
		require.Empty(t, s.pass(drifted("tags")), "drift that comes and goes")
	}
	require.Equal(t, told, s.pass(drifted("flavor")), "another field")

	s.pass(synced("r1"))
	s.idle(synced("r1"))
	require.Equal(t, told, s.pass(drifted("flavor")), "it had stayed away")
}
