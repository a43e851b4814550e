package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/sync/semaphore"
)

// StatusPrefix starts the name of every installation's default status branch.
const StatusPrefix = "osgitops/status/"

const defaultTimeout = 30 * time.Second

// ErrNoBranch means that the remote answered, and lacks the watched branch.
var ErrNoBranch = errors.New("no branch to watch")

// Options say which repository to follow, and how to reach it.
type Options struct {
	// URL is an SSH or HTTPS address, a file:// URL or a local path.
	URL string
	// Branch is the watched branch; "" is the remote's default.
	Branch string
	// StatusBranch is where Publish writes; "" if nothing is published.
	StatusBranch string
	// CacheDir keeps the watched branch between runs, for one process at a
	// time. With "" nothing is kept.
	CacheDir string

	// SSHKeyFile is a private key; with "", the agent's keys and those in ~/.ssh are offered.
	SSHKeyFile string
	// KnownHostsFile replaces the user's and the system's known hosts.
	KnownHostsFile string
	// TokenFile holds the HTTPS password or token, and is read at every use.
	TokenFile string
	// Username goes with the token, or with an SSH URL that names no user.
	Username string
	// CAFile holds certificates to trust besides the system's.
	CAFile string

	// Timeout is how long the remote may send nothing, not even a keep-alive; 0 is 30 seconds.
	Timeout time.Duration
	// Observe is told of each "ls-remote", "fetch", "fetch-preview",
	// "fetch-status" and "push", perhaps from several goroutines.
	Observe func(operation string, err error)
	// Writer, if set, is given the status branch's WriterFile, or nil if it has none, after each reading of the branch and each push.
	Writer func(file []byte)
	// MayPush, if set, is asked last thing before each push, when the connection is open. Its error keeps the push from being sent.
	MayPush func(context.Context) error
}

// Git follows one branch of a remote. Polls, previews and publishing each have
// their own lock and connection, so none waits for another.
type Git struct {
	options Options
	remote  *remote
	cache   *cache

	polling sync.Mutex
	last    Update

	previews previews
	status   statusBranch

	polls, reports Line
}

// NewGit checks the options and loads the cache. It does not contact the remote.
func NewGit(o Options) (*Git, error) {
	if o.URL == "" {
		return nil, errors.New("no repository is given")
	}
	o.Branch, o.StatusBranch = strings.TrimPrefix(o.Branch, "refs/heads/"), strings.TrimPrefix(o.StatusBranch, "refs/heads/")
	for _, branch := range []string{o.Branch, o.StatusBranch} {
		if branch != "" && plumbing.NewBranchReferenceName(branch).Validate() != nil {
			return nil, fmt.Errorf("%q is not a valid branch name", branch)
		}
	}
	if o.isStatus(o.Branch) {
		return nil, errWatchedStatus(o.Branch)
	}
	o.Timeout = cmp.Or(max(o.Timeout, 0), defaultTimeout)
	if o.Observe == nil {
		o.Observe = func(string, error) {}
	}
	r, err := newRemote(o)
	if err != nil {
		return nil, err
	}
	return &Git{
		options: o, remote: r, cache: loadCache(o.CacheDir),
		previews: previews{limits: defaultPreviewLimits()}, status: statusBranch{lock: semaphore.NewWeighted(1), store: newStore()},
	}, nil
}

func errWatchedStatus(branch string) error {
	return fmt.Errorf("%q cannot be both the watched branch and a status branch; give the two different names", branch)
}

func (o Options) isStatus(branch string) bool {
	return branch != "" && branch == o.StatusBranch || strings.HasPrefix(branch, StatusPrefix)
}

// String is the remote's address without credentials.
func (g *Git) String() string { return g.remote.name }

