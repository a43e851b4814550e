package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const widens = " is empty, which can widen access; "

func TestAnEmptiedValueThatWidensAccessIsAnError(t *testing.T) {
	const (
		cluster = "cidr: 10.0.0.0/24, "
		machine = "flavor: a, image: b, network: {existing: c}, "
	)
	blanks := []string{"", "null", "~", `""`, `" "`}
	lists := append([]string{"[]", `[""]`, "[null]"}, blanks...)
	for _, c := range []struct {
		kind, spec, path string
		values           []string
	}{
		{"SecurityGroup", "rules: [{protocol: tcp, ports: 22, remoteIPPrefix: VALUE}]", "rules[0].remoteIPPrefix", lists},
		{"SecurityGroup", "rules: [{protocol: tcp, ports: VALUE}]", "rules[0].ports", lists},
		{"SecurityGroup", "rules: [{protocol: VALUE, remoteIPPrefix: 10.0.0.0/8}]", "rules[0].protocol", lists},
		{"SecurityGroup", "rules: [{protocol: tcp, remoteGroup: VALUE}]", "rules[0].remoteGroup", blanks},
		{"SecurityGroup", "rules: [{remoteGroup: VALUE, remoteIPPrefix: []}]", "rules[0].remoteGroup", blanks},
		{"SecurityGroup", "rules: [{protocol: tcp, remoteAddressGroup: VALUE}]", "rules[0].remoteAddressGroup", blanks},
		{"SecurityGroup", "rules: [{protocol: ICMP, icmpType: VALUE}]", "rules[0].icmpType", blanks},
		{"SecurityGroup", "rules: [{protocol: icmp, icmpType: 3, icmpCode: VALUE}]", "rules[0].icmpCode", blanks},
		{"SecurityGroup", "rules: [{direction: VALUE, protocol: tcp}]", "rules[0].direction", blanks},
		{"SecurityGroup", "rules: [{ethertype: VALUE, protocol: tcp}]", "rules[0].ethertype", blanks},
		{"SecurityGroup", "rules: [VALUE]", "rules[0]", []string{"{}", "{description: }", "{icmpType: }"}},
		{"SecurityGroup", "defaultEgress: VALUE", "defaultEgress", blanks},
		{"LoadBalancer", "subnet: {existing: a}, listeners: [{port: 80, allowedCIDRs: VALUE}]", "listeners[0].allowedCIDRs", lists},
		{"LoadBalancer", "subnet: {existing: a}, floatingIP: VALUE", "floatingIP", []string{`""`}},
		{"Cluster", cluster + "api: {allowedCIDRs: VALUE}", "api.allowedCIDRs", lists},
		{"Cluster", cluster + "api: VALUE", "api", blanks},
		{"Cluster", cluster + "api: {floatingIP: VALUE}", "api.floatingIP", blanks},
		{"Cluster", cluster + "bastion: {flavor: a, image: b, floatingIP: VALUE}", "bastion.floatingIP", blanks},
		{"Cluster", cluster + "securityGroups: {workerRules: [{protocol: tcp, remoteRole: VALUE}]}", "securityGroups.workerRules[0].remoteRole", blanks},
		{"Cluster", cluster + "securityGroups: {rules: [{protocol: tcp, remoteIPPrefix: VALUE}]}", "securityGroups.rules[0].remoteIPPrefix", lists},
		{"Cluster", cluster + "securityGroups: {controlPlaneRules: [VALUE]}", "securityGroups.controlPlaneRules[0]", []string{"{}"}},
		{"Port", "network: {existing: a}, securityGroups: VALUE", "securityGroups", blanks},
		{"Port", "network: {existing: a}, portSecurityEnabled: VALUE", "portSecurityEnabled", blanks},
		{"Machine", machine + "securityGroups: VALUE", "securityGroups", blanks},
		{"MachineGroup", "template: {" + machine + "ports: [{securityGroups: VALUE}]}", "template.ports[0].securityGroups", blanks},
		{"Machine", machine + "ssh: VALUE", "ssh", blanks},
		{"Machine", machine + "ssh: {user: debian, via: VALUE}", "ssh.via", blanks},
		{"MachineGroup", "template: {" + machine + "ssh: {via: VALUE}}", "template.ssh.via", blanks},
		{"Cluster", cluster + "bastion: {flavor: a, image: b, ssh: VALUE}", "bastion.ssh", blanks},
		{"Flavor", "vcpus: 1, ram: 1, isPublic: VALUE", "isPublic", blanks},
		{"VolumeType", "isPublic: VALUE", "isPublic", blanks},
		{"Project", "enabled: VALUE", "enabled", blanks},
		{"Domain", "enabled: VALUE", "enabled", blanks},
		{"Service", "type: a, enabled: VALUE", "enabled", blanks},
		{"Endpoint", "service: {existing: a}, interface: public, url: 'https://a', enabled: VALUE", "enabled", blanks},
		{"QoSPolicy", "egress: VALUE", "egress", blanks},
		{"QoSPolicy", "ingress: VALUE", "ingress", blanks},
		{"QoSPolicy", "egress: {maxKbps: VALUE}", "egress.maxKbps", blanks},
	} {
		for _, value := range c.values {
			spec := "{" + strings.ReplaceAll(c.spec, "VALUE", value) + "}"
			errs := files{"a.yaml": native(c.kind, "it", spec)}.errors(".")
			assert.Regexp(t, `^a\.yaml:\d+:\d+: `, errs, spec)
			assert.Contains(t, errs, c.kind+"/it: "+c.path+widens, spec)
		}
	}
}

