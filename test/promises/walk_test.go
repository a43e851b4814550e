package promises

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// choices holds the values that each knob of a walk's estate can have. The first is the one that it starts with.
var choices = map[string][]string{
	"cidr":          {"10.0.0.0/24", "10.0.0.0/23", "10.9.0.0/24"},
	"minDisk":       {"0", "5"},
	"groups":        {"g", "g, by-hand", "by-hand, broken", "broken, by-hand"},
	"portAddress":   {"", ", ip: 10.0.0.200"},
	"serverImage":   {"debian-12", "ubuntu-24.04", "i", "no-such-image"},
	"serverFlavor":  {"m1.tiny", "m1.small"},
	"serverVolumes": {"v", ""},
	"serverPolicy":  {"", "paused: true", "protect: true", "onDelete: approve", "ignoreFields: [image]", "gone"},
	"volume":        {"size: 1, image: debian-12", "size: 1, image: i", "size: 2, image: ubuntu-24.04"},
	"volumePolicy":  {"", "paused: true", "protect: true", "onDelete: approve", "gone"},
	"machineName":   {"m", "renamed", "renamed, renamedFrom: m"},
	"machineImage":  {"debian-12", "ubuntu-24.04", "i"},
	"machineDisks":  {"{name: data, size: 1}", "{name: store, size: 1}", ""},
	"machinePolicy": {"", "paused: true", "protect: true", "onDelete: approve", "gone"},
	"address":       {"machine", "balancer by number", "manifest by number", "none"},
	"balancer":      {"subnet: n", "subnet: n, vipAddress: 10.0.0.200", "subnet: n, provider: ovn", "gone"},
	"serverGroup":   {"affinity", "anti-affinity"},
}

// design is one commit: a value for each knob.
type design map[string]string

// manifests writes a design out. content is its image's, and address the number of the machine's first floating IP.
func (d design) manifests(content, address string) string {
	text := rig.Doc("Router/r", "externalNetwork: public") + rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, router: r, cidr: "+d["cidr"]) +
		rig.Doc("Image/i", content+", minDisk: "+d["minDisk"]) + rig.Doc("SecurityGroup/g", "") + rig.Doc("ServerGroup/sg", "policy: "+d["serverGroup"]) +
		rig.Doc("Port/p", fmt.Sprintf("network: n, addresses: [{subnet: n%s}], securityGroups: [%s]", d["portAddress"], d["groups"]))
	if strings.Contains(d["groups"], "by-hand") {
		text += rig.Doc("SecurityGroup/by-hand", "") // its adoption is held
	}
	if strings.Contains(d["groups"], "broken") {
		text += rig.Doc("SecurityGroup/broken", "", noSuchObject)
	}
	volumes := ""
	if d["volumePolicy"] != "gone" {
		text += rig.Doc("Volume/v", d["volume"], d["volumePolicy"])
		volumes = d["serverVolumes"]
	}
	if d["serverPolicy"] != "gone" {
		text += rig.Doc("Server/s", fmt.Sprintf("flavor: %s, image: %s, ports: [p], volumes: [%s], serverGroup: sg", d["serverFlavor"], d["serverImage"], volumes), d["serverPolicy"])
	}
	if d["machinePolicy"] != "gone" {
		name, renamedFrom, _ := strings.Cut(d["machineName"], ", ")
		policy := slices.DeleteFunc([]string{renamedFrom, d["machinePolicy"]}, func(field string) bool { return field == "" })
		text += rig.Doc("Machine/"+name, fmt.Sprintf("flavor: m1.tiny, image: %s, subnet: n, rootVolume: {size: 1}, volumes: [%s], floatingIP: %t",
			d["machineImage"], d["machineDisks"], d["address"] == "machine"), policy...)
	}
	switch {
	case d["balancer"] == "gone":
	case d["address"] == "balancer by number":
		text += rig.Doc("LoadBalancer/l", d["balancer"]+", floatingIP: "+address)
	default:
		text += rig.Doc("LoadBalancer/l", d["balancer"])
	}
	if d["address"] == "manifest by number" {
		text += rig.Doc("FloatingIP/f", "floatingIP: "+address)
	}
	return text
}

// valuable is a server, volume, floating IP or load balancer, as the simulator has it.
type valuable struct {
	collection string
	marker     *resource.Marker
}

// walk is an operator who commits and makes mistakes, on a cloud that has its bad moments, and who never approves anything.
type walk struct {
	*rig.Project
	check            *rapid.T
	content, address string
	history          []design
	// guarded holds the IDs of what a pass has been told to protect, which no later commit of a walk takes back.
	guarded map[string]bool
}

func (w *walk) one(label string, of ...string) string {
	return rapid.SampledFrom(of).Draw(w.check, label)
}

// valuables reads the simulator, and not what a pass says of it.
func (w *walk) valuables() map[string]valuable {
	found := map[string]valuable{}
	for _, collection := range []string{"servers", "volumes", "floatingips", "loadbalancers"} {
		for _, o := range w.Sim.Objects(w.Name, collection) {
			text := o["description"]
			if metadata, has := o["metadata"].(object); has {
				text = metadata["osgitops"]
			}
			_, marker := resource.Unmark(fmt.Sprint(text))
			found[fmt.Sprint(o["id"])] = valuable{collection, marker}
		}
	}
	return found
}

// commit returns the next design, and whether it comes from rewritten history.
func (w *walk) commit() (next design, rewritten bool) {
	last := len(w.history) - 1
	switch w.one("commit", "edit", "edit", "edit", "edit", "none", "revert", "force-push") {
	case "none":
		return w.history[last], false
	case "revert":
		return w.history[max(last-1, 0)], false
	case "force-push":
		return w.history[rapid.IntRange(0, last).Draw(w.check, "back to")], true
	}
	next = maps.Clone(w.history[last])
	for range rapid.IntRange(1, 4).Draw(w.check, "edits") {
		knob := w.one("knob", slices.Sorted(maps.Keys(choices))...)
		next[knob] = w.one(knob, choices[knob]...)
	}
	return next, false
}

