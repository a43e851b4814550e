package compose_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestAReferenceReachesTheOnlyOtherEntryThatHasTheName(t *testing.T) {
	e := expand(t, "Network net cloud: away", "Port a spec: {network: net}")
	assert.Equal(t, resource.Key{Cloud: "away", Kind: "Network", Name: "net"}, e["Port/a"].Spec.(*neutron.Port).Network.Key)
}

func TestANameInSeveralOtherEntriesIsAnError(t *testing.T) {
	manifests := read(t, "Network net cloud: away", "Network net cloud: far", "Port a spec: {network: net}")
	_, problems := compose.Expand(manifests, compose.Clouds{Default: "home", Any: true})
	assert.Regexp(t, `3:\d+: Port/a: network "net" is not defined in this cloud, and several others have one: .*m.yaml:1.*m.yaml:2`, problems.Error())
}

func TestAPoolOfAnotherEntryIsOutOfReach(t *testing.T) {
	_, problems := compose.Expand(read(t, "FloatingIPPool spare cloud: away", "FloatingIP a spec: {pool: spare}"), hostClouds())
	assert.Contains(t, problems.Error(), "this reference cannot reach FloatingIPPool/spare")
}
