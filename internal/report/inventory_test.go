package report_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

const tiny = "flavor: m1.tiny, image: debian-12, subnet: shop"

// jumping has a chain from the bastion over the first machine of a group to the second.
var jumping = ground + rig.Doc("Machine/bastion", tiny+", floatingIP: true, ssh: {user: ada@example.org}") +
	rig.Doc("Machine/db", tiny+", floatingIP: true, ssh: {via: bastion, user: debian}") +
	rig.Doc("Machine/deep", tiny+", ssh: {via: db, user: 'no'}") +
	rig.Doc("MachineGroup/app", "replicas: 2, template: {"+tiny+", ssh: {via: app-0, user: debian}}")

func TestSSHGivesAJumpHostAndAUserAndChangesNothingInTheCloud(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(regexp.MustCompile(`, ssh: \{.*?\}`).ReplaceAllString(jumping, ""))
	p.Idle(jumping)

	status := statusOf(t, p.Plan(jumping), jumping)
	files := report.BranchFiles(status)
	golden(t, "jumps.yaml", string(files["inventory/hosts.yaml"]))
	golden(t, "jumps-ssh_config", string(files["inventory/ssh_config"]))
	require.Contains(t, string(files["inventory/ssh_config"]), "Host db\n  HostName "+find(t, status, "Machine/db").IPs(false)+"\n")
	require.NotContains(t, find(t, status, "Machine/db").Needs, "Machine/bastion")
}

func hostAt(cloud, name, ip string, access resource.SSHAccess) report.Resource {
	r := report.Resource{Kind: "Machine", Cloud: cloud, Name: name, SSH: access}
	if ip != "" {
		r.Addresses = []report.Address{{IP: ip, Network: cloud}}
	}
	return r
}

func via(cloud, name string) resource.SSHAccess {
	return resource.SSHAccess{Via: resource.Key{Cloud: cloud, Kind: "Machine", Name: name}}
}

func TestAHostIsLeftOutWhileAJumpHostOnItsWayHasNoAddress(t *testing.T) {
	files := report.BranchFiles(&report.Status{Resources: []report.Resource{
		hostAt("", "gate", "", resource.SSHAccess{}), hostAt("", "near", "10.0.0.1", via("", "gate")), hostAt("", "far", "10.0.0.2", via("", "near")),
	}})
	require.NotContains(t, string(files["inventory/ssh_config"])+string(files["inventory/hosts.yaml"]), "10.0.0")
}

func TestAJumpHostIsToldFromItsNamesakeInAnotherCloud(t *testing.T) {
	files := report.BranchFiles(&report.Status{Resources: []report.Resource{
		hostAt("", "gate", "192.0.2.1", resource.SSHAccess{User: "x\n  ProxyCommand y"}), hostAt("away", "gate", "2001:db8::1", resource.SSHAccess{User: "me"}),
		hostAt("away", "web", "10.0.0.2", via("away", "gate")),
	}})
	require.Contains(t, string(files["inventory/ssh_config"]), "Host gate\n  HostName 192.0.2.1\n\nHost gate.away\n  HostName 2001:db8::1\n")
	require.Contains(t, string(files["inventory/ssh_config"]), "ProxyJump gate.away\n")
	require.Contains(t, string(files["inventory/hosts.yaml"]), "ProxyJump=me@[2001:db8::1]\n")
}
