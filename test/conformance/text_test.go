package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// refusesUnwritten holds that a pass with every approval writes nothing, and tells of a trouble with these words.
func refusesUnwritten(p *rig.Project, manifests, words string) {
	p.T.Helper()
	p.Guards.ApproveAll = true
	before := p.Writes()
	assert.Contains(p.T, strings.Join(rig.Troubles(p.Try(manifests).Last), "\n"), words)
	require.Equal(p.T, before, p.Writes(), "writes for %s", manifests)
}

// refusal is a spec that is valid and that OpenStack would refuse, with words of the reason.
type refusal struct{ spec, words string }

func TestNothingIsDeletedForAValueThatOpenStackRefuses(t *testing.T) {
	const (
		rocket = `"🚀" (U+1F680)`
		ubuntu = "flavor: m1.tiny, image: ubuntu-24.04, "
		newMAC = "network: net, macAddress: 'fa:16:3e:00:00:99', "
		moved  = "subnet: a, vipAddress: 10.0.0.99, "
	)
	entries := func(n int, format string) string {
		var list []string
		for i := range n {
			list = append(list, fmt.Sprintf(format, i+1))
		}
		return strings.Join(list, ", ")
	}
	for kind, c := range map[string]struct {
		context, spec string
		refusals      []refusal
	}{
		"Server": {rig.Doc("Port/p", "network: net") + rig.Doc("Port/bare", "network: net, addresses: []"), "flavor: m1.tiny, image: debian-12", []refusal{
			{ubuntu + "description: new release 🚀", "description has the character " + rocket},
			{ubuntu + "name: a🚀", "name has the character " + rocket},
			{ubuntu + "tags: [a, b🚀]", "tags[1] has the character " + rocket},
			{ubuntu + "tags: [resume, résumé]", "differ only in accents"},
			{ubuntu + "tags: [Maße, Mase]", "differ only in accents"},
			{ubuntu + "tags: [все, всё]", "differ only in accents"},
			{ubuntu + "tags: [ı, i]", "differ only in accents"},
			{ubuntu + "metadata: {note: 🚀}", `the value of "note" in metadata has the character ` + rocket},
			{ubuntu + "metadata: {" + entries(128, "k%d: v") + "}", "metadata has 128 entries"},
			{ubuntu + "ports: [{port: p, tag: 🚀}]", "ports[0].tag has the character " + rocket},
			{ubuntu + "ports: [bare]", "port bare has no address"},
			{ubuntu + `schedulerHints: {targetCell: "a\0"}`, "U+0000"},
			{ubuntu + "schedulerHints: {targetCell: ' a'}", "as target_cell"},
			{ubuntu + "schedulerHints: {additionalProperties: {different_host: web}}", "as different_host"},
			{"flavor: m1.tiny, image: debian-12, description: 🚀", rocket},
		}},
		"Machine": {"", "flavor: m1.tiny, image: debian-12, subnet: a", []refusal{
			{ubuntu + "subnet: a, description: 🚀", rocket},
			{ubuntu + "subnet: a, tags: [🚀]", rocket},
		}},
		"Volume": {"", "size: 1", []refusal{
			{"size: 1, image: debian-12, description: 🚀", rocket},
			{"size: 1, image: debian-12, metadata: {a: 𠮷}", "U+20BB7"},
		}},
		"Port": {rig.Doc("SecurityGroup/full", "") + rig.Doc("SecurityGroup/less", "stateful: false"), "network: net", []refusal{
			{newMAC + "description: 🚀", rocket},
			{newMAC + "allowedAddressPairs: [" + entries(11, "10.9.0.%d") + "]", "most clouds take 10"},
			{newMAC + "securityGroups: [full, less]", "only one sort"},
			{"network: net, macAddress: 'ff:ff:ff:ff:ff:ff'", "no interface can have"},
			{"network: net, vnicType: sriov", `vnicType "sriov"`},
			{"network: {existing: public}", "is not shared"},
		}},
		"Subnet": {"", "network: net, cidr: 10.1.0.0/24", []refusal{
			{"network: net, cidr: 10.2.0.0/24, dnsNameservers: [" + entries(6, "10.9.0.%d") + "]", "most clouds take 5"},
			{"network: net, cidr: 224.0.0.0/24", "multicast"},
			{"network: net, cidr: 10.2.0.0/31, enableDHCP: false", "set gateway: none"},
		}},
		"FloatingIP": {"", "", []refusal{{"description: 🚀", rocket}, {"floatingIP: 198.18.40.40", "198.18.40.40"}}},
		"LoadBalancer": {"", "subnet: a, listeners: [{port: 80}]", []refusal{
			{moved + "listeners: [{port: 80, sessionPersistence: {type: APP_COOKIE, cookieName: 🚀}}]", "listeners[0].sessionPersistence.cookieName"},
			{moved + "listeners: [{port: 80, allowedCIDRs: 'fd00::/8'}]", "same IP version"},
			{"subnet: a, provider: ovn, flavor: small", `is not one of provider "ovn"`},
			{"subnet: a, provider: ovn, listeners: [{port: 80, protocol: HTTP}]", "no HTTP listeners"},
		}},
	} {
		t.Run(kind, func(t *testing.T) {
			p := anyCloud(t)
			context := routed() + c.context
			p.Apply(context + rig.Doc(kind+"/it", c.spec))
			for _, r := range c.refusals {
				refusesUnwritten(p, context+rig.Doc(kind+"/it", r.spec), r.words)
			}
			p.Idle(context + rig.Doc(kind+"/it", c.spec))
		})
	}
}

