package promises

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/test/rig"
)

// guestFiles returns the files that a server's user data writes, by path. The user data must be valid YAML.
func guestFiles(p *rig.Project, server string) map[string]string {
	p.T.Helper()
	files := map[string]string{}
	for _, o := range p.Sim.Objects(p.Name, "servers") {
		if o["name"] != server {
			continue
		}
		data, err := base64.StdEncoding.DecodeString(fmt.Sprint(o["OS-EXT-SRV-ATTR:user_data"]))
		require.NoError(p.T, err)
		var config struct {
			Hostname string
			Files    []struct{ Path, Content string } `yaml:"write_files"`
		}
		require.NoError(p.T, yaml.Unmarshal(data, &config), server)
		require.Equal(p.T, server, config.Hostname)
		for _, file := range config.Files {
			files[file.Path] = file.Content
		}
	}
	require.NotEmpty(p.T, files, server)
	return files
}

// serversLost returns the names of the servers that were deleted or replaced while do ran.
func serversLost(p *rig.Project, do func()) (names []string) {
	before := p.Sim.Objects(p.Name, "servers")
	do()
	for _, o := range before {
		if !slices.Contains(ids(p, "servers"), fmt.Sprint(o["id"])) {
			names = append(names, fmt.Sprint(o["name"]))
		}
	}
	return names
}

func TestGrowingASlurmPartitionReplacesOnlyTheController(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := p.UseExample("hpc")
	p.Apply(text)
	grown := edit(t, text, "nodes: 2", "nodes: 3", "nodes: 1", "nodes: 0")
	assert.ElementsMatch(t, []string{"hpc-control", "hpc-debug-1"}, serversLost(p, func() { p.Apply(grown) }))
	p.Idle(grown)

	control := guestFiles(p, "hpc-control")
	assert.Regexp(t, `(?m)^10\.40\.\d+\.\d+ hpc-batch-3 `, control["/etc/slurm/hosts"])
	assert.Contains(t, control["/etc/slurm/slurm.conf"], "\nPartitionName=batch Nodes=hpc-batch-[1-3] Default=YES\n")
	assert.NotContains(t, control["/etc/slurm/slurm.conf"], "debug")
	assert.Len(t, control["/etc/munge/munge.key"], 128)
	for _, server := range []string{"hpc-login", "hpc-batch-1", "hpc-batch-3"} {
		assert.Equal(t, control["/etc/munge/munge.key"], guestFiles(p, server)["/etc/munge/munge.key"], server)
	}
	assert.Contains(t, guestFiles(p, "hpc-storage")["/etc/exports.d/shared.exports"], "/shared 10.40.0.0/22(")
}

func TestANewMungeKeyReplacesNoWorkerUnaskedAndNeverTheStorage(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := p.UseExample("hpc")
	p.Apply(text)
	rotated := edit(t, text, "${{ params.seed }}-munge", "${{ params.seed }}-munge-2")
	assert.Equal(t, []string{"hpc-control"}, serversLost(p, func() { p.Try(rotated) }))
	assert.ElementsMatch(t, []string{"hpc-login", "hpc-batch-1", "hpc-batch-2", "hpc-debug-1"}, serversLost(p, func() { p.Approve(rotated) }))
}

func TestK3sNodesJoinTheFirstServerAndGrowingReplacesNone(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := p.UseExample("k3s")
	p.Apply(text)
	grown := edit(t, text, "nodes: 2", "nodes: 3", "dataSize: 5", "dataSize: 5\n    servers: 5")
	assert.Empty(t, serversLost(p, func() { p.Apply(grown) }))

	config := func(server string) (settings map[string]any) {
		require.NoError(t, yaml.Unmarshal([]byte(guestFiles(p, server)["/etc/rancher/k3s/config.yaml"]), &settings))
		return settings
	}
	first, last, agent := config("k3s-server-0"), config("k3s-server-4"), config("k3s-general-2")
	assert.Equal(t, true, first["cluster-init"])
	assert.NotContains(t, last, "cluster-init")
	assert.Equal(t, fmt.Sprintf("https://%s:6443", first["node-ip"]), last["server"])
	assert.Equal(t, last["server"], agent["server"])
	assert.Equal(t, first["token"], last["token"])
	assert.Equal(t, first["agent-token"], agent["token"])
	assert.NotEqual(t, first["token"], agent["token"])
}
