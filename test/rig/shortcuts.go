package rig

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Shortcuts is what a project keeps between passes, as a daemon does.
type Shortcuts struct {
	// FullInterval is the daemon's setting.
	FullInterval time.Duration
	// HeadStarts counts the plans that were carried out on part of an old snapshot.
	HeadStarts int

	previous *reconcile.Result
	// store is the state that previous was made with.
	store *statestore.Store
}

// TakeShortcuts makes each later pass follow the one before, as those of a daemon with --full-interval do.
func (p *Project) TakeShortcuts() *Shortcuts {
	p.shortcuts = &Shortcuts{FullInterval: time.Hour}
	return p.shortcuts
}

// passWithShortcuts runs a pass, and fails the test if anything but a create of something new rests on a shortcut.
func (p *Project) passWithShortcuts(ctx context.Context, request reconcile.Request) (*reconcile.Result, error) {
	s := p.shortcuts
	old := map[*resource.Object]bool{}
	if s.previous != nil && s.store == p.Store {
		request.Previous = s.previous
		for _, listing := range s.previous.Snapshot.Listings {
			for _, object := range listing.Objects {
				old[object] = true
			}
		}
	}
	request.FullInterval = s.FullInterval
	request.Confirm = nil
	request.Permit = func(plan *planner.Plan, snapshot *resource.Snapshot) bool {
		if len(plan.Ops) == 0 {
			return true
		}
		assert.Zero(p.T, snapshot.ReuseFor, "a write rests on a reused listing")
		if !hasAnyOf(snapshot, old) {
			return true
		}
		s.HeadStarts++
		records := p.Store.Records()
		for _, op := range plan.Ops {
			isNew := op.Verb == planner.OpCreate && records[op.Key] == nil
			onlyMarks := op.Verb == planner.OpUpdate && len(op.Step.Changes) == 0 && !old[op.Object]
			assert.True(p.T, isNew || onlyMarks, "%s of %s rests on an old listing", op.Verb, op.Key)
		}
		return true
	}
	s.previous = nil
	result, err := p.Reconciler.Pass(ctx, request)
	if err == nil {
		s.previous = result
		s.store = p.Store
	}
	return result, err
}

func hasAnyOf(snapshot *resource.Snapshot, objects map[*resource.Object]bool) bool {
	for _, listing := range snapshot.Listings {
		if slices.ContainsFunc(listing.Objects, func(o *resource.Object) bool { return objects[o] }) {
			return true
		}
	}
	return false
}
