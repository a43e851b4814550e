package compose_test

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

const wholeMachine = "rootVolume: {size: 2}, volumes: [{name: data, size: 1}], floatingIP: true, " + onNet

func TestInAGroupOnlyServersAndRootVolumesAreReplacedUnasked(t *testing.T) {
	e := expand(t, network, "Machine db spec: {"+wholeMachine+"}", "MachineGroup app spec: {minReady: 90s, maxUnavailable: 2, template: {"+wholeMachine+"}}",
		"MachineGroup careful policy: {replace: approve}, spec: {template: {"+wholeMachine+"}}")
	for key, want := range map[string]string{
		"Server/app-0": "allow", "Volume/app-0-root": "allow", "Volume/app-0-data": "", "FloatingIP/app-0": "",
		"Server/db": "", "Volume/db-root": "", "Server/careful-0": "approve",
	} {
		assert.Equal(t, want, e[key].Policy.Replace, key)
	}
	assert.Equal(t, &resource.Roll{Set: e["MachineGroup/app"].Key, MaxUnavailable: 2, MinReady: 90 * time.Second}, e["Server/app-0"].Roll)
	assert.Nil(t, e["Server/db"].Roll)
	assert.True(t, e["Volume/db-root"].Disposable)
	assert.False(t, e["Volume/db-data"].Disposable)
	assert.Equal(t, []resource.Key{e["MachineGroup/app"].Key, e["Machine/app-0"].Key, e["Server/app-0"].Key}, e["VolumeAttachment/app-0:app-0-data"].Path)
}

func TestMachinesTakeZonesInTurn(t *testing.T) {
	e := expand(t, network, "MachineGroup app spec: {replicas: 3, availabilityZones: [a, b], antiAffinity: hard, template: {"+onNet+"}}")
	for name, zone := range map[string]string{"app-0": "a", "app-1": "b", "app-2": "a"} {
		server := spec[nova.Server](t, e, "Server/"+name)
		assert.Equal(t, zone, server.AvailabilityZone)
		assert.Equal(t, e["ServerGroup/app"].Key, server.ServerGroup.Key)
	}
	assert.Equal(t, "anti-affinity", spec[nova.ServerGroup](t, e, "ServerGroup/app").Policy)
}

func TestAPolicyReachesTheParts(t *testing.T) {
	e := expand(t, network,
		"MachineGroup app policy: {renamedFrom: old, adopt: true, ignoreFields: [template.image, template.userData, template.securityGroups]}, spec: {template: {"+wholeMachine+"}}",
		"Machine db policy: {adopt: '42'}, spec: {"+onNet+"}")
	assert.Equal(t, "old-0-data", e["Volume/app-0-data"].Former.Name)
	assert.Equal(t, resource.AdoptByName, e["Port/app-0-0"].Policy.Adopt)
	for key, want := range map[string][]string{
		"Server/app-0": {"image", "userData"}, "Volume/app-0-root": {"image", "server"}, "Port/app-0-0": {"securityGroups"}, "Volume/app-0-data": nil,
	} {
		assert.ElementsMatch(t, want, e[key].Policy.IgnoreFields, key)
	}
	assert.Equal(t, "42", e["Server/db"].Policy.Adopt)
	assert.Equal(t, resource.AdoptByName, e["Port/db-0"].Policy.Adopt)
}

func TestAClustersMachineGetsItsNetworkTagsAndGroup(t *testing.T) {
	e := expand(t, "Cluster k8s policy: {paused: true}, spec: {cidr: 10.0.0.0/24, tags: [prod]}", "Network open spec: {portSecurityEnabled: false}", "SecurityGroup own",
		"MachineGroup cp spec: {template: {cluster: k8s, role: controlPlane, tags: [a], securityGroups: [own], "+
			"ports: [{}, {nameSuffix: raw, portSecurityEnabled: false}, {network: open}], "+boots+"}}")
	first := spec[neutron.Port](t, e, "Port/cp-0-0")
	assert.Equal(t, "{addresses: [{subnet: k8s}], network: k8s, securityGroups: [own, k8s-control-plane], tags: [a, prod]}", resource.Show(first))
	assert.Equal(t, []string{"allowedAddressPairs", "securityGroups"}, e["Port/cp-0-0"].Shared)
	assert.Empty(t, spec[neutron.Port](t, e, "Port/cp-0-raw").SecurityGroups)
	assert.Empty(t, spec[neutron.Port](t, e, "Port/cp-0-2").SecurityGroups)
	assert.Equal(t, []string{"routes"}, e["Router/k8s"].Shared)
	assert.Equal(t, 2*time.Minute, e["Server/cp-0"].Roll.MinReady)
	assert.True(t, e["Server/cp-0"].Policy.Paused)
	assert.Equal(t, []string{"prod"}, spec[octavia.BalancerMember](t, e, "BalancerMember/k8s-api:tcp-6443:cp-0:6443").Tags)
}

