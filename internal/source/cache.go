package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// The cache starts afresh when it has this many packs, or has grown by both its
// first pack's size and this slack. The server then sends one well-compressed
// pack, without what force-pushes left behind.
const (
	maxPacks    = 64
	growthSlack = 16 << 20
)

const (
	cacheIndex  = "index.json"
	cachePrefix = "osgitops-" // of the only files and folders that are ever removed
)

// recentObjects is how much memory holds the objects that were last read, such as commits and the bases of deltas.
const recentObjects = 32 * gitcache.MiByte

// indexingGCPercent holds while the watched branch is indexed. go-git keeps up to 96 MiB of objects then, and copies each one.
// By default the garbage collector would let that double.
const indexingGCPercent = 25

// ErrUnknownRevision means that the cache has no commit with that ID.
var ErrUnknownRevision = errors.New("not in the Git cache")

// cache keeps the watched branch on disk. A repository that is damaged or has grown too much is never repaired: the next fetch
// starts another. The old one stays only while it alone has the pinned commit.
type cache struct {
	dir    string // "" keeps nothing between fetches
	recent gitcache.Object
	// receiving counts the fetches in progress, whose files the index does not list.
	receiving atomic.Int32

	mu          sync.Mutex
	tip, pinned history
}

// history is a commit, and a repository that holds it with all its ancestors. The repository is nil if it was lost.
type history struct {
	commit plumbing.Hash
	repo   *repository
}

// savedCache is the content of cacheIndex.
type savedCache struct {
	Tip    savedHistory `json:"tip"`
	Pinned savedHistory `json:"pinned"`
}

type savedHistory struct {
	Commit     string   `json:"commit"`
	Repository string   `json:"repository,omitempty"`
	Files      []string `json:"files,omitempty"`
	// Packs are what the first release kept in place of a repository.
	Packs []string `json:"packs,omitempty"`
}

// loadCache takes whatever is damaged to be absent; the next save removes it.
func loadCache(dir string) *cache {
	c := &cache{dir: dir, recent: gitcache.NewObjectLRU(recentObjects)}
	if dir == "" {
		return c
	}
	var saved savedCache
	data, err := os.ReadFile(filepath.Join(dir, cacheIndex))
	if err != nil || json.Unmarshal(data, &saved) != nil {
		return c
	}
	c.tip = history{parseID(saved.Tip.Commit), c.open(saved.Tip)}
	c.pinned = history{parseID(saved.Pinned.Commit), c.tip.repo}
	if !c.pinned.repo.has(c.pinned.commit) {
		c.pinned.repo = c.open(saved.Pinned)
	}
	converted := len(saved.Tip.Packs) > 0 && c.tip.repo != nil && (c.pinned.repo != nil || c.pinned.commit.IsZero())
	if converted {
		_ = c.save(c.tip, c.pinned) // or the next start converts it again
	}
	return c
}

// open returns nil for a repository that is damaged or lacks a file.
func (c *cache) open(saved savedHistory) *repository {
	if saved.Repository == "" {
		return c.convert(saved.Packs)
	}
	repo := &repository{dir: filepath.Join(c.dir, filepath.Base(saved.Repository)), recent: c.recent}
	missing := func(name string) bool { return repo.files[name].File == nil }
	if repo.load() != nil || slices.ContainsFunc(saved.Files, missing) {
		return nil
	}
	return repo
}

// convert puts the first release's packs into a new repository, and returns nil if one of them is damaged.
func (c *cache) convert(packs []string) *repository {
	defer debug.SetGCPercent(debug.SetGCPercent(indexingGCPercent))
	var repo *repository
	for _, name := range packs {
		pack, err := os.Open(filepath.Join(c.dir, filepath.Base(name)))
		if err != nil {
			return nil
		}
		repo, err = c.receive(context.Background(), repo, pack)
		_ = pack.Close()
		if err != nil {
			return nil
		}
	}
	return repo
}

// current returns the watched branch as last fetched, or nothing if that is damaged.
func (c *cache) current() history {
	c.mu.Lock()
	tip := c.tip
	c.mu.Unlock()
	if !tip.repo.has(tip.commit) || c.dir != "" && !tip.repo.intact() {
		return history{}
	}
	return tip
}