// pass runs one pass under some trouble, and returns that.
func (w *walk) pass(text string) (trouble string) {
	defer w.Sim.SetHook(nil)
	trouble = w.one("trouble", "none", "none", "refused call", "refused call", "failed listing", "failed listing", "pause", "kill", "lost state", "busy server")
	request := reconcile.Request{Desired: w.Load(text), Guards: w.Guards}
	switch trouble {
	case "refused call":
		method, path, _ := strings.Cut(w.one("call", "PATCH /images", "PUT /ports", "POST /ports", "DELETE /ports", "POST /servers", "DELETE /servers", "POST /volumes",
			"POST /metadata", "POST /subnets", "DELETE /subnets", "PUT /floatingips", "POST /security-groups", "PUT /routers", "POST /os-server-groups"), " ")
		deny(w.Project, method, path, rapid.SampledFrom([]int{400, 403, 409, 429}).Draw(w.check, "status"))
	case "failed listing":
		deny(w.Project, http.MethodGet, w.one("listing", "/ports", "/subnets", "/networks", "/routers", "/floatingips", "/security-groups", "/servers",
			"/volumes", "/snapshots", "/images", "/flavors", "/lbaas", "/os-server-groups", "/limits"), http.StatusServiceUnavailable)
	case "pause":
		request.ReadOnly = true
	case "kill":
		w.Kill(text, "", rapid.IntRange(1, 6).Draw(w.check, "at write"), rapid.Bool().Draw(w.check, "after it"))
		return trouble
	case "lost state":
		w.LoseState()
	case "busy server":
		defer w.unshelve()()
	}
	_, err := w.Pass(context.Background(), request)
	require.NoError(w.check, err)
	return trouble
}

// unshelve has every server show a snapshot as its image, as Nova does for a while, until done is called.
func (w *walk) unshelve() (done func()) {
	servers := w.Sim.Objects(w.Name, "servers")
	for _, server := range servers {
		if _, fromImage := server["image"].(object); fromImage {
			w.Sim.Patch("servers", fmt.Sprint(server["id"]), object{"image": object{"id": "snapshot"}, "OS-EXT-STS:task_state": "spawning"})
		}
	}
	timeout := w.Executor.WaitTimeout
	w.Executor.WaitTimeout = 5 * time.Millisecond
	return func() {
		w.Executor.WaitTimeout = timeout
		for _, server := range servers {
			if id := fmt.Sprint(server["id"]); slices.Contains(ids(w.Project, "servers"), id) {
				w.Sim.Patch("servers", id, object{"image": server["image"], "OS-EXT-STS:task_state": nil})
			}
		}
	}
}

// step makes a commit and a pass, and checks that all is still there that must be.
func (w *walk) step() {
	next, rewritten := w.commit()
	w.history = append(w.history, next)
	text := next.manifests(w.content, w.address)
	inGit := map[resource.Key]*resource.Resource{}
	for _, r := range w.Load(text) {
		inGit[r.Key], inGit[r.Former] = r, r
	}
	w.Guards.Retry = rapid.Bool().Draw(w.check, "sync")
	w.Guards.HoldLosses = ""
	if rewritten {
		w.Guards.HoldLosses = "the history was rewritten"
	}

	before := w.valuables()
	trouble := w.pass(text)
	after := w.valuables()

	if trouble == "lost state" { // protection that has not reached a marker goes with the state
		clear(w.guarded)
	}
	keys := map[resource.Key]string{}
	for id, was := range before {
		r := inGit[was.marker.Key]
		_, stays := after[id]
		if was.marker.Protect || r != nil && r.Policy.Protect != nil && trouble == "none" && r.Key == was.marker.Key {
			w.guarded[id] = true
		}
		switch {
		case stays:
			keys[after[id].marker.Key] = id
		case r != nil:
			require.Fail(w.check, "lost", "%s (%s) is still in Git", was.marker.Key, id)
		case rewritten:
			require.Fail(w.check, "lost", "%s (%s) went with rewritten history", was.marker.Key, id)
		case w.guarded[id]:
			require.Fail(w.check, "lost", "%s (%s) is protected", was.marker.Key, id)
		}
	}
	for id, now := range after {
		_, old := before[id]
		require.False(w.check, !old && keys[now.marker.Key] != "", "%s was made again as %s", now.marker.Key, id)
	}
}

func TestWithoutACodeNothingThatIsStillInGitChangesItsID(t *testing.T) {
	t.Parallel()
	dir, content := t.TempDir(), imageSource(t)
	first := design{}
	for knob, values := range choices {
		first[knob] = values[0]
	}
	rapid.Check(t, func(check *rapid.T) {
		p := rig.New(checker{t, check, dir}, rig.Options{Simulator: &simulator.Options{Hosts: 10}})
		p.Executor.Tick = 50 * time.Microsecond
		if rapid.Bool().Draw(check, "shortcuts") {
			p.TakeShortcuts()
		}
		p.Make(client.Network, "security-groups", "security_group", object{"name": "by-hand"})
		w := &walk{Project: p, check: check, content: content, history: []design{first}, guarded: map[string]bool{}}
		w.address = p.StatusOf(p.Apply(first.manifests(content, "")).Last, "FloatingIP/m").Object.Name
		for range rapid.IntRange(3, 8).Draw(check, "steps") {
			w.step()
		}
	})
}
