package migrate

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack"
)

func TestEveryTypeLeadsToAKindThatExists(t *testing.T) {
	kinds := openstack.Catalog()
	exists := func(typeName string, names ...string) {
		for _, name := range names {
			require.True(t, name == "" || kinds.Kind(name) != nil, "%s leads to %s", typeName, name)
		}
	}
	for _, objectType := range []string{"network", "security_group", "qos_policy", "address_group", "address_scope", "subnetpool"} {
		a := attributes{"object_type": json.RawMessage(`"` + objectType + `"`), "project_id": json.RawMessage(`"p"`)}
		for typeName, locate := range stateTypes() {
			require.NotEmpty(t, locate(a).kind, typeName)
			exists(typeName, locate(a).kind, locate(a).covers)
		}
	}
	for typeName, kind := range stackKinds() {
		exists(typeName, kind)
	}
	for typeName, parts := range dependents() {
		for owner, part := range parts {
			exists(typeName, owner, part)
		}
	}
}