// canExtend reports whether the next fetch should add to a repository, and not start another.
func (c *cache) canExtend(repo *repository) bool {
	if repo == nil || c.dir == "" {
		return false
	}
	var packs []fs.FileInfo
	var size int64
	for name, file := range repo.openFiles() {
		if filepath.Ext(name) == ".pack" {
			packs = append(packs, file.info)
			size += file.info.Size()
		}
	}
	first := slices.MinFunc(packs, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return len(packs) < maxPacks && size <= 2*first.Size()+growthSlack
}

// lookup returns a commit, and the repository that has it.
func (c *cache) lookup(id string) (*object.Commit, *repository, error) {
	c.mu.Lock()
	h, err := c.find(id)
	c.mu.Unlock()
	if err != nil {
		return nil, nil, err
	}
	commit, err := object.GetCommit(newStore(h.repo), h.commit)
	return commit, h.repo, err
}

// find returns a commit's history. The caller holds the lock.
func (c *cache) find(id string) (history, error) {
	commit := parseID(id)
	for _, repo := range []*repository{c.tip.repo, c.pinned.repo} {
		if repo.has(commit) {
			return history{commit, repo}, nil
		}
	}
	return history{}, fmt.Errorf("revision %q: %w", id, ErrUnknownRevision)
}

// parseID returns the zero hash for anything but a whole commit ID.
func parseID(id string) plumbing.Hash {
	if !plumbing.IsHash(id) {
		return plumbing.ZeroHash
	}
	return plumbing.NewHash(id)
}

// advance makes commit the tip, given a pack of what it adds to base.
func (c *cache) advance(ctx context.Context, base *repository, commit plumbing.Hash, pack io.Reader) error {
	defer debug.SetGCPercent(debug.SetGCPercent(indexingGCPercent))
	c.receiving.Add(1)
	repo, err := c.receive(ctx, base, pack)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.receiving.Add(-1)
	if err != nil {
		return c.explain(err)
	}
	defer c.removeUnlisted() // a new repository too, if it cannot be used
	if !repo.has(commit) {
		return fmt.Errorf("the remote did not send commit %s", commit)
	}
	pinned := c.pinned
	if repo.has(pinned.commit) {
		pinned.repo = repo
	}
	return c.save(history{commit, repo}, pinned)
}

// receive adds a pack to a repository, or to a new one if that is nil.
func (c *cache) receive(ctx context.Context, repo *repository, pack io.Reader) (*repository, error) {
	if repo != nil {
		return repo, repo.receive(ctx, pack)
	}
	err := c.makeDir()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.dir, cachePrefix)
	if err != nil {
		return nil, err
	}
	repo = &repository{dir: dir, recent: c.recent}
	err = repo.receive(ctx, pack)
	if err != nil || c.dir == "" {
		_ = os.RemoveAll(dir)
	}
	return repo, err
}

// receiveUntrusted receives a pack under limits, into a repository of its own. Its folder is removed at once, so it is no part
// of the cache, and its disk space is freed when nothing refers to it any more.
func (c *cache) receiveUntrusted(ctx context.Context, pack io.Reader, limits packLimits) (*repository, error) {
	c.receiving.Add(1)
	defer c.receiving.Add(-1)
	checked, err := c.createFile()
	if err != nil {
		return nil, c.explain(err)
	}
	defer checked.Close()
	_ = os.Remove(checked.Name())
	err = limits.copy(ctx, checked, pack)
	if err != nil {
		return nil, c.explain(err)
	}
	repo, err := c.receive(ctx, nil, checked)
	if err != nil {
		return nil, c.explain(err)
	}
	return repo, c.explain(os.RemoveAll(repo.dir))
}

func (c *cache) makeDir() error {
	return os.MkdirAll(cmp.Or(c.dir, os.TempDir()), 0o700)
}

func (c *cache) createFile() (*os.File, error) {
	if err := c.makeDir(); err != nil {
		return nil, err
	}
	return os.CreateTemp(c.dir, cachePrefix)
}

// explain words a failure on one of the cache's files without the file's name. That is random, so each try would be news, and
// get a commit on the status branch.
func (c *cache) explain(err error) error {
	var cause error
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		cause = failed.Err
	} else if failed, ok := errors.AsType[*os.LinkError](err); ok {
		cause = failed.Err
	} else {
		return err
	}
	return fmt.Errorf("cannot write the Git cache %s: %w; check its disk and its permissions", cmp.Or(c.dir, os.TempDir()), cause)
}

// save replaces the index in one step. The caller holds the lock.
func (c *cache) save(tip, pinned history) error {
	if c.dir != "" {
		file, err := c.createFile()
		if err != nil {
			return c.explain(err)
		}
		err = errors.Join(json.NewEncoder(file).Encode(savedCache{tip.saved(), pinned.saved()}), file.Sync(), file.Close())
		if err == nil {
			err = os.Rename(file.Name(), filepath.Join(c.dir, cacheIndex))
		}
		if err != nil {
			_ = os.Remove(file.Name())
			return c.explain(err)
		}
	}
	c.tip, c.pinned = tip, pinned
	c.removeUnlisted()
	return nil
}

func (h history) saved() savedHistory {
	saved := savedHistory{Commit: h.commit.String()}
	if h.repo != nil {
		saved.Repository = filepath.Base(h.repo.dir)
		saved.Files = slices.Sorted(maps.Keys(h.repo.openFiles()))
	}
	return saved
}

// removeUnlisted removes old repositories, and what a crash has left. What it misses goes the next time.
func (c *cache) removeUnlisted() {
	// The folder is read first, so that the files of a fetch that starts after the check below are not among the entries.
	entries, _ := os.ReadDir(c.dir)
	if c.receiving.Load() > 0 {
		return
	}
	listed := []string{c.tip.saved().Repository, c.pinned.saved().Repository}
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), cachePrefix) && !slices.Contains(listed, e.Name()) {
			_ = os.RemoveAll(filepath.Join(c.dir, e.Name()))
		}
	}
}

// Pin keeps one revision in the cache through force-pushes and restarts, in place of the one pinned before.
func (g *Git) Pin(id string) error {
	c := g.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	pinned, err := c.find(id)
	if err != nil || pinned == c.pinned {
		return err
	}
	return c.save(c.tip, pinned)
}

// Cached returns the tip that was last fetched and the pinned revision, also from before a restart. Either may be "".
func (g *Git) Cached() (tip, pinned string) {
	g.cache.mu.Lock()
	defer g.cache.mu.Unlock()
	return idOf(g.cache.tip.commit), idOf(g.cache.pinned.commit)
}

func idOf(commit plumbing.Hash) string {
	if commit.IsZero() {
		return ""
	}
	return commit.String()
}