// Update is the outcome of a poll.
type Update struct {
	// Revision is the tip of the watched branch.
	Revision Revision
	// Branch is the watched branch's name.
	Branch string
	// Changed says that the tip moved since the last successful poll, that the
	// cache had to be fetched again, or that this is the first poll.
	Changed bool
	// BranchesChanged says that another branch, other than a status branch, came, moved or went.
	BranchesChanged bool
	// StatusTip is the commit that the status branch is at, or "" if there is none.
	StatusTip string
}

// Poll lists the remote's refs, and fetches the watched branch if it has moved.
func (g *Git) Poll(ctx context.Context) (Update, error) {
	g.polling.Lock()
	defer g.polling.Unlock()
	var update Update
	var branches map[string]plumbing.Hash
	operation := "ls-remote"
	err := g.remote.withSessionOn(ctx, &g.polls, fetchService, func(ctx context.Context, s *session) (err error) {
		branches = s.branches
		update.Branch, err = g.watched(s)
		if err != nil {
			return err
		}
		base, tip := g.cache.current(), branches[update.Branch]
		if base.commit == tip {
			return nil
		}
		g.options.Observe(operation, nil)
		operation = "fetch"
		if !g.cache.canExtend(base.repo) {
			base = history{}
		}
		data, err := s.fetch(ctx, fetchRequest{want: []plumbing.Hash{tip}, have: base.commit})
		if err != nil {
			return err
		}
		return g.cache.advance(ctx, base.repo, tip, data)
	})
	g.options.Observe(operation, err)
	if err != nil {
		return Update{}, err
	}
	update.Revision = g.last.Revision
	update.Changed = operation == "fetch" || g.last.Revision.ID == ""
	if update.Changed {
		update.Revision, err = g.Open(branches[update.Branch].String())
		if err != nil {
			g.last = Update{}
			return Update{}, err
		}
	}
	others := maps.Clone(branches)
	maps.DeleteFunc(others, func(name string, _ plumbing.Hash) bool { return name == update.Branch || g.options.isStatus(name) })
	update.BranchesChanged = g.previews.setTips(others)
	update.StatusTip = idOf(branches[g.options.StatusBranch])
	g.last = update
	return update, nil
}

// watched returns the name of the watched branch, if the remote has it.
func (g *Git) watched(s *session) (string, error) {
	branch := cmp.Or(g.options.Branch, s.defaultBranch)
	if g.options.isStatus(branch) {
		return "", errWatchedStatus(branch)
	}
	if !s.branches[branch].IsZero() {
		return branch, nil
	}
	const maxShown = 5
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.branches)), g.options.isStatus)
	if len(names) > maxShown {
		names = append(names[:maxShown], "…")
	}
	switch has := oneLine(strings.Join(names, ", ")); {
	case len(names) == 0 && g.options.Branch == "":
		return "", fmt.Errorf("%w: the repository is empty; push a commit to it", ErrNoBranch)
	case len(names) == 0:
		return "", fmt.Errorf("%w: the repository is empty; push a commit to %q", ErrNoBranch, branch)
	case g.options.Branch == "" && g.last.Branch != "": // the others may be anyone's proposals, so none is suggested
		return "", fmt.Errorf("%w: the default branch %q was deleted; push it again", ErrNoBranch, g.last.Branch)
	case g.options.Branch == "":
		return "", fmt.Errorf("%w: the remote's default branch does not exist; choose one of %s with --branch", ErrNoBranch, has)
	default:
		return "", fmt.Errorf("%w: %q does not exist or was deleted; the remote has %s", ErrNoBranch, branch, has)
	}
}

// Open returns a revision from the cache, without contacting the remote.
func (g *Git) Open(id string) (Revision, error) {
	commit, repo, err := g.cache.lookup(id)
	if err != nil {
		return Revision{}, err
	}
	return Revision{ID: commit.Hash.String(), Subject: subject(commit), FS: newTreeFS(newStore(repo), commit.TreeHash)}, nil
}

func subject(commit *object.Commit) string {
	line, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
	return oneLine(line)
}
