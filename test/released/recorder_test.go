package released

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/dump"
)

// TestRecord records this tree's program as the release that RECORD names. It does not follow UPDATE, which is for files that
// keep up with the code.
func TestRecord(t *testing.T) {
	name := os.Getenv("RECORD")
	if name == "" {
		t.Skip("set RECORD to the name of a release, in a checkout of that release")
	}
	r := recording(filepath.Join("testdata", name))
	require.NoFileExists(t, r.path("cloud.json"), "a release is recorded once; to start again, remove all but its folder commits")

	s := newSite(t)
	makeByHand(s)
	for _, folder := range r.numberedCommits(t) {
		s.repo.commitFolder(folder)
		s.run(0, "run", "--once")
	}
	s.run(0, "plan", "--exit-code", s.repo.work)
	require.Equal(t, "synced", s.status().State)
	r.save(s, synced)
	cloud := dump.Of(s.cloud)

	s.cloud.ResetRequests()
	s.repo.commitFolder(r.path("commits", held))
	s.run(3, "run", "--once")
	require.Empty(t, s.writes(), "both moments share one cloud, so every step of the last commit must be held")
	r.save(s, held)
	writeFile(t, r.path("cloud.json"), cloud)

	for _, part := range surface {
		lines := part.collect(t, r)
		writeFile(t, r.path("surface", part.file), []byte(strings.Join(sortedSet(lines), "\n")+"\n"))
	}
}

type object = map[string]any

// post makes one object as a user of that project would, and returns its ID.
func (s *site) post(user, service, path, key string, fields object) string {
	s.t.Helper()
	code, reply := s.cloud.Do(user, service, http.MethodPost, path, object{key: fields})
	require.Less(s.t, code, 300, "POST %s: %v", path, reply)
	return reply[key].(object)["id"].(string)
}

// offered returns the ID of something that the cloud offers to all.
func (s *site) offered(collection, name string) string {
	for _, found := range s.cloud.Objects("", collection) {
		if found["name"] == name {
			return found["id"].(string)
		}
	}
	require.FailNow(s.t, "the simulator offers no such object", "%s %s", collection, name)
	return ""
}

// makeByHand makes what the manifests look up, borrow and adopt.
func makeByHand(s *site) {
	backbone := s.post(project, simulator.Network, "/networks", "network", object{"name": "backbone"})
	s.cloud.Patch("networks", backbone, object{"tags": []any{"backbone"}})
	s.post(project, simulator.Network, "/subnets", "subnet", object{"name": "backbone", "network_id": backbone, "cidr": "10.40.0.0/24", "ip_version": 4})
	port := s.post(project, simulator.Network, "/ports", "port", object{"name": "legacy", "network_id": backbone})

	s.post(project, simulator.Network, "/networks", "network", object{"name": "legacy", "description": "Made by hand"})
	s.post(project, simulator.Volume, "/volumes", "volume", object{"name": "legacy", "size": 3, "metadata": object{"theirs": "stays"}})
	s.post(project, simulator.Compute, "/servers", "server", object{
		"name": "legacy", "flavorRef": s.offered("flavors", "m1.tiny"), "imageRef": s.offered("images", "debian-12"),
		"networks": []any{object{"port": port}},
	})

	allocate := func(address string) string {
		return s.post("admin", simulator.Network, "/floatingips", "floatingip", object{
			"project_id": s.cloud.ProjectID(project), "floating_network_id": s.offered("networks", "public"), "floating_ip_address": address,
		})
	}
	allocate("198.18.0.201")
	allocate("198.18.0.202")
	allocate("198.18.0.203")
	adopted := allocate("198.18.0.204")

	// A manifest adopts the last one by its ID, which Neutron lets nobody choose.
	renamed := bytes.ReplaceAll(dump.Of(s.cloud), []byte(adopted), []byte("00000000-0000-4000-8000-000000000204"))
	require.NoError(s.t, dump.Load(s.cloud, renamed))
}
