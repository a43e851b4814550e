package manual

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

func TestRollingAnImageReplacesEachServerAndKeepsItsAddress(t *testing.T) {
	r := newReader(t)
	r.makePrivateSubnet()
	r.setUpInstance("prod")
	var before map[string]object
	r.meanwhile["the daemon has applied it"] = func() {
		r.deploy()
		before = r.servers()
	}
	rolledTo := func(image string) {
		servers := r.servers()
		require.ElementsMatch(t, []string{"web-0", "web-1"}, slices.Collect(maps.Keys(servers)))
		for name, server := range servers {
			require.Equal(t, r.imageID(image), server["image"].(object)["id"], name)
			require.NotEqual(t, before[name]["id"], server["id"], name)
			require.Equal(t, before[name]["addresses"], server["addresses"], name)
		}
		before = servers
	}
	r.meanwhile["the roll is done"] = func() {
		rolledTo("ubuntu-24.04")
		require.Contains(t, r.sh("cat ~/daemon.log"), "web-surge-0")
	}
	r.follow("docs/how-to/roll-an-image.md")
	rolledTo("debian-12")
}

func TestRestoringAVolumeSwapsInTheSnapshotsDataAndKeepsTheServer(t *testing.T) {
	r := newReader(t)
	r.makePrivateSubnet()
	r.setUpInstance("prod")
	var server, old, restored any
	r.meanwhile["the daemon has applied it"] = func() {
		r.deploy()
		server = r.servers()["db"]["id"]
		old = r.volumes()["db-data"]["id"]
	}
	r.meanwhile["the volume is restored"] = func() {
		volumes := r.volumes()
		require.Equal(t, object{"db-data": "available", "db-restored": "in-use"}, each(volumes, "status"))
		snapshot := r.byName(client.Volume, "snapshots", "snapshots")["before-upgrade"]
		require.Equal(t, old, snapshot["volume_id"])
		require.Equal(t, snapshot["id"], volumes["db-restored"]["snapshot_id"])
		restored = volumes["db-restored"]["id"]
	}
	r.meanwhile["the restored volume is chosen after all"] = func() {
		require.Equal(t, object{"db-data": "in-use", "db-restored": "available"}, each(r.volumes(), "status"))
		require.Equal(t, object{"db-data": old, "db-restored": restored}, each(r.volumes(), "id"))
		r.sh("git revert --no-edit HEAD && git push && osgitops sync")
	}
	r.follow("docs/how-to/restore-a-volume.md")
	require.Equal(t, object{"db-restored": restored}, each(r.volumes(), "id"))
	require.Equal(t, "in-use", r.volumes()["db-restored"]["status"])
	require.Empty(t, r.byName(client.Volume, "snapshots", "snapshots"))
	require.Equal(t, server, r.servers()["db"]["id"])
}

func TestRotatingACertificateKeepsTheListenerAndLeavesNoKeyInTheClear(t *testing.T) {
	r := newReader(t)
	r.makePrivateSubnet()
	r.setUpInstance("prod")
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	r.write("~/etc/prod/age-key", identity.String()+"\n")
	r.sh("echo 'age-key-file: age-key' >> ~/etc/prod.yaml; export SOPS_AGE_RECIPIENTS=" + identity.Recipient().String())
	issue := func(year int) rig.Certificate {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		return rig.CertificateUntil(t, "shop.example.org", key, time.Date(year, 3, 1, 12, 0, 0, 0, time.UTC))
	}
	r.write("tls.yaml", issue(2098).EncryptedSecret(t, "tls", identity.Recipient()))
	renewed := issue(2099)
	r.write("~/fullchain.pem", renewed.Chain)
	r.write("~/privkey.pem", renewed.Key)

	// Where SOPS is not installed, a script takes its place. It keeps its input, and prints what SOPS would have made of it.
	_, noSOPS := exec.LookPath("sops")
	if noSOPS != nil {
		r.write("~/encrypted.yaml", renewed.EncryptedSecret(t, "tls", identity.Recipient()))
		r.install("sops", `cp "$4" ~/given.yaml && cat ~/encrypted.yaml`)
	}

	var first any
	serves := func(year int) {
		listeners := slices.Collect(maps.Values(r.byName(client.LoadBalancer, "lbaas/listeners", "listeners")))
		require.Len(t, listeners, 1)
		if first == nil {
			first = listeners[0]["id"]
		}
		require.Equal(t, first, listeners[0]["id"])
		require.Equal(t, fmt.Sprintf("shop:tls until %d-03-01T12:00:00Z", year), r.certificate(listeners[0]))
		require.Len(t, r.byName(client.KeyManager, "secrets", "secrets"), 1)
	}
	r.meanwhile["the daemon has applied it"] = func() {
		r.deploy()
		serves(2098)
	}
	r.meanwhile["the certificate is rotated"] = func() { serves(2099) }
	r.follow("docs/how-to/rotate-a-certificate.md")
	serves(2098)

	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	require.NotContains(t, r.sh("git log --patch"), encode(renewed.Key))
	require.NoFileExists(t, r.path("~/tls-plain.yaml"))
	if noSOPS != nil {
		require.Contains(t, r.sh("cat ~/given.yaml"), "\ndata:\n  tls.crt: "+encode(renewed.Chain)+"\n  tls.key: "+encode(renewed.Key)+"\n")
	}
}

