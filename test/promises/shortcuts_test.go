package promises

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func groupWithPorts(ports string) string {
	return rig.Doc("SecurityGroup/g", fmt.Sprintf("rules: [{protocol: tcp, ports: [%s]}]", ports))
}

// servers is an estate of n servers, each in a security group of its own.
func servers(n int) string {
	text := rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") + rig.Doc("Volume/v", "size: 1")
	for i := range n {
		text += rig.Doc(fmt.Sprint("SecurityGroup/s", i), "")
		text += rig.Doc(fmt.Sprint("Machine/s", i), fmt.Sprintf("flavor: m1.tiny, image: debian-12, subnet: n, securityGroups: [s%d]", i))
	}
	return text
}

// readsBeforeWrite returns the paths that were read before the first write, since the requests were last reset.
func readsBeforeWrite(p *rig.Project) (paths []string) {
	for _, r := range p.Sim.Requests() {
		if r.Writes() {
			return paths
		}
		paths = append(paths, r.Path)
	}
	require.Fail(p.T, "nothing was written")
	return nil
}

func listsServers(path string) bool { return strings.HasSuffix(path, "/servers/detail") }

func TestANewRuleIsMadeAfterTwoReadsAndTheRestIsCheckedAfterwards(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 20} {
		p := rig.Simulated(t)
		p.TakeShortcuts()
		made := p.Apply(servers(size) + groupWithPorts("22"))
		p.ByHand(client.Network, http.MethodPut, "networks/"+p.ID(made, "Network/n"), object{"network": object{"name": "by hand"}})

		p.Sim.ResetRequests()
		result := p.Apply(servers(size) + groupWithPorts("22, 443"))
		require.Equal(t, []string{
			"/v2.0/security-groups/" + p.ID(made, "SecurityGroup/g"), "/v2.0/quotas/" + p.Sim.ProjectID(p.Name) + "/details",
		}, readsBeforeWrite(p))
		require.Equal(t, []string{"create SecurityGroupRule/g:ingress tcp 443 from 0.0.0.0/0", "update Network/n", "update SecurityGroup/g"}, rig.Steps(result.Done))
	}
}

func TestAnyChangeButAnAdditionWaitsForWholeListings(t *testing.T) {
	t.Parallel()
	before := servers(1) + groupWithPorts("22, 80")
	added := rig.Doc("Network/added", "")
	for name, after := range map[string]string{
		"a rule is removed":     servers(1) + groupWithPorts("22"),
		"a rule is changed":     servers(1) + groupWithPorts("22, 81"),
		"a group is removed":    servers(1) + added,
		"a volume is updated":   strings.Replace(before, "size: 1", "size: 2", 1) + added,
		"a server is replaced":  strings.Replace(before, "debian-12", "ubuntu-24.04", 1) + added,
		"a policy is tightened": strings.Replace(before, rig.Doc("Volume/v", "size: 1"), rig.Doc("Volume/v", "size: 1", "protect: true"), 1) + added,
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.Simulated(t)
			p.Guards.ApproveAll = true
			shortcuts := p.TakeShortcuts()
			p.Apply(before)
			p.Sim.ResetRequests()
			p.Apply(after)
			require.Zero(t, shortcuts.HeadStarts)
			require.True(t, slices.ContainsFunc(readsBeforeWrite(p), listsServers))
		})
	}
}

