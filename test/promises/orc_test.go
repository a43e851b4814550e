package promises

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

func TestORCManifestsActOnlyInTheProjectThatTheyName(t *testing.T) {
	p := rig.Simulated(t)
	login, err := p.Clouds[""].Login(t.Context())
	require.NoError(t, err)
	made := p.Make(client.Network, "networks", "network", map[string]any{"name": "old"})
	p.Make(client.Network, "networks", "network", map[string]any{"name": "used"})

	doc := func(kind, name, spec string) string {
		return fmt.Sprintf("--- {apiVersion: openstack.k-orc.cloud/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
	}
	lookup := func(filter string) string { return "managementPolicy: unmanaged, import: {filter: {" + filter + "}}" }
	in := func(project string) string {
		return doc("Project", "p", lookup("name: "+project)) + doc("Network", "used", lookup("name: used, projectRef: p")) +
			doc("Network", "old", "resource: {projectRef: p}") + doc("Network", "new", "resource: {projectRef: p}")
	}

	plan := p.Plan(in("another"))
	require.Empty(t, plan.Steps)
	require.Len(t, rig.Troubles(plan), 4)

	require.Equal(t, made, p.ID(p.Apply(in(login.Name)), "Network/old"))

	troubles := rig.Troubles(p.Plan(in(login.Name) + doc("Network", "public", lookup("name: public, projectRef: p"))))
	require.Contains(t, strings.Join(troubles, "\n"), "Network/public waiting", "another project's network is not this one's")
}