func TestOnboardingATeamLetsItsUsersLogInAndLeavesTheOtherTeamAlone(t *testing.T) {
	r := newReader(t)
	r.setUpInstance(r.Name) // on the lab, all admins share one project, so the owner must be this test's own
	r.sh("export OS_CLOUD=admin; rm -f ~/.local/bin/openstack")
	const module = "manifests/operator/module.yaml"
	r.write("module.yaml", read(t, module)[module])
	admin := &reader{t: t, Project: rig.New(t, rig.Options{Admin: true, Owner: r.Name + "-check", Beside: r.Project})}
	projects := func() map[string]object { return admin.byName(client.Identity, "projects", "projects") }

	var research object
	r.meanwhile["the daemon has applied it"] = func() {
		r.deploy()
		research = projects()["research"]
	}
	r.meanwhile["the team is onboarded"] = func() {
		id := projects()["payments"]["id"].(string)
		quota := admin.ByHand(client.Compute, http.MethodGet, "os-quota-sets/"+id, nil)["quota_set"].(object)
		require.EqualValues(t, 10, quota["instances"])
		authURL := regexp.MustCompile(`http://[^\s",]+`).FindString(r.sh(`cat "$OS_CLIENT_CONFIG_FILE"`))
		for _, user := range []string{"payments-bo", "payments-cy"} {
			r.write("~/team.yaml", fmt.Sprintf(
				"clouds: {team: {auth: {auth_url: %q, username: %s, password: %q, project_name: payments, user_domain_name: Default, project_domain_name: Default}}}",
				authURL, user, strings.TrimSpace(r.sh("osgitops secret . "+user+" password"))))
			team, err := client.New(client.Options{Name: "team", File: r.path("~/team.yaml"), Getenv: func(string) string { return "" }})
			require.NoError(t, err)
			session, err := team.Login(t.Context())
			require.NoError(t, err, user)
			require.Equal(t, id, session.ProjectID)
		}
		require.Contains(t, admin.byName(client.Network, "networks?project_id="+id, "networks"), "payments")
	}
	r.follow("docs/how-to/onboard-a-team.md")
	require.NotContains(t, projects(), "payments")
	require.NotContains(t, admin.byName(client.Identity, "users", "users"), "payments-bo")
	require.NotNil(t, research)
	require.Equal(t, research, projects()["research"])
}

