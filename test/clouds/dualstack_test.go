package clouds

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	privateAPI = "api: {loadBalancer: none, floatingIP: false}"
	allowAll   = "securityGroups: {allowAllInCluster: true}, " + privateAPI
	slaacRange = "cidr: 'fd00:1::/64', ipv6: {addressMode: slaac, raMode: slaac}"
)

// ingressOverIPv6 returns the IPv6 ingress rules of Cluster/k's groups, as lines such as "worker tcp 10250 from control-plane".
func ingressOverIPv6(p *rig.Project) (lines []string) {
	groups := p.ByHand(client.Network, http.MethodGet, "security-groups", nil)["security_groups"].([]any)
	roles := map[any]string{}
	for _, entry := range groups {
		group := entry.(map[string]any)
		if role, ours := strings.CutPrefix(group["name"].(string), "k-"); ours {
			roles[group["id"]] = role
		}
	}
	for _, group := range groups {
		for _, entry := range group.(map[string]any)["security_group_rules"].([]any) {
			rule := entry.(map[string]any)
			role := roles[rule["security_group_id"]]
			if role == "" || rule["ethertype"] != "IPv6" || rule["direction"] != "ingress" {
				continue
			}
			traffic, from := "any", "anywhere"
			if rule["protocol"] != nil {
				traffic = fmt.Sprint(rule["protocol"], " ", rule["port_range_min"])
			}
			if rule["remote_group_id"] != nil {
				from = roles[rule["remote_group_id"]]
			} else if rule["remote_ip_prefix"] != nil {
				from = rule["remote_ip_prefix"].(string)
			}
			lines = append(lines, role+" "+traffic+" from "+from)
		}
	}
	return lines
}

func allBetweenRoles() []string {
	return []string{"control-plane any from control-plane", "control-plane any from worker", "worker any from control-plane", "worker any from worker"}
}

func nodePortsFrom(sources ...string) (lines []string) {
	for _, from := range sources {
		lines = append(lines, "worker tcp 30000 from "+from, "worker udp 30000 from "+from)
	}
	return lines
}

// handMadeSubnets makes a network outside Git, with a subnet of each range. They are named after their IP versions, as "v4" and "v6".
func handMadeSubnets(p *rig.Project, ranges map[int]string) {
	network := p.Make(client.Network, "networks", "network", map[string]any{"name": "theirs"})
	for version, cidr := range ranges {
		p.Make(client.Network, "subnets", "subnet", map[string]any{"name": fmt.Sprint("v", version), "network_id": network, "cidr": cidr, "ip_version": version})
	}
}

func TestAClustersRulesFollowTheIPVersionsOfItsNetwork(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	single := ground("10.0.0.0/24") + rig.Doc("Cluster/k", "subnet: n, "+allowAll)
	dual := single + rig.Doc("Subnet/six", "network: n, "+slaacRange)
	p.Apply(single)
	assert.Empty(t, ingressOverIPv6(p))

	planned := rig.Steps(p.Plan(dual).Steps)
	assert.Equal(t, planned, rig.Steps(p.Apply(dual).Done))
	want := slices.Concat(allBetweenRoles(), nodePortsFrom("control-plane", "worker", "fd00:1::/64"), []string{"control-plane tcp 6443 from fd00:1::/64"})
	assert.ElementsMatch(t, want, ingressOverIPv6(p))
	p.Idle(dual)

	p.Apply(single)
	assert.Empty(t, ingressOverIPv6(p))
}

func TestTheRulesForKubernetesAreOfBothVersionsAndLetNoStrangerInOverIPv6(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	handMadeSubnets(p, map[int]string{4: "10.0.0.0/24", 6: "fd00:1::/64"})
	text := rig.Doc("Cluster/k", "subnet: {existing: v4}, bastion: {flavor: m1.tiny, image: debian-12, floatingIP: false}, "+privateAPI)
	p.Apply(text)
	want := append(nodePortsFrom("control-plane", "worker", "fd00:1::/64"),
		"control-plane tcp 6443 from fd00:1::/64", "control-plane tcp 2379 from control-plane",
		"control-plane tcp 10250 from control-plane", "control-plane tcp 10250 from worker", "control-plane tcp 22 from bastion",
		"worker tcp 10250 from control-plane", "worker tcp 10250 from worker", "worker tcp 22 from bastion")
	assert.ElementsMatch(t, want, ingressOverIPv6(p))

	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/subnets") {
			return &simulator.Reply{Status: http.StatusInternalServerError}
		}
		return forward()
	})
	assert.Empty(t, p.Try(text).Done, "no rule goes while the subnets are not known")
}

func TestAClusterOnAnIPv6SubnetThatIsLookedUpGetsIPv6Rules(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	handMadeSubnets(p, map[int]string{6: "fd00:1::/64"})
	p.Apply(rig.Doc("Cluster/k", "subnet: {existing: v6}, "+allowAll))
	assert.Subset(t, ingressOverIPv6(p), allBetweenRoles())
	assert.NotContains(t, ingressOverIPv6(p), "control-plane tcp 6443 from anywhere", "an upgrade must not open the API")
}

func TestAClustersMachinesReachEachOtherOnASecondNetworkToo(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	handMadeSubnets(p, map[int]string{6: "fd00:1::/64"})
	cluster := rig.Doc("Cluster/k", "cidr: 10.0.0.0/24, "+allowAll)
	p.Apply(cluster)
	assert.Empty(t, ingressOverIPv6(p), "another network's version does not count")

	p.Apply(cluster + rig.Doc("Machine/m", "cluster: k, flavor: m1.tiny, image: debian-12, ports: [{}, {subnet: {existing: v6}}]"))
	assert.ElementsMatch(t, append(allBetweenRoles(), nodePortsFrom("control-plane", "worker")...), ingressOverIPv6(p))
}
