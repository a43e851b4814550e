package compose_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestEachPartOfAMachineCanBeAdoptedByItsIDAndKeepItsName(t *testing.T) {
	e := expand(t, network, "Machine db policy: {adopt: s}, spec: {tags: [all], serverTags: [own], ports: [{adopt: p, name: ''}, {}], "+
		"rootVolume: {size: 2, adopt: r}, volumes: [{name: data, size: 1, adopt: v, volumeName: Old data, description: kept, metadata: {a: b}}], "+
		"floatingIP: {adopt: f, description: front, tags: [public]}, "+onNet+"}")
	for key, want := range map[string]string{
		"Server/db": "s", "Port/db-0": "p", "Port/db-1": resource.AdoptByName, "Volume/db-root": "r", "Volume/db-data": "v", "FloatingIP/db": "f",
	} {
		assert.Equal(t, want, e[key].Policy.Adopt, key)
	}
	assert.Equal(t, "{description: kept, metadata: {a: b}, name: Old data, size: 1}", resource.Show(spec[cinder.Volume](t, e, "Volume/db-data")))
	assert.Equal(t, new(""), spec[neutron.Port](t, e, "Port/db-0").Name)
	assert.Equal(t, []string{"all", "own"}, spec[nova.Server](t, e, "Server/db").Tags)
	assert.Equal(t, []string{"all"}, spec[neutron.Port](t, e, "Port/db-0").Tags)
	assert.Equal(t, []string{"all", "public"}, spec[neutron.FloatingIP](t, e, "FloatingIP/db").Tags)
	assert.Equal(t, "front", spec[neutron.FloatingIP](t, e, "FloatingIP/db").Description)
}

func TestIgnoringARootVolumeCoversItsNameOnlyIfThatIsStated(t *testing.T) {
	ignored := func(disk string) []string {
		return expand(t, network, "Machine db policy: {ignoreFields: [rootVolume]}, spec: {rootVolume: "+disk+", "+onNet+"}")["Volume/db-root"].Policy.IgnoreFields
	}
	assert.Equal(t, []string{"availabilityZone", "retype", "size", "volumeType"}, ignored("{size: 2}"))
	assert.Contains(t, ignored("{size: 2, volumeName: boot}"), "name")
}

func TestAPartsAdoptionThatCannotWorkIsAnError(t *testing.T) {
	for doc, want := range map[string]string{
		"Machine a spec: {ports: [{adopt: 'true'}], ":                                "adopt takes an ID here",
		"Machine a spec: {rootVolume: {size: 2, adopt: if-fits}, ":                   "adopt takes an ID here",
		"Machine a spec: {volumes: [{name: d, size: 1, adopt: 'false'}], ":           "adopt takes an ID here",
		"Machine a spec: {volumes: [{volume: {existing: d}, adopt: v}], ":            "so it takes no adopt",
		"Machine a spec: {floatingIP: {pool: p, adopt: f}, ":                         "a pool chooses the address",
		"Machine a spec: {ports: [{adopt: p}, {adopt: p}], ":                         "also adopts p",
		"MachineGroup a spec: {replicas: 2, template: {floatingIP: {adopt: f}, ":     "template.floatingIP.adopt can be one machine's only",
		"MachineGroup a spec: {replicas: 2, template: {ports: [{adopt: the-port}], ": "template.ports[0].adopt can be one machine's only",
	} {
		doc += onNet + strings.Repeat("}", strings.Count(doc, "{")-strings.Count(doc, "}"))
		manifests, problems := load(t, network, doc)
		_, more := compose.Expand(manifests, hostClouds())
		assert.ErrorContains(t, append(problems, more...), want, doc)
	}
}
