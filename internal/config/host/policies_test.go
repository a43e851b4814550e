package host_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAPolicyFromHistoryHasItsResourcesKeyUnderAnyNameOfTheCloud(t *testing.T) {
	project := rig.New(t, rig.Options{Simulator: &simulator.Options{}})
	s := config.Defaults()
	s.Cloud, s.CloudsFile, s.CloudAliases = project.Cloud, project.CloudsFile, []string{"alias"}
	h, err := host.Connect(s, host.Options{Getenv: func(string) string { return "" }})
	require.NoError(t, err)

	for _, cloud := range []string{"", s.Cloud, "alias"} {
		text := "{apiVersion: osgitops/v1, kind: Network, metadata: {name: a}, policy: {protect: true}, cloud: '" + cloud + "'}"
		files := fstest.MapFS{"a.yaml": {Data: []byte(text)}}
		desired, err := h.Load(t.Context(), files, ".")
		require.NoError(t, err)
		policies, valid, err := h.ReadPolicies(t.Context(), files, ".")
		require.NoError(t, err)
		assert.True(t, valid)
		assert.Equal(t, reconcile.PoliciesOf(desired.Resources), policies, "cloud: %q", cloud)
	}
}
