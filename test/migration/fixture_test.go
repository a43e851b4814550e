package migration

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

// shop has the objects of testdata/shop.
type shop struct {
	site
	// state and shown are the fixtures, with this project's IDs.
	state, shown string
	// owned are the objects that an export must adopt.
	owned   []string
	deposed string
}

func newShop(p *rig.Project) *shop {
	s := &shop{site: site{p}}
	public := s.find(client.Network, "networks", "public")
	network, subnet := s.network("Shop", "10.7.0.0/24")
	router := s.neutron("router", attrs{"name": "edge", "external_gateway_info": attrs{"network_id": public}})
	routerPort := s.plug(router, "subnet_id", subnet)
	s.ByHand(client.Network, http.MethodPut, "routers/"+router, attrs{"router": attrs{"routes": []attrs{{"destination": "10.99.0.0/16", "nexthop": "10.7.0.250"}}}})
	web := s.neutron("security_group", attrs{"name": "web"})
	deposed, spare := s.neutron("security_group", attrs{"name": "spare"}), s.neutron("security_group", attrs{"name": "spare"})
	port := s.neutron("port", attrs{"name": "app-a-eth0", "network_id": network, "security_groups": []string{web}})
	address := s.neutron("floatingip", attrs{"floating_network_id": public, "port_id": port})
	app := s.server("app-a.example.org", attrs{"networks": []attrs{{"port": port}}})["id"].(string)
	data := s.attach(app, "uploads of a")
	server := s.server("database", attrs{"imageRef": "", "networks": []attrs{{"uuid": network}}, "block_device_mapping_v2": []attrs{
		{"uuid": s.find(client.Image, "images", "debian-12"), "source_type": "image", "destination_type": "volume", "volume_size": 1, "boot_index": 0},
	}})
	db, root := server["id"].(string), server["os-extended-volumes:volumes_attached"].([]any)[0].(attrs)["id"].(string)
	s.deposed = deposed
	s.owned = []string{network, subnet, router, web, spare, port, address, app, data, db, root, s.portsOf(db)[0]["id"].(string)}

	// The IDs of each resource's instances, in the order of the state.
	ids := map[string][]string{
		"networking_network_v2.shop": {network}, "networking_subnet_v2.shop": {subnet},
		"networking_router_v2.edge": {router}, "networking_router_interface_v2.shop": {routerPort},
		"networking_secgroup_v2.web": {web}, "networking_secgroup_v2.spare": {spare, deposed},
		"networking_secgroup_rule_v2.web": {s.rule(web, 80), s.rule(web, 443)},
		"networking_secgroup_rule_v2.ssh": {s.rule(s.find(client.Network, "security-groups", "default"), 22)},
		"networking_port_v2.app":          {port}, "networking_floatingip_v2.app": {address}, "blockstorage_volume_v3.data": {data},
		"compute_instance_v2.app": {app}, "compute_instance_v2.db": {db},
	}
	s.state, s.shown = read(s.T, "shop", "terraform.tfstate"), read(s.T, "shop", "show.json")
	var recorded struct {
		Resources []struct {
			Type, Name string
			Instances  []struct{ Attributes attrs }
		}
	}
	require.NoError(s.T, json.Unmarshal([]byte(s.state), &recorded))
	var pairs []string
	for _, r := range recorded.Resources {
		for i, id := range ids[strings.TrimPrefix(r.Type, "openstack_")+"."+r.Name] {
			pairs = append(pairs, r.Instances[i].Attributes["id"].(string), id)
			if id == network {
				pairs = append(pairs, r.Instances[i].Attributes["tenant_id"].(string), s.Session().ProjectID)
			}
		}
	}
	s.state, s.shown = strings.NewReplacer(pairs...).Replace(s.state), strings.NewReplacer(pairs...).Replace(s.shown)
	return s
}

func TestAStateThatOpenTofuWroteIsAdoptedWithNothingChanged(t *testing.T) {
	t.Parallel()
	s := newShop(rig.New(t, rig.Options{}))
	s.network("Not in the state", "10.8.0.0/24")
	e := s.fromState(s.state)
	text := e.manifests()
	for _, want := range []string{
		"# From module.web.openstack_compute_instance_v2.app[\"a\"]\n",
		"kind: Machine\nmetadata:\n  name: web-app-a\n", "name: app-a.example.org\n",
		"kind: Machine\nmetadata:\n  name: db-0\n", "name: database\n",
		"kind: Network\nmetadata:\n  name: shop\n", "name: Shop network\n", "10.99.0.0/16",
	} {
		require.Contains(t, text, want)
	}
	require.Equal(t, []string{"terraform_data.password"}, e.noted("it is of another provider"))
	require.Equal(t, []string{"openstack_keymanager_secret_v1.token"}, e.noted("has no kind for openstack_keymanager_secret_v1"))
	require.Equal(t, []string{"openstack_networking_secgroup_rule_v2.ssh"}, e.noted("what it belongs to has no manifest"))
	require.Equal(t, []string{`openstack_networking_secgroup_v2.spare (deposed) "` + s.deposed + `"`}, e.noted("waits to be deleted"))
	require.Equal(t, []string{"openstack_networking_secgroup_v2.spare"}, e.noted("it is tainted"))
	require.Len(t, e.noted("not taken over"), 4)
	require.Empty(t, e.noted("not in the state"))
	require.True(t, strings.HasSuffix(e.stdout, e.files["let-go.txt"]), "it ends with the steps:\n%s", e.stdout)

	require.ElementsMatch(t, s.owned, s.adopts(text))
}

