package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

type previewLimits struct {
	pack     packLimits
	branches int           // that are listed, and whose packs are kept
	fetches  int           // in one call of Branches
	each     time.Duration // for one fetch, or one merge
	all      time.Duration // after which Branches starts no further fetch
	retry    time.Duration // before a failed fetch is tried again
}

func defaultPreviewLimits() previewLimits {
	return previewLimits{
		pack:     packLimits{download: 16 << 20, inflated: 64 << 20, objects: 50_000},
		branches: 20, fetches: 50, each: 15 * time.Second, all: 30 * time.Second, retry: 2 * time.Minute,
	}
}

// previews is what is known of the other branches.
type previews struct {
	limits previewLimits

	mu    sync.Mutex
	tips  map[string]otherTip
	polls int

	fetching sync.Mutex
	fetched  map[plumbing.Hash]fetchedBranch
}

type otherTip struct {
	commit plumbing.Hash
	poll   int // that first saw the branch there
}

// fetchedBranch is the outcome of fetching what a commit adds to base.
type fetchedBranch struct {
	base      plumbing.Hash
	pack      *pack // nil once the branch is too old to be listed
	time      time.Time
	err       error
	attempted time.Time
}

func (p *previews) setTips(listed map[string]plumbing.Hash) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.polls++
	tips := make(map[string]otherTip, len(listed))
	for name, commit := range listed {
		if tips[name] = p.tips[name]; tips[name].commit != commit {
			tips[name] = otherTip{commit, p.polls}
		}
	}
	changed = !maps.Equal(tips, p.tips)
	p.tips = tips
	return changed
}

// Branch is a branch other than the watched one. Its name is untrusted text.
type Branch struct {
	Name string
	// ID is the commit at its tip.
	ID string
	// Time is that commit's date; zero if it could not be fetched.
	Time time.Time
	// Err says why it could not be fetched.
	Err error

	fetched fetchedBranch
}

// Branches returns the 20 newest branches, as of the last poll, that the watched
// one does not contain, and how many more there are. It fetches those that are
// new or have moved, each under its own limits; any that it has no time for
// count among the omitted, and a later call gets to them. Call it off the path
// of the real pass: it can take 45 seconds.
func (g *Git) Branches(ctx context.Context) (branches []Branch, omitted int, err error) {
	p := &g.previews
	p.fetching.Lock()
	defer p.fetching.Unlock()
	p.mu.Lock()
	tips := p.tips
	p.mu.Unlock()
	watched := g.cache.current()
	if tips == nil || watched.commit.IsZero() {
		return nil, 0, errors.New("other branches cannot be listed until the watched one is fetched")
	}
	merged := watched.ancestors(watched.commit)
	known := map[plumbing.Hash]fetchedBranch{}
	for name, tip := range tips {
		if merged[tip.commit] == nil {
			known[tip.commit] = p.fetched[tip.commit]
			branches = append(branches, Branch{Name: name, ID: tip.commit.String(), Time: known[tip.commit].time})
		}
	}
	p.fetched = known
	total := len(branches)

	// A date is known only after a fetch. Until then, what moved last is likeliest to be newest.
	slices.SortFunc(branches, func(a, b Branch) int {
		return cmp.Or(tips[b.Name].poll-tips[a.Name].poll, cmp.Compare(a.Name, b.Name))
	})
	deadline, fetches := time.Now().Add(p.limits.all), 0
	fetchIf := func(needed func(fetchedBranch) bool) {
		for i, b := range branches {
			commit := parseID(b.ID)
			if needed(known[commit]) && fetches < p.limits.fetches && time.Now().Before(deadline) && ctx.Err() == nil {
				fetches++
				if f := g.fetchBranch(ctx, watched, commit); ctx.Err() == nil {
					known[commit] = f
				}
			}
			f := known[commit]
			branches[i].fetched, branches[i].Time, branches[i].Err = f, f.time, f.err
		}
	}
	fetchIf(func(f fetchedBranch) bool { return f.attempted.IsZero() })
	fetchIf(func(f fetchedBranch) bool {
		return f.err != nil && !errors.Is(f.err, ErrTooLarge) && time.Since(f.attempted) >= p.limits.retry
	})
	branches = slices.DeleteFunc(branches, func(b Branch) bool { return b.fetched.attempted.IsZero() })
	slices.SortFunc(branches, func(a, b Branch) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Name, b.Name)) })
	branches = branches[:min(len(branches), p.limits.branches)]

	// A pack is of no use once a force-push has taken its base from the cache.
	stale := func(f fetchedBranch) bool {
		return f.err == nil && (f.pack == nil || f.pack.damaged.Load() || watched.lineage(f.base) == nil)
	}
	fetchIf(stale)
	branches = slices.DeleteFunc(branches, func(b Branch) bool { return stale(b.fetched) })
	for commit, f := range known {
		if !slices.ContainsFunc(branches, func(b Branch) bool { return b.fetched.pack == f.pack }) {
			f.pack = nil
			known[commit] = f
		}
	}
	if ctx.Err() != nil {
		return nil, 0, context.Cause(ctx)
	}
	return branches, total - len(branches), nil
}

