// Package report turns plans and their outcomes into what people and programs read: text, JSON, Markdown, graphs, and the
// files of the status branch. It shows each part under the manifest or the machine that it belongs to.
//
// It trusts no text, whether from Git or from the cloud, and escapes it for each format. It reads nothing, and apart from
// Progress it has no clock, so the same input always gives the same bytes.
package report

import (
	"cmp"
	"errors"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// formatVersion is that of status.json and of a plan's JSON.
const formatVersion = 1

// State is the overall state of an installation.
type State string

// The states.
const (
	Synced      State = "synced"
	Progressing State = "progressing"
	Held        State = "held"
	Drifted     State = "drifted"
	Paused      State = "paused"
	Failed      State = "failed"
)

// Input is what a status is made from.
type Input struct {
	Owner    string
	Revision Revision
	// Plan is the last plan of the pass. It is nil if the pass could not begin.
	Plan *planner.Plan
	// Manifests give the labels, and each machine's cluster and role.
	Manifests []*resource.Manifest
	// Previous is the status of the pass before, if there is one, and Done what was done since. They give Corrected.
	Previous *Status
	Done     []Step
	// LastSeen is the newest earlier status, if there is one. It gives what a failed listing hides, and the way to a removed host.
	LastSeen *Status
	// LastOutputs are those that the state holds. They give the values that this pass could not read.
	LastOutputs []Output
	// Errors may be joined, or be resource.Problems: each becomes an entry of its own.
	Errors   []error
	Warnings []string
	// Rejected says that Errors are why the attempted revision is refused. resource.Problems say so by themselves.
	Rejected bool
	Paused   bool
	// Waiting says why changes are not being made, as in a dry run or outside a window.
	Waiting string
	// SignApproval says that a trailer counts only in a signed commit.
	SignApproval bool
	// Approvals are the codes that were given, and that no pass has acted on.
	Approvals []SeenApproval
	// Work is what the pass has done so far, if it has not ended. Plan is then Work's.
	Work *Work
}

// Status is status.json. All that is printed of it follows from its JSON.
type Status struct {
	Version  int    `json:"version"`
	Owner    string `json:"owner"`
	State    State  `json:"state"`
	Approval string `json:"approval,omitempty"`
	// SignApproval says that the code counts only in a signed commit.
	SignApproval bool     `json:"signApproval,omitempty"`
	Revision     Revision `json:"revision"`
	Paused       bool     `json:"paused,omitempty"`
	Waiting      string   `json:"waiting,omitempty"`
	Errors       []string `json:"errors"`
	Warnings     []string `json:"warnings"`
	// Held steps wait for a person, and Pending ones are all others that are not done.
	Held      []Step     `json:"held"`
	Pending   []Step     `json:"pending"`
	Resources []Resource `json:"resources"`
	// Unread says that the cloud has not been read since the state file was made, so the resources are not known.
	Unread bool `json:"unread,omitempty"`
	// Corrected has the most often corrected first.
	Corrected []Correction `json:"corrected,omitempty"`
	Outputs   []Output     `json:"outputs,omitempty"`
	// Rules are those of the host that match a step.
	Rules []Rule `json:"rules,omitempty"`
	// Approvals were given, and no pass has acted on them.
	Approvals []SeenApproval `json:"approvals,omitempty"`
	// Progress counts the machines of each group that is changing, and then the other changes of a pass that is under way.
	Progress []Completion `json:"progress,omitempty"`
	// Freshness is set only for those who ask for the status.
	Freshness *Freshness `json:"freshness,omitempty"`
	// Leadership is too, and only with a state in etcd.
	Leadership *Leadership `json:"leadership,omitempty"`

	// rejected says that the revision itself is at fault, for the commit that follows.
	rejected bool
	// underWay says that the pass has not ended, also for that commit.
	underWay bool
}

// Summarize makes the status of a pass.
func Summarize(in Input) *Status { return summarize(in, true) }

// summarize gives the resources their details only if asked to. A plan shows none, and they take most of the time and memory.
func summarize(in Input, withDetails bool) *Status {
	s := &Status{
		Version: formatVersion, Owner: in.Owner, Revision: in.Revision, Paused: in.Paused, Waiting: in.Waiting, Approvals: in.Approvals,
		Errors: []string{}, Warnings: append([]string{}, in.Warnings...), Held: []Step{}, Pending: []Step{}, Resources: []Resource{},
	}
	errs := in.Errors
	if plan := in.Plan; plan != nil {
		all := foldStatuses(plan.Statuses)
		s.Approval = plan.Approval
		s.Resources = addLastSeen(resourcesOf(plan, all, in.Manifests, withDetails), plan, in.LastSeen)
		errs = slices.Concat(errs, plan.Errors)
		s.SignApproval = in.SignApproval && plan.Approval != ""
		pending, held := splitHeld(stepsOf(plan, all))
		s.Pending = append(s.Pending, pending...)
		s.Held = append(s.Held, held...)
		s.Progress = completions(in, all, pending, held)
		s.Rules = rulesOf(plan.Rules)
		s.Warnings = append(s.Warnings, ruleWarnings(s.Rules)...)
		for _, at := range plan.Statuses {
			if at.Warning != "" {
				s.Warnings = append(s.Warnings, unitOf(at.Key, at.Path).String()+": "+at.Warning)
			}
		}
	}
	s.Unread = in.Plan == nil && (in.LastSeen == nil || in.LastSeen.Unread)
	s.Errors = distinct(messages(errs))
	s.Warnings = distinct(s.Warnings)
	s.Corrected = corrections(in, s.Resources)
	s.Outputs = outputsOf(in)
	_, invalid := errors.AsType[resource.Problems](errors.Join(in.Errors...))
	s.rejected = invalid || in.Rejected || in.Revision.Rejected
	s.State = s.state(in.Plan != nil)
	if in.Work != nil {
		in.Work.amend(s)
	}
	return s
}

func messages(errs []error) (texts []string) {
	for _, err := range errs {
		joined, isJoined := err.(interface{ Unwrap() []error })
		problems, isProblems := errors.AsType[resource.Problems](err)
		switch {
		case isJoined && errors.Join(joined.Unwrap()...).Error() == err.Error():
			texts = append(texts, messages(joined.Unwrap())...)
		case isProblems:
			for _, p := range problems {
				texts = append(texts, p.Error())
			}
		case err != nil:
			texts = append(texts, err.Error())
		}
	}
	return texts
}

// distinct drops repeats, and keeps the order.
func distinct(texts []string) []string {
	out := []string{}
	seen := map[string]bool{}
	for _, text := range texts {
		if key := stripVolatile(text); !seen[key] {
			out = append(out, text)
			seen[key] = true
		}
	}
	return out
}

func (s *Status) state(planned bool) State {
	switch {
	case len(s.Errors) > 0 || s.has(planner.Failed):
		return Failed
	case s.Paused:
		return Paused
	case len(s.Held) > 0:
		return Held
	case !planned || s.has(planner.Waiting) || slices.ContainsFunc(s.Pending, func(step Step) bool { return !step.Drift }):
		return Progressing
	case s.has(planner.Drifted):
		return Drifted
	case s.has(planner.Paused):
		return Paused
	}
	return Synced
}

func (s *Status) has(state planner.State) bool {
	return slices.ContainsFunc(s.Resources, func(r Resource) bool { return r.State == state })
}

// ExitCode is 1 if something failed or waits for something outside the manifests, else 3 if steps are held, else 0.
func (s *Status) ExitCode() int {
	switch {
	case len(s.Errors) > 0 || len(s.Troubled()) > 0:
		return 1
	case len(s.Held) > 0:
		return 3
	}
	return 0
}

// Troubled returns the resources that failed, then those that wait for something outside the manifests.
func (s *Status) Troubled() []Resource {
	found := filtered(s.Resources, func(r Resource) bool { return r.Stuck })
	slices.SortStableFunc(found, func(a, b Resource) int { return cmp.Compare(Severity(b.State), Severity(a.State)) })
	return found
}

// Drifting returns the resources that were changed outside Git.
func (s *Status) Drifting() []Resource {
	return filtered(s.Resources, func(r Resource) bool { return len(r.Drift) > 0 })
}

// Same reports whether two statuses say the same, apart from what differs between two tries that fail alike. other may be nil.
func (s *Status) Same(other *Status) bool {
	return s == other || other != nil && slices.Equal(s.normalized().JSON(), other.normalized().JSON())
}

// JSON is the status for programs.
func (s *Status) JSON() []byte {
	return encodeJSON(struct {
		*Status
		Losses Losses `json:"losses,omitzero"`
	}{s, s.Losses()})
}
