package statestore

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func headOf(id string, last uint64, replaces ...string) head {
	return head{lineage: lineage{ID: id, Replaces: replaces}, Last: last}
}

func TestAStateThatDoesNotFollowTheLastSeenHeadIsAMismatch(t *testing.T) {
	const seen = `{"id":"A","last":5}`
	for name, c := range map[string]struct {
		suffix, text string
		head         head
		want         string
	}{
		"a first start":            {".lock", "", head{}, ""},
		"a new host":               {".lock", "", headOf("A", 5), ""},
		"a host that saw no state": {SeenSuffix, "{}", headOf("A", 1), ""},
		"the same":                 {SeenSuffix, seen, headOf("A", 5), ""},
		"a later one":              {SeenSuffix, seen, headOf("A", 6), ""},
		"a loss that was answered": {SeenSuffix, seen, headOf("B", 1, "A"), ""},
		"none":                     {SeenSuffix, seen, head{}, "has no state"},
		"an empty head":            {SeenSuffix, seen, headOf("B", 0, "A"), "has no state"},
		"none after a move":        {MovedSuffix, "", head{}, "has no state"},
		"another":                  {SeenSuffix, seen, headOf("B", 9), "is not the one"},
		"an older one":             {SeenSuffix, seen, headOf("A", 4), "from write 5 to write 4"},
		"a damaged note":           {SeenSuffix, "{", headOf("A", 5), "cannot be read"},
		"a state file":             {"", "", headOf("A", 5), "also has the state file"},
	} {
		path := filepath.Join(t.TempDir(), "prod.db")
		require.NoError(t, os.WriteFile(path+c.suffix, []byte(c.text), 0o600))
		mismatch := readLastSeen(path).mismatch(c.head)
		require.Contains(t, mismatch, c.want, name)
		require.Equal(t, c.want == "", mismatch == "", name)
	}
}

func TestANoteIsWrittenOnlyForNewsAndKeepsAFileFromBeingMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "prod.db")
	require.NoError(t, readLastSeen(path).keep(headOf("A", 5)))
	before, err := os.Stat(path + SeenSuffix)
	require.NoError(t, err)
	for _, h := range []head{headOf("A", 5), headOf("A", 0)} {
		require.NoError(t, readLastSeen(path).keep(h))
		after, err := os.Stat(path + SeenSuffix)
		require.NoError(t, err)
		require.True(t, os.SameFile(before, after))
	}
	require.Equal(t, seenHead{ID: "A", Last: 5}, readLastSeen(path).head)

	_, err = Open(path, "prod")
	require.ErrorIs(t, err, ErrMoved)
	require.NoError(t, os.Remove(path+SeenSuffix))
	require.Empty(t, open(t, path).Records())
}
