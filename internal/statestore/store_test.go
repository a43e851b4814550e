package statestore

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/osgitops/osgitops/internal/resource"
)

// sample is what testdata/format1.db.gz holds.
func sample() resource.Records {
	key, at := resource.Key{Cloud: "two", Kind: "Volume", Name: "db-data"}, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	return resource.Records{
		{Kind: "KeyPair", Name: "ops"}: {ID: "ops", Borrowed: true},
		key: {
			ID: "1", Intent: resource.Deleting, Since: at, Policy: resource.Flags{Keep: true, Protect: true}, Content: "content", PartsComplete: true, Held: "why",
			Marker: resource.Marker{
				Version: 1, Owner: "prod", Key: key, Path: []resource.Key{{Cloud: "two", Kind: "Machine", Name: "db"}}, Digest: "digest", Group: "group",
				Flags: resource.Flags{Adopted: true, Disposable: true}, WriteOnlyHashes: map[string]string{"a": "b"}, Lookups: map[string]string{"c": "d"},
			},
			Applied: &resource.Applied{Fields: map[string]string{"size": "e"}, Entries: map[string][]string{"metadata": {"f"}}},
			Failure: &resource.Failure{Class: resource.Terminal, Message: "no", Count: 2, At: at, Until: at.Add(time.Hour), Attempt: "g"},
		},
	}
}

// released returns the path of a copy of a file that format 1 wrote.
func released(t *testing.T) string {
	packed, err := os.ReadFile("testdata/format1.db.gz")
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "state.db")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func open(t *testing.T, path string) *Store {
	s, err := Open(path, "prod")
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAFileOfFormat1OpensWhole(t *testing.T) {
	s := open(t, released(t))
	require.Empty(t, s.SetAside)
	require.Equal(t, sample(), s.Records())
	var approved []string
	require.True(t, s.Value("approved", &approved))
	require.Equal(t, []string{"step"}, approved)
}

func TestANewerFormatOrAnotherOwnerIsRefusedUnchanged(t *testing.T) {
	for field, message := range map[string]string{"format": "has format 2", "owner": `that of the owner "2"`} {
		path := released(t)
		db, err := bolt.Open(path, 0o600, nil)
		require.NoError(t, err)
		require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte(field), []byte("2")) }))
		require.NoError(t, db.Close())
		before, _ := os.ReadFile(path)
		_, err = Open(path, "prod")
		require.ErrorContains(t, err, message)
		after, _ := os.ReadFile(path)
		require.True(t, bytes.Equal(before, after))
	}
}

func TestASecondProcessIsToldWhoHoldsTheFileAndMayStillPeek(t *testing.T) {
	path := released(t)
	first := open(t, path)
	_, err := Open(path, "prod")
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorContains(t, err, fmt.Sprint("process ", os.Getpid()))
	peeked, err := Peek(path, "")
	require.NoError(t, err)
	require.Equal(t, sample(), peeked.Records())
	require.NoError(t, first.Close())
	open(t, path)
}

func TestDamageAnywhereOpensWithoutAPanicAndIsSetAside(t *testing.T) {
	path := released(t)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	random, setAside := rand.New(rand.NewPCG(1, 1)), 0
	for i := range 120 {
		damaged := bytes.Clone(whole)
		if page := 4096 * (i % 6); i%4 == 0 {
			damaged = damaged[:random.IntN(page+4096)]
		} else {
			for range 4 {
				damaged[page+8+random.IntN(120)] = byte(random.Uint32())
			}
		}
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		s, err := Open(path, "prod")
		require.NoError(t, err, "case %d", i)
		if s.SetAside != "" {
			kept, _ := os.ReadFile(s.SetAside)
			require.True(t, bytes.Equal(damaged, kept))
			require.Empty(t, s.Records())
			setAside++
		}
		require.NoError(t, s.Put(sample()))
		require.NoError(t, s.Close())
	}
	require.Greater(t, setAside, 20)
}

// What the tests need to know of bbolt's pages in order to damage them.
const (
	pageHeader   = 16
	branchPage   = 0x01
	freelistPage = 0x10
)

