package cli_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/unmanaged"
	"github.com/osgitops/osgitops/test/rig"
)

type attrs = map[string]any

func runIn(p *rig.Project, args ...string) (status int, stdout string) {
	env := map[string]string{"OS_CLIENT_CONFIG_FILE": p.CloudsFile, "OS_CLOUD": p.Cloud, "HOME": p.T.TempDir()}
	var out, notes strings.Builder
	app := cli.App{Out: &out, Err: &notes, Getenv: func(name string) string { return env[name] }}
	status = app.Run(p.T.Context(), args)
	p.T.Log(notes.String())
	return status, out.String()
}

type unmanagedReport struct {
	Objects []unmanaged.Object
	Errors  []unmanaged.Gap
}

func unmanagedIn(p *rig.Project, wantStatus int, args ...string) (found unmanagedReport) {
	p.T.Helper()
	status, out := runIn(p, append([]string{"unmanaged", "--output", "json"}, args...)...)
	require.Equal(p.T, wantStatus, status, out)
	require.NoError(p.T, json.Unmarshal([]byte(out), &found))
	return found
}

func (r unmanagedReport) names() (names []string) {
	for _, o := range r.Objects {
		names = append(names, o.Kind+"/"+o.Name)
	}
	return names
}

func idOf(p *rig.Project, service client.Service, collection, name string) string {
	for _, o := range p.ByHand(service, http.MethodGet, collection, nil)[collection].([]any) {
		if o.(attrs)["name"] == name {
			return o.(attrs)["id"].(string)
		}
	}
	require.FailNow(p.T, "not found", name)
	return ""
}

func awaitStatus(p *rig.Project, service client.Service, key, id, want string) {
	p.Eventually(key+" is "+want, func() bool { return p.ByHand(service, http.MethodGet, key+"s/"+id, nil)[key].(attrs)["status"] == want })
}

func TestUnmanagedListsWhatWasForgottenAndNothingThatAnyoneHas(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(rig.Example("tiers"))
	rig.New(t, rig.Options{Owner: "other", Beside: p}).Apply(rig.Doc("Volume/theirs", "size: 1"))
	rig.New(t, rig.Options{Admin: true, Beside: p}).Make(client.Network, "networks", "network", attrs{"name": "elsewhere", "shared": true})
	status, text := runIn(p, "unmanaged")
	require.Zero(t, status)
	require.Equal(t, "0 objects with no owner.\n", text)

	volume := p.Make(client.Volume, "volumes", "volume", attrs{"name": "old\x1b[2J\tdata\n\u202e", "size": 7})
	awaitStatus(p, client.Volume, "volume", volume, "available")
	address := p.Make(client.Network, "floatingips", "floatingip", attrs{"floating_network_id": idOf(p, client.Network, "networks", "public")})
	p.Make(client.Network, "address-groups", "address_group", attrs{"name": "offices"})
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method != http.MethodGet && r.Method != http.MethodHead && !strings.HasSuffix(r.Path, "/auth/tokens") {
			t.Errorf("it sent %s %s", r.Method, r.Path)
		}
		return forward()
	})
	found := unmanagedIn(p, 0).Objects
	require.Len(t, found, 3)
	require.Equal(t, "offices", found[0].Name, "a kind that a pass lists only on demand")
	require.Equal(t, []any{address, "idle"}, []any{found[1].ID, found[1].Idle})
	require.Equal(t, []any{volume, "unattached", 7}, []any{found[2].ID, found[2].Idle, found[2].SizeGiB})

	_, text = runIn(p, "unmanaged")
	require.Regexp(t, `(?m)^Volume +old\\x1b\[2J\\tdata\\n\\u202e +`+volume+` +\d+[mhd] +unattached; 7 GiB$`, text)
	require.Contains(t, text, "3 objects with no owner, holding 7 GiB.\nWhat Terraform, Heat or Kubernetes manages is listed too")
	_, inJSON := runIn(p, "unmanaged", "--output", "json")
	require.False(t, strings.ContainsAny(text+inJSON, "\x1b\t\u202e"))
}

func TestWhatNovaMadeForAServerIsUnmanagedOnlyUntilTheServerIsAdopted(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	network := rig.Doc("Network/net", "") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24")
	p.Apply(network)
	root := p.Make(client.Volume, "volumes", "volume", attrs{"name": "root", "size": 2, "imageRef": idOf(p, client.Image, "images", "debian-12")})
	awaitStatus(p, client.Volume, "volume", root, "available")
	server := p.Make(client.Compute, "servers", "server", attrs{
		"name": "web", "flavorRef": idOf(p, client.Compute, "flavors", "m1.tiny"), "imageRef": "",
		"networks": []attrs{{"uuid": idOf(p, client.Network, "networks", "net")}},
		"block_device_mapping_v2": []attrs{
			{"uuid": root, "source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": true},
		},
	})
	awaitStatus(p, client.Compute, "server", server, "ACTIVE")
	found := unmanagedIn(p, 0)
	require.Equal(t, []string{"Port/", "Server/web", "Volume/root"}, found.names())
	require.Equal(t, []string{"server web"}, found.Objects[2].UsedBy)
	require.Empty(t, found.Objects[2].Idle)

	p.Apply(network + rig.Doc("Server/web", "flavor: m1.tiny, bootVolume: {existing: root}", "adopt: true"))
	require.Empty(t, unmanagedIn(p, 0).Objects)

	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/servers/detail") {
			return &simulator.Reply{Status: http.StatusBadRequest}
		}
		return forward()
	})
	found = unmanagedIn(p, 1)
	require.Empty(t, found.Objects, "without the servers, their ports and volumes must not seem forgotten")
	var unknown []string
	for _, gap := range found.Errors {
		unknown = append(unknown, gap.Kind)
	}
	require.Equal(t, []string{"Port", "Server", "ServerGroup", "Volume"}, unknown)
	_, text := runIn(p, "unmanaged")
	require.Contains(t, text, "! Server is not known: ")
	require.Contains(t, text, "there may be more, since 4 kinds could not be read")
}

func TestALookupIsUnmanagedAndOnlyTheStateOwnsWhatCarriesNoMarker(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.LoadBalancer}}, Durable: true})
	p.Make(client.Network, "networks", "network", attrs{"name": "legacy"})
	p.Apply(rig.Doc("Port/door", "network: {existing: legacy}") + rig.Doc("ServerGroup/apart", "policy: anti-affinity"))

	found := unmanagedIn(p, 0)
	require.Equal(t, []string{"Network/legacy", "ServerGroup/apart"}, found.names())
	require.Equal(t, []string{"Port/door"}, found.Objects[0].UsedBy)
	require.True(t, found.Objects[1].NoMarker)
	require.Empty(t, found.Errors, "a service that the cloud lacks has no objects")
	require.Equal(t, []string{"Network/legacy"}, unmanagedIn(p, 0, "--owner", p.Owner, "--state", p.StateFile).names())
}