func TestARootVolumeOutlivesAReplacementThatIsRefused(t *testing.T) {
	p := anyCloud(t)
	machine := func(more string) string {
		return routed() + rig.Doc("Machine/m", "flavor: m1.tiny, subnet: a, rootVolume: {size: 1}, "+more)
	}
	p.Apply(machine("image: debian-12"))
	refusesUnwritten(p, machine("image: ubuntu-24.04, description: 🚀"), "U+1F680")
}

func TestWhatOnlyAnAdminCanMakeIsRefusedFirstToo(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	flavor := func(more string) string {
		return rig.Doc("Flavor/f", "vcpus: 1, ram: 128, disk: 1, ephemeral: 9, "+more)
	}
	class := func(more string) string {
		return rig.Doc("VolumeType/t", "extraSpecs: {'RESKEY:availability_zones': far}, "+more)
	}
	server := func(more string) string { return rig.Doc("Server/s", "flavor: f, image: debian-12, "+more) }
	volume := func(more string) string { return rig.Doc("Volume/v", "size: 1, "+more) }
	p.Apply(flavor("") + class("") + server("") + volume(""))
	refusesUnwritten(p, flavor("id: a/b")+class("")+server("")+volume(""), "is not valid for a flavor")
	refusesUnwritten(p, flavor("swap: 1, extraSpecs: {a: 🚀}")+class("")+server("")+volume(""), "U+1F680")
	refusesUnwritten(p, flavor("")+class(`description: "a\nb"`)+server("")+volume(""), "U+000A")
	refusesUnwritten(p, flavor("")+class("")+server("")+volume("volumeType: t, availabilityZone: nova"), "is not offered in zone")
	threeDisks := "localDisks: [{name: a, size: 1}, {name: b, size: 1}, {name: c, size: 1}]"
	refusesUnwritten(p, flavor("")+class("")+server(threeDisks)+volume(""), "localDisks has 3 entries")
}

func TestTextsThatOpenStackStoresAreWritten(t *testing.T) {
	p := anyCloud(t)
	tags := "[é, か, が]"
	if rig.OnLab && !rig.OnZed() {
		tags = "[é, か, き]" // the collation of Epoxy's MariaDB takes か and が for the same
	}
	p.Apply(rig.Doc("Network/net", `description: "größer ☃ 日本\tx", tags: `+tags) +
		tinyServer("s", `userData: "echo 🚀", metadata: {note: "a\nb"}, schedulerHints: {additionalProperties: {mood: 🚀}}`))
}

func TestACloudThatIsSeenToStoreFourBytesGetsThem(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{FourByteText: true}})
	id := neutronMake(p, "networks", attrs{"name": "net", "description": "🚀"})
	p.Apply(rig.Doc("Network/net", "description: 🚀", "adopt: true"))
	p.Apply(rig.Doc("Network/net", "description: 🚀, tags: [🎉]"))
	assert.Equal(t, []any{"🎉"}, neutronGet(p, "networks", id)["tags"])
	p.Destroy()

	server := p.ID(p.Apply(tinyServer("s", "")), "Server/s")
	p.ByHand(client.Compute, http.MethodPost, "servers/"+server+"/metadata", attrs{"metadata": attrs{"note": "🚀"}})
	refusesUnwritten(p, tinyServer("s", "configDrive: true, description: 🚀"), "which OpenStack refuses there")
}

func TestARuleStaysWhileItsSuccessorIsRefused(t *testing.T) {
	p := anyCloud(t)
	id := p.ID(p.Apply(rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22}]")), "SecurityGroup/g")
	before := rulesIn(p, id)
	result := p.Try(rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22-23, description: 🚀}]"))
	assert.Contains(t, strings.Join(rig.Troubles(result.Last), "\n"), "U+1F680")
	assert.Equal(t, before, rulesIn(p, id))
}
