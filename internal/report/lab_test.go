//go:build lab

package report_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// checkOut writes a status's inventory, and returns a way to run programs beside it. None of them connects to a host.
func checkOut(t *testing.T, s *report.Status) func(name string, args ...string) string {
	dir, files := t.TempDir(), report.BranchFiles(s)
	for _, name := range []string{"hosts.yaml", "ssh_config"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), files["inventory/"+name], 0o600))
	}
	return func(name string, args ...string) string {
		var complaints strings.Builder
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir, cmd.Stderr, cmd.Env = dir, &complaints, append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_HOME="+t.TempDir())
		out, err := cmd.Output()
		require.NoError(t, err, complaints.String())
		require.Empty(t, complaints.String())
		return string(out)
	}
}

func TestAnsibleAndSSHReadTheInventory(t *testing.T) {
	status := clusterStatus(t)
	run := checkOut(t, status)
	require.Regexp(t, `@role_controlPlane:\s+\|  \|--control-0\s+\|  \|--control-1\s+\|  \|--control-2`, run("ansible-inventory", "-i", "hosts.yaml", "--graph"))
	require.Contains(t, run("ansible-inventory", "-i", "hosts.yaml", "--host", "worker-0"), "-o ProxyJump="+find(t, status, "Machine/k8s-bastion").IPs(true))
	config := run("ssh", "-T", "-G", "-F", "ssh_config", "worker-0")
	require.Contains(t, config, "\nhostname "+find(t, status, "Machine/worker-0").IPs(false)+"\n")
	require.Contains(t, config, "\nproxyjump k8s-bastion\n")
}

func TestAnsibleTakesNoLabelForATemplate(t *testing.T) {
	run := checkOut(t, hostileStatus())
	out := run("ansible", "-i", "hosts.yaml", "web", "--connection", "local", "-m", "debug", "-a", "var=osgitops_labels")
	require.Contains(t, out, `"note": "{{ 6*7 }}"`)
	require.Contains(t, out, `"on": "no"`)
	require.NotContains(t, run("ssh", "-T", "-G", "-F", "ssh_config", "web"), "proxycommand")
}

func TestAnsibleAndSSHReadJumpHostsAndUsers(t *testing.T) {
	status := statusOf(t, rig.Simulated(t).Apply(jumping).Last, jumping)
	run := checkOut(t, status)
	jumps := "ada@example.org@" + find(t, status, "Machine/bastion").IPs(true) + ",debian@" + find(t, status, "Machine/db").IPs(false)
	variables := run("ansible-inventory", "-i", "hosts.yaml", "--host", "deep")
	require.Contains(t, variables, `"-o ProxyJump=`+jumps+`"`)
	require.Contains(t, variables, `"ansible_user": "no"`)
	require.Contains(t, run("ssh", "-T", "-G", "-F", "none", "-o", "ProxyJump="+jumps, "deep"), "\nproxyjump ada@example.org@")
	config := run("ssh", "-T", "-G", "-F", "ssh_config", "deep")
	require.Contains(t, config, "\nuser no\n")
	require.Contains(t, config, "\nproxyjump db\n")
	require.Contains(t, run("ssh", "-T", "-G", "-F", "ssh_config", "bastion"), "\nuser ada@example.org\n")
}
