package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
)

// ancestry stands for a commit, and reports whether another is among its ancestors.
type ancestry func(id string) bool

// fate gathers what the commits, newest first, say of one manifest.
type fate struct {
	onDelete, renamedFrom string
	protect               bool
	// last is the newest trusted commit that had the manifest, and lifted the newest that said protect: false.
	last, lifted ancestry
}

// add takes the manifest's policy in an earlier or a parallel commit. Of two that do not follow each other, the safer holds.
func (f *fate) add(id string, c ancestry, trusted bool, policy reconcile.SeenPolicy) {
	overruled := func(by ancestry) bool { return by != nil && by(id) }
	if !overruled(f.last) {
		f.onDelete = reconcile.Safer(f.onDelete, policy.OnDelete)
	}
	if policy.Protect != nil && *policy.Protect && !overruled(f.lifted) {
		f.protect = true
	}
	f.renamedFrom = cmp.Or(f.renamedFrom, policy.RenamedFrom)
	if trusted && f.last == nil {
		f.last = c
	}
	if trusted && f.lifted == nil && policy.Protect != nil && !*policy.Protect {
		f.lifted = c
	}
}

func (f *fate) policy(key resource.Key) reconcile.SeenPolicy {
	policy := reconcile.SeenPolicy{Key: key, OnDelete: f.onDelete, Trusted: f.last != nil, RenamedFrom: f.renamedFrom}
	if f.protect || f.lifted != nil {
		policy.Protect = &f.protect
	}
	return policy
}

// policiesOf returns the last policy of each manifest in some commits of a span that starts after base. If some commits went
// unread, it returns what the others say, and an error.
func (r *repository) policiesOf(ctx context.Context, commits []string, span source.Span, base string) (reconcile.Policies, error) {
	var unread error
	if span.Truncated {
		unread = fmt.Errorf("more than %d commits arrived at once", source.MaxHistory)
	}
	afterBase := map[string]bool{base: true}
	for _, id := range slices.Backward(span.Commits) {
		afterBase[id] = slices.ContainsFunc(span.Parents[id], func(parent string) bool { return afterBase[parent] })
	}

	fates := map[resource.Key]*fate{}
	for _, id := range commits {
		stated, valid, err := r.policiesAt(ctx, id)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			unread = cmp.Or(unread, fmt.Errorf("commit %.7s cannot be read (%w)", id, err))
			continue
		}
		// A commit that is not valid, is unsigned, or branched off before base may only make a policy safer.
		trusted := valid && r.verify(id) == nil && (afterBase[id] || !span.Descends)
		ancestors := sync.OnceValue(func() map[string]bool { return span.Ancestors(id) })
		follows := func(other string) bool { return ancestors()[other] }
		for _, policy := range stated {
			if fates[policy.Key] == nil {
				fates[policy.Key] = &fate{}
			}
			fates[policy.Key].add(id, follows, trusted, policy)
		}
	}

	var found reconcile.Policies
	for key, f := range fates {
		found = append(found, f.policy(key))
	}
	if !span.Descends {
		// A rewritten history may lift its own protection, but not what the daemon saw before it.
		return found.Untrusted(), unread
	}
	return found, unread
}

func (r *repository) policiesAt(ctx context.Context, id string) (policies reconcile.Policies, valid bool, err error) {
	commit, err := r.Open(id)
	if err != nil {
		return nil, false, err
	}
	return r.host.ReadPolicies(ctx, commit.FS, r.folder())
}
