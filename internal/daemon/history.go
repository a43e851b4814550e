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

// policyHistory gathers what the commits, newest first, say of one manifest.
type policyHistory struct {
	onDelete, renamedFrom string
	protect               bool
	// last is the newest trusted commit that had the manifest, and unprotected the newest that said protect: false.
	last, unprotected ancestry
}

// add takes the manifest's policy in an earlier or a parallel commit. Of two that do not follow each other, the safer holds.
func (h *policyHistory) add(id string, c ancestry, trusted bool, policy reconcile.SeenPolicy) {
	overruled := func(by ancestry) bool { return by != nil && by(id) }
	if !overruled(h.last) {
		h.onDelete = reconcile.Safer(h.onDelete, policy.OnDelete)
	}
	if policy.Protect != nil && *policy.Protect && !overruled(h.unprotected) {
		h.protect = true
	}
	h.renamedFrom = cmp.Or(h.renamedFrom, policy.RenamedFrom)
	if trusted && h.last == nil {
		h.last = c
	}
	if trusted && h.unprotected == nil && policy.Protect != nil && !*policy.Protect {
		h.unprotected = c
	}
}

func (h *policyHistory) policy(key resource.Key) reconcile.SeenPolicy {
	policy := reconcile.SeenPolicy{Key: key, OnDelete: h.onDelete, Trusted: h.last != nil, RenamedFrom: h.renamedFrom}
	if h.protect || h.unprotected != nil {
		policy.Protect = &h.protect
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

	byKey := map[resource.Key]*policyHistory{}
	var read commitPolicies
	for _, id := range commits {
		read = r.policiesAt(ctx, id, read)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if read.err != nil {
			unread = cmp.Or(unread, fmt.Errorf("commit %.7s cannot be read (%w)", id, read.err))
			continue
		}
		// A commit that is not valid, is unsigned, or branched off before base may only make a policy safer.
		trusted := read.valid && r.verify(id) == nil && (afterBase[id] || !span.Descends)
		ancestors := sync.OnceValue(func() map[string]bool { return span.Ancestors(id) })
		follows := func(other string) bool { return ancestors()[other] }
		for _, policy := range read.policies {
			if byKey[policy.Key] == nil {
				byKey[policy.Key] = &policyHistory{}
			}
			byKey[policy.Key].add(id, follows, trusted, policy)
		}
	}

	var found reconcile.Policies
	for key, h := range byKey {
		found = append(found, h.policy(key))
	}
	if !span.Descends {
		// A rewritten history may lift its own protection, but not what the daemon saw before it.
		return found.Untrusted(), unread
	}
	return found, unread
}

// commitPolicies is what the manifests of one commit state.
type commitPolicies struct {
	revision source.Revision
	policies reconcile.Policies
	valid    bool
	err      error
}

// policiesAt reads a commit's policies. It returns previous if none of the files behind that differ in this commit, which is the
// usual case in a repository that holds more than manifests.
func (r *repository) policiesAt(ctx context.Context, id string, previous commitPolicies) commitPolicies {
	revision, err := r.Open(id)
	if err != nil {
		return commitPolicies{err: err}
	}
	if previous.revision.SameAsRead(revision) {
		return previous
	}
	policies, valid, err := r.host.ReadPolicies(ctx, revision.FS, r.folder())
	return commitPolicies{revision: revision, policies: policies, valid: valid, err: err}
}
