package statestore

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

// place is where one test keeps a state.
type place interface {
	open(owner string) (*Store, error)
	peek(owner string) (*Store, error)
	// remove deletes the state behind the back of a store.
	remove() error
	// version changes with every write.
	version() string
}

type filePlace string

func (p filePlace) open(owner string) (*Store, error) { return Open(string(p), owner) }
func (p filePlace) peek(owner string) (*Store, error) { return Peek(string(p), owner) }
func (p filePlace) remove() error                     { return os.Remove(string(p)) }

func (p filePlace) version() string {
	data, _ := os.ReadFile(string(p))
	return string(data)
}

func TestTheFileIsABackend(t *testing.T) {
	testBackend(t, func(t *testing.T) place { return filePlace(filepath.Join(t.TempDir(), "new", "state.db")) })
}

func openAt(t *testing.T, p place) *Store {
	t.Helper()
	s, err := p.open("prod")
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// requireStored checks that a place holds what a store has in memory.
func requireStored(t *testing.T, p place, s *Store) {
	t.Helper()
	stored, err := p.peek("prod")
	require.NoError(t, err)
	require.NoError(t, checkSame(stored.content, s.Copy().content))
}

func port(name any) resource.Key { return resource.Key{Kind: "Port", Name: fmt.Sprint(name)} }

// noise returns text that compresses to about two thirds of its size.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

// testBackend is what every backend must do.
func testBackend(t *testing.T, newPlace func(*testing.T) place) {
	run := func(name string, test func(*testing.T, place)) {
		t.Run(name, func(t *testing.T) { test(t, newPlace(t)) })
	}
	run("there is nothing to peek at in a new place", func(t *testing.T, p place) {
		_, err := p.peek("prod")
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
	run("records and values outlive the store", func(t *testing.T, p place) {
		s := openAt(t, p)
		require.NoError(t, s.Put(resource.Records{port("gone"): {ID: "1"}}))
		require.NoError(t, s.Put(sample()))
		require.NoError(t, s.Put(resource.Records{port("gone"): nil}))
		require.NoError(t, s.SetValue("text", "<ä\u2028\x00>"))
		require.NoError(t, s.SetValue("null", nil))
		require.NoError(t, s.Close())

		again := openAt(t, p)
		require.Equal(t, sample(), again.Records())
		require.Equal(t, s.content.values, again.content.values)
	})
	run("another owner is refused", func(t *testing.T, p place) {
		s := openAt(t, p)
		require.NoError(t, s.Put(sample()))
		require.NoError(t, s.Close())
		_, err := p.open("other")
		require.ErrorContains(t, err, `that of the owner "prod"`)
		_, err = p.peek("")
		require.NoError(t, err)
	})
	run("writes side by side are all kept", func(t *testing.T, p place) {
		s := openAt(t, p)
		var group sync.WaitGroup
		for i := range 200 {
			group.Go(func() {
				assert.NoError(t, s.Put(resource.Records{port(i): {ID: "id"}}))
				if i%2 == 0 {
					assert.NoError(t, s.Put(resource.Records{port(i): nil}))
				}
			})
		}
		group.Wait()
		require.NoError(t, s.Close())
		require.Len(t, openAt(t, p).Records(), 100)
	})
	run("what changes nothing is not written", func(t *testing.T, p place) {
		s := openAt(t, p)
		require.NoError(t, s.SetValue("paused", true))
		before := p.version()
		require.NoError(t, s.Put(nil))
		require.NoError(t, s.SetValue("paused", true))
		require.True(t, before == p.version())
	})
	run("a value may have megabytes", func(t *testing.T, p place) {
		s := openAt(t, p)
		require.NoError(t, s.Put(sample()))
		require.NoError(t, s.SetValue("status", noise(3<<20)))
		requireStored(t, p, s)
	})
	run("a state that is removed under a store is written again", func(t *testing.T, p place) {
		s := openAt(t, p)
		require.NoError(t, s.Put(sample()))
		for _, changes := range []resource.Records{nil, {port(1): {ID: "1"}}} {
			require.NoError(t, p.remove())
			require.NoError(t, s.Put(changes))
			requireStored(t, p, s)
		}
	})
	run("a closed store takes no write", func(t *testing.T, p place) {
		s := openAt(t, p)
		require.NoError(t, s.Put(sample()))
		require.NoError(t, s.Close())
		require.ErrorIs(t, s.Put(resource.Records{port(1): {}}), fs.ErrClosed)
		require.Equal(t, sample(), s.Records())
		requireStored(t, p, s)
	})
}
