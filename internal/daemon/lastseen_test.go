package daemon

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// behindJumpHost is an estate in which one machine is reached through another.
func behindJumpHost(name string) string {
	const tiny = "flavor: m1.tiny, image: debian-12, subnet: n"
	return rig.Doc("Router/n", "externalNetwork: public") + rig.Doc("Network/n", "") +
		rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, router: n") +
		rig.Doc("Machine/"+name, tiny+", floatingIP: true, ssh: {user: admin}") +
		rig.Doc("MachineGroup/web", "replicas: 1, template: {"+tiny+", ssh: {via: "+name+"}}") +
		rig.Doc2("Output/network", "value: '${{ Network.n.id }}'")
}

// refuse has the cloud answer 403 to the requests whose service and path contain a text.
func (f *fixture) refuse(text string) {
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.Contains(r.Service+" "+r.Path, text) {
			return &simulator.Reply{Status: http.StatusForbidden}
		}
		return forward()
	})
}

// publishedTree lists the files of the status branch under some paths, with their hashes.
func (f *fixture) publishedTree(paths ...string) string {
	return f.repo.Remote(append([]string{"ls-tree", "-r", statusBranch}, paths...)...)
}

func machineIn(t *testing.T, s *report.Status, name string) report.Resource {
	i := slices.IndexFunc(s.Resources, func(r report.Resource) bool { return r.Key() == "Machine/"+name })
	require.GreaterOrEqual(t, i, 0, name)
	return s.Resources[i]
}

func TestAFailedListingChangesNoInventoryFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", behindJumpHost("bastion"))
	was := machineIn(t, f.once(), "bastion")
	require.Contains(t, f.published("inventory/ssh_config"), "ProxyJump bastion")
	inventory, whole := f.publishedTree("inventory", "outputs.json"), f.publishedTree()

	for _, refused := range []string{"network ", "compute ", "/floatingips", "/ports", "image ", "/flavors", "identity "} {
		f.refuse(refused)
		is := machineIn(t, f.once(), "bastion")
		assert.Equal(t, inventory, f.publishedTree("inventory", "outputs.json"), refused)
		assert.Equal(t, []any{was.ID, was.Addresses, "m1.tiny, debian-12"}, []any{is.ID, is.Addresses, is.Runs()}, refused)
	}
	f.Sim.SetHook(nil)
	f.once()
	require.Equal(t, whole, f.publishedTree())
}

func TestALostStateFileLeavesTheBranchAloneUntilTheCloudIsRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", behindJumpHost("bastion"))
	f.once()
	kept := []string{"inventory", "outputs.json", "resources"}
	files, hosts := f.publishedTree(kept...), f.publishedTree("inventory", "outputs.json", "resources/Machine")

	require.NoError(t, os.Remove(f.StateFile))
	f.refuse("identity ")
	require.Contains(t, f.once().Text(false), "test is failed: the resources are not known yet")
	require.Equal(t, files, f.publishedTree(kept...))
	require.Contains(t, f.published("status.json"), `"unread": true`)

	f.refuse("network ")
	f.once()
	f.once()
	require.Equal(t, hosts, f.publishedTree("inventory", "outputs.json", "resources/Machine"))

	f.Sim.SetHook(nil)
	require.NotContains(t, string(f.once().JSON()), "unread")
	require.Equal(t, files, f.publishedTree(kept...))

	require.NoError(t, os.Remove(f.StateFile))
	f.repo.Commit("Break", "bad.yaml", "a: [")
	require.True(t, f.once().Unread)
	require.Equal(t, files, f.publishedTree(kept...))
}

func TestAHostWhoseDeletionIsHeldStaysInTheInventory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", behindJumpHost("bastion"))
	address := machineIn(t, f.once(), "bastion").IPs(true)

	f.repo.Commit("Rename", "a.yaml", behindJumpHost("jump"))
	status := f.once()
	require.Equal(t, report.Held, status.State)
	require.Contains(t, f.published("inventory/ssh_config"), "Host bastion\n  HostName "+address+"\n  User admin\n")
	require.Equal(t, []string{"the inventory leaves out web-0, since the jump host Machine/jump has no address"}, status.Warnings)

	inventory := f.publishedTree("inventory")
	for _, refused := range []string{"compute ", "network ", "nothing"} {
		f.refuse(refused)
		f.once()
		require.Equal(t, inventory, f.publishedTree("inventory"), refused)
	}

	f.repo.Commit("Approve\n\n"+report.Trailer(status.Approval), "note.txt", "approved")
	require.Empty(t, f.once().Warnings)
	require.NotContains(t, f.published("inventory/ssh_config"), "bastion")
	require.Contains(t, f.published("inventory/ssh_config"), "ProxyJump jump\n")
}

func TestACloudThatHangsAfterALostStateFileLeavesTheBranchAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", behindJumpHost("bastion"))
	f.once()
	files := f.publishedTree("inventory", "outputs.json", "resources")

	require.NoError(t, os.Remove(f.StateFile))
	f.options.slowRead = time.Millisecond
	_, release := f.stall(func(*simulator.Request) bool { return true })
	defer release()
	f.start()
	require.Eventually(t, func() bool { return strings.Contains(f.published("README.md"), "not known yet") }, time.Minute, 20*time.Millisecond)
	require.Equal(t, files, f.publishedTree("inventory", "outputs.json", "resources"))
}
