package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
	"golang.org/x/sync/semaphore"
)

// statusMarker is the file that tells a status branch from a branch of people's.
const statusMarker = "status.json"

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

// statusCommit gets its parent only when it is pushed, as the branch may have moved by then.
type statusCommit struct {
	tree    plumbing.Hash
	message string
	time    time.Time
	sentAs  plumbing.Hash
}

// Publish makes files the whole content of the status branch but for its WriterFile, and reports whether
// that took a push. They must include status.json. If the push fails, the commit
// waits in memory and goes with the next call's.
func (g *Git) Publish(ctx context.Context, files map[string][]byte, message string) (pushed bool, err error) {
	return g.PublishSigned(ctx, files, message, func(current []byte, _ bool) ([]byte, bool) { return current, true })
}

// PublishSigned is Publish with the WriterFile that sign chooses.
func (g *Git) PublishSigned(ctx context.Context, files map[string][]byte, message string, sign Sign) (pushed bool, err error) {
	b := &g.status
	err = b.lock.Acquire(ctx, 1)
	if err != nil {
		return false, err
	}
	defer b.lock.Release(1)
	if err = b.queue(files, message); err == nil {
		err = g.refreshStatus(ctx)
	}
	if err == nil {
		err = b.sign(sign)
	}
	if err == nil {
		pushed, err = g.pushStatus(ctx)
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
		data, err := b.read(plumbing.BlobObject, c.to.hash)
		if err == nil {
			err = m.spend(ctx, 0, len(data))
		}
		if err != nil {
			return err
		}
		files[path] = bytes.Clone(data)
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

func (b *statusBranch) queue(files map[string][]byte, message string) error {
	if _, ok := files[statusMarker]; !ok {
		return fmt.Errorf("the files lack %s, by which a status branch is known", statusMarker)
	}
	if b.made == nil {
		b.store = b.with()
	}
	edits := make(map[string]entry, len(files))
	for path, data := range files {
		if !ValidPublishPath(path) {
			return fmt.Errorf("%q is not a valid path in a Git tree", path)
		}
		edits[path] = entry{filemode.Regular, b.put(plumbing.BlobObject, data)}
	}
	tree, clashes, err := b.edit(plumbing.ZeroHash, "", edits)
	if err != nil {
		return err
	}
	if len(clashes) > 0 {
		return fmt.Errorf("%q is both a file and a folder", slices.Min(clashes))
	}
	if n := len(b.unpushed); n == 0 || b.unpushed[n-1].tree != tree {
		message = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "\ufffd"))
		b.unpushed = append(b.unpushed, statusCommit{tree: tree, message: message, time: time.Now()})
	}
	return nil
}

// refreshStatus learns where the remote's status branch is, and fetches that commit if it is news.
func (g *Git) refreshStatus(ctx context.Context) error {
	b, branch := &g.status, g.options.StatusBranch
	if branch == "" {
		return errors.New("no status branch is set")
	}
	operation := "ls-remote"
	err := g.remote.talk(ctx, fetchService, func(ctx context.Context, s session) error {
		listed := s.refs()
		if branch == listed.head {
			return errors.New("it is the remote's default branch; choose another name")
		}
		if len(listed.branches) == 0 {
			// A forge makes the first branch that it gets the default one.
			return fmt.Errorf("%w: the repository is empty; push a commit to it", ErrNoBranch)
		}
		tip := listed.branches[branch]
		if tip.IsZero() {
			b.commit, b.tree = tip, tip
		}
		// The answer to a push can be lost after it took effect.
		if i := slices.IndexFunc(b.unpushed, func(c statusCommit) bool { return c.sentAs == tip }); i >= 0 && !tip.IsZero() {
			b.commit, b.tree, b.unpushed = tip, b.unpushed[i].tree, b.unpushed[i+1:]
		}
		if tip == b.commit {
			return nil
		}
		if g.cache.current().lineage(tip) != nil || tip == listed.branches[g.options.Branch] || tip == listed.branches[listed.head] {
			return ErrNotOurs
		}
		g.options.Observe(operation, nil)
		operation = "fetch-status"
		data, err := s.fetch(tip, plumbing.ZeroHash, true)
		if err != nil {
			return err
		}
		p, err := g.cache.scratch(ctx, data, packLimits{download: 256 << 20, inflated: 1 << 30, objects: maxMergeEntries})
		if err != nil {
			return err
		}
		return b.adopt(tip, p)
	})
	g.options.Observe(operation, err)
	if err != nil {
		return err
	}
	return g.tellWriter()
}

