package migration

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

// managed is a resource with one instance. Its address leaves out "openstack_", and it has an ID or a mapping of attributes.
func managed(address string, attributes any) attrs {
	if id, isID := attributes.(string); isID {
		attributes = attrs{"id": id}
	}
	typeName, name, _ := strings.Cut(address, ".")
	return attrs{
		"mode": "managed", "type": "openstack_" + typeName, "name": name, "instances": []attrs{{"attributes": attributes}},
		"provider": `provider["registry.opentofu.org/terraform-provider-openstack/openstack"]`,
	}
}

func stateOf(resources ...attrs) string {
	data, _ := json.Marshal(attrs{"version": 4, "resources": resources})
	return string(data)
}

func TestPartsThatTheStateLacksAreWrittenOrLeftAloneAndNeverDeleted(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	network, subnet := s.network("ours", "10.7.0.0/24")
	_, theirs := s.network("theirs", "10.8.0.0/24")
	router, group := s.neutron("router", attrs{"name": "edge"}), s.neutron("security_group", attrs{"name": "web"})
	s.plug(router, "subnet_id", subnet)
	s.plug(router, "subnet_id", theirs)
	s.rule(group, 8080)
	port := s.neutron("port", attrs{"name": "kept elsewhere", "network_id": network})
	server := s.server("node", attrs{"networks": []attrs{{"port": port}}})["id"].(string)
	borrowed := s.attach(server, "borrowed")
	s.attach(server, "pvc-1234")

	e := s.fromState(stateOf(
		managed("networking_subnet_v2.ours", subnet), managed("networking_router_v2.edge", router), managed("networking_secgroup_v2.web", group),
		managed("compute_instance_v2.node", attrs{"id": server, "network": []attrs{{"port": port}}}),
		managed("compute_volume_attach_v2.data", attrs{"instance_id": server, "volume_id": borrowed}),
	))
	text := e.manifests()
	for _, want := range []string{"8080", "router: edge", "existing: ours network", "existing: kept elsewhere", "existing: borrowed"} {
		require.Contains(t, text, want)
	}
	require.NotContains(t, text, "pvc-1234")
	require.NotContains(t, text, "theirs")
	require.NotContains(t, text, "ignoreFields")
	require.Len(t, e.noted("written because apply would delete it"), 2, "the rule, and the router's interface on our subnet")
	require.Len(t, e.noted("left alone"), 2, "the other interface, and the volume of Kubernetes")
	require.ElementsMatch(t, []string{subnet, router, group, server}, s.adopts(text))
}

func TestAnInterfaceIsTakenOverWithoutItsEndsAndARouteIsNot(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	_, subnet := s.network("theirs", "10.7.0.0/24")
	router := s.neutron("router", attrs{"name": "edge"})
	port := s.plug(router, "subnet_id", subnet)
	s.ByHand(client.Network, http.MethodPut, "routers/"+router, attrs{"router": attrs{"routes": []attrs{{"destination": "10.99.0.0/16", "nexthop": "10.7.0.9"}}}})
	e := s.fromState(stateOf(
		managed("networking_router_interface_v2.link", port),
		managed("networking_router_route_v2.office", attrs{"router_id": router, "destination_cidr": "10.99.0.0/16", "next_hop": "10.7.0.9"}),
	))
	require.Contains(t, e.manifests(), "kind: RouterInterface\nmetadata:\n  name: link\n")
	require.Equal(t, []string{"openstack_networking_router_route_v2.office"}, e.noted("what it belongs to has no manifest"))
	require.Equal(t, []string{"openstack_networking_router_interface_v2.link"}, removedBy(t, e))
	require.Empty(t, s.adopts(e.manifests()))
}

