package conformance

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

// route connects the subnet to the network public.
func (h *handiwork) route() (public string) {
	public = h.find(client.Network, "networks", "public")
	router := h.neutron("router", attrs{"name": "edge", "external_gateway_info": attrs{"network_id": public}})
	h.ByHand(client.Network, http.MethodPut, "routers/"+router+"/add_router_interface", attrs{"subnet_id": h.subnet})
	return public
}

func (h *handiwork) attach(server string, volume attrs) string {
	id := h.volume(volume)
	h.Make(client.Compute, "servers/"+server+"/os-volume_attachments", "volumeAttachment", attrs{"volumeId": id})
	h.await(client.Volume, "volumes/"+id, "volume", "status", "in-use")
	return id
}

func (h *handiwork) port(name string) string {
	return h.neutron("port", attrs{"name": name, "network_id": h.network})
}

func (h *handiwork) serverOn(name string, ports ...string) string {
	var networks []attrs
	for _, port := range ports {
		networks = append(networks, attrs{"port": port})
	}
	return h.server(name, attrs{"networks": networks})
}

func (h *handiwork) serverFromVolume(name string, goesWithServer bool) string {
	root := h.volume(attrs{"size": 2, "imageRef": h.find(client.Image, "images", "debian-12")})
	return h.server(name, attrs{"imageRef": "", "block_device_mapping_v2": []attrs{
		{"uuid": root, "source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": goesWithServer},
	}})
}

