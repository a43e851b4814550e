package clouds

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// These tests are about refusals that no preflight can know: nothing that works may be lost for a create that then fails.

// refusal picks the writes whose path ends in path and whose body has the given text.
type refusal struct {
	path, text string
	// madeWith narrows that to the writes which name a port that was made with this text.
	madeWith string
	// status is 403 if it is left out.
	status int
}

func (r refusal) picks(request *simulator.Request) bool {
	return request.Writes() && strings.HasSuffix(request.Path, r.path) && strings.Contains(string(request.Body), r.text)
}

func (r refusal) reply() *simulator.Reply {
	status, message := http.StatusForbidden, "the operator forbids it"
	if r.status != 0 {
		status = r.status
	}
	if status == http.StatusConflict {
		message += ": it is in use"
	}
	body, _ := json.Marshal(map[string]string{"message": message})
	return &simulator.Reply{Status: status, Body: body}
}

func refuse(p *rig.Project, refusals ...refusal) {
	namesPort := func(request *simulator.Request, text string) bool {
		return slices.ContainsFunc(p.Sim.Objects(p.Name, "ports"), func(port map[string]any) bool {
			return strings.Contains(fmt.Sprint(port), text) && strings.Contains(string(request.Body), fmt.Sprint(port["id"]))
		})
	}
	p.Sim.SetHook(func(request *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		for _, r := range refusals {
			if r.picks(request) && (r.madeWith == "" || namesPort(request, r.madeWith)) {
				return r.reply()
			}
		}
		return forward()
	})
}

// requireRefused asserts that a plan reports the refusal as a failure.
func requireRefused(t *testing.T, plan *planner.Plan, words string) {
	t.Helper()
	require.True(t, slices.ContainsFunc(plan.Statuses, func(s *planner.ResourceStatus) bool {
		return s.State == planner.Failed && strings.Contains(s.Message, "the operator forbids it") && strings.Contains(s.Message, words)
	}), "%s", strings.Join(rig.Troubles(plan), "\n"))
}

// requireAsBefore asserts that the cloud has all that the former manifests ask for, and nothing more.
func requireAsBefore(t *testing.T, p *rig.Project, former string) {
	t.Helper()
	var steps []string
	for _, s := range p.Plan(former).Steps {
		onlyMarker := s.Action == planner.Update && len(s.Changes) == 0
		if !onlyMarker {
			steps = append(steps, fmt.Sprint(s.Action, " ", s.Key, ": ", s.Reason, " ", s.Changes))
		}
	}
	require.Empty(t, steps)
}

