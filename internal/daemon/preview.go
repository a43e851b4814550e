package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
)

const (
	// previewTime bounds the reading of one branch, and again its planning.
	previewTime = 20 * time.Second
	// maxPreviewGrowth bounds the resources that a branch may have beyond those of the watched one.
	maxPreviewGrowth = 5000
	// maxPreviewWarnings bounds those that are kept for each branch.
	maxPreviewWarnings = 50
)

// previewBase is the cloud and the state as one pass left them. Previews use it, because the next pass may be changing both.
type previewBase struct {
	target   *target
	snapshot *resource.Snapshot
	store    *statestore.Store
}

// candidate is a branch, merged into one revision and read.
type candidate struct {
	report.Preview
	into    *revision
	desired *reconcile.Desired
	// requests are those that its trailers make.
	requests []planner.Request
	// rendered is the preview of a branch that has no plan, kept in place of its errors, of which there may be very many.
	rendered []byte
	review   review
	// skip says that the branch gets no preview: merging it would change nothing, or it is unrelated, and so not meant to be merged.
	skip, unrelated bool
	// onlyApproves says that it has nothing to merge but approvals.
	onlyApproves bool
}

// preview works out what merging each other branch would do, and hands that to the sinks.
func (s *session) preview(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.cancelPreviews.Store(&cancel)
	v := s.previewBase.Load()
	if !s.Previews || s.Reports() == "" && s.forge == nil || v == nil || v.target.tip == nil || v.target.tip != s.target.Load().tip {
		return // the pass for the new revision calls again
	}
	tips := s.forge.otherTips()
	branches, omitted, err := s.repository.Branches(ctx)
	if err != nil {
		s.log.Debug("the previews stay as they are", "error", err)
		return
	}
	if omitted > s.omitted {
		s.log.Warn("only the newest branches get a preview; delete those that are done with", "without", omitted)
	}
	s.omitted = omitted
	var previews []branchPreview
	candidates := map[string]*candidate{}
	for _, branch := range branches {
		if ctx.Err() != nil {
			return
		}
		c := s.previewed[branch.Name]
		if c == nil || c.Commit != branch.ID || c.into != v.target.tip {
			c = s.readBranch(ctx, v, branch)
		}
		if branch.Err == nil {
			candidates[branch.Name] = c
		}
		preview := branchPreview{branch: branch.Name, commit: branch.ID, review: c.review}
		if c.desired != nil {
			planned := s.planBranch(ctx, v, c)
			preview.markdown = planned.Markdown()
			preview.review = s.forge.reviewOf(branch.ID, planned)
			if c.onlyApproves && planned.Plan != nil && planned.Plan.Approval == "" && planned.Unapproved == nil { // as after its squash
				preview.markdown = nil
				preview.review = s.forge.reviewOfCandidate(branch.ID, &candidate{skip: true})
			}
		} else if !c.skip {
			preview.markdown = c.rendered
		}
		previews = append(previews, preview)
	}
	if ctx.Err() == nil {
		s.previewed = candidates
		s.sinks.setPreviews(withUnlisted(previews, tips))
	}
}