// removedBy runs the steps' commands in a shell, and returns the addresses that the program would be given.
func removedBy(t *testing.T, e export) []string {
	_, commands, _ := strings.Cut(e.files["let-go.txt"], "before-osgitops.tfstate\n")
	commands, _, _ = strings.Cut(commands, "\n3. ")
	out, err := exec.Command("sh", "-c", `tofu() { shift 2; printf '%s\n' "$@"; }; `+commands).Output()
	require.NoError(t, err, commands)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestTheStepsRemoveWhatWasTakenOverUnderOpenTofusOwnAddresses(t *testing.T) {
	t.Parallel()
	s := newShop(rig.Simulated(t))
	type module struct {
		Resources []struct {
			Address, Mode, Name string
			Deposed             string `json:"deposed_key"`
		}
		Children []module `json:"child_modules"`
	}
	var shown struct {
		Values struct {
			Root module `json:"root_module"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(s.shown), &shown))
	var want []string
	for _, r := range append(shown.Values.Root.Resources, shown.Values.Root.Children[0].Resources...) {
		if r.Mode == "managed" && r.Deposed == "" && r.Name != "ssh" && r.Name != "token" && r.Name != "password" {
			want = append(want, r.Address)
		}
	}
	require.ElementsMatch(t, want, removedBy(t, s.fromState(s.state)))
}

func TestEveryFormOfAStateGivesTheSameExport(t *testing.T) {
	t.Parallel()
	s := newShop(rig.Simulated(t))
	want := s.fromState(s.state)
	var indented json.RawMessage
	indented, err := json.MarshalIndent(json.RawMessage(s.state), "", "  ")
	require.NoError(t, err)
	windows := strings.ReplaceAll(string(indented), "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s.shown + "\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{"show -json": s.shown, "a mark and CRLF": "\ufeff" + windows, "UTF-16": powerShell} {
		file := filepath.Join(t.TempDir(), "state")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		got := s.export("", "--from-tfstate", file)
		require.Zero(t, got.status, got.stderr)
		require.Equal(t, want.manifests(), got.manifests(), name)
		require.Equal(t, want.files["not-exported.txt"], got.files["not-exported.txt"], name)
		require.Equal(t, removedBy(t, want), removedBy(t, got), name)
	}
}

func TestWhatIsNoUsableStateIsRefusedWithoutAWordOfIt(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	state := read(t, "shop", "terraform.tfstate")
	only := func(resource string) string { return `{"version": 4, "resources": [` + resource + `]}` }
	for _, c := range []struct{ input, message string }{
		{state, `the state is of the project "`},
		{read(t, "shop", "show.json"), `the state is of the project "`},
		{" \n", "it is empty"},
		{state[:len(state)/2], "its JSON is cut short"},
		{"{\n\"version\": 4,\n  \"outputs\": canary}", "it stops being JSON at line 3, column 14"},
		{state + state, "it stops being JSON"},
		{`{"version": 4, "resources": {"canary": 1}}`, "a value is not of the type"},
		{"\xff\x01canary\x80", "it is damaged or encrypted"},
		{`{"serial": 1, "lineage": "x", "meta": {}, "encrypted_data": "canary", "encryption_version": "v0"}`, "it is encrypted; in its folder"},
		{`{"version": "ENC[AES256_GCM,data:canary]", "sops": {}}`, "encrypted with SOPS"},
		{"age-encryption.org/v1\ncanary", "it is encrypted"},
		{`{"version": 3, "modules": [{"resources": {"canary": {}}}]}`, "Terraform 0.11 or earlier"},
		{`{"version": 5, "resources": []}`, "newer than version 4"},
		{`{"format_version": "2.0", "values": {}}`, "newer than version 1"},
		{`{"version": 3, "backend": {"type": "s3", "config": {"secret_key": "canary"}}}`, "which backend keeps the state"},
		{`{"format_version": "1.2", "variables": {"x": {"value": "canary"}}, "planned_values": {}}`, "it is a plan"},
		{"PK\x03\x04canary", "it is a plan"},
		{`{"password": "canary"}`, "it is JSON, but no state"},
		{`["canary"]`, "it is JSON, but no state"},
		{`{"format_version": "1.0"}`, "it manages no resources"},
		{only(`{"mode": "data", "type": "openstack_images_image_v2", "name": "a", "instances": [{}]}`), "it manages no resources"},
		{only(`{"mode": "managed", "type": "random_string", "name": "a", "instances": [{"attributes": {"id": "canary"}}]}`), "all of other providers"},
		{only(`{"mode": "managed", "type": "openstack_networking_port_v2", "name": "a; canary", "instances": [{}]}`), "has no valid address"},
		{only(`{"mode": "managed", "type": "openstack_networking_port_v2", "name": "a", "module": "canary", "instances": [{}]}`), "has no valid address"},
		{only(`{"mode": "managed", "type": "openstack_networking_port_v2", "name": "a", "instances": [{"attributes": {"id": ["canary"]}}]}`), "has no ID"},
		{only(`{"mode": "managed", "type": "openstack_identity_ec2_credential_v3", "name": "a", "instances": [{"attributes": {"id": "canary"}}]}`), "has no kind"},
	} {
		s.refuses(c.message, c.input, "--from-tfstate", "-")
	}
	s.refuses("no such file", "", "--from-tfstate", filepath.Join(t.TempDir(), "missing"))
	s.refuses("is a folder", "", "--from-tfstate", t.TempDir())
	s.refuses("--from-tfstate is empty", "", "--from-tfstate", "")
	s.refuses("cannot be combined", state, "--from-tfstate", "-", "--from-heat", "shop")
}