// objectsOf lists the kind and the ID of all that a plan saw.
func objectsOf(snapshot *resource.Snapshot) (lines []string) {
	for scope, listing := range snapshot.Listings {
		for _, o := range listing.Objects {
			if !o.Foreign {
				lines = append(lines, scope.Kind+" "+o.ID)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

const (
	bootable = "flavor: m1.tiny, image: debian-12"
	firstKey = "publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	otherKey = "publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
)

// served is a server behind Port/it, with a floating IP.
var served = rig.Doc("Server/s", bootable+", ports: [it]") + rig.Doc("FloatingIP/f", "port: it")

// replacement is a change to the manifest "it", and the call at which the cloud refuses the change.
type replacement struct {
	kind, from, to, stays string
	refusal
	admin bool
	// zoned is the collection in which the old object is given a zone by hand. The simulated cloud has none that could be asked for.
	zoned string
}

func (c replacement) manifests() (from, to string) {
	rest := ground("10.0.0.0/24") + c.stays
	return rest + rig.Doc(c.kind+"/it", c.from), rest + rig.Doc(c.kind+"/it", c.to)
}

func (c replacement) project(t *testing.T) *rig.Project {
	p := rig.New(t, rig.Options{Admin: c.admin, Simulator: &simulator.Options{Hosts: 10}})
	p.Guards.ApproveAll = true
	return p
}

var handovers = map[string]replacement{
	"a port": {kind: "Port", from: "network: n", to: "network: n, vnicType: macvtap", stays: served, refusal: refusal{path: "/ports"}},
	"a data volume": {
		kind: "Volume", from: "size: 1", to: "size: 1, image: debian-12", stays: rig.Doc("Server/s", bootable+", volumes: [it]"),
		refusal: refusal{path: "/volumes"},
	},
	"a root volume": {
		kind: "Machine", from: bootable + ", subnet: n, rootVolume: {size: 1}", to: bootable + ", subnet: n, rootVolume: {size: 1}, userData: new",
		refusal: refusal{path: "/volumes"},
	},
	"a server with no port": {kind: "Server", from: bootable, to: bootable + ", userData: new", refusal: refusal{path: "/servers"}},
	"a server that moves to another port": {
		kind: "Server", from: bootable + ", ports: [a]", to: bootable + ", ports: [b], userData: new",
		stays: rig.Doc("Port/a", "network: n") + rig.Doc("Port/b", "network: n"), refusal: refusal{path: "/servers"},
	},
	"a floating IP": {
		kind: "FloatingIP", from: "port: p", to: "port: p, floatingIP: 198.18.0.200", stays: rig.Doc("Port/p", "network: n"), admin: true,
		refusal: refusal{path: "/floatingips"},
	},
	"a load balancer": {
		kind: "LoadBalancer", from: "subnet: n, floatingIP: true, listeners: [{port: 80}]",
		to: "subnet: n, floatingIP: true, flavor: small, listeners: [{port: 80}]", refusal: refusal{path: "/loadbalancers"},
	},
	"a subnet": {
		kind: "Subnet", from: "network: n, router: r, cidr: 10.1.0.0/24", to: "network: n, router: r, cidr: 10.2.0.0/24",
		stays:   rig.Doc("Machine/m", bootable+", subnet: it, floatingIP: true"),
		refusal: refusal{path: "/subnets"},
	},
	"a network": {
		kind: "Network", to: "availabilityZoneHints: []", zoned: "networks",
		stays:   rig.Doc("Subnet/s", "network: it, router: r, cidr: 10.1.0.0/24") + rig.Doc("Machine/m", bootable+", subnet: s, floatingIP: true"),
		refusal: refusal{path: "/networks"},
	},
	"a router": {
		kind: "Router", from: "externalNetwork: public", to: "externalNetwork: public, availabilityZoneHints: []", zoned: "routers",
		stays:   rig.Doc("Subnet/s", "network: n, router: it, cidr: 10.1.0.0/24") + rig.Doc("Machine/m", bootable+", subnet: s, floatingIP: true"),
		refusal: refusal{path: "/routers"},
	},
	"a server group": {kind: "ServerGroup", from: "policy: affinity", to: "policy: anti-affinity", refusal: refusal{path: "/os-server-groups"}},
	"a rule": {
		kind: "SecurityGroup", from: "rules: [{protocol: tcp, ports: 22}]", to: "rules: [{protocol: tcp, ports: 2222}]",
		refusal: refusal{path: "/security-group-rules"},
	},
}

func TestWhereOldAndNewCanCoexistARefusedCreateCostsNothing(t *testing.T) {
	for name, c := range handovers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := c.project(t)
			from, to := c.manifests()
			first := p.Apply(from)
			before := objectsOf(first.Snapshot)
			if c.zoned != "" {
				p.Sim.Patch(c.zoned, p.ID(first, c.kind+"/it"), map[string]any{"availability_zone_hints": []string{"closed"}})
			}
			refuse(p, c.refusal)
			for range 2 {
				result := p.Try(to)
				requireRefused(t, result.Last, "")
				require.Equal(t, before, objectsOf(result.Snapshot))
			}
			requireAsBefore(t, p, from)
			p.Apply(from)

			p.Sim.SetHook(nil)
			require.Len(t, objectsOf(p.Apply(to).Snapshot), len(before), "the old objects go")
			p.Idle(to)
		})
	}
}

const fixedPort = "network: n, addresses: [{subnet: n, ip: 10.0.0.5}]"

func listening(protocol, more string) string {
	return "subnet: n, listeners: [{port: 80, protocol: " + protocol + ", members: [{address: 10.0.0.7}, {address: 10.0.0.8, weight: 3}]" + more + "}]"
}

var putBacks = map[string]replacement{
	"a port that keeps its address": {
		kind: "Port", from: fixedPort, to: fixedPort + ", vnicType: macvtap", stays: served, refusal: refusal{path: "/ports", text: "macvtap"},
	},
	"a listener": {
		kind: "LoadBalancer", from: listening("TCP", ", allowedCIDRs: 192.0.2.0/24"), to: listening("HTTP", ""),
		refusal: refusal{path: "/listeners", text: "HTTP"},
	},
	"a port that its server does not take": {
		kind: "Port", from: fixedPort, to: fixedPort + ", macAddress: 'fa:16:3e:00:00:07'", stays: served,
		refusal: refusal{path: "/os-interface", madeWith: "00:00:07"},
	},
	"a port that its floating IP does not take": {
		kind: "Port", from: fixedPort, to: fixedPort + ", macAddress: 'fa:16:3e:00:00:07'", stays: served,
		refusal: refusal{text: `"floatingip"`, madeWith: "00:00:07"},
	},
	"a listener that gets no pool": {
		kind: "LoadBalancer", from: listening("TCP", ""), to: listening("HTTP", ""), refusal: refusal{path: "/pools", text: "HTTP"},
	},
	"a listener that gets no monitor": {
		kind: "LoadBalancer", from: listening("TCP", ""), to: listening("HTTP", ", monitor: PING"), refusal: refusal{path: "/healthmonitors", text: "PING"},
	},
	"a monitor": {
		kind: "LoadBalancer", from: listening("TCP", ""), to: listening("TCP", ", monitor: PING"), refusal: refusal{path: "/healthmonitors", text: "PING"},
	},
	"a subnet that grows": {
		kind: "Subnet", from: "network: n, router: r, cidr: 10.1.0.0/24", to: "network: n, router: r, cidr: 10.1.0.0/23",
		stays:   rig.Doc("Machine/m", bootable+", subnet: it, floatingIP: true"),
		refusal: refusal{path: "/subnets", text: "/23"},
	},
	"a key pair": {kind: "KeyPair", from: firstKey, to: otherKey, refusal: refusal{path: "/os-keypairs", text: "AAAAIAEB"}},
	"a flavor": {
		kind: "Flavor", from: "vcpus: 1, ram: 512, extraSpecs: {a: b}", to: "vcpus: 1, ram: 777", refusal: refusal{path: "/flavors", text: "777"}, admin: true,
	},
	"a floating IP's port": {
		kind: "FloatingIP", from: "port: a", to: "port: b", stays: rig.Doc("Port/a", "network: n") + rig.Doc("Port/b", fixedPort),
		refusal: refusal{text: `"fixed_ip_address":"10.0.0.5"`},
	},
}

func TestWhatHadToGoFirstIsPutBack(t *testing.T) {
	for name, c := range putBacks {
		for _, status := range []int{http.StatusForbidden, http.StatusConflict, http.StatusInternalServerError} {
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				t.Parallel()
				p := c.project(t)
				from, to := c.manifests()
				p.Apply(from)
				c := c
				c.status = status
				refuse(p, c.refusal)
				for range 2 { // each apply tries again
					requireRefused(t, p.Try(to).Last, "the old one was put back")
					requireAsBefore(t, p, from)
				}
				p.Apply(from)
				p.Idle(from)

				p.Try(to)
				p.Sim.SetHook(nil)
				p.Apply(to)
				p.Idle(to)
				for key, record := range p.Store.Records() {
					require.Nil(t, record.Undo, key)
				}
			})
		}
	}
}

