package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// WriterFile is the file in which a status branch names the daemon that writes it. Its content is the caller's business.
const WriterFile = "writer.json"

// maxWriterFile bounds what is read of it, as anyone who can push may have written it.
const maxWriterFile = 16 << 10

// ErrWithheld means that the caller's ChooseWriter kept a commit from being pushed.
var ErrWithheld = errors.New("another daemon writes it")

// ChooseWriter decides on a push, once the remote's tip is known. It is given the tip's WriterFile, which is nil if there is none, and
// whether any other file would change. It returns the WriterFile to push, or nil for none, and whether to push at all.
type ChooseWriter func(current []byte, changes bool) (next []byte, push bool)

// ReadWriter brings the status branch up to date, so that Options.Writer hears of its WriterFile.
func (g *Git) ReadWriter(ctx context.Context) error {
	err := g.withStatus(ctx, func() error { return nil })
	if err != nil {
		return fmt.Errorf("reading branch %q: %w", g.options.StatusBranch, err)
	}
	return nil
}

// SetWriter changes only the WriterFile. The push fails if the branch has moved since choose saw it, so of two daemons that try at
// once, one succeeds. If there is no branch yet, it starts with the files in first.
func (g *Git) SetWriter(ctx context.Context, first map[string][]byte, message string, choose ChooseWriter) error {
	return g.withStatus(ctx, func() (err error) {
		tree := g.status.tree
		if tree.IsZero() {
			tree, err = g.status.putFiles(first)
		}
		if err == nil {
			// This commit goes alone, and never waits for a later push: by then the branch may name someone else.
			_, err = g.pushStatus(ctx, []statusCommit{{tree: tree, message: message, time: time.Now()}}, choose)
		}
		return err
	})
}

// notifyWriter hands the tip's WriterFile to Options.Writer. The branch's lock is held, so an older file never follows a newer one.
func (g *Git) notifyWriter() error {
	file, err := g.status.writer()
	if err == nil && g.options.Writer != nil {
		g.options.Writer(file)
	}
	return err
}

func (b *statusBranch) writer() ([]byte, error) {
	entries, err := b.store.tree(b.tree)
	if err != nil || !entries[WriterFile].isFile() {
		return nil, err
	}
	hash := entries[WriterFile].hash
	size, err := b.EncodedObjectSize(hash)
	if err != nil || size > maxWriterFile {
		return nil, err
	}
	return b.readBlob(hash)
}

// chooseWriter returns the WriterFile that some commits are to be pushed with, or ErrWithheld.
func (b *statusBranch) chooseWriter(commits []statusCommit, choose ChooseWriter) ([]byte, error) {
	current, err := b.writer()
	if err != nil {
		return nil, err
	}
	changes := false
	for _, c := range commits {
		tree, err := b.withWriter(c.tree, current)
		if err != nil {
			return nil, err
		}
		changes = changes || tree != b.tree
	}
	next, push := choose(current, changes)
	if !push {
		return nil, ErrWithheld
	}
	return next, nil
}

// withWriter returns a tree with another WriterFile, or with none for nil.
func (b *statusBranch) withWriter(tree plumbing.Hash, content []byte) (plumbing.Hash, error) {
	var file entry
	if content != nil {
		file = entry{filemode.Regular, b.putBlob(content)}
	}
	tree, _, err := b.edit(tree, "", map[string]entry{WriterFile: file})
	return tree, err
}
