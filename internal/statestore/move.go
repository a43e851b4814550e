package statestore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/osgitops/osgitops/internal/resource"
)

// Move takes an owner's state from a file to etcd, or back. It writes a copy that is marked as not in use, reads that back, sets
// the source aside, and only then puts the copy to use. So there are never two states, and running it again finishes it.
type Move struct {
	Path, Owner string
	KV          clientv3.KV
	Prefix      string
	// Guard is that of a term which lasts for the move.
	Guard clientv3.Cmp
	// Amend, if set, edits the copy before it is written. It must make the same edit each time, so that a move can be finished.
	Amend func(*Store) error
}

// Moved is what a move has done.
type Moved struct {
	Records int
	// Already says that the state was where it should go.
	Already bool
}

// ToEtcd moves the state file into etcd.
func (m Move) ToEtcd(ctx context.Context) (Moved, error) { return m.run(ctx, m.toEtcd) }

// ToFile moves the state in etcd into the file.
func (m Move) ToFile(ctx context.Context) (Moved, error) { return m.run(ctx, m.toFile) }

func (m Move) run(ctx context.Context, move func(l *etcdLog, inEtcd content) (Moved, error)) (Moved, error) {
	release, err := Lock(m.Path)
	if err != nil {
		return Moved{}, err
	}
	defer release()
	if err := giveToFolderOwner(m.Path + ".lock"); err != nil {
		return Moved{}, err
	}
	l := newEtcdLog(ctx, m.KV, m.Prefix, m.Owner, m.Guard)
	defer l.lose(nil)
	inEtcd, err := l.read()
	if err != nil {
		return Moved{}, err
	}
	if l.head.inUse() && exists(m.Path) {
		return Moved{}, twoStates(m.Path, l.prefix, inEtcd)
	}
	if mismatch := readLastSeen(m.Path).mismatch(l.head); l.head.inUse() && mismatch != "" {
		return Moved{}, RefuseMismatch(mismatch, m.Path)
	}
	return move(l, inEtcd)
}

func (m Move) toEtcd(l *etcdLog, inEtcd content) (Moved, error) {
	switch {
	case l.head.inUse():
		return Moved{Records: len(inEtcd.records), Already: true}, nil
	case exists(m.Path):
		all, err := m.readAmended(m.Path)
		if err != nil {
			return Moved{}, fmt.Errorf("cannot move %s: %w", m.Path, err)
		}
		if err := m.copyToEtcd(l, all); err != nil {
			return Moved{}, cutShort(err)
		}
		if err := rename(m.Path, m.Path+MovedSuffix); err != nil {
			return Moved{}, cutShort(err)
		}
		inEtcd = all
	case l.head.MovingFrom != "" && m.isCopyOf(m.Path+MovedSuffix, inEtcd): // only the last step is left
	default:
		return Moved{}, errors.Join(fmt.Errorf("there is no state file at %s to move; name it with --instance, --owner or --state", m.Path), l.checkNotMoved())
	}
	l.lastSeen = readLastSeen(m.Path)
	if err := l.putHead(head{First: l.head.First, Last: l.head.Last}); err != nil {
		return Moved{}, cutShort(err)
	}
	return Moved{Records: len(inEtcd.records)}, nil
}

func (m Move) copyToEtcd(l *etcdLog, all content) error {
	if err := l.removeLeftovers(); err != nil {
		return err
	}
	if err := l.rewrite(all, head{MovingFrom: m.place()}); err != nil {
		return err
	}
	copied, err := l.read()
	if err != nil {
		return err
	}
	return checkSame(copied, all)
}

func (m Move) toFile(l *etcdLog, inEtcd content) (Moved, error) {
	inEtcd, err := m.amended(inEtcd)
	if err != nil {
		return Moved{}, err
	}
	incoming := m.Path + IncomingSuffix
	switch {
	case exists(m.Path):
		all, err := read(m.Path, m.Path, m.Owner)
		if err != nil {
			return Moved{}, fmt.Errorf("etcd has no state to move, and %s cannot be read: %w", m.Path, err)
		}
		return Moved{Records: len(all.records), Already: true}, m.removeOlderFile()
	case l.head.inUse():
		if err := m.copyToFile(incoming, inEtcd); err != nil {
			return Moved{}, cutShort(err)
		}
		if err := l.putHead(head{First: l.head.First, Last: l.head.Last, MovedTo: m.place()}); err != nil {
			return Moved{}, cutShort(err)
		}
	case l.head.MovedTo != "" && m.checkFile(incoming, inEtcd) == nil: // only the last step is left
	default:
		return Moved{}, errors.Join(fmt.Errorf("etcd has no state of the owner %q to move", m.Owner), l.checkNotMoved())
	}
	if err := rename(incoming, m.Path); err != nil {
		return Moved{}, cutShort(err)
	}
	return Moved{Records: len(inEtcd.records)}, m.removeOlderFile()
}

func (m Move) copyToFile(path string, all content) error {
	f := &file{path: path, owner: m.Owner}
	if err := errors.Join(f.rewrite(all), f.closeDatabase(), giveToFolderOwner(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return m.checkFile(path, all)
}

func (m Move) amended(all content) (content, error) {
	if m.Amend == nil {
		return all, nil
	}
	edited := &Store{content: all.clone()}
	err := m.Amend(edited)
	return edited.content, err
}

func (m Move) readAmended(path string) (content, error) {
	all, err := read(path, path, m.Owner)
	if err != nil {
		return all, err
	}
	return m.amended(all)
}

// isCopyOf reports whether a move of the file at path makes this copy.
func (m Move) isCopyOf(path string, copied content) bool {
	all, err := m.readAmended(path)
	return err == nil && checkSame(all, copied) == nil
}

// removeOlderFile removes what the move to etcd set aside, and the host's note. They would go on saying that the state is there.
func (m Move) removeOlderFile() error {
	for _, suffix := range []string{MovedSuffix, SeenSuffix} {
		if err := os.Remove(m.Path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (m Move) checkFile(path string, want content) error {
	all, err := read(path, path, m.Owner)
	if err != nil {
		return err
	}
	return checkSame(all, want)
}

// place names the state file for someone on another host.
func (m Move) place() string {
	host, _ := os.Hostname()
	path, err := filepath.Abs(m.Path)
	if err != nil {
		path = m.Path
	}
	return host + ":" + path
}

func checkSame(a, b content) error {
	sameRecord := func(x, y *resource.Record) bool {
		first, firstErr := json.Marshal(x)
		second, secondErr := json.Marshal(y)
		return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
	}
	if !maps.EqualFunc(a.records, b.records, sameRecord) || !maps.EqualFunc(a.values, b.values, bytes.Equal) {
		return errors.New("the copy differs from the state")
	}
	return nil
}

// giveToFolderOwner lets a service open a file that root has made in its folder.
func giveToFolderOwner(path string) error {
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := folder.Sys().(*syscall.Stat_t)
	if owner.Uid == 0 { // as in /tmp, where the file may be anyone's
		return nil
	}
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

func rename(from, to string) error {
	defer syncFolderOf(to)
	return os.Rename(from, to)
}

func cutShort(err error) error {
	return fmt.Errorf("the move was cut short, and nothing is lost; run it again once this is put right: %w", err)
}
