package conformance

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/test/rig"
)

func TestARuleAllowsAnAddressGroupAndGoesBeforeIt(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	before := p.Census()
	rules := rig.Doc("SecurityGroup/ssh", "defaultEgress: false, rules: [{protocol: tcp, ports: 22, remoteAddressGroup: offices}]")
	first := rig.Doc("AddressGroup/offices", "addresses: [192.0.2.0/24]") + rules
	result := p.Apply(first)
	made := neutronGet(p, "security-groups", p.ID(result, "SecurityGroup/ssh"))["security_group_rules"].([]any)
	require.Len(t, made, 1)
	assert.Equal(t, p.ID(result, "AddressGroup/offices"), made[0].(attrs)["remote_address_group_id"])
	p.LoseState()
	p.Idle(first)

	changed := p.Apply(rig.Doc("AddressGroup/offices", "addresses: [198.51.100.0/24]") + rules)
	assert.Equal(t, []string{"update AddressGroup/offices"}, rig.Steps(changed.Done))

	exported, err := export.Project(t.Context(), p.Observer, export.Options{})
	require.NoError(t, err)
	text := string(bytes.Join(slices.Collect(maps.Values(exported.Files)), nil))
	assert.Contains(t, text, "remoteAddressGroup: offices")
	assert.Contains(t, text, "198.51.100.0/24")

	p.Destroy()
	assert.Equal(t, before, p.Census())
}
