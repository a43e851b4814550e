package migration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// stack makes a stack on the simulator out of objects that exist, and returns its ID.
func (s site) stack(name string, data attrs) string {
	return s.ByHand(client.Orchestration, http.MethodPost, "stacks", attrs{"stack_name": name, "adopt_stack_data": data})["stack"].(attrs)["id"].(string)
}

func made(typeName, id string, requiredBy ...string) attrs {
	return attrs{"type": typeName, "resource_id": id, "required_by": requiredBy}
}

func (s site) fromHeat(stack string) export {
	s.T.Helper()
	e := s.export("", "--from-heat", stack)
	require.Zero(s.T, e.status, e.stderr)
	return e
}

func TestAStackIsExportedWithTheStacksInIt(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	public := s.find(client.Network, "networks", "public")
	network, subnet := s.network("shop", "10.7.0.0/24")
	router := s.neutron("router", attrs{"name": "shop-router-x1", "external_gateway_info": attrs{"network_id": public}})
	s.plug(router, "subnet_id", subnet)
	s.ByHand(client.Network, http.MethodPut, "routers/"+router, attrs{"router": attrs{"routes": []attrs{{"destination": "10.99.0.0/16", "nexthop": "10.7.0.9"}}}})
	group, borrowed := s.neutron("security_group", attrs{"name": "shop-firewall-x2"}), s.neutron("security_group", attrs{"name": "borrowed"})
	s.rule(group, 443)
	port := s.neutron("port", attrs{"name": "server-port-0", "network_id": network, "security_groups": []string{group, borrowed}})
	server := s.server("sh-x3-0-x4-server-x5", attrs{"networks": []attrs{{"port": port}}})["id"].(string)
	volume, address := s.attach(server, "shop-data-x6"), s.neutron("floatingip", attrs{"floating_network_id": public, "port_id": port})
	id := s.stack("shop", attrs{
		"environment": attrs{"resource_registry": attrs{"Shop::Network": "OS::Neutron::Net"}, "parameters": attrs{"password": "canary"}},
		"template":    attrs{"resources": attrs{"borrowed": attrs{"external_id": borrowed}, "password": attrs{"properties": attrs{"value": "canary"}}}},
		"resources": attrs{
			"network": made("Shop::Network", network), "subnet": made("OS::Neutron::Subnet", subnet), "router": made("OS::Neutron::Router", router),
			"link":     made("OS::Neutron::RouterInterface", router+":subnet_id="+subnet),
			"route":    made("OS::Neutron::ExtraRoute", router+":10.99.0.0/16:10.7.0.9"),
			"firewall": made("OS::Neutron::SecurityGroup", group), "borrowed": made("OS::Neutron::SecurityGroup", borrowed),
			"password": made("OS::Heat::RandomString", "canary"), "vpn": made("OS::Neutron::VPNService", "x"),
			"web": attrs{"type": "OS::Heat::ResourceGroup", "resources": attrs{"0": attrs{"type": "web.yaml", "resources": attrs{
				"server": made("OS::Nova::Server", server), "data": made("OS::Cinder::Volume", volume), "mount": made("OS::Cinder::VolumeAttachment", volume),
				"address": made("OS::Neutron::FloatingIP", address, "public"), "public": made("OS::Neutron::FloatingIPAssociation", "17"),
			}}}},
		},
	})

	e := s.fromHeat("shop")
	text := e.manifests()
	for _, want := range []string{"# From web/0/server\n", "kind: Machine\nmetadata:\n  name: web-0-server\n", "name: sh-x3-0-x4-server-x5\n", "existing: borrowed"} {
		require.Contains(t, text, want)
	}
	require.ElementsMatch(t, []string{"password", "vpn"}, e.noted("not taken over"))
	require.Empty(t, e.noted("not in the stack"))
	require.Regexp(t, `(?s)\nretain stacks/shop/\S+\nretain stacks/shop-web/\S+\nretain stacks/shop-web-0/.*\nforget stacks/shop/`+id+"\n$", e.files["let-go.sh"])
	require.Equal(t, text, s.fromHeat(id).manifests())
	require.ElementsMatch(t, []string{network, subnet, router, group, port, server, volume, address}, s.adopts(text))
}

func TestAStackThatAnUpdateCouldHarmGetsNoScript(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	network, _ := s.network("shop", "10.7.0.0/24")
	with := func(resource, properties attrs) attrs {
		return attrs{
			"resources": attrs{"network": made("OS::Neutron::Net", network), "risky": resource},
			"template":  attrs{"resources": attrs{"risky": attrs{"properties": properties}}},
		}
	}
	for why, data := range map[string]attrs{
		"CREATE_FAILED":      with(attrs{"type": "OS::Nova::Server", "status": "FAILED"}, nil),
		"replacement_policy": with(made("OS::Neutron::Port", "x"), attrs{"replacement_policy": "REPLACE_ALWAYS"}),
		"capacity":           with(attrs{"type": "OS::Heat::AutoScalingGroup", "resources": attrs{}}, attrs{"desired_capacity": 1}),
		"UPDATE_FAILED":      {"action": "UPDATE", "status": "FAILED", "resources": attrs{"network": made("OS::Neutron::Net", network)}},
	} {
		s.stack(why, data)
		e := s.fromHeat(why)
		require.Contains(t, e.files["let-go.txt"], "Do not delete the stack")
		require.Contains(t, e.files["let-go.txt"], why)
		require.NotContains(t, e.files, "let-go.sh")
	}
}

func TestAStackThatCannotBeExportedIsRefused(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	network, _ := s.network("shop", "10.7.0.0/24")
	resources := attrs{"network": made("OS::Neutron::Net", network)}
	id := s.stack("shop", attrs{"resources": attrs{"inner": attrs{"type": "inner.yaml", "resources": resources}}})
	s.stack("busy", attrs{"action": "UPDATE", "status": "IN_PROGRESS", "resources": resources})
	s.stack("scaling", attrs{"resources": attrs{"group": attrs{"resources": attrs{"a": attrs{"status": "IN_PROGRESS"}}}}})
	s.stack("empty", attrs{})
	for stack, message := range map[string]string{
		"shpo": `has no stack "shpo"`, "busy": "is UPDATE_IN_PROGRESS", "scaling": `"group/a" of the stack "scaling" is CREATE_IN_PROGRESS`,
		"shop-inner": "is nested in the stack " + id, "empty": "has no resources", "": "--from-heat is empty",
	} {
		s.refuses(message, "", "--from-heat", stack)
	}
	site{rig.New(t, rig.Options{Neighbour: s.Project, Simulator: &simulator.Options{}})}.refuses("has no stack", "", "--from-heat", id)
	site{rig.New(t, rig.Options{Beside: s.Project, Admin: true})}.refuses("is of the project "+s.Session().ProjectID, "", "--from-heat", "shop")
	site{rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.Orchestration}}})}.refuses("Heat is needed", "", "--from-heat", "shop")
}

func TestABrokenTemplateIsNotQuoted(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	s.stack("shop", attrs{"resources": attrs{}, "template": attrs{"resources": strings.Repeat("canary ", 3)}})
	s.refuses(`cannot read the stack "shop"`, "", "--from-heat", "shop")
}