func TestRecoveringFromALostHostChangesNoObjectAndAppliesTheNextCommit(t *testing.T) {
	r := newReader(t)
	r.makePrivateSubnet()
	r.setUpInstance("prod")
	r.write("db.yaml", rig.Doc2("Secret/db", "generate: {password: {type: password}}")+rig.Doc2("Machine/db",
		`flavor: m1.small, image: debian-12, subnet: {existing: private}, volumes: [{name: data, size: 1}], userData: "${{ Secret.db.password }}"`))
	r.deploy()
	holdings := func() []object { return []object{each(r.servers(), "id"), each(r.volumes(), "id")} }
	before := holdings()

	r.values["git@git.example.org:ops/cloud.git"] = r.home + "/cloud.git"
	r.meanwhile["the host is replaced"] = func() {
		r.sh("kill -KILL $daemon; wait $daemon; cd; rm -rf ~/state ~/cloud; unset OSGITOPS_INSTANCE")
	}
	r.meanwhile["the service is started"] = func() {
		r.sh("export OSGITOPS_INSTANCE=prod")
		r.startDaemon()
	}
	r.follow("docs/how-to/recover-a-lost-host.md")
	require.Equal(t, before, holdings())

	r.write("checkout/more.yaml", rig.Doc2("Network/more", ""))
	r.sh("cd checkout && git add . && git commit --message More && git push && osgitops sync")
	require.Contains(t, r.byName(client.Network, "networks?name=more", "networks"), "more")
	require.Contains(t, r.sh("git fetch --quiet && git show origin/osgitops/status/prod:status.json"), strings.TrimSpace(r.sh("git rev-parse HEAD")))
}

// stateOf returns the state that OpenTofu wrote for test/migration, with only the resources in ids, and with those IDs.
func (r *reader) stateOf(ids map[string]string) string {
	const fixture = "test/migration/testdata/shop/terraform.tfstate"
	var state object
	require.NoError(r.t, json.Unmarshal([]byte(read(r.t, fixture)[fixture]), &state))
	var kept []any
	for _, resource := range state["resources"].([]any) {
		resource := resource.(object)
		if id, wanted := ids[fmt.Sprint(resource["type"], ".", resource["name"])]; wanted {
			attributes := resource["instances"].([]any)[0].(object)["attributes"].(object)
			attributes["id"] = id
			if attributes["tenant_id"] != nil {
				attributes["tenant_id"] = r.Session().ProjectID
			}
			kept = append(kept, resource)
		}
	}
	require.Len(r.t, kept, len(ids))
	state["resources"] = kept
	text, err := json.Marshal(state)
	require.NoError(r.t, err)
	return string(text)
}

func TestMovingFromTerraformKeepsEveryObjectAndItsID(t *testing.T) {
	r := newReader(t)
	network := r.Make(client.Network, "networks", "network", object{"name": "Shop network"})
	subnet := r.Make(client.Network, "subnets", "subnet", object{"name": "Shop subnet", "network_id": network, "cidr": "10.7.0.0/24", "ip_version": 4})
	server := r.Make(client.Compute, "servers", "server", object{
		"name": "database", "imageRef": r.imageID("debian-12"), "networks": []object{{"uuid": network}},
		"flavorRef": r.byName(client.Compute, "flavors", "flavors")["m1.tiny"]["id"],
	})
	r.Eventually("the server is active", func() bool { return r.servers()["database"]["status"] == "ACTIVE" })
	before := r.servers()["database"]
	r.write("~/state.json", r.stateOf(map[string]string{
		"openstack_networking_network_v2.shop": network, "openstack_networking_subnet_v2.shop": subnet, "openstack_compute_instance_v2.db": server,
	}))
	// This stands in for OpenTofu: it hands out the state, and notes what it is told to forget.
	r.install("tofu", `case "$1 $2" in
		"state pull") cat ~/state.json ;;
		"state rm") shift 2; printf '%s\n' "$@" >> ~/forgotten ;;
		*) exit 1 ;;
		esac`)
	r.meanwhile["nothing is written yet"] = func() { require.Empty(t, r.servers()["database"]["metadata"]) }
	r.follow("docs/how-to/move-from-terraform.md")

	after := r.servers()["database"]
	require.Equal(t, server, after["id"])
	require.Equal(t, before["addresses"], after["addresses"])
	require.Contains(t, after["metadata"], "osgitops")
	require.Equal(t, network, r.byName(client.Network, "networks?name=Shop network", "networks")["Shop network"]["id"])
	require.Equal(t, subnet, r.byName(client.Network, "subnets?network_id="+network, "subnets")["Shop subnet"]["id"])
	advised := regexp.MustCompile(`openstack_\w+\.[\w\[\]]+`).FindAllString(r.sh("cat ~/cloud/let-go.txt"), -1)
	require.ElementsMatch(t, advised, strings.Fields(r.sh("cat ~/forgotten")))
	if r.Sim == nil {
		r.sh("osgitops destroy --yes")
	}
}