func TestAFloatingIPGoesOnThePortThatARouterConnects(t *testing.T) {
	e := expand(t, "Network inner", "Network outer", "Router r spec: {externalNetwork: public}", "FloatingIPPool pool",
		"Subnet inner spec: {network: inner, cidr: 10.0.0.0/24}", "Subnet outer spec: {network: outer, cidr: 10.0.1.0/24, router: r}",
		"Machine m spec: {floatingIP: {pool: pool}, ports: [{subnet: inner}, {network: outer}], "+boots+"}")
	assert.Equal(t, "m-1", spec[neutron.FloatingIP](t, e, "FloatingIP/m").Port.Name)
	assert.Contains(t, e["Server/m"].After, e["FloatingIP/m"].Key)
}

func TestMoreReplicasChangeNoDigestOfWhatIsThere(t *testing.T) {
	with := func(replicas string) estate {
		return expand(t, cluster, "MachineGroup cp spec: {replicas: "+replicas+", template: {cluster: k8s, role: controlPlane, "+boots+"}}",
			"LoadBalancer web spec: {subnet: k8s, listeners: [{port: 80, members: [{machineGroup: cp}, {machine: cp-0}]}]}")
	}
	before, after, catalog := with("1"), with("2"), compose.Catalog()
	for key, r := range before {
		if k := catalog.Kind(r.Key.Kind); k.Ownership != resource.Virtual {
			assert.Equal(t, k.Digest(r.Spec, nil), k.Digest(after[key].Spec, nil), key)
		}
	}
	assert.Equal(t, []string{"k8s-api:tcp-6443:cp-0:6443", "k8s-api:tcp-6443:cp-1:6443", "web:tcp-80:cp-0:80", "web:tcp-80:cp-1:80"}, after.names("BalancerMember"))
}

func TestAllowAllInClusterTakesThePlaceOfTheEtcdAndKubeletRules(t *testing.T) {
	e := expand(t, "Cluster c spec: {cidr: 10.0.0.0/24, api: {loadBalancer: none, allowedCIDRs: [192.0.2.0/24]}, "+
		"securityGroups: {allowAllInCluster: true, controlPlaneRules: [{protocol: tcp, ports: 179, remoteRole: worker}]}}")
	var rules []string
	for _, r := range e {
		if rule, ok := r.Spec.(*neutron.SecurityGroupRule); ok && rule.Group.Name == "c-control-plane" && rule.Direction == "ingress" {
			rules = append(rules, neutron.SecurityGroupRuleKind().Summary(rule))
		}
	}
	assert.ElementsMatch(t, []string{
		"ingress tcp 6443 from 192.0.2.0/24", "ingress tcp 6443 from 10.0.0.0/24", "ingress tcp 179 from group c-worker",
		"ingress any from group c-control-plane", "ingress any from group c-worker",
	}, rules)
	assert.Empty(t, e.names("LoadBalancer"))
}

type hostTable map[string][]netip.Addr

func (h hostTable) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if h[host] == nil {
		return nil, errors.New("no such host")
	}
	return h[host], nil
}

func TestAHostNameGivesItsOneAddressOrWaits(t *testing.T) {
	e := expand(t, network, "Machine a spec: {floatingIP: One.example, "+onNet+"}", "Machine b spec: {floatingIP: two.example, "+onNet+"}",
		"Machine c spec: {floatingIP: none.example, "+onNet+"}")
	ip := netip.MustParseAddr("192.0.2.1")
	got := index(compose.ResolveHosts(t.Context(), []*resource.Resource{e["FloatingIP/a"], e["FloatingIP/b"], e["FloatingIP/c"]},
		hostTable{"one.example": {ip}, "two.example": {ip, ip.Next()}}))
	assert.Equal(t, "192.0.2.1", spec[neutron.FloatingIP](t, got, "FloatingIP/a").FloatingIP)
	assert.Equal(t, "one.example", spec[neutron.FloatingIP](t, e, "FloatingIP/a").FloatingIP)
	assert.Contains(t, got["FloatingIP/b"].Blocked, "has 2 IPv4 addresses")
	assert.Contains(t, got["FloatingIP/c"].Blocked, "none.example cannot be resolved")
}
