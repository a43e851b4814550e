package promises

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

const tiny = "flavor: m1.tiny, image: debian-12"

// keepsAll applies manifests with every approval. The pass must delete nothing, and tell of a trouble with these words.
func keepsAll(p *rig.Project, manifests, words string) {
	p.T.Helper()
	p.Guards.ApproveAll = true
	sent := writes(p, func() { require.Contains(p.T, strings.Join(rig.Troubles(p.Try(manifests).Last), "\n"), words) })
	require.Empty(p.T, slices.DeleteFunc(sent, func(line string) bool {
		return !strings.HasPrefix(line, "DELETE") || strings.Contains(line, "/images/")
	}))
}

func TestNothingIsDeletedForAnObjectThatCannotBeMade(t *testing.T) {
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte("a disk"))
	}))
	t.Cleanup(images.Close)
	image := func(path, more string) string {
		return rig.Doc("Image/i", "content: {diskFormat: raw, download: {url: '"+images.URL+path+"'}}"+more)
	}
	const (
		onImage  = "flavor: m1.tiny, image: i"
		local    = tiny + ", subnet: n"
		rooted   = local + ", rootVolume: {size: 1}"
		numbered = "network: n, addresses: [{subnet: n, ip: 10.0.0.5}]"
	)
	for name, c := range map[string]struct{ kind, from, to, stays, adds, words string }{
		"a server's zone":   {kind: "Server", from: tiny, to: tiny + ", availabilityZone: x", words: `no compute zone "x"; choose among nova`},
		"a volume's zone":   {kind: "Volume", from: "size: 1", to: "size: 1, availabilityZone: x", words: `no volume zone "x"`},
		"a balancer's zone": {kind: "LoadBalancer", from: "subnet: n", to: "subnet: n, availabilityZone: x", words: `no load balancer zone "x"`},
		"a provider":        {kind: "LoadBalancer", from: "subnet: n", to: "subnet: n, provider: x", words: "choose among lab, ovn"},
		"a network's hints": {kind: "Network", to: "availabilityZoneHints: [x]", words: `no network zone "x"`},
		"a router's hints":  {kind: "Router", to: "availabilityZoneHints: [x]", words: `no network zone "x"`},
		"a machine's zone":  {kind: "Machine", from: rooted, to: rooted + ", availabilityZone: x", words: `no compute zone "x"`},
		"a group's zones": {
			kind: "MachineGroup", from: "template: {" + local + "}", to: "availabilityZones: [x], template: {" + local + "}", words: `no compute zone "x"`,
		},
		"a root volume's zone": {
			kind: "Machine", from: rooted, to: local + ", userData: new, rootVolume: {size: 1, availabilityZone: x}", words: `no volume zone "x"`,
		},
		"a first root volume that fails": {kind: "Machine", from: local, to: local + ", rootVolume: {size: 1, availabilityZone: x}", words: "Cinder refused it"},
		"a new image that fails":         {kind: "Server", from: tiny, to: onImage, adds: image("/missing", ""), words: "404"},
		"a root volume's image that fails": {
			kind: "Machine", from: rooted, to: onImage + ", subnet: n, rootVolume: {size: 1}", adds: image("/missing", ""), words: "404",
		},
		"a new image that needs more memory": {kind: "Server", from: tiny, to: onImage, adds: image("/disk", ", minRAM: 9999"), words: "the image needs 9999"},
		"a root volume that needs more memory": {
			kind: "Machine", from: rooted, to: onImage + ", subnet: n, rootVolume: {size: 1}", stays: image("/disk", ", minRAM: 9999"), words: "the image needs 9999",
		},
		"a boot volume that needs more memory": {
			kind: "Server", from: tiny, to: "flavor: m1.tiny, bootVolume: a",
			stays: image("/disk", ", minRAM: 9999") + rig.Doc("Volume/a", "size: 1, image: i"), words: "the image needs 9999",
		},
		"a blank boot volume":      {kind: "Server", from: tiny, to: "flavor: m1.tiny, bootVolume: a", stays: rig.Doc("Volume/a", "size: 1"), words: "not bootable"},
		"a VIP that a port has":    {kind: "LoadBalancer", from: "subnet: n", to: "subnet: n, vipAddress: 10.0.0.5", stays: rig.Doc("Port/p", numbered), words: "taken by Port/p"},
		"a VIP that no subnet has": {kind: "LoadBalancer", from: "network: n", to: "network: n, vipAddress: 10.9.0.5", words: "no subnet of network n has"},
		"a VIP with no subnet":     {kind: "LoadBalancer", from: "network: n", to: "network: k", adds: rig.Doc("Network/k", ""), words: "network k has no subnet"},
		"an address that no subnet has": {
			kind: "Port", from: "network: n", to: "network: n, vnicType: direct, addresses: [{ip: 10.9.0.5}]", words: "no subnet of network n has",
		},
		"a binding for admins":           {kind: "Port", from: "network: n", to: "network: n, vnicType: direct, hostID: h", words: "only admins"},
		"a network that is not external": {kind: "FloatingIP", to: "floatingNetwork: n", words: "network n is not external"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(ground + c.stays + rig.Doc(c.kind+"/it", c.from))
			keepsAll(p, ground+c.stays+c.adds+rig.Doc(c.kind+"/it", c.to), c.words)
		})
	}
}

