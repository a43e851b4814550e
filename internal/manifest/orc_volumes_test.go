package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/nova"
)

func TestAnORCServerKeepsItsTagAndItsDevicesUnderAPrefix(t *testing.T) {
	const server = "resource: {flavorRef: f, bootVolume: {volumeRef: disk, tag: system}, volumes: [{volumeRef: data, device: /dev/vdc}]}"
	volume := func(name string) string { return "---\n" + orc("Volume", name, "resource: {size: 1}") }
	all := files{
		"kustomization.yaml": "namePrefix: p-\nresources: [a.yaml]",
		"a.yaml":             orc("Server", "a", server) + volume("disk") + volume("data"),
	}.load(t, ".")
	require.Equal(t, "p-a", all[0].Key.Name)
	spec := all[0].Spec.(*nova.Server)
	assert.Equal(t, "system", spec.BootVolumeTag)
	assert.Equal(t, "p-data", spec.Volumes[0].Name)
	assert.Equal(t, []nova.VolumeDevice{{Volume: spec.Volumes[0], Device: "/dev/vdc"}}, spec.VolumeDevices)
}