func TestTheDaemonDoesNotTryAgainWhatItHadToPutBack(t *testing.T) {
	for name, c := range putBacks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := c.project(t)
			p.Guards.Retry = false
			from, to := c.manifests()
			p.Apply(from)
			refuse(p, c.refusal)
			p.Try(to)
			records := p.Store.Records()
			for key, record := range records {
				if record.Failure != nil {
					expired, failure := *record, *record.Failure
					failure.Until, expired.Failure = failure.At, &failure
					require.NoError(t, p.Store.Put(resource.Records{key: &expired}))
				}
			}
			writes := p.Writes()
			requireRefused(t, p.Try(to).Last, "try again with sync or apply")
			records = p.Store.Records()
			p.Try(to)
			require.Equal(t, writes, p.Writes())
			require.Equal(t, records, p.Store.Records())
		})
	}
}

func TestAPortComesBackWithItsAddresses(t *testing.T) {
	t.Parallel()
	c := putBacks["a port that keeps its address"]
	p := c.project(t)
	from, to := c.manifests()
	before := p.StatusOf(p.Apply(from).Last, "Port/it").Object
	refuse(p, c.refusal)
	after := p.StatusOf(p.Try(to).Last, "Port/it").Object
	require.NotEqual(t, before.ID, after.ID)
	require.Equal(t, before.Spec, after.Spec)
}

func TestAPortComesBackWithoutWhatItMayNotAskFor(t *testing.T) {
	t.Parallel()
	c := putBacks["a port that keeps its address"]
	p := c.project(t)
	from, to := c.manifests()
	p.Apply(from)
	refuse(p, c.refusal, refusal{path: "/ports", text: "mac_address"}, refusal{path: "/ports", text: "port_security_enabled"})
	requireRefused(t, p.Try(to).Last, "the old one was put back")
	requireAsBefore(t, p, from)
}

func TestWhatCannotBePutBackIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	c := putBacks["a listener"]
	p := c.project(t)
	from, to := c.manifests()
	p.Apply(from)
	refuse(p, refusal{path: "/listeners"})
	requireRefused(t, p.Try(to).Last, "the old one is deleted, and not back yet")
	refuse(p, c.refusal)
	requireRefused(t, p.Try(to).Last, "the old one was put back")
	requireAsBefore(t, p, from)
}

func TestARuleThatWentToFreeItsQuotaIsPutBack(t *testing.T) {
	t.Parallel()
	c := handovers["a rule"]
	p := c.project(t)
	from, to := c.manifests()
	p.Apply(from)
	p.Sim.SetQuota(p.Name, "security_group_rule", len(p.Sim.Objects(p.Name, "security_group_rules")))
	refuse(p, refusal{path: c.path, text: "2222"})
	requireRefused(t, p.Try(to).Last, "the old one was put back")
	requireAsBefore(t, p, from)
	p.Sim.SetHook(nil)
	p.Apply(to)
}

