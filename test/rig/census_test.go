package rig

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/dump"
)

// This fails for a new collection whose census has the wrong path, key or name.
func TestTheCensusFindsALeakInEveryCollectionThatIsNotExempt(t *testing.T) {
	p := Simulated(t)
	var objects []any
	var want []string
	for _, c := range simulator.Collections() {
		if c.Exemption != "" {
			continue
		}
		want = append(want, c.Collection+" leaked")
		for name, project := range map[string]string{"leaked": p.Sim.ProjectID(p.Name), "theirs": p.Sim.ProjectID("other")} {
			id := c.Collection + "-" + name
			fields := map[string]any{"id": id, "name": name, "project_id": project, "owner": project, "os_hidden": false}
			if name == "leaked" {
				fields["user_id"] = p.Session().UserID
			}
			object := map[string]any{"collection": c.Collection, "project": project, "fields": fields}
			if c.Service == simulator.LoadBalancer {
				object["balancer"] = id
			}
			objects = append(objects, object)
		}
	}
	data, err := json.Marshal(map[string]any{"objects": objects})
	require.NoError(t, err)
	require.NoError(t, dump.Load(p.Sim, data))

	require.Contains(t, want, "snapshots leaked")
	require.ElementsMatch(t, want, p.Census())
}
