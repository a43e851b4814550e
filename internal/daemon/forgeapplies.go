package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/report"
)

// sendApplies gives the commits of the ledger their statuses. It goes from the oldest, so that a success on the forge vouches for
// all that is below it, should the ledger be lost.
func (f *forgeSink) sendApplies(ctx context.Context, round *forgeRound) {
	l := f.ledger
	if err := f.searchForge(ctx); err != nil {
		round.goesOnAfter(fmt.Errorf("the statuses of earlier commits: %w", err))
		return
	}
	done := map[string]bool{}
	for i := 0; i < len(l.Commits) && f.mayWrite(); i++ {
		e := &l.Commits[i]
		err := f.sendApply(ctx, e)
		// The forge may have dropped the commit, or take no more statuses for it. That does not get better, nor hold for the others.
		hopeless := forge.Is(err, forge.Refused) || forge.Is(err, forge.NotFound) && !f.s.repository.descends(l.Tip, e.ID)
		done[e.ID] = e.Final && (err == nil || hopeless)
		if err != nil {
			err = fmt.Errorf("the status of commit %.7s: %w", e.ID, err)
		}
		if !round.goesOnAfter(err) || err != nil && !hopeless {
			break
		}
	}
	l.Commits = slices.DeleteFunc(l.Commits, func(e ledgerEntry) bool { return done[e.ID] })
	maps.DeleteFunc(f.cache.applies, func(id string, _ forge.Status) bool { return l.index(id) < 0 })
}

func (f *forgeSink) sendApply(ctx context.Context, e *ledgerEntry) error {
	on := f.watchedCommit(e.ID)
	want := f.statusOf("apply", e.Verdict, f.link("README.md"))
	have, err := f.readStatus(ctx, f.cache.applies, on, "apply")
	if err != nil || have != want && !e.mayReplace(report.Result(have.State)) {
		return err
	}
	e.Told = true // also if the call gets no answer
	if have != want {
		err = f.writeStatus(ctx, f.cache.applies, on, want)
	}
	e.Again = e.Again && err != nil
	return err
}

func (f *forgeSink) watchedCommit(id string) forge.Commit {
	return forge.Commit{ID: id, Branch: f.watchedBranch()}
}

// watchedBranch returns its name. That may be unknown until the remote has answered.
func (f *forgeSink) watchedBranch() string {
	if name := f.s.repository.branch.Load(); name != nil {
		return *name
	}
	return f.s.Branch
}

// searchForge gives a new ledger the commits that came after the last success on the forge, as when the state file was lost.
// Where the forge has no status of this owner's, it is being used for the first time, and the history stays without.
func (f *forgeSink) searchForge(ctx context.Context) error {
	l := f.ledger
	if l.SearchFrom == "" {
		return nil
	}
	history, _ := f.s.repository.Span(l.SearchFrom, "") // without a history there is nothing to search
	var unfinished []string
	for i, id := range history.Commits[:min(len(history.Commits), maxSkipped+1)] {
		have, err := f.readStatus(ctx, f.cache.applies, f.watchedCommit(id), "apply")
		if err != nil && !forge.Is(err, forge.NotFound) && !forge.Is(err, forge.Refused) {
			return err
		}
		if have.State == forge.Success {
			since, _ := f.s.repository.Span(l.SearchFrom, id)
			unfinished = since.Commits
			break
		}
		if have.State != "" {
			unfinished = history.Commits[:i+1]
		}
	}
	l.Commits = append(l.followers(unfinished), l.Commits...)
	l.SearchFrom = ""
	l.updateFollowers()
	return nil
}
