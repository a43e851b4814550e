package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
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
	cachePrefix = "osgitops-" // of the only files that are ever removed
)

// recentObjects is how much memory holds the objects that were last read, since others are often stored as deltas of them.
const recentObjects = 8 * gitcache.MiByte

// cache keeps the watched branch on disk as the packs that the remote sent, each with its index. The file index.json says
// which packs hold the tip, and which the pinned revision.
type cache struct {
	dir    string // "" keeps nothing between processes
	recent gitcache.Object

	mu          sync.Mutex
	tip, pinned history
	receiving   string // a pack's file that is not listed yet
}

// history is a commit, and packs that hold it with all its ancestors.
type history struct {
	commit plumbing.Hash
	store
}

type savedHistory struct {
	Commit string   `json:"commit"`
	Packs  []string `json:"packs"`
}

type savedCache struct {
	Tip    savedHistory `json:"tip"`
	Pinned savedHistory `json:"pinned"`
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
	opened := map[string]*pack{}
	load := func(saved savedHistory) history {
		h := history{commit: parseID(saved.Commit), store: newStore()}
		for _, name := range saved.Packs {
			if opened[name] == nil {
				opened[name] = c.loadPack(filepath.Join(dir, filepath.Base(name)))
			}
			if opened[name] == nil {
				return history{commit: h.commit}
			}
			h.packs = append(h.packs, opened[name])
		}
		return h
	}
	c.tip, c.pinned = load(saved.Tip), load(saved.Pinned)
	return c
}

// loadPack returns nil for a pack that is missing or damaged.
func (c *cache) loadPack(path string) *pack {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	index := loadIndex(file)
	p, err := openPack(context.Background(), file, index, c.recent)
	if err != nil {
		_ = file.Close()
		return nil
	}
	if index == nil {
		p.saveIndex()
	}
	return p
}

// current returns the watched branch as last fetched, or nothing if that is damaged.
func (c *cache) current() history {
	c.mu.Lock()
	tip := c.tip
	c.mu.Unlock()
	if tip.commitInfo(tip.commit) == nil {
		return history{}
	}
	for _, p := range tip.packs {
		if p.damaged.Load() {
			return history{}
		}
		if c.dir != "" {
			info, err := os.Stat(p.file.Name())
			if err != nil || info.Size() != p.size {
				return history{}
			}
		}
	}
	return tip
}

func (h history) needsCompaction() bool {
	var size int64
	for _, p := range h.packs {
		size += p.size
	}
	return len(h.packs) >= maxPacks || len(h.packs) > 0 && size > 2*h.packs[0].size+growthSlack
}

// lookup returns the packs that have the commit.
func (c *cache) lookup(id string) (history, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lookupLocked(id)
}

func (c *cache) lookupLocked(id string) (history, error) {
	for _, h := range []history{c.tip, c.pinned} {
		if commit := parseID(id); h.commitInfo(commit) != nil {
			return history{commit, h.store}, nil
		}
	}
	return history{}, fmt.Errorf("revision %q: %w", id, ErrUnknownRevision)
}

func (c *cache) pin(id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	h, err := c.lookupLocked(id)
	if err != nil || h.commit == c.pinned.commit && len(c.pinned.packs) > 0 {
		return err
	}
	return c.save(c.tip, h)
}

// advance makes commit the tip, given a pack of what it adds to base.
func (c *cache) advance(ctx context.Context, base history, commit plumbing.Hash, data io.Reader) error {
	c.mu.Lock()
	file, err := c.createFile()
	if err == nil {
		c.receiving = file.Name()
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	var p *pack
	_, err = io.Copy(file, data)
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		p, err = openPack(ctx, file, nil, c.recent)
	}
	if err == nil {
		err = c.setTip(history{commit, base.with(p)})
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
		return explainWrite(err)
	}
	if c.dir != "" {
		p.saveIndex()
	}
	return nil
}

// explainWrite words a failure on one of the cache's files without the file's name. That is random, so each try would be
// news, and get a commit on the status branch.
func explainWrite(err error) error {
	var path string
	var cause error
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		path, cause = failed.Path, failed.Err
	} else if failed, ok := errors.AsType[*os.LinkError](err); ok {
		path, cause = failed.Old, failed.Err
	}
	if !strings.HasPrefix(filepath.Base(path), cachePrefix) {
		return err
	}
	return fmt.Errorf("cannot write the Git cache %s: %w; check its disk and its permissions", filepath.Dir(path), cause)
}

func (c *cache) setTip(tip history) error {
	if tip.commitInfo(tip.commit) == nil {
		return fmt.Errorf("the remote did not send commit %s", tip.commit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pinned := c.pinned
	// After a fresh start the old packs can go, unless a force-push left the pin only there.
	if len(tip.packs) == 1 && tip.commitInfo(pinned.commit) != nil {
		pinned.store = tip.store
	}
	return c.save(tip, pinned)
}

// receiveUntrusted receives a pack under limits. Its file has no name, so it is no part of the cache, and goes when the pack does.
func (c *cache) receiveUntrusted(ctx context.Context, data io.Reader, limits packLimits) (*pack, error) {
	file, err := c.createFile()
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	size, err := io.Copy(file, io.LimitReader(data, limits.download))
	if size == limits.download {
		err = fmt.Errorf("%w: over %d MiB to fetch", ErrTooLarge, limits.download>>20)
	}
	if err == nil {
		err = limits.check(ctx, io.NewSectionReader(file, 0, size))
	}
	var p *pack
	if err == nil {
		p, err = openPack(ctx, file, nil, c.recent)
	}
	if err != nil {
		_ = file.Close()
	}
	return p, explainWrite(err)
}

func (c *cache) createFile() (*os.File, error) {
	if c.dir != "" {
		if err := os.MkdirAll(c.dir, 0o700); err != nil {
			return nil, fmt.Errorf("making the Git cache: %w", err)
		}
	}
	file, err := os.CreateTemp(c.dir, cachePrefix+"*.pack")
	if err == nil && c.dir == "" {
		_ = os.Remove(file.Name())
	}
	return file, explainWrite(err)
}

// save replaces the index in one step, and then removes the packs that it does not list.
func (c *cache) save(tip, pinned history) error {
	if c.dir == "" {
		c.tip, c.pinned = tip, pinned
		return nil
	}
	saved := savedCache{tip.saved(), pinned.saved()}
	file, err := c.createFile()
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(file).Encode(saved), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(c.dir, cacheIndex))
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return explainWrite(err)
	}
	c.tip, c.pinned = tip, pinned
	keep := slices.Concat(saved.Tip.Packs, saved.Pinned.Packs, []string{filepath.Base(c.receiving)})
	files, _ := os.ReadDir(c.dir) // what is missed goes at the next save
	for _, f := range files {
		packName := strings.Replace(f.Name(), ".idx", ".pack", 1) // an index goes with its pack
		if strings.HasPrefix(packName, cachePrefix) && filepath.Ext(packName) == ".pack" && !slices.Contains(keep, packName) {
			_ = os.Remove(filepath.Join(c.dir, f.Name()))
		}
	}
	return nil
}

func (h history) saved() savedHistory {
	saved := savedHistory{Commit: h.commit.String()}
	for _, p := range h.packs {
		saved.Packs = append(saved.Packs, filepath.Base(p.file.Name()))
	}
	return saved
}
