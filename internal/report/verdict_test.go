package report_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

func planWithServer(state planner.State, reason, message string) *planner.Plan {
	key := resource.Key{Kind: "Server", Name: "db"}
	return &planner.Plan{Statuses: []*planner.ResourceStatus{{Key: key, State: state, Reason: reason, Message: message}}}
}

func inWords(v report.Verdict) string { return string(v.Result) + ": " + v.Reason }

func TestTheVerdictOnABranch(t *testing.T) {
	broken := planWithServer(planner.Failed, planner.ReasonError, "it is in ERROR")
	watched := report.Summarize(report.Input{Plan: broken})
	denied := &planner.Plan{Rules: []planner.RuleMatch{
		{Key: resource.Key{Kind: "Server", Name: "db"}, Ruling: planner.Ruling{Rule: "small", Verdict: planner.RuleDenies, Message: "Too large."}},
	}}
	for want, preview := range map[string]report.Preview{
		"success: Nothing to do: the cloud matches the manifests.": {Plan: &planner.Plan{}},
		"success: 2 to create.": {Plan: crowdedPlan(2, 0)},
		"success: Held until approved with 3f9c2a71d0b4: 1 to delete.":              {Plan: crowdedPlan(0, 1)},
		"success: Nothing can be done now; 1 resource cannot go on.":                {Plan: broken},
		"failure: Blocked: Server/db: no such image":                                {Plan: planWithServer(planner.Waiting, planner.ReasonNotFound, "no such image")},
		"failure: It conflicts with the watched branch in a.yaml (and 1 other)":     {Conflicts: []string{"a.yaml", "b.yaml"}},
		"failure: Denied: Server/db, by the rule small: Too large.":                 {Plan: denied},
		"failure: There is no plan: a.yaml:1: bad":                                  {Errors: []error{errors.New("a.yaml:1: bad")}},
		"pending: The plan is not whole yet: cannot list Server: Nova failed (503)": {Plan: &planner.Plan{Errors: []error{errors.New("cannot list Server: Nova failed (503, req-1)")}}},
	} {
		preview.Watched = watched
		require.Equal(t, want, inWords(preview.Verdict()))
	}
}

func TestTheVerdictOnACommit(t *testing.T) {
	open := report.Revision{Attempted: newCommit, Applied: oldCommit}
	down := []error{errors.New("it is down")}
	for want, in := range map[string]report.Input{
		"success: Applied in full.":                       {Revision: report.Revision{Attempted: newCommit, Applied: newCommit}, Errors: down},
		"failure: Rejected: it is down":                   {Revision: report.Revision{Attempted: newCommit, Rejected: true}, Errors: down},
		"failure: Failed: it is down":                     {Revision: open, Errors: down},
		"failure: Failed: Server/db: over quota":          {Revision: open, Plan: planWithServer(planner.Waiting, planner.ReasonQuota, "over quota")},
		"pending: Under way.":                             {Revision: open, Plan: planWithServer(planner.Waiting, planner.ReasonBusy, "it is building")},
		"pending: Changes wait: the window opens on Mon.": {Revision: open, Plan: crowdedPlan(1, 0), Waiting: "the window opens on Mon"},

		"pending: Paused: nothing is changed until someone runs osgitops resume.":                              {Revision: open, Plan: crowdedPlan(1, 0), Paused: true},
		"pending: Held until a commit has Osgitops-Approve: 3f9c2a71d0b4 (deletes 1 volume, 1 GiB: Volume/v0)": {Revision: open, Plan: crowdedPlan(0, 1)},
		"pending: Seen: it has not been compared with the cloud yet.":                                          {Revision: report.Revision{Attempted: newCommit, Pending: true}},
	} {
		require.Equal(t, want, inWords(report.Summarize(in).Verdict()))
	}
}
