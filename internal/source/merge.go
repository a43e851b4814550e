package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Limits of one merge. A few small trees that name each other many times can
// stand for billions of paths, so the work is counted and not the objects.
const (
	maxMergeEntries = 500_000
	maxMergeBytes   = 128 << 20
	maxMergePath    = 1024
	maxMergeFile    = 8 << 20
	maxBaseNesting  = 10
)

// merger does three-way merges of trees in memory.
type merger struct {
	store
	entries, bytes int
}

func (m *merger) count(ctx context.Context, entries, bytes int) error {
	m.entries += entries
	m.bytes += bytes
	if m.entries > maxMergeEntries || m.bytes > maxMergeBytes {
		return fmt.Errorf("%w: the merge covers over %d files or %d MiB", ErrTooLarge, maxMergeEntries, maxMergeBytes>>20)
	}
	return context.Cause(ctx)
}

// baseTree returns the tree that both sides started from, or the zero hash.
// Where they have several latest common ancestors, it is the merge of those.
func (m *merger) baseTree(ctx context.Context, ours []*object.Commit, theirs *object.Commit, nesting int) (plumbing.Hash, error) {
	if nesting > maxBaseNesting {
		return plumbing.ZeroHash, fmt.Errorf("%w: the two branches have merged each other too often", ErrTooLarge)
	}
	var common []*object.Commit
	for _, commit := range ours {
		found, err := commit.MergeBase(theirs)
		if err != nil || ctx.Err() != nil {
			return plumbing.ZeroHash, cmp.Or(err, context.Cause(ctx))
		}
		common = append(common, found...)
	}
	bases, err := object.Independents(common)
	if err != nil || len(bases) == 0 {
		return plumbing.ZeroHash, err
	}
	tree := bases[0].TreeHash
	for i := 1; i < len(bases); i++ {
		older, err := m.baseTree(ctx, bases[:i], bases[i], nesting+1)
		if err != nil {
			return tree, err
		}
		tree, _, err = m.mergeTrees(ctx, older, tree, bases[i].TreeHash)
		if err != nil {
			return tree, err
		}
	}
	return tree, nil
}

// change is what happened to one path that is not a folder.
type change struct{ from, to entry }

// diff adds what differs between two trees to changes, skipping the folders that they share.
func (m *merger) diff(ctx context.Context, prefix string, from, to plumbing.Hash, changes map[string]change) error {
	if from == to {
		return nil
	}
	if len(prefix) > maxMergePath {
		return fmt.Errorf("%w: a path is over %d bytes", ErrTooLarge, maxMergePath)
	}
	before, err := m.tree(from)
	if err != nil {
		return err
	}
	after, err := m.tree(to)
	if err != nil {
		return err
	}
	for name := range before {
		if !after[name].exists() {
			after[name] = entry{}
		}
	}
	for name := range after {
		if err := m.count(ctx, 1, len(prefix)+len(name)); err != nil {
			return err
		}
		c, folders := change{before[name], after[name]}, change{}
		if c.from.isDir() {
			folders.from, c.from = c.from, entry{}
		}
		if c.to.isDir() {
			folders.to, c.to = c.to, entry{}
		}
		if c.from != c.to {
			changes[prefix+name] = c
		}
		if err := m.diff(ctx, prefix+name+"/", folders.from.hash, folders.to.hash, changes); err != nil {
			return err
		}
	}
	return nil
}

// mergeTrees applies to ours what theirs changed since base. In the tree that it
// returns a conflicting file has content that neither side has.
func (m *merger) mergeTrees(ctx context.Context, base, ours, theirs plumbing.Hash) (plumbing.Hash, []string, error) {
	our, their := map[string]change{}, map[string]change{}
	if err := m.diff(ctx, "", base, ours, our); err != nil {
		return ours, nil, err
	}
	if err := m.diff(ctx, "", base, theirs, their); err != nil {
		return ours, nil, err
	}
	edits := map[string]entry{}
	var contested, conflicts []string
	for path, c := range their {
		if _, both := our[path]; both {
			contested = append(contested, path)
		} else {
			edits[path] = c.to
		}
	}
	slices.Sort(contested)
	ourMoves, theirMoves := newMoves(our, their), newMoves(their, our)
	for _, path := range contested {
		ourPath, err := m.follow(ctx, ourMoves, path)
		if err != nil {
			return ours, nil, err
		}
		theirPath, err := m.follow(ctx, theirMoves, path)
		if err != nil {
			return ours, nil, err
		}
		a, b := our[ourPath].to, their[theirPath].to
		if ourPath != theirPath && (ourPath != path && theirPath != path || !a.exists() || !b.exists()) {
			conflicts = append(conflicts, path) // moved apart, or moved and deleted
			continue
		}
		merged, clean, err := m.mergeEntries(ctx, our[path].from, a, b)
		if err != nil {
			return ours, nil, err
		}
		target := ourPath
		if theirPath != ourPath && theirPath != path {
			target, edits[path] = theirPath, entry{}
		}
		if !clean {
			conflicts = append(conflicts, target)
		}
		if target != ourPath || merged != a {
			edits[target] = merged
		}
	}
	tree, clashes, err := m.edit(ours, "", edits)
	return tree, slices.Compact(slices.Sorted(slices.Values(append(conflicts, clashes...)))), err
}

// pick is the three-way merge of a value that has no parts.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

func (m *merger) mergeEntries(ctx context.Context, base, ours, theirs entry) (entry, bool, error) {
	if merged, ok := pick(base, ours, theirs); ok || !ours.isFile() || !theirs.isFile() {
		return merged, ok, nil
	}
	mode, modeClean := pick(base.mode, ours.mode, theirs.mode)
	if hash, ok := pick(base.hash, ours.hash, theirs.hash); ok {
		return entry{mode, hash}, modeClean, nil
	}
	conflict := entry{mode, m.putBlob(fmt.Appendf(nil, "conflict between %s and %s\x00", ours.hash, theirs.hash))}
	var texts [3]string
	for i, e := range []entry{base, ours, theirs} {
		text, ok, err := m.text(ctx, e)
		if !ok {
			return conflict, false, err
		}
		texts[i] = text
	}
	merged, clean := mergeLines(texts[0], texts[1], texts[2])
	if !clean {
		return conflict, false, nil
	}
	return entry{mode, m.putBlob([]byte(merged))}, modeClean, nil
}

// text returns a file's content, if it can be merged by line. No file is an empty one.
func (m *merger) text(ctx context.Context, e entry) (text string, ok bool, err error) {
	if !e.isFile() {
		return "", !e.exists(), nil
	}
	size, err := m.EncodedObjectSize(e.hash)
	if err != nil || size > maxMergeFile {
		return "", false, err
	}
	if err := m.count(ctx, 0, int(size)); err != nil {
		return "", false, err
	}
	data, err := m.readBlob(e.hash)
	return string(data), err == nil && !bytes.Contains(data, []byte{0}), err
}
