package source

import (
	"context"
	"errors"
	"fmt"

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
	return g.withStatus(ctx, func() error { return g.pushWriter(ctx, first, message, choose) })
}

// pushWriter is SetWriter on a branch that is locked and up to date.
func (g *Git) pushWriter(ctx context.Context, first map[string][]byte, message string, choose ChooseWriter) error {
	b := &g.status
	files := first
	if !b.tree.IsZero() {
		files = map[string][]byte{}
		err := b.readFiles(ctx, files)
		if err != nil {
			return err
		}
	}

	// This commit goes alone, and never waits for a later push: by then the branch may name someone else.
	waiting := b.unpushed
	b.unpushed = nil
	defer func() { b.unpushed = waiting }()
	err := b.queue(files, message)
	if err != nil {
		return err
	}
	err = b.setWriter(choose)
	if err != nil {
		return err
	}
	_, err = g.pushStatus(ctx)
	return err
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

// setWriter gives each waiting commit the WriterFile that choose returns. If choose refuses the push, they are dropped.
func (b *statusBranch) setWriter(choose ChooseWriter) error {
	current, err := b.writer()
	if err != nil {
		return err
	}
	err = b.putWriter(current)
	if err != nil {
		return err
	}
	changes := false
	for _, c := range b.unpushed {
		changes = changes || c.tree != b.tree
	}
	next, push := choose(current, changes)
	if !push {
		b.unpushed = nil
		return ErrWithheld
	}
	return b.putWriter(next)
}

func (b *statusBranch) putWriter(content []byte) error {
	var file entry
	if content != nil {
		file = entry{filemode.Regular, b.putBlob(content)}
	}
	for i, c := range b.unpushed {
		tree, _, err := b.edit(c.tree, "", map[string]entry{WriterFile: file})
		if err != nil {
			return err
		}
		b.unpushed[i].tree = tree
	}
	return nil
}