func TestARoutersPortIsAdoptedOnlyIfItIsNotTheGateway(t *testing.T) {
	t.Parallel()
	for address, adopted := range map[string]int{"10.7.0.1": 2, "10.7.0.9": 3} {
		s := site{rig.Simulated(t)}
		network, subnet := s.network("ours", "10.7.0.0/24")
		router := s.neutron("router", attrs{"name": "edge"})
		port := s.neutron("port", attrs{"name": "uplink", "network_id": network, "fixed_ips": []attrs{{"ip_address": address}}})
		s.plug(router, "port_id", port)
		e := s.fromState(stateOf(
			managed("networking_subnet_v2.ours", subnet), managed("networking_router_v2.edge", router),
			managed("networking_port_v2.uplink", port), managed("networking_router_interface_v2.link", port),
		))
		require.Len(t, removedBy(t, e), 4, address)
		require.Len(t, s.adopts(e.manifests()), adopted, address)
	}
}

func TestALoadBalancerIsTakenOverWithItsPartsAndItsAddress(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	public := s.find(client.Network, "networks", "public")
	_, subnet := s.network("ours", "10.7.0.0/24")
	s.plug(s.neutron("router", attrs{"external_gateway_info": attrs{"network_id": public}}), "subnet_id", subnet)
	balancer := s.Make(client.LoadBalancer, "lbaas/loadbalancers", "loadbalancer", attrs{"name": "lb", "vip_subnet_id": subnet})
	settled := func() attrs {
		return s.await(client.LoadBalancer, "lbaas/loadbalancers/"+balancer, "loadbalancer", "provisioning_status", "ACTIVE")
	}
	part := func(path, key string, object attrs) string {
		settled()
		return s.Make(client.LoadBalancer, "lbaas/"+path, key, object)
	}
	listener := part("listeners", "listener", attrs{"loadbalancer_id": balancer, "protocol": "HTTP", "protocol_port": 80})
	pool := part("pools", "pool", attrs{"listener_id": listener, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"})
	member := part("pools/"+pool+"/members", "member", attrs{"address": "10.7.0.50", "protocol_port": 80})
	part("pools/"+pool+"/members", "member", attrs{"address": "10.7.0.51", "protocol_port": 80})
	address := s.neutron("floatingip", attrs{"floating_network_id": public, "port_id": settled()["vip_port_id"]})

	resources := []attrs{
		managed("lb_loadbalancer_v2.front", balancer), managed("lb_listener_v2.http", listener), managed("lb_pool_v2.web", pool),
		managed("networking_floatingip_v2.front", address), managed("networking_floatingip_associate_v2.front", address),
	}
	e := s.fromState(stateOf(append(resources, managed("lb_member_v2.a", member))...))
	require.Len(t, removedBy(t, e), 6)
	require.Len(t, e.noted("written because apply would delete it"), 1)
	require.Equal(t, []string{"openstack_networking_floatingip_v2.front"}, e.noted("borrows the address"))

	e = s.fromState(stateOf(append(resources, managed("lb_members_v2.all", attrs{"pool_id": pool}))...))
	require.Empty(t, e.noted("written because apply would delete it"))
	require.Equal(t, []string{balancer}, s.adopts(e.manifests()))
}

func TestWhatIsGoneOrElsewhereIsListedAndStaysInTheState(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	network, _ := s.network("ours", "10.7.0.0/24")
	e := s.fromState(stateOf(
		managed("networking_network_v2.ours", attrs{"id": network, "region": "RegionOne"}),
		managed("networking_network_v2.gone", "11111111-1111-4111-8111-111111111111"),
		managed("networking_network_v2.far", attrs{"id": "22222222-2222-4222-8222-222222222222", "region": "RegionTwo"}),
		managed("networking_network_v2.theirs", attrs{"id": "33333333-3333-4333-8333-333333333333", "tenant_id": "abc"}),
		managed("networking_network_v2.public", s.find(client.Network, "networks", "public")),
		managed("compute_flavor_v2.tiny", s.find(client.Compute, "flavors", "m1.tiny")),
		managed("orchestration_stack_v1.legacy", "x"),
	))
	for name, why := range map[string]string{
		"networking_network_v2.gone": "it is gone", "networking_network_v2.far": `the region "RegionTwo"`, "networking_network_v2.theirs": `the project "abc"`,
		"networking_network_v2.public": "belongs to another project", "compute_flavor_v2.tiny": "only an admin", "orchestration_stack_v1.legacy": "--from-heat",
	} {
		require.Equal(t, []string{"openstack_" + name}, e.noted(why))
	}
	require.Equal(t, []string{"openstack_networking_network_v2.ours"}, removedBy(t, e))
}

func TestACopyForAnotherProjectComesWithNoStepsToLetGo(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	network, _ := s.network("ours", "10.7.0.0/24")
	e := s.export(stateOf(managed("networking_network_v2.ours", network)), "--from-tfstate", "-", "--portable")
	require.Contains(t, e.manifests(), "name: ours\n")
	require.NotContains(t, e.files, "let-go.txt")
}

func TestANamesakeDoesNotMakeAnotherProjectsStateLookLikeOurs(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	s.Apply(rig.Doc2("Container/backups", ""))
	container := managed("objectstorage_container_v1.backups", "backups")
	s.refuses("taken for a namesake", stateOf(container, managed("compute_instance_v2.db", "11111111-1111-4111-8111-111111111111")), "--from-tfstate", "-")
	require.Contains(t, s.fromState(stateOf(container)).manifests(), "kind: Container")
}

func TestASecondStateJoinsWhatTheOwnerAlreadyHas(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	first := rig.Doc2("Network/main", "")
	s.Apply(first)
	network, _ := s.network("second", "10.7.0.0/24")
	text := s.fromState(stateOf(managed("networking_network_v2.main", network))).manifests()
	require.Contains(t, text, "name: main-2\n")
	require.Equal(t, []string{network}, s.adopts(first+text))
}

func TestNamesComeFromAddressesWhateverTheirKeys(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	var resources []attrs
	add := func(module, name string, key any) {
		r := managed("networking_secgroup_v2."+name, s.neutron("security_group", attrs{"name": "in the cloud"}))
		r["module"], r["instances"].([]attrs)[0]["index_key"] = module, key
		resources = append(resources, r)
	}
	add(`module.site["eu.West"].module.db[2]`, "this", nil)
	add("module.a_module_with_a_very_long_name.module.and_another_one_inside_of_it", "firewall", "last")
	add("", "odd", "it's\n---\nkind: x\u2028$(id) %{y}")
	add("", "web", "東京")
	add("", "web", "大阪")
	e := s.fromState(stateOf(resources...))
	for _, name := range []string{"site-eu.west-db-2", "and_another_one_inside_of_it-firewall-last", "odd-it-s-kind-x-id-y", "web", "web-2"} {
		require.Contains(t, e.manifests(), "  name: "+name+"\n")
	}
	odd := `openstack_networking_secgroup_v2.odd["it's\n---\nkind: x\u2028$(id) %%{y}"]`
	require.Contains(t, e.manifests(), "# From "+odd+"\n")
	require.Contains(t, removedBy(t, e), odd)
	require.Len(t, s.adopts(e.manifests()), 5)
}

func TestAHiddenImageIsNotTakenForGone(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	image := s.PublishImage("old", attrs{"os_hidden": true})
	require.Contains(t, s.fromState(stateOf(managed("images_image_v2.old", image))).manifests(), "adopt: "+image)
}

func TestOnlyTheVolumesThatNovaMadeForAServerComeWithIt(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	server := s.server("db", attrs{"networks": "none"})["id"].(string)
	blank := s.attach(server, server+"-blank-vol")
	s.attach(server, "") // by hand
	e := s.fromState(stateOf(managed("compute_instance_v2.db", attrs{
		"id": server, "block_device": []attrs{{"source_type": "blank", "destination_type": "volume"}},
	})))
	require.Len(t, e.noted("left alone"), 1)
	require.ElementsMatch(t, []string{server, blank}, s.adopts(e.manifests()))
}