func (b *statusBranch) adopt(tip plumbing.Hash, p *pack) error {
	fetched := store{packs: []*pack{p}}
	l := fetched.lineage(tip)
	if l == nil {
		return missingObject(tip)
	}
	entries, err := fetched.tree(l.tree)
	if err != nil {
		return err
	}
	if !entries[statusMarker].isFile() {
		return ErrNotOurs
	}
	b.packs, b.commit, b.tree = fetched.packs, tip, l.tree
	return nil
}

func (g *Git) pushStatus(ctx context.Context) (pushed bool, err error) {
	b := &g.status
	commit, tree := b.commit, b.tree
	outgoing := memory.NewStorage()
	for i, c := range b.unpushed {
		if c.tree == tree {
			continue
		}
		if commit, err = outgoing.SetEncodedObject(c.object(commit).encoded()); err != nil {
			return false, err
		}
		tree, b.unpushed[i].sentAs = c.tree, commit
	}
	if commit == b.commit {
		b.unpushed = nil
		return false, nil
	}
	data, err := b.pack(outgoing)
	if err != nil {
		return false, err
	}
	err = g.remote.talk(ctx, pushService, func(_ context.Context, s session) error {
		return s.push(g.options.StatusBranch, b.commit, commit, data)
	})
	g.options.Observe("push", err)
	if err != nil {
		return false, err
	}
	b.packs, b.commit, b.tree, b.unpushed = nil, commit, tree, nil
	return true, g.tellWriter()
}

func (c statusCommit) object(parent plumbing.Hash) madeObject {
	data := fmt.Appendf(nil, "tree %s\n", c.tree)
	if !parent.IsZero() {
		data = fmt.Appendf(data, "parent %s\n", parent)
	}
	who := fmt.Sprintf("osgitops <osgitops@localhost> %d +0000", c.time.Unix())
	return madeObject{plumbing.CommitObject, fmt.Appendf(data, "author %s\ncommitter %[1]s\n\n%s\n", who, c.message)}
}

// pack encodes the outgoing commits, with those of their trees and files that the remote's tip lacks.
func (b *statusBranch) pack(outgoing *memory.Storage) ([]byte, error) {
	remote := map[plumbing.Hash]bool{}
	if err := b.reach(b.tree, remote); err != nil {
		return nil, err
	}
	all := maps.Clone(remote)
	for _, c := range b.unpushed {
		if err := b.reach(c.tree, all); err != nil {
			return nil, err
		}
	}
	for hash := range all {
		if !remote[hash] {
			if _, err := outgoing.SetEncodedObject(b.made[hash].encoded()); err != nil {
				return nil, err
			}
		}
	}
	var data bytes.Buffer
	_, err := packfile.NewEncoder(&data, outgoing, false).Encode(slices.Collect(maps.Keys(outgoing.Objects)), 0)
	return data.Bytes(), err
}

// prune forgets the objects that neither the tip nor a waiting commit needs, and the oldest commits beyond the limits.
func (b *statusBranch) prune() error {
	needed, size := map[plumbing.Hash]bool{}, 0
	b.unpushed = b.unpushed[max(0, len(b.unpushed)-maxUnpushed):]
	trees := []plumbing.Hash{b.tree}
	for _, c := range b.unpushed {
		trees = append(trees, c.tree)
	}
	for _, tree := range trees {
		if err := b.reach(tree, needed); err != nil {
			b.commit, b.tree = plumbing.ZeroHash, plumbing.ZeroHash // fetch it again
			return err
		}
	}
	for hash, object := range b.made {
		if needed[hash] {
			size += len(object.data)
		} else {
			delete(b.made, hash)
		}
	}
	if size > maxUnpushedBytes {
		b.unpushed = b.unpushed[len(b.unpushed)/2:]
	}
	return nil
}