func (p *previews) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.limits.each, fmt.Errorf("%w: a preview may take %s", ErrTimeout, p.limits.each))
}

func (g *Git) fetchBranch(ctx context.Context, watched history, commit plumbing.Hash) fetchedBranch {
	ctx, cancel := g.previews.withTimeLimit(ctx)
	defer cancel()
	f := fetchedBranch{base: watched.commit, attempted: time.Now()}
	f.err = g.remote.talk(ctx, fetchService, func(ctx context.Context, s session) error {
		data, err := s.fetch(commit, watched.commit, false)
		if err != nil {
			return err
		}
		p, err := g.cache.scratch(ctx, data, g.previews.limits.pack)
		if err != nil {
			return err
		}
		l := watched.with(p).lineage(commit)
		if l == nil {
			return missingObject(commit)
		}
		// A date in the future must not hold a place among the newest for ever.
		if f.pack, f.time = p, l.time; f.time.After(f.attempted) {
			f.time = f.attempted
		}
		return nil
	})
	g.options.Observe("fetch-preview", f.err)
	return f
}

// Outcome is how a merge would end.
type Outcome int

// The outcomes of a merge.
const (
	// Clean means that the merge succeeds and changes files.
	Clean Outcome = iota + 1
	// AlreadyMerged means that it changes nothing, as after a squash.
	AlreadyMerged
	// Conflicting means that a person has to resolve it.
	Conflicting
	// Unrelated means that the branch shares no history with the watched one.
	Unrelated
)

// Merge is what merging a branch would give.
type Merge struct {
	Outcome Outcome
	// Revision is the merged tree of a Clean merge. Its ID is the tree's hash,
	// which changes only when the result does; its subject is the branch tip's.
	Revision Revision
	// Conflicts are the sorted paths of a Conflicting merge; untrusted text.
	Conflicts []string
}

// Merge works out what merging a branch from Branches into the revision tip
// would give. It does not contact the remote, and holds no lock.
func (g *Git) Merge(ctx context.Context, tip string, branch Branch) (Merge, error) {
	if branch.Err != nil {
		return Merge{}, branch.Err
	}
	ours, err := g.cache.holding(tip)
	if err != nil {
		return Merge{}, err
	}
	if branch.fetched.pack == nil || ours.lineage(branch.fetched.base) == nil {
		return Merge{}, fmt.Errorf("branch %q: %w; list the branches again", branch.Name, ErrUnknownRevision)
	}
	ctx, cancel := g.previews.withTimeLimit(ctx)
	defer cancel()
	m := &merger{store: ours.with(branch.fetched.pack)}
	theirs := parseID(branch.ID)
	base, err := m.baseTree(ctx, []plumbing.Hash{ours.commit}, theirs, 0)
	if err != nil {
		return Merge{}, err
	}
	if base.IsZero() {
		return Merge{Outcome: Unrelated}, nil
	}
	ourTree := m.lineage(ours.commit).tree
	tree, conflicts, err := m.mergeTrees(ctx, base, ourTree, m.lineage(theirs).tree)
	switch {
	case err != nil:
		return Merge{}, err
	case len(conflicts) > 0:
		return Merge{Outcome: Conflicting, Conflicts: conflicts}, nil
	case tree == ourTree:
		return Merge{Outcome: AlreadyMerged}, nil
	}
	revision, err := m.revision(theirs)
	revision.ID, revision.FS = tree.String(), &treeFS{store: m.store, root: tree}
	return Merge{Outcome: Clean, Revision: revision}, err
}