func (s *session) readBranch(ctx context.Context, v *previewBase, branch source.Branch) *candidate {
	c := &candidate{into: v.target.tip}
	c.Preview = report.Preview{Branch: branch.Name, Commit: branch.ID, Into: *s.repository.branch.Load(), SignApproval: s.signsApprovals()}
	c.Errors = s.runIsolated(ctx, func(ctx context.Context) error {
		if branch.Err != nil {
			return branch.Err
		}
		merge, err := s.repository.Merge(ctx, v.target.tip.id, branch)
		if err != nil || merge.Outcome == source.Conflicting || merge.Outcome == source.Unrelated {
			c.Conflicts = merge.Conflicts
			c.unrelated = err == nil && merge.Outcome == source.Unrelated
			c.skip = c.unrelated
			return err
		}
		trailers, err := s.repository.BranchTrailers(ctx, v.target.tip.id, branch, s.repository.approvers)
		c.requests, c.Warnings = branchRequests(trailers.Replacements)
		if err != nil {
			return err
		}
		c.Trailers, err = branchApprovals(trailers.Approvals)
		if err != nil {
			return err
		}
		if merge.Outcome == source.AlreadyMerged { // its commits may still ask for something
			c.skip = len(c.requests)+len(c.Trailers) == 0
			c.onlyApproves = len(c.requests) == 0
			if !c.skip {
				c.desired = v.target.good.desired
			}
			return nil
		}
		desired, err := s.LoadUntrusted(ctx, merge.Revision.FS, s.repository.folder(), v.target.good.desired, v.target.good.size)
		if err != nil {
			return err
		}
		if len(desired.Resources) > len(v.target.good.desired.Resources)+maxPreviewGrowth {
			return fmt.Errorf("it adds more than %d resources, which is too many for a preview; run osgitops plan", maxPreviewGrowth)
		}
		c.desired = &reconcile.Desired{Resources: desired.Resources, LeftOut: desired.LeftOut}
		c.Warnings = append(c.Warnings, warnings(desired)...)
		if len(c.Warnings) > maxPreviewWarnings {
			c.Warnings = slices.Concat(c.Warnings[:maxPreviewWarnings], []string{"there are more; osgitops validate lists them all"})
		}
		return nil
	})
	// It may be another installation's status branch, grown too large. If each named the other's tip, they would commit for ever.
	if branch.Err != nil {
		c.Commit = ""
	}
	if c.desired == nil {
		tip := v.target.tip // this is kept while the tip stays, so it must not rest on a status that may be an earlier tip's
		c.Watched = report.Summarize(report.Input{Revision: report.Revision{Attempted: tip.id, Rejected: tip.refusal != nil}, Errors: []error{tip.refusal}})
		c.rendered = c.Markdown()
		c.review = s.forge.reviewOfCandidate(branch.ID, c)
		c.Errors, c.Conflicts, c.Watched = nil, nil, nil
	}
	return c
}

func (s *session) planBranch(ctx context.Context, v *previewBase, c *candidate) report.Preview {
	p := c.Preview
	p.Watched = s.statuses.lastFinished()
	request := reconcile.Request{Desired: c.desired.Resources, LeftOut: c.desired.LeftOut, Guards: s.guards(v.target.good), Unstored: c.requests}
	request.History = func() (map[resource.Key]resource.Policy, error) {
		former := map[resource.Key]resource.Policy{}
		for _, m := range v.target.good.desired.Manifests {
			former[s.Key(m)] = m.Policy
		}
		return former, nil
	}
	p.Errors = s.runIsolated(ctx, func(ctx context.Context) error {
		plan, unresolved, err := s.PlanUntrusted(ctx, v.store, v.snapshot, request, v.target.good.desired)
		if codes := countedCodes(c.Trailers); err == nil && slices.Contains(codes, plan.Approval) {
			p.Unapproved = plan
			request.Guards.Codes = codes
			plan, unresolved, err = s.PlanUntrusted(ctx, v.store, v.snapshot, request, v.target.good.desired)
		}
		p.Plan = plan
		p.Warnings = slices.Concat(p.Warnings, refusalsIn(plan, c.requests))
		if len(unresolved) > 0 {
			p.Warnings = append(slices.Clip(p.Warnings), "a preview resolves no new host name, such as "+unresolved[0]+
				", so what needs one is shown as waiting; osgitops plan shows the whole")
		}
		return err
	})
	return p
}

// runIsolated runs work with a timeout and turns a panic into an error, because anyone who can push may have written the branch.
func (s *session) runIsolated(ctx context.Context, work func(context.Context) error) (errs []error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.options.previewTime, errors.New("the preview took too long; run osgitops plan"))
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			errs = []error{fmt.Errorf("the preview met a fault in osgitops, which is worth reporting: %v", cause)}
		}
	}()
	if err := work(ctx); err != nil {
		return []error{cmp.Or(context.Cause(ctx), err)}
	}
	return nil
}

// warnings returns those of a revision, for a list whose heading says what they are.
func warnings(desired *reconcile.Desired) (texts []string) {
	for _, w := range desired.Warnings {
		w.Warning = false
		texts = append(texts, w.Error())
	}
	return texts
}
