package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/report"
)

// postedComment is this owner's comment on a pull request, as last read or written. Its ID is zero if there is none.
type postedComment struct {
	forge.Comment
	// updated is the pull request's Updated when the comments were read.
	updated string
}

// sendPlans brings the comment and the status of each open pull request up to date.
func (f *forgeSink) sendPlans(ctx context.Context, round *forgeRound, reviews map[string]review) {
	if len(reviews) == 0 { // no previews have been made, or there is no branch that a pull request could have
		return
	}
	pulls, err := f.client.Pulls(ctx)
	if err != nil {
		round.goesOnAfter(fmt.Errorf("the list of pull requests: %w", err))
		return
	}
	// Anyone may open one from a fork, whose branches are not previewed.
	pulls = slices.DeleteFunc(pulls, func(p forge.Pull) bool { return p.Fork })
	slices.SortFunc(pulls, func(a, b forge.Pull) int { return b.Number - a.Number })
	f.cache.keepOnly(pulls)
	f.cache.forgetOne(pulls)

	// Two branches may be at one commit, which has only one status.
	judged := map[string]bool{}
	for _, withdrawn := range []bool{false, true} {
		for _, pull := range pulls {
			want, known := f.reviewFor(pull, reviews[pull.Branch])
			if !known || want.withdrawn != withdrawn || !f.mayWrite() {
				continue
			}
			f.cache.forgetIfUpdated(pull, want)
			if !round.goesOnAfter(aboutPull(pull, f.sendComment(ctx, pull, want))) {
				return
			}
			if want.verdict.Result == "" || judged[pull.Commit] {
				continue
			}
			judged[pull.Commit] = true
			if !round.goesOnAfter(aboutPull(pull, f.sendVerdict(ctx, pull, want))) {
				return
			}
		}
	}
}

func aboutPull(pull forge.Pull, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("pull request %d: %w", pull.Number, err)
}

// reviewFor returns what a pull request should show, given the review of its branch. That is not known while its head is about to
// be previewed.
func (f *forgeSink) reviewFor(pull forge.Pull, branch review) (want review, known bool) {
	tip := f.s.target.Load().tip
	base := f.s.previewBase.Load()
	switch {
	case pull.Base != f.watchedBranch():
		return f.withoutPlan(pull.Commit, "", "This is no longer to be merged into the watched branch."), true
	case tip == nil || base == nil:
		return review{}, false
	case branch.commit != pull.Commit:
		why := "Its newest commit gets a plan once the watched branch has had its pass."
		return f.withoutPlan(pull.Commit, report.ResultPending, why), base.target.tip != tip
	case !branch.unlisted:
		return branch, true
	}
	if _, err := f.s.repository.Open(pull.Commit); err == nil && f.s.repository.descends(tip.id, pull.Commit) {
		return f.withoutPlan(pull.Commit, report.ResultSuccess, nothingToMerge), true
	}
	why := "Only the newest branches get a plan. Push a commit to this one, or delete those that are done with."
	return f.withoutPlan(pull.Commit, report.ResultPending, why), true
}

func (f *forgeSink) sendVerdict(ctx context.Context, pull forge.Pull, r review) error {
	want := f.statusOf("plan", r.verdict, r.link)
	have, err := f.readStatus(ctx, f.cache.plans, pull.Head(), "plan")
	if err != nil || have == want {
		return err
	}
	return f.writeStatus(ctx, f.cache.plans, pull.Head(), want)
}

func (f *forgeSink) sendComment(ctx context.Context, pull forge.Pull, want review) (err error) {
	posted := f.cache.comments[pull.Number]
	delete(f.cache.comments, pull.Number) // after an error, the forge is asked what it has
	if posted == nil {
		posted, err = f.findComment(ctx, pull)
		if err != nil {
			return err
		}
	}
	if posted.ID != 0 && strings.TrimSpace(posted.Body) != want.comment {
		posted.Body = want.comment
		err = f.client.EditComment(ctx, pull.Number, posted.ID, want.comment)
		if forge.Is(err, forge.NotFound) {
			posted.ID, err = 0, nil
		}
	}
	if posted.ID == 0 && !want.withdrawn {
		posted.Comment, err = f.client.AddComment(ctx, pull.Number, want.comment)
	}
	if err == nil {
		f.cache.comments[pull.Number] = posted
	}
	return err
}

// findComment reads a pull request's comments. A call that got no answer may have left a second one of this owner's, which is emptied.
func (f *forgeSink) findComment(ctx context.Context, pull forge.Pull) (*postedComment, error) {
	comments, err := f.client.Comments(ctx, pull.Number)
	posted := &postedComment{updated: pull.Updated}
	for _, c := range comments {
		switch {
		case err != nil || !strings.HasPrefix(c.Body, report.CommentMarker(f.s.Owner)):
		case posted.ID == 0:
			posted.Comment = c
		default:
			err = f.client.EditComment(ctx, pull.Number, c.ID, "This was a copy of the plan in an earlier comment, which is kept up to date.")
		}
	}
	return posted, err
}

// keepOnly forgets what is no longer open.
func (m *forgeCache) keepOnly(pulls []forge.Pull) {
	numbers, heads := map[int]bool{}, map[string]bool{}
	for _, pull := range pulls {
		numbers[pull.Number] = true
		heads[pull.Commit] = true
	}
	maps.DeleteFunc(m.comments, func(number int, _ *postedComment) bool { return !numbers[number] })
	maps.DeleteFunc(m.plans, func(commit string, _ forge.Status) bool { return !heads[commit] })
}

// forgetIfUpdated forgets the comment and the status of a pull request that has changed since they were read. One that has no
// preview is not worth the calls.
func (m *forgeCache) forgetIfUpdated(pull forge.Pull, want review) {
	if posted := m.comments[pull.Number]; posted != nil && posted.updated != pull.Updated && !want.withdrawn {
		delete(m.comments, pull.Number)
		delete(m.plans, pull.Commit)
	}
}

// forgetOne forgets the comment and the status of one pull request at each call, in turn. The list of pull requests may not show that
// someone changed those, or that GitLab began a new pipeline, which lacks the status.
func (m *forgeCache) forgetOne(newestFirst []forge.Pull) {
	commented := slices.DeleteFunc(slices.Clone(newestFirst), func(p forge.Pull) bool {
		return m.comments[p.Number] == nil || m.comments[p.Number].ID == 0
	})
	if len(commented) == 0 {
		return
	}
	next := commented[max(slices.IndexFunc(commented, func(p forge.Pull) bool { return p.Number < m.reread }), 0)]
	m.reread = next.Number
	delete(m.comments, next.Number)
	delete(m.plans, next.Commit)
}
