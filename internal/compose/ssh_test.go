package compose_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

const plainMachine = "flavor: small, image: debian, network: {existing: net}"

func machineWithSSH(name, ssh string) string {
	return "Machine " + name + " spec: {" + plainMachine + ", ssh: {" + ssh + "}}"
}

func TestAMistakeAboutSSHGetsOneErrorThatSaysWhatToWrite(t *testing.T) {
	group := "MachineGroup web spec: {replicas: 3, template: {" + plainMachine + "%s}%s}"
	var chain []string
	for i := range 9 {
		chain = append(chain, machineWithSSH(fmt.Sprint("m", i), fmt.Sprint("via: m", i+1)))
	}
	for want, docs := range map[string][]string{
		`machine "bastian" is not defined; did you mean "bastion"`: {machineWithSSH("bastion", ""), machineWithSSH("a", "via: bastian")},
		`MachineGroup/web: ssh.via: machine "gate" is not defined`: {fmt.Sprintf(group, ", ssh: {via: gate}", "")},
		`"ssh" in spec; .* belongs under template`:                 {fmt.Sprintf(group, "", ", ssh: {user: debian}")},
		`name one of its machines, such as "web-0"`:                {fmt.Sprintf(group, "", ""), machineWithSSH("a", "via: web")},
		`circle: a → a;`:         {machineWithSSH("a", "via: a")},
		`circle: a → b → a;`:     {machineWithSSH("c", "via: a"), machineWithSSH("a", "via: b"), machineWithSSH("b", "via: a")},
		`more than 8 jump hosts`: append(chain, machineWithSSH("m9", "")),
		`ssh.via "-oProxyCommand" cannot be the name of a host`: {machineWithSSH("a", "via: -oProxyCommand")},
		`ssh.via "me@gate" cannot be the name of a host`:        {machineWithSSH("a", "via: me@gate")},
		`ssh.user "-l" is not valid`:                            {machineWithSSH("a", "user: -l")},
		`ssh.user "%u" is not valid`:                            {machineWithSSH("a", `user: "%u"`)},
		`ssh.user "{{x}}" is not valid`:                         {machineWithSSH("a", `user: "{{x}}"`)},
		`ssh.user "me\\nHost x" is not valid`:                   {machineWithSSH("a", `user: "me\nHost x"`)},
		`"template.ssh", which no object of the cloud holds`:    {fmt.Sprintf(group, "", "") + ", policy: {ignoreFields: [template.ssh]}"},
		`circle: k-bastion → a → k-bastion;`: {
			"Cluster k spec: {cidr: 10.0.0.0/24, bastion: {flavor: small, image: debian, ssh: {via: a}}}", "Machine a spec: {flavor: small, image: debian, cluster: k}",
		},
	} {
		manifests, refused := load(t, docs...)
		_, problems := compose.Expand(manifests, hostClouds())
		problems, _ = append(problems, refused...).Split()
		if assert.Len(t, problems, 1, want) {
			assert.Regexp(t, `^m.yaml:\d+:\d+: .*`+want, problems[0].Error())
		}
	}
}

func accessOf(e estate, name string) resource.SSHAccess {
	return e["Machine/"+name].Outputs[resource.SSHOutput].(resource.SSHAccess)
}

func TestAJumpHostMayBeInAnotherCloud(t *testing.T) {
	e := expand(t, machineWithSSH("gate", "")+", cloud: away", machineWithSSH("a", "via: gate"))
	assert.Equal(t, resource.Key{Cloud: "away", Kind: "Machine", Name: "gate"}, accessOf(e, "a").Via)
}

func TestAJumpHostFollowsKustomizeAndMayDifferForEachMachine(t *testing.T) {
	e, problems := expandFiles(t, map[string]string{
		"kustomization.yaml": `{namePrefix: prod-, resources: [all.yaml]}`,
		"all.yaml": rig.Doc("Server/old", "flavor: small, image: debian") +
			rig.Doc("MachineGroup/gate", "replicas: 2, template: {"+plainMachine+", ssh: {via: old}}") +
			rig.Doc2("MachineGroup/web", "replicas: 2, template: {"+plainMachine+", ssh: {via: 'gate-${{ self.index }}'}}"),
	})
	require.Empty(t, problems.Error())
	assert.Equal(t, "Server/prod-old", accessOf(e, "prod-gate-1").Via.String())
	assert.Equal(t, "Machine/prod-gate-0", accessOf(e, "prod-web-0").Via.String())
	assert.Equal(t, "Machine/prod-gate-1", accessOf(e, "prod-web-1").Via.String())
}
