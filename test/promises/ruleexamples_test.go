package promises

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/rules"
	"github.com/osgitops/osgitops/test/rig"
)

// checkExample plans each of some manifests under a file of deploy/rules, which must stop the first ones and pass the others.
func checkExample(p *rig.Project, file string, stopped, passed []string) {
	p.T.Helper()
	set, err := rules.Read(filepath.Join(rig.Root(), "deploy", "rules", file), p.Kinds)
	require.NoError(p.T, err)
	p.Guards.Rules = set
	for _, manifests := range stopped {
		matches := p.Plan(ground + manifests).Rules
		assert.NotEmpty(p.T, matches, manifests)
		assert.False(p.T, slices.ContainsFunc(matches, func(m planner.RuleMatch) bool { return m.Broken || m.Undecided }), "%s\n%v", manifests, matches)
	}
	for _, manifests := range passed {
		plan := p.Plan(ground + manifests)
		assert.NotEmpty(p.T, plan.Steps, manifests)
		assert.Empty(p.T, plan.Rules, manifests)
	}
}

func TestTheExampleAgainstSSHFromTheWorld(t *testing.T) {
	t.Parallel()
	groups := func(entries ...string) (manifests []string) {
		for _, entry := range entries {
			manifests = append(manifests, rig.Doc("SecurityGroup/s", "rules: [{"+entry+"}]"))
		}
		return manifests
	}
	stopped := append(groups(
		"protocol: tcp, ports: 22",
		"protocol: TCP, ports: [80, 22], remoteIPPrefix: 0.0.0.0/0",
		"protocol: 6, ports: 20-30",
		"protocol: tcp, ports: 1-65535",
		"protocol: tcp",
		"protocol: 0",
		"protocol: any",
		"remoteIPPrefix: 0.0.0.0/0",
		"protocol: tcp, ports: 22, remoteIPPrefix: '::/0'",
		"protocol: tcp, ports: 22, ethertype: IPv6",
		"protocol: tcp, ports: 22, remoteIPPrefix: [0.0.0.0/1, 128.0.0.0/1]",
		"protocol: tcp, ports: 22, remoteIPPrefix: 10.0.0.0/7",
		"protocol: tcp, ports: 22, remoteIPPrefix: 10.0.0.1/0",
	),
		rig.Doc("AddressGroup/a", "addresses: [0.0.0.0/0]")+groups("protocol: tcp, ports: 22, remoteAddressGroup: a")[0],
		rig.Doc2("SecurityGroup/s", `rules: [{protocol: tcp, ports: "${{ 11 * 2 }}"}]`),
		orcManaged("SecurityGroup", "s", "rules: [{direction: ingress, ethertype: IPv4, protocol: tcp, portRange: {min: 22, max: 22}}]"),
		rig.Doc("Cluster/c", "cidr: 10.5.0.0/24, bastion: {"+tiny+"}"),
		rig.Doc("Machine/m", tiny+", subnet: n, ports: [{portSecurityEnabled: false}]"),
		rig.Doc("Network/open", "portSecurityEnabled: false"),
		rig.Doc("Port/p", "network: n, allowedAddressPairs: [0.0.0.0/0]"),
	)
	passed := append(groups(
		"protocol: tcp, ports: [80, 443, 23-30]",
		"protocol: udp, ports: 22",
		"protocol: icmp, icmpType: 8",
		"protocol: vrrp",
		"protocol: tcp, ports: 22, remoteIPPrefix: [10.1.0.0/16, 192.168.1.1, 'fd00::/8']",
		"remoteGroup: s",
		"direction: egress, protocol: tcp, ports: 22",
	),
		rig.Doc("Machine/m", machine),
		rig.Doc("Port/p", "network: n, allowedAddressPairs: [10.0.0.9]"),
	)
	checkExample(grounded(t), "no-ssh-from-the-world.yaml", stopped, passed)
}

func TestTheExampleOfRequiredLabels(t *testing.T) {
	t.Parallel()
	var stopped, passed []string
	for kind, spec := range renamable {
		labelled := func(labels string) string {
			return strings.Replace(rig.Doc(kind+"/x", spec), `name: "x"`, `name: "x", labels: {`+labels+"}", 1)
		}
		stopped = append(stopped, rig.Doc(kind+"/x", spec), labelled("team: shop"), labelled("team: '', environment: prod"))
		passed = append(passed, labelled("team: shop, environment: prod"))
	}
	// Each of the plans also removes a server that has no labels.
	checkExample(grounded(t, rig.Doc("Server/old", tiny)), "required-labels.yaml", stopped, append(passed, rig.Doc("Network/x", "")))
}

func TestTheExampleOfAllowedImages(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	other := p.PublishImage("other", nil)
	namesake := p.PublishImage("ubuntu-24.04", nil)
	from := func(image string) string { return "flavor: m1.tiny, image: " + image }
	stopped := []string{
		rig.Doc("Server/s", from("other")),
		rig.Doc("Server/s", from(other)),
		rig.Doc("Server/s", from(namesake)),
		rig.Doc("Server/s", from("{existing: {namePattern: 'o*', pick: newest}}")),
		rig.Doc("Server/s", from("debian-12")) + "\n---\n{apiVersion: osgitops/v1, kind: Image, metadata: {name: debian-12}, existing: other}\n",
		rig.Doc("Server/s", from("debian-12")) + rig.Doc("Image/debian-12", imageSource(t)),
		rig.Doc("Machine/m", from("other")+", subnet: n, rootVolume: {size: 1}"),
		rig.Doc("MachineGroup/g", "template: {"+from("other")+", subnet: n}"),
		rig.Doc("Volume/v", "size: 1, image: other"),
		rig.Doc("Volume/v", "size: 1, image: debian-12") + rig.Doc("Server/s", "flavor: m1.tiny, bootVolume: v"),
	}
	passed := []string{
		rig.Doc("Server/s", tiny),
		rig.Doc("Server/s", from("{existing: {namePattern: 'debian-*', pick: newest}}")),
		rig.Doc("Machine/m", machine),
		rig.Doc("Volume/v", "size: 1"),
	}
	checkExample(p, "allowed-images.yaml", stopped, passed)
}

func TestTheManualsRuleAboutSizesLeavesNoWayRound(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "rules.md"))
	require.NoError(t, err)
	require.Contains(t, string(manual), bigMachines)
	_, rest, _ := strings.Cut(string(manual), "- name: big-servers")
	rest, _, _ = strings.Cut(rest, "```")

	small := rig.Doc("Machine/m", machine)
	p := grounded(t)
	useRules(p, "- name: big-servers"+rest)
	p.Apply(ground + small)
	requireHeld(p, ground+rig.Doc("Machine/m", bigMachine))
	requireHeld(p, ground+small+rig.Doc("Server/s", "flavor: m1.medium, image: debian-12"))
}
