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
	"github.com/go-git/go-git/v5/plumbing/object"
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
	repo      *repository // nil if the branch is too old to be listed
	time      time.Time   // the commit's date, which may be known without a pack
	err       error
	attempted time.Time
}

// unknown reports whether nothing has been learned of the commit yet.
func (f fetchedBranch) unknown() bool { return f.time.IsZero() && f.attempted.IsZero() }

// lacksPack reports whether the commit must be fetched before it can be merged. A pack is also of no use once a force-push has
// taken its base from the cache.
func (f fetchedBranch) lacksPack(watched history) bool {
	return f.err == nil && (f.repo == nil || f.repo.damaged.Load() || !watched.repo.has(f.base))
}

func (p *previews) setTips(listed map[string]plumbing.Hash) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.polls++
	tips := make(map[string]otherTip, len(listed))
	for name, commit := range listed {
		tips[name] = p.tips[name]
		if tips[name].commit != commit {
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
	// Time is that commit's date; zero if it could not be read.
	Time time.Time
	// Err says why it could not be fetched.
	Err error

	fetched fetchedBranch
}

// Branches returns the 20 newest branches, as of the last poll, that the watched
// one does not contain, and how many more there are. It fetches those that are
// new or have moved, each under its own limits; any that it has no time for
// count among the omitted, and a later call gets to them. Call it off the path
// of the real pass: it can take a minute.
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
	merged, err := mergedTips(watched, tips)
	if err != nil {
		return nil, 0, err
	}
	known := map[plumbing.Hash]fetchedBranch{}
	var names []string
	for name, tip := range tips {
		if !merged[tip.commit] {
			known[tip.commit] = p.fetched[tip.commit]
			names = append(names, name)
		}
	}
	p.fetched = known
	g.fetchDates(ctx, watched)

	// Among branches that have no date, the one that moved last is likeliest to be the newest.
	sortNewestFirst := func() {
		slices.SortFunc(names, func(a, b string) int {
			byDate := known[tips[b].commit].time.Compare(known[tips[a].commit].time)
			return cmp.Or(byDate, tips[b].poll-tips[a].poll, cmp.Compare(a, b))
		})
	}
	sortNewestFirst()
	deadline := time.Now().Add(p.limits.all)
	fetches := 0
	for rank, name := range names {
		commit := tips[name].commit
		f := known[commit]
		mayBeListed := rank < p.limits.branches || f.time.IsZero()
		retry := f.err != nil && !errors.Is(f.err, ErrTooLarge) && time.Since(f.attempted) >= p.limits.retry
		if !mayBeListed || !f.lacksPack(watched) && !retry {
			continue
		}
		if fetches == p.limits.fetches || time.Now().After(deadline) {
			break
		}
		fetches++
		f = g.fetchBranch(ctx, watched, commit, f.time)
		if ctx.Err() != nil {
			break
		}
		known[commit] = f
	}

	sortNewestFirst()
	listed := map[plumbing.Hash]bool{}
	for _, name := range names {
		commit := tips[name].commit
		f := known[commit]
		if len(branches) < p.limits.branches && !f.lacksPack(watched) {
			branches = append(branches, Branch{Name: name, ID: commit.String(), Time: f.time, Err: f.err, fetched: f})
			listed[commit] = true
		} else if !listed[commit] {
			f.repo = nil
			known[commit] = f
		}
	}
	if ctx.Err() != nil {
		return nil, 0, context.Cause(ctx)
	}
	return branches, len(names) - len(branches), nil
}

// mergedTips returns a set that has those of the tips that the watched branch contains.
func mergedTips(watched history, tips map[string]otherTip) (map[plumbing.Hash]bool, error) {
	merged := map[plumbing.Hash]bool{}
	for _, tip := range tips {
		// Only if one of them is in the cache is the history worth a walk.
		if watched.repo.has(tip.commit) {
			head, err := object.GetCommit(newStore(watched.repo), watched.commit)
			if err != nil {
				return nil, err
			}
			return merged, eachAncestor(head, func(commit plumbing.Hash) { merged[commit] = true })
		}
	}
	return merged, nil
}

func (p *previews) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.limits.each, fmt.Errorf("%w: a preview may take %s", ErrTimeout, p.limits.each))
}

// fetchDates learns the dates of all new commits in one request, if there are more of them than can be listed. Of 3,000 branches,
// only the 20 newest then have to be fetched. Any that it misses get their date from a fetch of their own.
func (g *Git) fetchDates(ctx context.Context, watched history) {
	p := &g.previews
	undated := map[plumbing.Hash]bool{}
	for commit, f := range p.fetched {
		if f.unknown() {
			undated[commit] = true
		}
	}
	if len(undated) <= p.limits.branches {
		return
	}
	ctx, cancel := p.withTimeLimit(ctx)
	defer cancel()
	err := g.remote.withSession(ctx, fetchService, func(ctx context.Context, s *session) error {
		// The remote would refuse the whole request over one branch that has gone since the poll.
		request := fetchRequest{have: watched.commit, tipsOnly: true, noFiles: true}
		for _, tip := range s.branches {
			if undated[tip] {
				request.want = append(request.want, tip)
				delete(undated, tip)
			}
		}
		if len(request.want) == 0 {
			return nil
		}
		data, err := s.fetch(ctx, request)
		if err != nil {
			return err
		}
		now := time.Now()
		return p.limits.pack.readCommits(data, func(commit *object.Commit) {
			f, wanted := p.fetched[commit.Hash]
			if wanted && f.unknown() {
				p.fetched[commit.Hash] = fetchedBranch{time: notAfter(commit.Committer.When, now)}
			}
		})
	})
	g.options.Observe("fetch-preview", err)
}

// notAfter keeps a date in the future from holding a place among the newest for ever.
func notAfter(date, now time.Time) time.Time {
	if date.After(now) {
		return now
	}
	return date
}

// fetchBranch fetches what a commit adds to the watched branch. date is the commit's, if that is already known.
func (g *Git) fetchBranch(ctx context.Context, watched history, commit plumbing.Hash, date time.Time) fetchedBranch {
	ctx, cancel := g.previews.withTimeLimit(ctx)
	defer cancel()
	f := fetchedBranch{base: watched.commit, time: date, attempted: time.Now()}
	f.err = g.remote.withSession(ctx, fetchService, func(ctx context.Context, s *session) error {
		data, err := s.fetch(ctx, fetchRequest{want: []plumbing.Hash{commit}, have: watched.commit})
		if err != nil {
			return err
		}
		repo, err := g.cache.receiveUntrusted(ctx, data, g.previews.limits.pack)
		if err != nil {
			return err
		}
		tip, err := object.GetCommit(newStore(watched.repo, repo), commit)
		if err != nil {
			return err
		}
		f.repo = repo
		if date.IsZero() {
			f.time = notAfter(tip.Committer.When, f.attempted)
		}
		return nil
	})
	g.options.Observe("fetch-preview", f.err)
	return f
}
