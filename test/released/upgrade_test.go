package released

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/statestore"
)

// plan is the part of a plan's JSON that the tests read.
type plan struct {
	Approval                string
	Steps, Blocked, Drifted []any
	Errors                  []string
}

func (s *site) plan(want int) plan {
	s.t.Helper()
	return decode[plan](s.t, s.run(want, "plan", "--exit-code", "--output", "json", s.repo.work))
}

func (s *site) requireEmptyPlan() {
	s.t.Helper()
	p := s.plan(0)
	require.Empty(s.t, p.Steps)
	require.Empty(s.t, p.Blocked)
	require.Empty(s.t, p.Drifted)
	require.Empty(s.t, p.Errors)
}

func (s *site) records() map[string]string {
	s.t.Helper()
	store, err := statestore.Peek(s.stateFile(), owner)
	require.NoError(s.t, err)
	require.NotEmpty(s.t, store.Records())
	texts := map[string]string{} // a difference in text is one line, where that of the structs is thousands
	for key, record := range store.Records() {
		text, err := json.Marshal(record)
		require.NoError(s.t, err)
		texts[key.Cloud+" "+key.String()] = string(text)
	}
	return texts
}

// identities gives the ID of each resource and each of its parts.
func (s status) identities() map[string]string {
	ids := map[string]string{}
	for _, r := range s.Resources {
		key := r.Kind + "/" + r.Name
		ids[key] = r.ID
		for _, part := range r.Parts {
			ids[key+" "+part.Kind+"/"+part.Name] = part.ID
		}
	}
	return ids
}

// assertInSync checks that the last pass found the release's commit applied, with the same objects as the release.
func (s *site) assertInSync(r recording) {
	s.t.Helper()
	before := r.status(s.t, synced)
	now := s.status()
	assert.Equal(s.t, "synced", now.State)
	assert.Equal(s.t, before.Revision, now.Revision)
	assert.Subset(s.t, now.identities(), before.identities())
}

func TestPlanAndApplyFindNothingToDoInAReleasedEstate(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, synced)
		records := s.records()

		s.requireEmptyPlan()
		s.run(0, "apply", "--yes", s.repo.work)

		assert.Empty(t, s.writes())
		assert.Equal(t, records, s.records())
	})
}

func TestTheDaemonWritesNothingToAReleasedEstate(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, synced)
		records := s.records()
		lastReport := s.repo.remote("rev-parse", statusBranch)

		s.run(0, "run", "--once")
		assert.Equal(t, records, s.records())
		s.assertInSync(r)
		assert.Contains(t, s.repo.remote("rev-list", statusBranch), lastReport, "the status branch has lost its history")

		// The first pass may add what a newer version reports or remembers. A later one has no such reason.
		// Each start writes the state file anew, so the passes that are compared must be one process's.
		d := s.startDaemon()
		defer d.stop()
		s.run(0, "sync")
		state := readFile(t, s.stateFile())
		lastReport = s.repo.remote("rev-parse", statusBranch)
		s.run(0, "sync")
		assert.True(t, bytes.Equal(state, readFile(t, s.stateFile())), "a later pass wrote to the state file")
		assert.Equal(t, lastReport, s.repo.remote("rev-parse", statusBranch), "a later pass wrote to the status branch")
		assert.Empty(t, s.writes())
	})
}

func TestTheMarkersOfAReleaseSufficeWithoutItsState(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, synced)
		stateFolder := filepath.Dir(s.stateFile())

		require.NoError(t, os.RemoveAll(stateFolder))
		s.requireEmptyPlan()
		s.run(0, "apply", "--yes", s.repo.work)

		require.NoError(t, os.RemoveAll(stateFolder))
		s.run(0, "run", "--once")
		s.assertInSync(r)
		assert.Empty(t, s.writes())
	})
}

func TestStatusShowsWhatAReleaseStored(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		for _, moment := range []string{synced, held} {
			s := r.restore(t, moment)
			assert.Equal(t, r.status(t, moment), s.status(), moment)
			assert.Empty(t, s.cloud.Requests())
		}
	})
}

func TestWhatAReleaseProtectedOrKeptSurvivesDestroy(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		s := r.restore(t, synced)

		s.run(3, "destroy", "--yes")

		assert.ElementsMatch(t, []any{"uploads", "archive", "legacy", "released"}, s.column("volumes", "name"))
		assert.ElementsMatch(t, []any{"Web traffic", "storage", "backbone"}, s.column("networks", "name"))
		assert.Subset(t, s.column("floatingips", "floating_ip_address"), []any{"198.18.0.201", "198.18.0.202", "198.18.0.203"})
		assert.Empty(t, s.column("servers", "name"))
	})
}

// column gives one field of each of the project's objects in a collection.
func (s *site) column(collection, field string) []any {
	var values []any
	for _, found := range s.cloud.Objects(project, collection) {
		values = append(values, found[field])
	}
	return values
}
