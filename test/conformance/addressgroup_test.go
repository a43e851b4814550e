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

func TestARuleWithAnAddressGroupThatWasMadeByHandIsLikeAnyOtherRule(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	group := func(rules string, policy ...string) string {
		return rig.Doc("SecurityGroup/ssh", "defaultEgress: false, rules: ["+rules+"]", policy...)
	}
	ignoring := group("", "ignoreFields: [rules]")
	id := p.ID(p.Apply(ignoring), "SecurityGroup/ssh")
	requests := p.Requests()
	p.Idle(ignoring)
	usual := p.Requests() - requests

	offices := neutronMake(p, "address-groups", attrs{"name": "offices", "addresses": []string{"192.0.2.0/24"}})
	rule := neutronMake(p, "security-group-rules", attrs{"security_group_id": id, "direction": "ingress", "protocol": "tcp", "remote_address_group_id": offices})
	requests = p.Requests()
	p.Idle(ignoring)
	assert.Equal(t, usual, p.Requests()-requests, "address groups are not listed for it")

	p.Apply(group("{protocol: tcp, remoteAddressGroup: {existing: offices}}"))
	assert.Equal(t, []string{rule}, column(neutronGet(p, "security-groups", id)["security_group_rules"], "id"), "a manifest that states it keeps it")

	p.Apply(group("{protocol: tcp}"))
	assert.NotContains(t, column(neutronGet(p, "security-groups", id)["security_group_rules"], "id"), rule, "it does not pass for a rule from anywhere")
}

func TestAnEmptiedAddressGroupStaysInItsRule(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	rules := rig.Doc("SecurityGroup/ssh", "defaultEgress: false, rules: [{protocol: tcp, ports: 22, remoteAddressGroup: offices}]")
	p.Apply(rig.Doc("AddressGroup/offices", "addresses: [192.0.2.0/24]") + rules)
	result := p.Apply(rig.Doc("AddressGroup/offices", "addresses: []") + rules)
	assert.Equal(t, []string{"update AddressGroup/offices"}, rig.Steps(result.Done))
	made := neutronGet(p, "security-groups", p.ID(result, "SecurityGroup/ssh"))["security_group_rules"]
	assert.Equal(t, []string{p.ID(result, "AddressGroup/offices")}, column(made, "remote_address_group_id"))
}