func TestTheErrorOfAnEmptiedPrefixSaysWhereAndWhatToWrite(t *testing.T) {
	const text = `apiVersion: osgitops/v1
kind: SecurityGroup
metadata: {name: ssh}
spec:
  rules:
    - protocol: tcp
      remoteIPPrefix:
      ports: 22
`
	assert.Equal(t, "a.yaml:7:7: SecurityGroup/ssh: rules[0].remoteIPPrefix"+widens+
		"list the ranges or remove the rule; to allow every address, write 0.0.0.0/0 or leave the key out", files{"a.yaml": text}.errors("."))
}

func TestAnEmptyValueThatWidensNothingIsReadAndRenderedWithoutIt(t *testing.T) {
	for kind, spec := range map[string]string{
		"SecurityGroup": `{rules: [{protocol: icmp, ports: [], remoteGroup: it, remoteIPPrefix: []}, {direction: ingress},
			{protocol: tcp, icmpType: , icmpCode: , ethertype: "", remoteGroup: , remoteIPPrefix: 10.0.0.0/8}]}`,
		"Cluster": "{cidr: 10.0.0.0/24, api: {}, securityGroups: {rules: [{remoteRole: worker, remoteIPPrefix: []}]}}",
		"Port":    "{network: {existing: a}, portSecurityEnabled: false, securityGroups: }",
		"Machine": "{flavor: a, image: b, network: {existing: c}, securityGroups: [], floatingIP: , ports: [{}]}",
	} {
		repository := files{"a.yaml": native(kind, "it", spec)}
		require.Empty(t, repository.errors("."), spec)
		rendered := render(t, repository.load(t, "."))
		assert.Empty(t, files{"a.yaml": rendered}.errors("."), rendered)
	}
}

func TestAnEmptiedValueIsAnErrorInORCsManifestsToo(t *testing.T) {
	for rule, path := range map[string]string{
		"{ethertype: IPv4, remoteIPPrefix: }":            "rules[0].remoteIPPrefix",
		`{ethertype: IPv4, remoteIPPrefix: ""}`:          "rules[0].remoteIPPrefix",
		"{ethertype: IPv4, protocol: }":                  "rules[0].protocol",
		"{ethertype: IPv4, protocol: tcp, portRange: }":  "rules[0].ports",
		"{ethertype: IPv4, protocol: icmp, portRange: }": "rules[0].icmpType",
		"{}": "rules[0]",
	} {
		errs := files{"a.yaml": orc("SecurityGroup", "it", "resource: {rules: ["+rule+"]}")}.errors(".")
		assert.Regexp(t, `^a\.yaml:6:\d+: `, errs, rule)
		assert.Contains(t, errs, path+widens, rule)
	}
	assert.Contains(t, files{"a.yaml": orc("VolumeType", "it", "resource: {isPublic: }")}.errors("."), "isPublic"+widens)
}

func TestKustomizeDoesNotHideAnEmptiedValue(t *testing.T) {
	const closed = "{cidr: 10.0.0.0/24, api: {allowedCIDRs: [192.0.2.0/24]}}"
	const bare = "{cidr: 10.0.0.0/24, api: {port: 443, allowedCIDRs: }}"
	operation := func(text string) string { return "- {path: /spec/api/allowedCIDRs" + text + "}" }
	for name, c := range map[string]struct{ base, patch, errorIn string }{
		"a merge patch with null":         {closed, native("Cluster", "c", "{api: {allowedCIDRs: }}"), "patch.yaml"},
		"a merge patch with []":           {closed, native("Cluster", "c", "{api: {allowedCIDRs: []}}"), ".yaml"},
		"a merge patch with a bare api":   {closed, native("Cluster", "c", "{api: }"), "patch.yaml"},
		"a merge patch with a bare rule":  {closed, native("Cluster", "c", "{securityGroups: {rules: [{protocol: tcp, ports: }]}}"), "patch.yaml"},
		"a merge patch with a bare spec":  {closed, native("Cluster", "c", ""), "patch.yaml"},
		"a bare policy":                   {closed, native("Cluster", "c", "{tags: [a]}") + "policy:\n", "patch.yaml"},
		"a policy removed with null":      {closed, native("Cluster", "c", "{tags: [a]}") + "policy: null\n", ""},
		"a patch of another field":        {bare, native("Cluster", "c", "{api: {port: 444}}"), "base.yaml"},
		"an operation with null":          {closed, operation(", op: replace, value: null"), "patch.yaml"},
		"the removal of the last entry":   {closed, operation("/0, op: remove"), ".yaml"},
		"a patch that fills a bare key":   {bare, native("Cluster", "c", closed), ""},
		"the removal of the key, by name": {"{cidr: 10.0.0.0/24, api: {port: 443, allowedCIDRs: 192.0.2.0/24}}", operation(", op: remove"), ""},
	} {
		errs := files{
			"kustomization.yaml": "resources: [base.yaml]\npatches: [{path: patch.yaml, target: {kind: Cluster}}]",
			"base.yaml":          native("Cluster", "c", c.base),
			"patch.yaml":         c.patch,
		}.errors(".")
		if c.errorIn == "" {
			assert.Empty(t, errs, name)
			continue
		}
		assert.Contains(t, errs, widens, name)
		assert.Contains(t, errs, c.errorIn+":", name)
	}
}
