package conformance

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// quietServer is an estate whose daemon has --full-interval, and whose server Nova has not written to lately.
type quietServer struct {
	*rig.Project
	shortcuts *rig.Shortcuts
	made      *reconcile.Result
	path      string
}

var quietManifests = rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") + rig.Doc("Volume/v", "size: 1") +
	rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22}]") + rig.Doc("Port/a", "network: n") + rig.Doc("Port/b", "network: n") +
	rig.Doc("Server/s", "flavor: m1.tiny, image: debian-12, ports: [a, b], volumes: [v], tags: [web, prod], metadata: {tier: web}", "replace: allow")

func newQuietServer(t *testing.T) *quietServer {
	q := &quietServer{Project: rig.New(t, rig.Options{})}
	q.shortcuts = q.TakeShortcuts()
	q.made = q.Apply(quietManifests)
	id := q.ID(q.made, "Server/s")
	q.path = "servers/" + id
	if q.Sim == nil {
		time.Sleep(70 * time.Second) // an idle pass asks for the changes of the last minute
	} else {
		q.Sim.Patch("servers", id, map[string]any{"updated": "2020-01-01T00:00:00Z"})
	}
	q.Idle(quietManifests) // this one lists the servers for those that follow
	return q
}

// await waits until the server, as Nova shows it, passes a test.
func (q *quietServer) await(done func(server map[string]any) bool) {
	q.Eventually("Nova has made the change", func() bool {
		listed := q.ByHand(client.Compute, http.MethodGet, "servers/detail", nil)["servers"].([]any)
		if len(listed) == 0 {
			return done(nil)
		}
		return done(listed[0].(map[string]any))
	})
}

func TestAPassThatAsksNovaWhatChangedStillSeesDrift(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(q *quietServer)
		step   string
	}{
		"a name": {step: "update Server/s", change: func(q *quietServer) {
			q.ByHand(client.Compute, http.MethodPut, q.path, map[string]any{"server": map[string]any{"name": "other"}})
		}},
		"a changed metadata key": {step: "update Server/s", change: func(q *quietServer) {
			q.ByHand(client.Compute, http.MethodPost, q.path+"/metadata", map[string]any{"metadata": map[string]any{"tier": "db"}})
		}},
		"a tag": {step: "update Server/s", change: func(q *quietServer) {
			q.ByHand(client.Compute, http.MethodPut, q.path+"/tags", map[string]any{"tags": []string{"web"}})
		}},
		"a volume": {step: "create VolumeAttachment/s:v", change: func(q *quietServer) {
			q.ByHand(client.Compute, http.MethodDelete, q.path+"/os-volume_attachments/"+q.ID(q.made, "Volume/v"), nil)
			q.await(func(server map[string]any) bool {
				return len(server["os-extended-volumes:volumes_attached"].([]any)) == 0
			})
		}},
		"a port": {step: "create PortAttachment/s:b", change: func(q *quietServer) {
			port := q.ID(q.made, "Port/b")
			q.ByHand(client.Compute, http.MethodDelete, q.path+"/os-interface/"+port, nil)
			q.Eventually("the port is free", func() bool {
				return q.ByHand(client.Network, http.MethodGet, "ports/"+port, nil)["port"].(map[string]any)["device_id"] == ""
			})
		}},
		"a rule": {step: "create SecurityGroupRule/g:ingress tcp 22 from 0.0.0.0/0", change: func(q *quietServer) {
			q.ByHand(client.Network, http.MethodDelete, "security-group-rules/"+q.ID(q.made, "SecurityGroupRule/g:ingress tcp 22 from 0.0.0.0/0"), nil)
		}},
		"a delete": {step: "create Server/s", change: func(q *quietServer) {
			q.ByHand(client.Compute, http.MethodDelete, q.path, nil)
			q.await(func(server map[string]any) bool { return server == nil })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newQuietServer(t)
			test.change(q)
			require.Contains(t, rig.Steps(q.Apply(quietManifests).Done), test.step)
		})
	}
}

// This is the limit of --full-interval. It also shows that the other test's passes do reuse the listing.
func TestADeletedMetadataKeyIsSeenOnlyByAWholeListing(t *testing.T) {
	t.Parallel()
	q := newQuietServer(t)
	q.ByHand(client.Compute, http.MethodDelete, q.path+"/metadata/tier", nil)
	q.Idle(quietManifests)

	q.shortcuts.FullInterval = time.Nanosecond
	require.Equal(t, []string{"update Server/s"}, rig.Steps(q.Apply(quietManifests).Done))
}