func TestASubnetIsNotReplacedByOneThatLacksAnAddressInUse(t *testing.T) {
	for _, user := range []string{
		rig.Doc("Port/p", "network: n, addresses: [{subnet: n, ip: 10.0.0.5}]"), rig.Doc("LoadBalancer/l", "subnet: n, vipAddress: 10.0.0.5"),
	} {
		p := rig.Simulated(t)
		p.Apply(ground + user)
		keepsAll(p, edit(t, ground, "10.0.0.0/24", "10.1.0.0/24")+user, "10.0.0.5 is not a host address in subnet n (10.1.0.0/24)")
	}
}

func TestAServerIsNotReplacedByOneWithNoDiskForItsImage(t *testing.T) {
	p := rig.Simulated(t)
	p.Sim.Do("admin", simulator.Compute, http.MethodPost, "/flavors", object{"flavor": object{"name": "diskless", "vcpus": 1, "ram": 512, "disk": 0}})
	const local = "flavor: diskless, image: debian-12, subnet: n"
	p.Apply(ground + rig.Doc("Machine/m", local+", rootVolume: {size: 1}"))
	keepsAll(p, ground+rig.Doc("Machine/m", local), "flavor diskless has no disk")
}

func TestAServerIsNotReplacedByOneWhoseBootVolumeIsAttachedElsewhere(t *testing.T) {
	p, volume := rig.Simulated(t), rig.Doc("Volume/v", "size: 1, image: debian-12")
	p.Apply(volume + rig.Doc("Server/other", tiny+", volumes: [v]") + rig.Doc("Server/s", tiny))
	keepsAll(p, volume+rig.Doc("Server/other", tiny, "paused: true")+rig.Doc("Server/s", "flavor: m1.tiny, bootVolume: v"), "is taken by Server/other")
}

func TestZonesAreAskedForOnlyWhereOneIsNamedAndACloudNeedNotTell(t *testing.T) {
	p := rig.Simulated(t)
	p.Guards.ApproveAll = true
	zoned := rig.Doc("Server/s", tiny+", availabilityZone: nova")
	answer := func(status int) {
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(r.Path, "/os-availability-zone") {
				return &simulator.Reply{Status: status}
			}
			return forward()
		})
	}
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		answer(status)
		p.Sim.ResetRequests()
		p.Apply(rig.Doc("Server/s", "flavor: m1.tiny, image: ubuntu-24.04"))
		for _, r := range p.Sim.Requests() {
			require.NotContains(t, r.Path, "availability-zone")
		}
		require.Contains(t, rig.Steps(p.Apply(zoned).Done), "replace Server/s")
	}
	answer(http.StatusInternalServerError)
	p.Idle(zoned)
	keepsAll(p, edit(t, zoned, "debian-12", "ubuntu-24.04"), `cannot tell whether the cloud has the compute zone "nova"`)
}

func TestATrunkThatNeedsItsPortFreeDoesNotHoldUpTheServersReplacement(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/m", tiny+", subnet: n"))
	p.Approve(ground + rig.Doc("Machine/m", tiny+", subnet: n, trunk: true, userData: new"))
	require.Len(t, ids(p, "trunks"), 1)
}

func TestANewServerWaitsForAPortWhoseOwnChangeWaits(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Port/p", "network: n"))
	text := ground + rig.Doc("SecurityGroup/g", "") + rig.Doc("Port/p", "network: n, securityGroups: [g]") + rig.Doc("Server/s", tiny+", ports: [p]")
	refuse(p, "security-groups", http.StatusBadRequest)
	server := p.StatusOf(p.Try(text).Last, "Server/s")
	require.Nil(t, server.Object)
	require.Contains(t, server.Message, "waits for SecurityGroup/g")
	p.Sim.SetHook(nil)
	p.Apply(text)
}

func TestABackOffEndsWhenWhatTheResourceIsBuiltOnChanges(t *testing.T) {
	text := func(more string) string {
		return ground + rig.Doc("Port/p", "network: n"+more) + rig.Doc("Server/s", tiny+", ports: [p]")
	}
	for how, more := range map[string]string{"updated": ", addresses: [{ip: 10.0.0.99}]", "replaced": ", macAddress: fa-16-3e-00-00-01"} {
		t.Run(how, func(t *testing.T) {
			p := rig.Simulated(t)
			p.Guards.Retry = false
			refuse(p, "servers", http.StatusBadRequest)
			p.Try(text(""))
			p.Sim.SetHook(nil)
			require.Equal(t, planner.Failed, p.StatusOf(p.Try(text("")).Last, "Server/s").State)
			p.Apply(text(more))
		})
	}
}