func TestAReplacementDeletesFirstWhereTheQuotaHasNoRoomForBoth(t *testing.T) {
	t.Parallel()
	c := handovers["a data volume"]
	p := c.project(t)
	from, to := c.manifests()
	p.Apply(from)
	p.Sim.SetQuota(p.Name, "volumes", 1)
	require.Contains(t, rig.Steps(p.Apply(to).Done), "replace Volume/it")
}

// The new object is made here, and what must come with it is refused.
func TestTheOldObjectServesUntilTheNewOneCanAndARevertKeepsIt(t *testing.T) {
	for name, r := range map[string]refusal{
		"a port":          {path: "/os-interface"},
		"a data volume":   {path: "/os-volume_attachments"},
		"a subnet":        {path: "/add_router_interface"},
		"a load balancer": {path: "/listeners"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := handovers[name]
			p := c.project(t)
			from, to := c.manifests()
			first := p.Apply(from)
			old := p.ID(first, c.kind+"/it")
			p.Sim.SetHook(func(request *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if r.picks(request) && !strings.Contains(string(request.Body), old) {
					return r.reply()
				}
				return forward()
			})
			for range 2 {
				result := p.Try(to)
				requireRefused(t, result.Last, "")
				for _, object := range objectsOf(first.Snapshot) {
					require.True(t, slices.Contains(objectsOf(result.Snapshot), object), "%s is gone, after %s", object, rig.Steps(result.Done))
				}
			}
			require.Equal(t, objectsOf(first.Snapshot), objectsOf(p.Apply(from).Snapshot))
		})
	}
}

func TestANewVolumeThatEndsInErrorIsRemovedAndTheOldOneStays(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	from, to := rig.Doc("Volume/v", "size: 1"), rig.Doc("Volume/v", "size: 1, image: debian-12")
	before := objectsOf(p.Apply(from).Snapshot)
	p.Sim.SetHook(func(request *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		var made struct{ Volume struct{ ID string } }
		if request.Method == http.MethodPost && json.Unmarshal(reply.Body, &made) == nil && made.Volume.ID != "" {
			p.Sim.Patch("volumes", made.Volume.ID, map[string]any{"status": "error"})
		}
		return reply
	})
	result := p.Try(to, p.Plan(to).Approval)
	require.Equal(t, []string{"Volume/v failed: OpenStack has it as error"}, rig.Troubles(result.Last))
	require.Equal(t, before, objectsOf(result.Snapshot))
	p.Idle(from)
}

func TestAnImageStaysWhenItsReplacementTakesNoData(t *testing.T) {
	t.Parallel()
	disks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a raw disk")) }))
	t.Cleanup(disks.Close)
	image := func(format string) string {
		return rig.Doc("Image/i", "content: {diskFormat: "+format+", download: {url: '"+disks.URL+"'}}")
	}
	p := rig.Simulated(t, glance.ChecksDiskFormat)
	before := objectsOf(p.Apply(image("raw")).Snapshot)
	for range 3 {
		result := p.Try(image("qcow2"))
		require.Equal(t, planner.Failed, p.StatusOf(result.Last, "Image/i").State)
		require.Equal(t, before, objectsOf(result.Snapshot))
	}
	p.Idle(image("raw"))
}

// Each run is killed one write later than the last, alternately before and after the cloud takes it.
func TestAKillAtAnyWriteStillEndsWithTheOldObjectInService(t *testing.T) {
	for _, cases := range []map[string]replacement{handovers, putBacks} {
		for name, c := range cases {
			if c.zoned != "" {
				continue
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				p := c.project(t)
				from, to := c.manifests()
				count := len(objectsOf(p.Apply(from).Snapshot))
				refuse(p, c.refusal)
				for run := 2; p.Kill(to, "", run/2, run%2 == 1); run++ {
					result := p.Try(to)
					requireRefused(t, result.Last, "")
					require.Len(t, objectsOf(result.Snapshot), count, "after a kill in run %d", run)
					requireAsBefore(t, p, from)
					p.Apply(from)
				}
			})
		}
	}
}

func TestOnePassFinishesAHandoverAfterAKillAtAnyWrite(t *testing.T) {
	for name, c := range handovers {
		if c.zoned != "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := c.manifests()
			for run, killed := 2, true; killed; run++ {
				p := c.project(t)
				count := len(objectsOf(p.Apply(from).Snapshot))
				killed = p.Kill(to, "", run/2, run%2 == 1)
				require.Len(t, objectsOf(p.Apply(to).Snapshot), count, "after a kill in run %d", run)
			}
		})
	}
}
