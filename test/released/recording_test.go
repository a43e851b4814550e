package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/dump"
)

// recording is the folder of one release.
type recording string

// The moments at which the host and the status branch are recorded. The cloud is the same in both.
const (
	// synced is after the numbered commits.
	synced = "synced"
	// held is after one more commit, all of whose steps wait for approval.
	held = "held"
)

func (r recording) path(elements ...string) string {
	return filepath.Join(string(r), filepath.Join(elements...))
}

// eachRelease runs a test for every recording.
func eachRelease(t *testing.T, test func(*testing.T, recording)) {
	t.Parallel()
	entries, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			test(t, recording(filepath.Join("testdata", entry.Name())))
		})
	}
}

// numberedCommits lists the folders that lead to the estate in sync, oldest first.
func (r recording) numberedCommits(t *testing.T) []string {
	folders, err := filepath.Glob(r.path("commits", "[0-9]"))
	require.NoError(t, err)
	require.NotEmpty(t, folders, "%s has no manifests; copy the folder commits of the last release there", r)
	return folders
}

// save records the host and the status branch as they are now.
func (r recording) save(s *site, moment string) {
	t := s.t
	require.NoError(t, os.RemoveAll(r.path(moment)))
	writeGzip(t, r.path(moment, "state.db.gz"), readFile(t, s.stateFile()))
	require.NoError(t, os.CopyFS(r.path(moment, "cache"), os.DirFS(s.stateFile()+".cache")))
	writeGzip(t, r.path(moment, "status-branch.gz"), s.repo.pipe(nil, "--git-dir", s.repo.bare, "fast-export", statusBranch))
	writeGzip(t, r.path(moment, "status.json.gz"), []byte(s.run(0, "status", "--output", "json")))
}

// restore returns a site as the release left it at that moment, with today's program installed.
func (r recording) restore(t *testing.T, moment string) *site {
	s := newSite(t)
	require.NoError(t, dump.Load(s.cloud, readFile(t, r.path("cloud.json"))))

	for _, folder := range r.numberedCommits(t) {
		s.repo.commitFolder(folder)
	}
	if moment == held {
		s.repo.commitFolder(r.path("commits", held))
	}
	require.Equal(t, r.status(t, moment).Revision.Attempted, s.repo.git("rev-parse", "HEAD"),
		"%s no longer gives the commit that the release saw; undo the change to it", r.path("commits"))
	s.repo.pipe(readGzip(t, r.path(moment, "status-branch.gz")), "--git-dir", s.repo.bare, "fast-import")

	writeFile(t, s.stateFile(), readGzip(t, r.path(moment, "state.db.gz")))
	require.NoError(t, os.CopyFS(s.stateFile()+".cache", os.DirFS(r.path(moment, "cache"))))
	return s
}

// status is what the release's `status` printed at that moment.
func (r recording) status(t *testing.T, moment string) status {
	return decode[status](t, string(readGzip(t, r.path(moment, "status.json.gz"))))
}
