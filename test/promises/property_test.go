package promises

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/test/rig"
)

// TestMain makes the random run short and repeatable, unless -rapid.checks and -rapid.seed say otherwise.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// designer draws a valid estate from a few names and addresses, so that two estates have much in common and much in each
// other's way.
type designer struct {
	*rapid.T
	text                                          string
	subnets, routed, groups, ports, public, disks []string
	members                                       []string
	cidr                                          map[string]string
}

func (d *designer) one(of ...string) string { return rapid.SampledFrom(of).Draw(d.T, "") }
func (d *designer) often() bool             { return rapid.IntRange(0, 3).Draw(d.T, "") > 0 }

func (d *designer) some(of ...string) []string {
	return slices.DeleteFunc(slices.Clone(of), func(string) bool { return !d.often() })
}

// take removes up to n entries from a list, and returns them.
func (d *designer) take(list *[]string, n int) (taken []string) {
	for ; n > 0 && len(*list) > 0 && d.often(); n-- {
		i := rapid.IntRange(0, len(*list)-1).Draw(d.T, "")
		taken, *list = append(taken, (*list)[i]), slices.Delete(slices.Clone(*list), i, i+1)
	}
	return taken
}

func (d *designer) add(name, format string, args ...any) {
	d.text += rig.Doc(name, fmt.Sprintf(format, args...))
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func drawEstate(t *rapid.T) string {
	d := &designer{T: t, cidr: map[string]string{}}
	d.networks()
	d.groups = d.some("g0", "g1")
	for _, group := range d.groups {
		rules := d.some("{protocol: tcp, ports: "+d.one("22", "80")+"}", "{protocol: icmp, remoteGroup: "+d.one(d.groups...)+"}")
		d.add("SecurityGroup/"+group, "rules: %s, defaultEgress: %t, tags: %s", list(rules), d.often(), list(d.some("x")))
	}
	d.disks = d.some("v0", "v1")
	for _, volume := range d.disks {
		d.add("Volume/"+volume, "size: 1, image: %s", d.one("debian-12", "debian-12", "ubuntu-24.04"))
	}
	if len(d.subnets) > 0 {
		d.servers()
		d.services()
	}
	return d.text
}

func (d *designer) networks() {
	routers, networks, ranges := d.some("r0", "r1"), d.some("n0", "n1"), []string{"10.0.0", "10.0.1", "10.0.2"}
	for _, router := range routers {
		d.add("Router/"+router, "externalNetwork: public")
	}
	for _, network := range networks {
		d.add("Network/"+network, "description: %s", d.one("a", "b"))
	}
	for _, subnet := range []string{"s0", "s1"} {
		for _, prefix := range d.take(&ranges, min(1, len(networks))) {
			network, router := d.one(networks...), ""
			if len(routers) > 0 && d.often() {
				router, d.routed = ", router: "+d.one(routers...), append(d.routed, subnet)
			}
			d.subnets, d.cidr[subnet], d.cidr[subnet+" network"] = append(d.subnets, subnet), prefix, network
			d.add("Subnet/"+subnet, "network: %s, cidr: %s.0/24%s", network, prefix, router)
		}
	}
}

func (d *designer) servers() {
	hosts := []string{"201", "202", "203"}
	for _, port := range d.some("p0", "p1", "p2") {
		subnet, ip := d.one(d.subnets...), ""
		// A port that asks for any address keeps the one that it has, so one that was numbered could not give it up.
		if i := rapid.IntRange(0, len(hosts)-1).Draw(d.T, ""); port != "p2" {
			ip = ", ip: " + d.cidr[subnet] + "." + hosts[i]
			hosts = slices.Delete(hosts, i, i+1)
		}
		d.add("Port/"+port, "network: %s, addresses: [{subnet: %s%s}], securityGroups: %s", d.cidr[subnet+" network"], subnet, ip, list(d.some(d.groups...)))
		if d.ports = append(d.ports, port); slices.Contains(d.routed, subnet) {
			d.public = append(d.public, port)
		}
	}
	for _, server := range d.some("a", "b") {
		if ports := d.take(&d.ports, 2); len(ports) > 0 {
			d.add("Server/"+server, "flavor: %s, image: %s, ports: %s, volumes: %s",
				d.one("m1.tiny", "m1.small"), d.one("debian-12", "ubuntu-24.04"), list(ports), list(d.take(&d.disks, 2)))
		}
	}
	for _, address := range d.some("f0", "f1") {
		d.add("FloatingIP/"+address, "port: %s", strings.Join(d.take(&d.public, 1), ""))
	}
}

func (d *designer) services() {
	subnet := d.one(d.subnets...)
	if !d.often() {
		d.members = []string{"{machineGroup: m}"}
		d.add("MachineGroup/m", "replicas: %s, template: {flavor: m1.tiny, image: %s, subnet: %s%s}",
			d.one("1", "2"), d.one("debian-12", "ubuntu-24.04"), subnet, d.one("", ", rootVolume: {size: 1}"))
	}
	if !d.often() {
		d.add("LoadBalancer/l", "subnet: %s, floatingIP: %t, listeners: [{port: %s, members: %s}]",
			subnet, slices.Contains(d.routed, subnet) && d.often(), d.one("80", "443"), list(d.some(d.members...)))
	}
}

// strangers fills a project with objects that are not the owner's, under the names that estates use, and returns their IDs.
func strangers(p *rig.Project) []string {
	other := rig.New(p.T, rig.Options{Beside: p, Owner: "other"})
	other.Apply(rig.Doc("Network/n0", "") + rig.Doc("SecurityGroup/g0", "") + rig.Doc("Volume/v0", "size: 1") + rig.Doc("FloatingIP/f0", ""))
	network := p.Make(client.Network, "networks", "network", object{"name": "by hand"})
	p.Make(client.Network, "ports", "port", object{"name": "by hand", "network_id": network})
	p.Make(client.Volume, "volumes", "volume", object{"name": "by hand", "size": 1})
	var all []string
	for _, collection := range collections {
		all = append(all, ids(p, collection)...)
	}
	return all
}

// unreliable makes one request in twenty fail, before or after it takes effect.
func unreliable(seed uint64) func(*simulator.Request, func() *simulator.Reply) *simulator.Reply {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		mu.Lock()
		dice := random.IntN(80)
		mu.Unlock()
		switch {
		case dice > 3 || r.Service == simulator.Identity:
			return forward()
		case dice%2 == 0:
			forward()
		}
		return []*simulator.Reply{nil, {Status: http.StatusServiceUnavailable}, gatewayTimeout, {Status: http.StatusOK, Body: []byte("<html>")}}[dice]
	}
}

