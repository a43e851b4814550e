package conformance

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// exported returns an export, and its manifests as one text.
func exported(p *rig.Project, o export.Options) (result *export.Result, text string) {
	p.T.Helper()
	before := p.Writes()
	result, err := export.Project(p.T.Context(), p.Observer, o)
	require.NoError(p.T, err)
	require.Equal(p.T, before, p.Writes(), "an export only reads")
	for _, name := range slices.Sorted(maps.Keys(result.Files)) {
		if filepath.Ext(name) == ".yaml" {
			text += "---\n" + string(result.Files[name])
		}
	}
	return result, text
}

// holdings is every object of the project with its ID and all that its spec shows, but for markers.
func holdings(p *rig.Project) (lines []string) {
	p.T.Helper()
	snapshot, err := p.Login(p.T.Context())
	require.NoError(p.T, err)
	for scope, listing := range p.Complete(p.T.Context(), snapshot, nil, nil).Listings {
		require.NoError(p.T, listing.Err)
		for _, o := range listing.Objects {
			if !o.Foreign {
				lines = append(lines, fmt.Sprint(scope.Kind, " ", o.ID, " ", p.Kinds.Kind(scope.Kind).Content(o.Spec)))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// adoptsUnchanged exports a project, and holds that applying the export adopts and does nothing else.
func adoptsUnchanged(p *rig.Project) (*export.Result, string) {
	p.T.Helper()
	return exportAndAdopt(p, export.Options{})
}

// adoptsWith is adoptsUnchanged for an export with options, whose plans have no golden file.
func adoptsWith(p *rig.Project, o export.Options) (*export.Result, string) {
	p.T.Helper()
	p.StopTranscript()
	return exportAndAdopt(p, o)
}

func exportAndAdopt(p *rig.Project, o export.Options) (*export.Result, string) {
	p.T.Helper()
	before := holdings(p)
	o.Owner = p.Owner
	result, text := exported(p, o)
	plan := p.Plan(text)
	require.Empty(p.T, slices.Concat(plan.Later, plan.Held), text)
	for _, step := range plan.Steps {
		require.Equal(p.T, planner.Adopt, step.Action, "%s in\n%s", step.Key, text)
		require.Empty(p.T, step.Changes, step.Key)
	}
	p.Apply(text)
	p.Idle(text)
	p.LoseState()
	require.Empty(p.T, slices.DeleteFunc(p.Plan(text).Steps, func(s *planner.Step) bool { return s.Action == planner.Adopt }), "without the state")
	require.Equal(p.T, before, holdings(p))
	return result, text
}

// handiwork builds a project without the program.
type handiwork struct {
	*rig.Project
	network, subnet string
}

func newHandiwork(p *rig.Project) *handiwork {
	h := &handiwork{Project: p}
	h.network = h.neutron("network", attrs{"name": "Front Öffice"})
	h.subnet = h.neutron("subnet", attrs{"network_id": h.network, "cidr": "10.7.0.0/24", "ip_version": 4})
	return h
}

func (h *handiwork) neutron(key string, object attrs) string {
	return h.Make(client.Network, strings.ReplaceAll(key, "_", "-")+"s", key, object)
}

func (h *handiwork) find(service client.Service, collection, name string) string {
	for _, o := range h.ByHand(service, http.MethodGet, collection, nil)[strings.ReplaceAll(collection, "-", "_")].([]any) {
		if o.(attrs)["name"] == name {
			return o.(attrs)["id"].(string)
		}
	}
	require.FailNow(h.T, "not found", name)
	return ""
}

func (h *handiwork) await(service client.Service, path, key, field, want string) (object attrs) {
	h.Eventually(path+" is "+want, func() bool {
		object = h.ByHand(service, http.MethodGet, path, nil)[key].(attrs)
		return object[field] == want
	})
	return object
}

func (h *handiwork) server(name string, more attrs) string {
	server := attrs{
		"name": name, "flavorRef": h.find(client.Compute, "flavors", "m1.tiny"), "imageRef": h.find(client.Image, "images", "debian-12"),
		"networks": []attrs{{"uuid": h.network}},
	}
	maps.Copy(server, more)
	id := h.Make(client.Compute, "servers", "server", server)
	h.await(client.Compute, "servers/"+id, "server", "status", "ACTIVE")
	return id
}

func (h *handiwork) volume(volume attrs) string {
	id := h.Make(client.Volume, "volumes", "volume", volume)
	h.await(client.Volume, "volumes/"+id, "volume", "status", "available")
	return id
}

// plugRouter connects a new router to the subnet at an ordinary address.
func (h *handiwork) plugRouter() {
	port := h.neutron("port", attrs{"network_id": h.network})
	h.ByHand(client.Network, http.MethodPut, "routers/"+h.neutron("router", attrs{})+"/add_router_interface", attrs{"port_id": port})
}

// balancer returns a new load balancer, and a function that makes its parts.
func (h *handiwork) balancer(more attrs) (attrs, func(path, key string, part attrs) string) {
	more["name"], more["vip_subnet_id"] = "lb", h.subnet
	id := h.Make(client.LoadBalancer, "lbaas/loadbalancers", "loadbalancer", more)
	settled := func() attrs {
		return h.await(client.LoadBalancer, "lbaas/loadbalancers/"+id, "loadbalancer", "provisioning_status", "ACTIVE")
	}
	return settled(), func(path, key string, part attrs) string {
		defer settled()
		return h.Make(client.LoadBalancer, "lbaas/"+path, key, part)
	}
}

func TestAProjectBuiltByHandIsAdoptedWithNothingChanged(t *testing.T) {
	t.Parallel()
	h := newHandiwork(rig.New(t, rig.Options{}))
	public := h.find(client.Network, "networks", "public")
	router := h.neutron("router", attrs{"name": "edge", "external_gateway_info": attrs{"network_id": public}})
	h.ByHand(client.Network, http.MethodPut, "routers/"+router+"/add_router_interface", attrs{"subnet_id": h.subnet})
	h.ByHand(client.Network, http.MethodPut, "routers/"+router, attrs{"router": attrs{"routes": []attrs{{"destination": "10.99.0.0/16", "nexthop": "10.7.0.250"}}}})

	web, db := h.neutron("security_group", attrs{"name": "web"}), h.neutron("security_group", attrs{"name": "db"})
	for _, rule := range []attrs{
		{"security_group_id": web, "port_range_min": 443}, {"security_group_id": web, "port_range_min": 80},
		{"security_group_id": web, "port_range_min": 9100, "remote_group_id": db}, {"security_group_id": db, "port_range_min": 5432, "remote_group_id": web},
	} {
		rule["direction"], rule["protocol"], rule["port_range_max"] = "ingress", "tcp", rule["port_range_min"]
		h.neutron("security_group_rule", rule)
	}

	parent := h.neutron("port", attrs{"name": "parent", "network_id": h.network, "fixed_ips": []attrs{{"ip_address": "10.7.0.5"}}, "security_groups": []string{db}})
	child := h.neutron("port", attrs{"name": "child", "network_id": h.neutron("network", attrs{"name": "vlan"}), "security_groups": []string{}})
	h.neutron("trunk", attrs{"port_id": parent, "sub_ports": []attrs{{"port_id": child, "segmentation_type": "vlan", "segmentation_id": 100}}})
	h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": parent})
	h.server("app", nil)
	root := h.volume(attrs{"size": 2, "imageRef": h.find(client.Image, "images", "debian-12")})
	h.server("app", attrs{"imageRef": "", "block_device_mapping_v2": []attrs{{"uuid": root, "source_type": "volume", "destination_type": "volume", "boot_index": 0}}})
	database, data := h.server("db", attrs{"networks": []attrs{{"port": parent}}}), h.volume(attrs{"name": "db data", "size": 1})
	h.Make(client.Compute, "servers/"+database+"/os-volume_attachments", "volumeAttachment", attrs{"volumeId": data})
	h.await(client.Volume, "volumes/"+data, "volume", "status", "in-use")

	balancer, add := h.balancer(attrs{})
	listener := add("listeners", "listener", attrs{"name": "http", "loadbalancer_id": balancer["id"], "protocol": "HTTP", "protocol_port": 80})
	pool := add("pools", "pool", attrs{"listener_id": listener, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"})
	add("pools/"+pool+"/members", "member", attrs{"address": "10.7.0.5", "protocol_port": 8080})
	h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": balancer["vip_port_id"]})

	result, text := adoptsUnchanged(h.Project)
	require.ElementsMatch(t, []string{
		"network-front-office.yaml", "network-vlan.yaml", "routers.yaml", "security-groups.yaml", "server-app.yaml", "server-app-2.yaml",
		"server-db.yaml", "load-balancer-lb.yaml", export.NotesFile,
	}, slices.Collect(maps.Keys(result.Files)))
	for _, want := range []string{
		"name: Front Öffice", "router: edge", "externalNetwork: public", "{destination: 10.99.0.0/16, nextHop: 10.7.0.250}", "ports: [80, 443]",
		"ports: 9100, remoteGroup: db", "ports: 5432, remoteGroup: web", "securityGroups: [default]", "securityGroups: []", "flavor: m1.tiny",
		"volumes: [db-data]", "bootVolume: app", "{port: child, segmentationID: 100}", "{server: db, port: 8080}", "monitor: none", "adopt: " + database,
	} {
		require.Contains(t, text, want)
	}
	for _, noise := range []string{"ignoreFields", "macAddress", "mtu", "gateway", "allocationPools", "adminStateUp", "egress", "availabilityZone", "volumeType", "timeouts"} {
		require.NotContains(t, text, noise)
	}
	require.Equal(t, 4, strings.Count(text, "kind: Port\n"), "the ports of services have no manifest")
	require.Equal(t, 2, strings.Count(text, "kind: SecurityGroup\n"), "nor has the default group")
}

func TestWhatAManifestCannotSayIsListedAndSurvivesTheApply(t *testing.T) {
	listen := func(h *handiwork, balancer, listener, pool attrs) string {
		made, add := h.balancer(balancer)
		listener["loadbalancer_id"], listener["protocol"], listener["protocol_port"] = made["id"], "HTTP", 80
		id := add("listeners", "listener", listener)
		if pool != nil {
			if pool["protocol"], pool["lb_algorithm"], pool["loadbalancer_id"] = "HTTP", "ROUND_ROBIN", made["id"]; pool["name"] == nil {
				pool["listener_id"] = id
			}
			add("pools", "pool", pool)
		}
		return id
	}
	for name, c := range map[string]struct {
		build      func(h *handiwork)
		note, text string
	}{
		"a description that leaves no room for a marker": {func(h *handiwork) {
			group := h.neutron("security_group", attrs{"name": "wordy", "description": strings.Repeat("x", 250)})
			h.neutron("port", attrs{"network_id": h.network, "security_groups": []string{group}})
		}, "left out: the description has 250 characters", "existing: wordy"},
		"a rule with ports for a protocol that has none": {func(h *handiwork) {
			rule := h.neutron("security_group_rule", attrs{"security_group_id": h.neutron("security_group", attrs{"name": "g"}), "direction": "ingress"})
			h.Sim.Patch("security_group_rules", rule, attrs{"protocol": "gre", "port_range_min": 5, "port_range_max": 5})
		}, "SecurityGroup/g: ingress gre 5 from 0.0.0.0/0", "ignoreFields: [rules]"},
		"a TLS listener": {func(h *handiwork) {
			h.Sim.Patch("listeners", listen(h, attrs{}, attrs{}, attrs{}), attrs{"protocol": "TERMINATED_HTTPS"})
		}, "LoadBalancer/lb: listener TERMINATED_HTTPS 80", "ignoreFields: [listeners]"},
		"a pool that nothing uses": {func(h *handiwork) { listen(h, attrs{}, attrs{}, attrs{"name": "images"}) },
			"LoadBalancer/lb: HTTP pool with no listener", "ignoreFields: [listeners]"},
		"a listener with no pool": {func(h *handiwork) { listen(h, attrs{}, attrs{}, nil) },
			"apply would create the pool", "ignoreFields: [listeners]"},
		"tags that a balancer's parts lack": {func(h *handiwork) { listen(h, attrs{"tags": []string{"prod"}}, attrs{}, attrs{}) },
			"tags is in policy.ignoreFields", "ignoreFields: [tags]"},
		"a tag that is too long": {func(h *handiwork) { h.Sim.Patch("networks", h.network, attrs{"tags": []any{strings.Repeat("t", 70)}}) },
			"is not a valid tag", "ignoreFields: [tags]"},
		"an image that is gone": {func(h *handiwork) { h.Sim.Patch("servers", h.server("old", nil), attrs{"image": attrs{"id": "gone"}}) },
			"the cloud does not list the image gone", "ignoreFields: [image]"},
		"the key pair of another user": {func(h *handiwork) { h.Sim.Patch("servers", h.server("s", nil), attrs{"key_name": "theirs"}) },
			"keypair is left out: the cloud does not list the key pair theirs", "kind: Server"},
		"a server in ERROR": {func(h *handiwork) { h.Sim.Patch("servers", h.server("broken", nil), attrs{"status": "ERROR"}) },
			"left out: it cannot be adopted while OpenStack has it as ERROR\n    server \"broken\"", "kind: Port"},
		"a router that is not its subnet's gateway": {func(h *handiwork) { h.plugRouter() }, "does not have the subnet's gateway", "ignoreFields: [router]"},
		"the same, on a subnet that is left out": {func(h *handiwork) {
			h.plugRouter()
			h.Sim.Patch("subnets", h.subnet, attrs{"description": strings.Repeat("x", 250)})
		}, "left out: the router does not have the subnet's gateway", "kind: Router"},
		"what another owner has": {func(h *handiwork) {
			rig.New(h.T, rig.Options{Owner: "other", Beside: h.Project}).Apply(rig.Doc("SecurityGroup/theirs", ""))
			h.neutron("port", attrs{"network_id": h.network, "security_groups": []string{h.find(client.Network, "security-groups", "theirs")}})
		}, `left out: the owner "other" has it`, "existing: theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHandiwork(rig.Simulated(t))
			c.build(h)
			result, text := adoptsUnchanged(h.Project)
			require.Contains(t, result.Notes, c.note)
			require.Equal(t, result.Notes, string(result.Files[export.NotesFile]))
			require.Contains(t, text, c.text)
		})
	}
}

func TestAnExportKeepsWhatDiffersFromTheDefaults(t *testing.T) {
	t.Parallel()
	h := newHandiwork(rig.Simulated(t))
	for _, name := range []string{"", "日本", "kustomization", ".hidden", "no", "a\nb: [c", strings.Repeat("n", 200), "Dup", "dup", "dup"} {
		h.neutron("network", attrs{"name": name, "mtu": 1300})
	}
	h.neutron("subnet", attrs{"network_id": h.network, "cidr": "10.8.0.0/24", "ip_version": 4, "gateway_ip": nil, "enable_dhcp": false})
	h.neutron("subnet", attrs{"network_id": h.network, "cidr": "10.9.0.0/24", "ip_version": 4, "allocation_pools": []attrs{{"start": "10.9.0.2", "end": "10.9.0.99"}}})
	h.neutron("subnet", attrs{"network_id": h.network, "cidr": "2001:db8::/64", "ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"})
	h.neutron("port", attrs{"network_id": h.network, "mac_address": "02:00:00:00:00:01", "port_security_enabled": false})
	closed := h.ByHand(client.Network, http.MethodPost, "security-groups", attrs{"security_group": attrs{"name": "closed"}})["security_group"].(attrs)
	for _, rule := range closed["security_group_rules"].([]any) {
		if rule.(attrs)["ethertype"] == "IPv4" {
			h.ByHand(client.Network, http.MethodDelete, fmt.Sprint("security-group-rules/", rule.(attrs)["id"]), nil)
		}
	}
	h.neutron("security_group_rule", attrs{
		"security_group_id": h.find(client.Network, "security-groups", "default"), "direction": "ingress", "protocol": "icmp", "port_range_min": 0,
	})

	_, portable := exported(h.Project, export.Options{Portable: true})
	_, text := adoptsUnchanged(h.Project)
	for _, want := range []string{
		"mtu: 1300", "gateway: none", "enableDHCP: false", "end: 10.9.0.99", "addressMode: slaac", "02:00:00:00:00:01", "portSecurityEnabled: false",
		"defaultEgress: false", "{direction: egress, ethertype: IPv6}", "icmpType: 0", "onDelete: keep", "name: dup-2", "name: 日本",
	} {
		require.Contains(t, text, want)
	}
	elsewhere := rig.Simulated(t)
	elsewhere.Apply(portable)
	require.Equal(t, h.Census(), elsewhere.Census())
	elsewhere.Destroy()
}

func TestTheExportOfEachExampleConvergesInANewProject(t *testing.T) {
	for _, name := range []string{"web", "tiers", "cluster"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := rig.Simulated(t)
			first.Apply(rig.Example(name))
			result, text := exported(first, export.Options{Portable: true})
			require.NotContains(t, text, "adopt")
			require.NotContains(t, text, "ignoreFields", result.Notes)

			second := rig.Simulated(t)
			second.Apply(text)
			second.Idle(text)
			require.Equal(t, first.Census(), second.Census())
			for _, parts := range []string{"security_group_rules", "listeners", "pools", "members", "healthmonitors"} {
				require.Len(t, second.Sim.Objects(second.Name, parts), len(first.Sim.Objects(first.Name, parts)), parts)
			}

			before := holdings(first)
			_, text = exported(first, export.Options{Owner: first.Owner})
			first.Apply(text)
			first.Idle(text)
			require.Equal(t, before, holdings(first), "its own owner can switch to the export")
		})
	}
}

func TestAnAdminExportsItsOwnProjectAndNotTheWholeCloud(t *testing.T) {
	t.Parallel()
	member := newHandiwork(rig.Simulated(t))
	member.server("tenant", nil)
	_, text := adoptsUnchanged(rig.New(t, rig.Options{Admin: true, Beside: member.Project}))
	for _, others := range []string{"kind: Flavor", "kind: VolumeType", "kind: Server", "Front"} {
		require.NotContains(t, text, others)
	}
}

func TestOwnImagesAreAdoptedAndARoutersInterfaceToAnothersSubnetGetsAManifest(t *testing.T) {
	t.Parallel()
	h := newHandiwork(rig.Simulated(t))
	h.ByHand(client.Image, http.MethodPost, "images", attrs{"name": "empty"})
	golden := h.ByHand(client.Image, http.MethodPost, "images", attrs{"name": "golden", "disk_format": "raw", "container_format": "bare", "os_distro": "debian"})
	h.Sim.Patch("images", golden["id"].(string), attrs{"status": "active"})
	rig.New(t, rig.Options{Owner: "other", Beside: h.Project}).Apply(rig.Doc("Network/theirs", "") + rig.Doc("Subnet/theirs", "network: theirs, cidr: 10.1.0.0/24"))
	h.ByHand(client.Network, http.MethodPut, "routers/"+h.neutron("router", attrs{"name": "r"})+"/add_router_interface", attrs{"subnet_id": h.find(client.Network, "subnets", "theirs")})
	result, text := adoptsUnchanged(h.Project)
	require.Contains(t, result.Notes, "    Image/golden\n")
	require.Contains(t, result.Notes, "has it as queued\n    image \"empty\"")
	require.Contains(t, text, "os_distro: debian")
	require.Contains(t, text, "subnet: {existing: theirs}\n  router: r")

	result, _ = exported(h.Project, export.Options{})
	require.Contains(t, result.Notes, "the owner \"other\" has it, and no other can apply")
	require.Contains(t, string(result.Files["network-theirs.yaml"]), "router: r", "with no owner, all owners' objects are exported")
}

func TestAnExportFailsIfAListingDoes(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/trunks") {
			return &simulator.Reply{Status: http.StatusBadGateway}
		}
		return forward()
	})
	_, err := export.Project(t.Context(), p.Observer, export.Options{})
	require.ErrorContains(t, err, "the trunk listing failed")
}

func TestAnExportSaysWhichServicesTheCloudLacks(t *testing.T) {
	t.Parallel()
	h := newHandiwork(rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.LoadBalancer, simulator.Volume}}}))
	result, _ := exported(h.Project, export.Options{})
	require.Equal(t, 2, result.Manifests)
	require.Contains(t, result.Notes, "    LoadBalancer\n")
}
