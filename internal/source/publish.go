package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/revlist"
	"golang.org/x/sync/semaphore"
)

// statusMarker is the file that tells a status branch from a branch of people's.
const statusMarker = "status.json"

// statusAuthor is the address in the commits of a status branch.
const statusAuthor = "osgitops@localhost"

// While pushes fail, the oldest waiting commits are dropped beyond these limits.
const (
	maxUnpushed      = 100
	maxUnpushedBytes = 64 << 20
)

// ErrNotOurs means that a branch has the status branch's name, and other content.
var ErrNotOurs = errors.New("it exists and is not a status branch, so it is left alone; delete it or choose another name")

// statusBranch is the remote's tip of the status branch, and what is to go on top
// of it. The remote holds the history, so nothing of it is kept on disk.
type statusBranch struct {
	// lock can be given up on, so that a push that hangs does not keep a pass waiting.
	lock *semaphore.Weighted
	store
	commit, tree plumbing.Hash // zero if the remote has no such branch
	unpushed     []statusCommit
}

// statusCommit gets its parent and its WriterFile only when it is pushed, as the branch may have moved by then.
type statusCommit struct {
	tree    plumbing.Hash
	message string
	time    time.Time
	sentAs  plumbing.Hash
	// evenIfSame has it made although it changes no file.
	evenIfSame bool
}

// Publish makes files, and the WriterFile that choose returns, the whole content of the status branch. It reports whether that
// took a push. The files must include status.json. If the push fails, the commit waits in memory and goes with the next call's.
func (g *Git) Publish(ctx context.Context, files map[string][]byte, message string, choose ChooseWriter) (pushed bool, err error) {
	return g.publish(ctx, files, statusCommit{message: message}, choose)
}

// PublishNews is Publish for a message that must reach the log, even if the branch already has those files.
func (g *Git) PublishNews(ctx context.Context, files map[string][]byte, message string, choose ChooseWriter) (pushed bool, err error) {
	return g.publish(ctx, files, statusCommit{message: message, evenIfSame: true}, choose)
}

func (g *Git) publish(ctx context.Context, files map[string][]byte, commit statusCommit, choose ChooseWriter) (pushed bool, err error) {
	b := &g.status
	err = b.lock.Acquire(ctx, 1)
	if err != nil {
		return false, err
	}
	defer b.lock.Release(1)
	err = b.queue(files, commit)
	if err == nil {
		err = g.refreshStatus(ctx)
	}
	if err == nil {
		pushed, err = g.pushStatus(ctx, b.unpushed, choose)
	}
	if err == nil || errors.Is(err, ErrWithheld) {
		b.unpushed = nil
	}
	if err = errors.Join(err, b.prune()); err != nil {
		return false, fmt.Errorf("publishing to branch %q: %w", g.options.StatusBranch, err)
	}
	return pushed, nil
}

// Published returns the files that the remote's status branch holds; none if there is no such branch.
func (g *Git) Published(ctx context.Context) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := g.withStatus(ctx, func() error { return g.status.readFiles(ctx, files) })
	if err != nil {
		return nil, fmt.Errorf("reading branch %q: %w", g.options.StatusBranch, err)
	}
	return files, nil
}

// withStatus locks the status branch, brings it up to date, and calls use before it unlocks.
func (g *Git) withStatus(ctx context.Context, use func() error) error {
	err := g.status.lock.Acquire(ctx, 1)
	if err != nil {
		return err
	}
	defer g.status.lock.Release(1)
	err = g.refreshStatus(ctx)
	if err != nil {
		return err
	}
	return use()
}

func (b *statusBranch) readFiles(ctx context.Context, files map[string][]byte) error {
	m, listed := &merger{store: b.store}, map[string]change{}
	if err := m.diff(ctx, "", plumbing.ZeroHash, b.tree, listed); err != nil {
		return err
	}
	for path, c := range listed {
		// What someone else put there must not make the next Publish fail.
		if !c.to.isFile() || !ValidPublishPath(path) {
			continue
		}
		data, err := b.readBlob(c.to.hash)
		if err == nil {
			err = m.count(ctx, 0, len(data))
		}
		if err != nil {
			return err
		}
		files[path] = data
	}
	return nil
}