func TestDamageThatMakesBboltCrashOrLoopIsSetAside(t *testing.T) {
	pagesOf := func(flags uint16, damage func(page []byte)) func([]byte) {
		return func(data []byte) {
			for page := range slices.Chunk(data, os.Getpagesize()) {
				if binary.NativeEndian.Uint16(page[8:]) == flags {
					damage(page)
				}
			}
		}
	}
	for name, damage := range map[string]func(data []byte){
		"a link far outside the file": pagesOf(branchPage, func(page []byte) { binary.NativeEndian.PutUint64(page[pageHeader+8:], 1<<30) }),
		"a key far outside the file":  pagesOf(branchPage, func(page []byte) { binary.NativeEndian.PutUint32(page[pageHeader:], 1<<30) }),
		"a page of endless length":    pagesOf(freelistPage, func(page []byte) { binary.NativeEndian.PutUint32(page[12:], 1<<32-1) }),
		"an inline bucket that links to itself": func(data []byte) {
			// The bucket's own header of 16 bytes lies between its name and its page.
			page := data[bytes.LastIndex(data, []byte(metaBucket))+len(metaBucket)+16:]
			binary.NativeEndian.PutUint16(page[8:], branchPage)
			binary.NativeEndian.PutUint64(page[pageHeader+8:], 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, data := largeFile(t)
			damage(data)
			require.NoError(t, os.WriteFile(path, data, 0o600))
			_, err := Peek(path, "prod")
			require.ErrorIs(t, err, ErrDamaged)
			t.Log(err)
			require.NotEmpty(t, open(t, path).SetAside)
		})
	}
}

func TestACheckThatCannotRunIsNotDamage(t *testing.T) {
	err := check(filepath.Join(t.TempDir(), "absent.db"))
	require.ErrorContains(t, err, "cannot check the state file")
	require.NotErrorIs(t, err, ErrDamaged)
}

func BenchmarkPeek(b *testing.B) {
	path := filepath.Join(b.TempDir(), "state.db")
	s, err := Open(path, "prod")
	require.NoError(b, err)
	require.NoError(b, s.Put(sample()))
	require.NoError(b, s.Close())
	for b.Loop() {
		_, err := Peek(path, "prod")
		require.NoError(b, err)
	}
}

// largeFile writes a state with enough records to need a branch page.
func largeFile(t *testing.T) (path string, data []byte) {
	path = filepath.Join(t.TempDir(), "state.db")
	s := open(t, path)
	many := resource.Records{}
	for i := range 500 {
		many[resource.Key{Kind: "Port", Name: fmt.Sprint(i)}] = &resource.Record{ID: "id"}
	}
	require.NoError(t, s.Put(many))
	require.NoError(t, s.Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, data
}

func TestAPageThatLinksToItselfIsDamage(t *testing.T) {
	path, data := largeFile(t)
	branches := 0
	for page := range slices.Chunk(data, os.Getpagesize()) {
		if binary.NativeEndian.Uint16(page[8:]) == branchPage {
			copy(page[pageHeader+8:], page[:8])
			branches++
		}
	}
	require.Positive(t, branches)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	require.NotEmpty(t, open(t, path).SetAside)
}

func TestAWriteThatFailsChangesNothing(t *testing.T) {
	s := open(t, released(t))
	require.NoError(t, s.Close())
	require.ErrorContains(t, s.Put(resource.Records{{Kind: "Port", Name: "p"}: {}}), "cannot write the state file")
	require.Equal(t, sample(), s.Records())
}

// The test runs a copy of itself, which does to its own file what a package manager does, and then opens a state.
func TestTheCheckRunsAfterTheProgramWasReplacedOnDisk(t *testing.T) {
	const variable = "STATESTORE_TEST_COPY"
	if program := os.Getenv(variable); program != "" {
		require.NoError(t, os.Remove(program))
		require.NoError(t, os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\nexit %d\n", exitDamaged), 0o700))
		require.Equal(t, sample(), open(t, released(t)).Records())
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	program := filepath.Join(t.TempDir(), "osgitops")
	require.NoError(t, exec.CommandContext(t.Context(), "cp", self, program).Run())
	child := exec.CommandContext(t.Context(), program, "-test.v", "-test.run="+t.Name())
	child.Env = append(os.Environ(), variable+"="+program)
	output, err := child.CombinedOutput()
	require.NoError(t, err, string(output))
	require.Contains(t, string(output), "--- PASS: "+t.Name())
}