// checker lets the rig report to rapid, and clean up after each check.
type checker struct {
	testing.TB
	check *rapid.T
	dir   string
}

func (c checker) Errorf(format string, args ...any) {
	c.Logf(format, args...) // rapid shows only a failure that it can repeat, and some depend on timing
	c.check.Errorf(format, args...)
}

func (c checker) FailNow()         { c.check.FailNow() }
func (c checker) Cleanup(f func()) { c.check.Cleanup(f) }
func (c checker) TempDir() string  { return c.dir }

func TestAnyEstateBecomesAnyOtherAndNothingUnownedIsWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(check *rapid.T) {
		from, to := drawEstate(check), drawEstate(check)
		trouble, seed := rapid.SampledFrom([]string{"none", "none", "faults", "kill", "overtaken"}).Draw(check, "trouble"), rapid.Uint64().Draw(check, "seed")
		var between string
		if trouble == "overtaken" {
			// What to do with a resize that Git no longer asks for is left to a person, so here there is none.
			oneFlavor := strings.NewReplacer("m1.small", "m1.tiny").Replace
			from, between = oneFlavor(from), oneFlavor(drawEstate(check))
		}
		check.Logf("from %s\n\nby way of %s\n\nto %s", from, between, to)
		p := rig.Simulated(checker{t, check, dir}, neutron.KeepsAddressOfFloatingIP)
		p.Executor.Tick, p.Guards.ApproveAll = 50*time.Microsecond, true
		foreign, found := strangers(p), estate(p)
		p.Sim.ResetRequests()

		p.Apply(from)
		switch trouble {
		case "faults":
			p.Sim.SetHook(unreliable(seed))
			p.Try(to)
			p.Sim.SetHook(nil)
		case "kill":
			p.Kill(to, "", 1+int(seed>>1%20), seed%2 == 0)
		case "overtaken":
			p.Kill(between, "", 1+int(seed>>1%30), seed%2 == 0)
			p.Try(to) // a port that was left between two subnets has no address, and what uses it may be refused once
		}
		p.Apply(to)
		p.Destroy()

		require.Equal(check, found, estate(p))
		for _, r := range p.Sim.Requests() {
			for _, id := range foreign {
				require.False(check, r.Writes() && strings.Contains(r.Path+string(r.Body), id), "%s writes to a stranger", r)
			}
		}
	})
}
