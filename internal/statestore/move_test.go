//go:build lab

package statestore

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

func (p etcdPlace) mover(path string) Move {
	return Move{Path: path, Owner: "prod", KV: p.kv, Prefix: p.prefix, Guard: p.guard()}
}

func (p etcdPlace) toEtcd(path string) (Moved, error) { return p.mover(path).ToEtcd(p.ctx) }
func (p etcdPlace) toFile(path string) (Moved, error) { return p.mover(path).ToFile(p.ctx) }

func TestAStateMovesInAndBackAndInAgain(t *testing.T) {
	p := oneMember(t)(t)
	path := released(t)
	want, err := Peek(path, "prod")
	require.NoError(t, err)
	require.ErrorIs(t, openAt(t, p).CheckLeftBehind(path), ErrMoved)
	for i, step := range []struct {
		move     func(string) (Moved, error)
		from, to place
	}{{p.toEtcd, filePlace(path), p}, {p.toFile, p, filePlace(path)}, {p.toEtcd, filePlace(path), p}} {
		for _, again := range []bool{false, true} {
			moved, err := step.move(path)
			require.NoError(t, err)
			require.Equal(t, Moved{Records: 2 + i, Already: again}, moved)
		}
		requireStored(t, step.to, want)
		_, err = step.from.open("prod")
		require.ErrorIs(t, err, ErrMoved)
		_, err = step.from.peek("prod")
		require.ErrorIs(t, err, ErrMoved)

		want = openAt(t, step.to)
		require.NoError(t, want.CheckLeftBehind(path))
		require.NoError(t, want.Put(resource.Records{port(i): {ID: "id"}}))
		require.NoError(t, want.Close())
	}
	require.FileExists(t, path+MovedSuffix)
}

func TestAMoveThatIsKilledLeavesAtMostOneStateAndCanBeRunAgain(t *testing.T) {
	newPlace := oneMember(t)
	for _, back := range []bool{false, true} {
		for done := 0; ; done++ {
			p := newPlace(t)
			path := released(t)
			want := open(t, path)
			require.NoError(t, want.Put(threeParts()))
			require.NoError(t, want.Close())
			move := etcdPlace.toEtcd
			var destination place = p
			if back {
				_, err := p.toEtcd(path)
				require.NoError(t, err)
				move, destination = etcdPlace.toFile, filePlace(path)
			}
			_, err := move(p.killedAfter(done), path)
			if err == nil {
				require.Greater(t, done, 1)
				break
			}

			usable := 0
			if s, err := Open(path, "prod"); err == nil {
				usable++
				require.NoError(t, checkSame(s.content, want.content))
				require.NoError(t, s.Close())
			}
			if s, err := p.open("prod"); err == nil && s.CheckLeftBehind(path) == nil {
				usable++
				require.NoError(t, checkSame(s.content, want.content))
			}
			require.LessOrEqual(t, usable, 1)
			_, err = move(p, path)
			require.NoError(t, err)
			requireStored(t, destination, want)
		}
	}
}

func TestAMoveThatIsRunAgainAmendsTheCopyOnce(t *testing.T) {
	newPlace := oneMember(t)
	move := func(p etcdPlace, path string, run func(Move, context.Context) (Moved, error)) error {
		m := p.mover(path)
		m.Amend = func(s *Store) error {
			var moves int
			s.Value("moves", &moves)
			return s.SetValue("moves", moves+1)
		}
		_, err := run(m, p.ctx)
		return err
	}
	for done, killed := 0, true; killed; done++ {
		p := newPlace(t)
		path := released(t)
		killed = false
		for _, run := range []func(Move, context.Context) (Moved, error){Move.ToEtcd, Move.ToFile} {
			killed = move(p.killedAfter(done), path, run) != nil || killed
			require.NoError(t, move(p, path, run))
		}
		var moves int
		open(t, path).Value("moves", &moves)
		require.Equal(t, 2, moves)
	}
}

func TestAMoveOverwritesNothing(t *testing.T) {
	newPlace := oneMember(t)
	p := newPlace(t)
	path := released(t)
	require.NoError(t, openAt(t, p).SetValue("paused", true))
	before := p.version() + filePlace(path).version()
	for _, move := range []func(string) (Moved, error){p.toEtcd, p.toFile} {
		_, err := move(path)
		require.ErrorContains(t, err, "a move overwrites neither")
		require.True(t, before == p.version()+filePlace(path).version())
	}

	p = newPlace(t)
	daemon := open(t, path)
	_, err := p.toEtcd(path)
	require.ErrorIs(t, err, ErrLocked)
	require.NoError(t, daemon.Close())
	require.NoError(t, os.WriteFile(path, []byte("no database"), 0o600))
	_, err = p.toEtcd(path)
	require.ErrorIs(t, err, ErrDamaged)
	require.Empty(t, p.keys().Kvs)
}

func TestAStateThatWentToAnotherHostIsNotMovedFromAnOldCopy(t *testing.T) {
	p := oneMember(t)(t)
	here := released(t)
	there := filepath.Join(t.TempDir(), "there.db")
	_, err := p.toEtcd(here)
	require.NoError(t, err)
	_, err = p.toFile(there)
	require.NoError(t, err)
	for _, move := range []func(string) (Moved, error){p.toEtcd, p.toFile} {
		_, err := move(here)
		require.ErrorContains(t, err, there)
	}
}

func TestAMoveByRootLeavesFilesThatTheServiceCanOpen(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a folder for another user")
	}
	const service = 61234
	p := oneMember(t)(t)
	require.NoError(t, openAt(t, p).Put(sample()))
	folder := t.TempDir()
	require.NoError(t, os.Chown(folder, service, service))
	_, err := p.toFile(filepath.Join(folder, "prod.db"))
	require.NoError(t, err)
	for _, name := range []string{"prod.db", "prod.db.lock"} {
		info, err := os.Stat(filepath.Join(folder, name))
		require.NoError(t, err)
		require.EqualValues(t, service, info.Sys().(*syscall.Stat_t).Uid, name)
	}
}