func TestAHeadStartSeesWhatChangedSinceTheLastPass(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T) (p *rig.Project, shortcuts *rig.Shortcuts, group string) {
		p = rig.Simulated(t)
		shortcuts = p.TakeShortcuts()
		return p, shortcuts, p.ID(p.Apply(groupWithPorts("22")), "SecurityGroup/g")
	}
	t.Run("the group is gone, and is made again only after whole listings", func(t *testing.T) {
		p, shortcuts, group := start(t)
		p.ByHand(client.Network, http.MethodDelete, "security-groups/"+group, nil)
		require.NotEqual(t, group, p.ID(p.Apply(groupWithPorts("22, 443")), "SecurityGroup/g"))
		require.Zero(t, shortcuts.HeadStarts)
	})
	t.Run("another owner has the group, and gets no rule", func(t *testing.T) {
		p, _, group := start(t)
		read := p.ByHand(client.Network, http.MethodGet, "security-groups/"+group, nil)["security_group"].(object)
		theirs := strings.Replace(read["description"].(string), p.Owner, "other", 1)
		p.ByHand(client.Network, http.MethodPut, "security-groups/"+group, object{"security_group": object{"description": theirs}})
		p.Sim.ResetRequests()
		p.Try(groupWithPorts("22, 443"))
		for _, r := range p.Sim.Requests() {
			require.False(t, r.Writes() && strings.Contains(r.Path+string(r.Body), group), "%s", r)
			require.NotEqual(t, http.MethodDelete, r.Method, "%s", r)
		}
	})
	t.Run("someone has made the rule, and it is not made twice", func(t *testing.T) {
		p, shortcuts, group := start(t)
		rule := object{"security_group_id": group, "direction": "ingress", "protocol": "tcp", "port_range_min": 443, "port_range_max": 443}
		id := p.Make(client.Network, "security-group-rules", "security_group_rule", rule)
		require.Equal(t, id, p.ID(p.Apply(groupWithPorts("22, 443")), "SecurityGroupRule/g:ingress tcp 443 from 0.0.0.0/0"))
		require.Equal(t, 1, shortcuts.HeadStarts)
	})
	t.Run("someone has made a network of the name, and it is held", func(t *testing.T) {
		p, _, _ := start(t)
		p.Make(client.Network, "networks", "network", object{"name": "n"})
		result := p.Try(groupWithPorts("22") + rig.Doc("Network/n", ""))
		require.Equal(t, planner.Held, p.StatusOf(result.Last, "Network/n").State)
		require.Len(t, p.Sim.Objects(p.Name, "networks"), 1)
	})
	t.Run("a newer image has been published, and is the one that is used", func(t *testing.T) {
		p := rig.Simulated(t)
		shortcuts := p.TakeShortcuts()
		p.PublishImage("app", nil)
		volume := func(name string) string {
			return rig.Doc2("Volume/"+name, "size: 1, image: {existing: {name: app, pick: newest}}")
		}
		p.Apply(groupWithPorts("22"))
		newer := p.PublishImage("app", nil)
		p.Sim.ResetRequests()
		p.Apply(groupWithPorts("22") + volume("v"))
		require.Equal(t, 1, shortcuts.HeadStarts)
		require.Equal(t, newer, p.Sim.Objects(p.Name, "volumes")[0]["volume_image_metadata"].(object)["image_id"])
	})
	t.Run("the create is refused, and drift is still corrected in the same pass", func(t *testing.T) {
		p, shortcuts, group := start(t)
		p.ByHand(client.Network, http.MethodPut, "security-groups/"+group, object{"security_group": object{"name": "by hand"}})
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if r.Writes() && strings.HasSuffix(r.Path, "/networks") {
				return &simulator.Reply{Status: http.StatusForbidden}
			}
			return forward()
		})
		result := p.Try(groupWithPorts("22") + rig.Doc("Network/n", ""))
		require.Equal(t, 1, shortcuts.HeadStarts)
		require.Equal(t, []string{"update SecurityGroup/g"}, rig.Steps(result.Done))
		require.Equal(t, planner.Failed, p.StatusOf(result.Last, "Network/n").State)
	})
}

func TestAPassThatReusesAListingStillSeesACellThatIsDown(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.TakeShortcuts()
	made := p.Apply(servers(2))
	p.Sim.Patch("servers", p.ID(made, "Server/s1"), object{"updated": "2020-01-01T00:00:00Z"})
	p.Idle(servers(2))

	p.Sim.SetCellDown("s1")
	writes := p.Writes()
	require.ErrorContains(t, errors.Join(p.Try(servers(2)).Last.Errors...), "cells may be down")
	require.Equal(t, writes, p.Writes())
}

// TestAnyEstateCanGrowOneManifestAtATime gives most kinds a head start, some of them among failing calls.
func TestAnyEstateCanGrowOneManifestAtATime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	headStarts := 0
	rapid.Check(t, func(check *rapid.T) {
		drawn := drawEstate(t, check)
		check.Logf("%s", drawn.text)
		p := rig.Simulated(checker{t, check, dir}, neutron.KeepsAddressOfFloatingIP)
		p.Executor.Tick = 50 * time.Microsecond
		p.Guards.ApproveAll = true
		p.UseSecretKey(hostKey)
		shortcuts := p.TakeShortcuts()
		p.Apply("") // Neutron gives the project its default group
		found := estate(p)
		if rapid.IntRange(0, 3).Draw(check, "faults") == 0 {
			p.Sim.SetHook(unreliable(rapid.Uint64().Draw(check, "seed")))
		}

		const separator = "\n---\n"
		grown := ""
		left := strings.Split(drawn.text, separator)[1:]
		for {
			next := slices.IndexFunc(left, func(manifest string) bool { return p.IsValid(grown + separator + manifest) })
			if next < 0 {
				break
			}
			grown += separator + left[next]
			left = slices.Delete(left, next, next+1)
			p.Try(grown)
		}
		p.Sim.SetHook(nil)
		requireValues(p, p.Apply(drawn.text).Last, drawn.expectations)
		headStarts += shortcuts.HeadStarts
		p.Destroy()
		require.Equal(check, found, estate(p))
	})
	t.Logf("%d head starts", headStarts)
	require.Positive(t, headStarts)
}