// dotGit matches what some file system takes for ".git"; servers and clones refuse those names.
var dotGit = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])`)

// ValidPublishPath reports whether Publish accepts a path.
func ValidPublishPath(path string) bool {
	const maxName = 255
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, path)
	return fs.ValidPath(path) && path != "." && len(path) <= maxMergePath && !dotGit.MatchString(visible) &&
		!strings.ContainsFunc(path, unicode.IsControl) &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return len(name) > maxName })
}

// queue adds a commit of the files, unless it repeats the last one that waits.
func (b *statusBranch) queue(files map[string][]byte, commit statusCommit) (err error) {
	commit.time = time.Now()
	commit.tree, err = b.putFiles(files)
	if err != nil {
		return err
	}
	if len(b.unpushed) > 0 {
		last := b.unpushed[len(b.unpushed)-1]
		if last.tree == commit.tree && (!commit.evenIfSame || last.message == commit.message) {
			return nil
		}
	}
	b.unpushed = append(b.unpushed, commit)
	return nil
}

// putFiles stores the whole content of a status branch, and returns its tree.
func (b *statusBranch) putFiles(files map[string][]byte) (plumbing.Hash, error) {
	if _, ok := files[statusMarker]; !ok {
		return plumbing.ZeroHash, fmt.Errorf("the files lack %s, by which a status branch is known", statusMarker)
	}
	edits := make(map[string]entry, len(files))
	for path, data := range files {
		if !ValidPublishPath(path) {
			return plumbing.ZeroHash, fmt.Errorf("%q is not a valid path in a Git tree", path)
		}
		edits[path] = entry{filemode.Regular, b.putBlob(data)}
	}
	tree, clashes, err := b.edit(plumbing.ZeroHash, "", edits)
	if len(clashes) > 0 {
		return tree, fmt.Errorf("%q is both a file and a folder", slices.Min(clashes))
	}
	return tree, err
}

// refreshStatus learns where the remote's status branch is, and fetches that commit if it is news.
func (g *Git) refreshStatus(ctx context.Context) error {
	b, branch := &g.status, g.options.StatusBranch
	if branch == "" {
		return errors.New("no status branch is set")
	}
	operation := "ls-remote"
	err := g.remote.withSessionOn(ctx, &g.reports, fetchService, func(ctx context.Context, s *session) error {
		if branch == s.defaultBranch {
			return errors.New("it is the remote's default branch; choose another name")
		}
		if len(s.branches) == 0 {
			// A forge makes the first branch that it gets the default one.
			return fmt.Errorf("%w: the repository is empty; push a commit to it", ErrNoBranch)
		}
		tip := s.branches[branch]
		if tip.IsZero() {
			b.commit, b.tree = tip, tip
		}
		// The answer to a push can be lost after it took effect.
		if i := slices.IndexFunc(b.unpushed, func(c statusCommit) bool { return c.sentAs == tip }); i >= 0 && !tip.IsZero() {
			b.unpushed = b.unpushed[i+1:]
		}
		if tip == b.commit {
			return nil
		}
		if g.sharesWatchedHistory(tip) || tip == s.branches[g.options.Branch] || tip == s.branches[s.defaultBranch] {
			return ErrNotOurs
		}
		g.options.Observe(operation, nil)
		operation = "fetch-status"
		data, err := s.fetch(ctx, fetchRequest{want: []plumbing.Hash{tip}, tipsOnly: true})
		if err != nil {
			return err
		}
		repo, err := g.cache.receiveUntrusted(ctx, data, packLimits{download: 256 << 20, inflated: 1 << 30, objects: maxMergeEntries})
		if err != nil {
			return err
		}
		return b.setTip(tip, repo)
	})
	g.options.Observe(operation, err)
	if err != nil {
		return err
	}
	return g.notifyWriter()
}

// sharesWatchedHistory reports whether a commit is in the cache and started from the same first commit as the watched branch. A status
// commit is in the cache too if someone has merged it by mistake. It has a first commit of its own, unless it was the merge's first
// parent; then its author tells.
func (g *Git) sharesWatchedHistory(hash plumbing.Hash) bool {
	commit, _, err := g.cache.lookup(hash.String())
	if err != nil || commit.Author.Email == statusAuthor {
		return false
	}
	theirs, err := g.Root(hash.String())
	if err != nil {
		return false
	}
	watched, _ := g.Cached()
	ours, _ := g.Root(watched) // "" is nobody's root
	return theirs == ours
}

// setTip takes a fetched commit as the branch's tip, if it is one of a status branch.
func (b *statusBranch) setTip(tip plumbing.Hash, repo *repository) error {
	fetched := newStore(repo)
	commit, err := object.GetCommit(fetched, tip)
	if err != nil {
		return err
	}
	entries, err := fetched.tree(commit.TreeHash)
	if err != nil {
		return err
	}
	if !entries[statusMarker].isFile() {
		return ErrNotOurs
	}
	b.fetched, b.commit, b.tree = fetched.fetched, tip, commit.TreeHash
	return nil
}

// pushStatus puts commits on top of the tip, each with the WriterFile that choose returns. It leaves out those that have nothing new.
func (g *Git) pushStatus(ctx context.Context, commits []statusCommit, choose ChooseWriter) (pushed bool, err error) {
	b := &g.status
	writer, err := b.chooseWriter(commits, choose)
	if err != nil {
		return false, err
	}
	tip, tree := b.commit, b.tree
	var newCommits, newTrees []plumbing.Hash
	for i, c := range commits {
		c.tree, err = b.withWriter(c.tree, writer)
		if err != nil {
			return false, err
		}
		if c.tree == tree && !c.evenIfSame {
			continue
		}
		tip, err = b.put(c.onTopOf(tip))
		if err != nil {
			return false, err
		}
		tree = c.tree
		commits[i].sentAs = tip
		newCommits = append(newCommits, tip)
		newTrees = append(newTrees, tree)
	}
	if tip == b.commit {
		return false, nil
	}
	pack, err := b.pack(newCommits, newTrees)
	if err != nil {
		return false, err
	}
	err = g.remote.withSessionOn(ctx, &g.reports, pushService, func(ctx context.Context, s *session) error {
		if g.options.MayPush != nil {
			if err := g.options.MayPush(ctx); err != nil {
				return err
			}
		}
		return s.push(ctx, g.options.StatusBranch, b.commit, tip, pack)
	})
	g.options.Observe("push", err)
	if err != nil {
		return false, err
	}
	b.commit, b.tree = tip, tree
	return true, g.notifyWriter()
}

func (c statusCommit) onTopOf(parent plumbing.Hash) *object.Commit {
	who := object.Signature{Name: "osgitops", Email: statusAuthor, When: c.time.UTC()}
	message := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(c.message, "\x00", ""), "\ufffd"))
	commit := &object.Commit{TreeHash: c.tree, Author: who, Committer: who, Message: message + "\n"}
	if !parent.IsZero() {
		commit.ParentHashes = []plumbing.Hash{parent}
	}
	return commit
}

// tipTree lists the tip's tree, if the remote has the branch.
func (b *statusBranch) tipTree() []plumbing.Hash {
	if b.tree.IsZero() {
		return nil
	}
	return []plumbing.Hash{b.tree}
}

// pack encodes new commits, with what their trees hold and the remote's tip lacks.
func (b *statusBranch) pack(commits, trees []plumbing.Hash) ([]byte, error) {
	added, err := revlist.Objects(b.store, trees, b.tipTree())
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	_, err = packfile.NewEncoder(&data, b.store, false).Encode(append(commits, added...), 0)
	return data.Bytes(), err
}

// prune forgets the objects that neither the tip nor a waiting commit needs, and the oldest commits beyond the limits.
func (b *statusBranch) prune() error {
	b.unpushed = b.unpushed[max(0, len(b.unpushed)-maxUnpushed):]
	trees := b.tipTree()
	for _, c := range b.unpushed {
		trees = append(trees, c.tree)
	}
	needed, err := revlist.Objects(b.store, trees, nil)
	if err != nil {
		b.commit, b.tree = plumbing.ZeroHash, plumbing.ZeroHash // fetch it again
		return err
	}
	kept := newStore(b.fetched...)
	var size int64
	for _, hash := range needed {
		if encoded := b.Objects[hash]; encoded != nil {
			size += encoded.Size()
			_, _ = kept.SetEncodedObject(encoded) // only an unknown type fails
		}
	}
	b.store = kept
	if size > maxUnpushedBytes {
		b.unpushed = b.unpushed[len(b.unpushed)/2:]
	}
	return nil
}