func TestServersBuiltByHandAreAdoptedAsMachinesAndWhatUsesTheirPartsFollows(t *testing.T) {
	t.Parallel()
	h := newHandiwork(rig.New(t, rig.Options{}))
	public := h.route()
	port := h.neutron("port", attrs{"name": "web-port", "network_id": h.network, "fixed_ips": []attrs{{"ip_address": "10.7.0.5"}}})
	child := h.neutron("port", attrs{"name": "child", "network_id": h.neutron("network", attrs{"name": "vlan"})})
	h.neutron("trunk", attrs{"port_id": port, "sub_ports": []attrs{{"port_id": child, "segmentation_type": "vlan", "segmentation_id": 100}}})
	address := h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": port, "description": "the shop"})
	web := h.serverOn("web", port)
	data := h.attach(web, attrs{"name": "web-data", "size": 1})
	h.attach(web, attrs{"name": "Old logs", "size": 1, "description": "since May", "metadata": attrs{"backup": "no"}})
	snapshot := h.Make(client.Volume, "snapshots", "snapshot", attrs{"name": "before", "volume_id": data, "force": true})
	h.await(client.Volume, "snapshots/"+snapshot, "snapshot", "status", "available")
	h.serverFromVolume("app", true)
	balancer, add := h.balancer(attrs{})
	listener := add("listeners", "listener", attrs{"loadbalancer_id": balancer["id"], "protocol": "HTTP", "protocol_port": 80})
	pool := add("pools", "pool", attrs{"listener_id": listener, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"})
	add("pools/"+pool+"/members", "member", attrs{"address": "10.7.0.5", "protocol_port": 8080})

	_, plain := exported(h.Project, export.Options{})
	require.NotContains(t, plain, "kind: Machine")
	result, text := adoptsWith(h.Project, export.Options{Machines: true})
	require.ElementsMatch(t, []string{
		"network-front-office.yaml", "network-vlan.yaml", "routers.yaml", "machine-web.yaml", "machine-app.yaml", "volume-snapshots.yaml",
		"load-balancer-lb.yaml", export.NotesFile,
	}, slices.Collect(maps.Keys(result.Files)), result.Notes)
	for _, want := range []string{
		"adopt: " + web, "adopt: " + port, "adopt: " + data, "adopt: " + address, "nameSuffix: port", `name: ""`, "name: data", "volumeName: Old logs",
		"description: the shop", "rootVolume:", "port: web-port", "volume: web-data", "{server: web, port: 8080}",
	} {
		require.Contains(t, text, want)
	}
	for _, primitive := range []string{"kind: Server\n", "kind: Volume\n", "kind: FloatingIP\n", "ignoreFields"} {
		require.NotContains(t, text, primitive)
	}
	require.Equal(t, 1, strings.Count(text, "kind: Port\n"), "only the subport")
}

func TestWhatAMachineCannotHoldKeepsItsOwnManifestAndTheNotesSayWhy(t *testing.T) {
	for name, c := range map[string]struct {
		build func(h *handiwork)
		note  string
		texts []string
	}{
		"a server with no port": {func(h *handiwork) {
			server := h.server("bare", nil)
			port := h.ByHand(client.Network, http.MethodGet, "ports?device_id="+server, nil)["ports"].([]any)[0].(attrs)["id"].(string)
			h.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
		}, "it is no Machine: it has no port\n    Server/bare", []string{"kind: Server"}},
		"a port whose description leaves room only for the shorter marker": {func(h *handiwork) {
			h.serverOn("web", h.neutron("port", attrs{"name": "p", "network_id": h.network, "description": strings.Repeat("x", 160)}))
			h.server("db", nil)
		}, "it is no Machine: its Port/web-0: the description has 160 characters", []string{"kind: Server", "kind: Machine"}},
		"a port that is left out": {func(h *handiwork) {
			h.serverOn("web", h.neutron("port", attrs{"name": "p", "network_id": h.network, "description": strings.Repeat("x", 250)}))
		}, "it is no Machine: one of its ports has no manifest", []string{"kind: Server"}},
		"a root volume that outlives its server": {func(h *handiwork) { h.serverFromVolume("db", false) },
			"it outlives its server, and a rootVolume would be deleted with it\n    Volume/db", []string{"kind: Machine", "bootVolume: db"}},
		"a data volume from an image": {func(h *handiwork) {
			h.attach(h.server("db", nil), attrs{"name": "rescue", "size": 2, "imageRef": h.find(client.Image, "images", "debian-12")})
		}, "a Machine cannot state its image\n    Volume/rescue", []string{"kind: Machine", "{volume: rescue}"}},
		"a floating IP on the second port": {func(h *handiwork) {
			public, first, second := h.route(), h.port("a"), h.port("b")
			h.serverOn("web", first, second)
			h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": second})
		}, "it is no part of its server's Machine: apply would", []string{"kind: Machine", "kind: FloatingIP", "port: web-1"}},
		"two floating IPs": {func(h *handiwork) {
			public, first, second := h.route(), h.port("a"), h.port("b")
			h.serverOn("web", first, second)
			h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": first})
			h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": second})
		}, "a Machine has one floating IP", []string{"kind: Machine", "kind: FloatingIP", "port: web-1"}},
		"names that other manifests have": {func(h *handiwork) {
			h.port("web-0")
			h.volume(attrs{"name": "web-data", "size": 1})
			server := h.server("web", nil)
			h.attach(server, attrs{"size": 1})
			h.attach(server, attrs{"size": 1})
		}, "Machine/web", []string{"nameSuffix: 0-2", "name: data-2", "name: data-3"}},
		"tags that only the server has": {func(h *handiwork) {
			port := h.port("p")
			h.Sim.Patch("ports", port, attrs{"tags": []any{"shop", "inner"}})
			h.Sim.Patch("servers", h.serverOn("web", port), attrs{"tags": []any{"shop", "linux"}})
		}, "Machine/web", []string{"tags: [shop]", "serverTags: [linux]", "tags: [inner]"}},
		"a port forwarding": {func(h *handiwork) {
			public, port := h.route(), h.neutron("port", attrs{"name": "p", "network_id": h.network, "fixed_ips": []attrs{{"ip_address": "10.7.0.5"}}})
			h.serverOn("web", port)
			h.Make(client.Network, "floatingips/"+h.neutron("floatingip", attrs{"floating_network_id": public})+"/port_forwardings", "port_forwarding",
				attrs{"internal_port_id": port, "internal_ip_address": "10.7.0.5", "internal_port": 22, "external_port": 2222, "protocol": "tcp"})
		}, "Machine/web", []string{"portForwardings", "port: web-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHandiwork(rig.Simulated(t))
			c.build(h)
			result, text := adoptsWith(h.Project, export.Options{Machines: true})
			require.Contains(t, result.Notes, c.note)
			for _, want := range c.texts {
				require.Contains(t, text, want, result.Notes)
			}
		})
	}
}

func TestMachinesComeBackFromAnExportAsTheyWereAndConvergeInANewProject(t *testing.T) {
	for _, name := range []string{"web", "tiers", "cluster"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := rig.Simulated(t)
			first.StopTranscript()
			first.Apply(rig.Example(name))
			result, text := exported(first, export.Options{Portable: true, Machines: true})
			require.NotContains(t, text, "adopt")
			require.NotContains(t, text, "kind: Server\n", result.Notes)

			second := rig.Simulated(t)
			second.StopTranscript()
			second.Apply(text)
			second.Idle(text)
			require.Equal(t, first.Census(), second.Census())

			before := holdings(first)
			_, text = exported(first, export.Options{Owner: first.Owner, Machines: true})
			first.Apply(text)
			first.Idle(text)
			require.Equal(t, before, holdings(first), "its own owner can switch to the export")
		})
	}
}

func TestAnAdoptedMachineHoldsItsDataAndItsAddressWhenItsManifestGoes(t *testing.T) {
	t.Parallel()
	h := newHandiwork(rig.Simulated(t))
	public, port := h.route(), h.port("")
	data := h.attach(h.serverOn("web", port), attrs{"size": 1})
	address := h.neutron("floatingip", attrs{"floating_network_id": public, "port_id": port})
	result, _ := adoptsWith(h.Project, export.Options{Machines: true})

	var held []string
	for _, step := range h.Plan(string(result.Files["network-front-office.yaml"]) + "---\n" + string(result.Files["routers.yaml"])).Held {
		held = append(held, step.ID)
	}
	require.Subset(t, held, []string{data, address})
}
