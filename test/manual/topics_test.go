package manual

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/notify"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/notifytest"
	"github.com/osgitops/osgitops/test/rig"
)

// examples has a function for each section of a topic page that shows commands. The function prepares what the section assumes,
// runs each block with next, and checks what the section promises.
var examples = map[string]func(*example){
	"docs/adopting.md#export":                            exportAndAdopt,
	"docs/adopting.md#unmanaged":                         listUnmanaged,
	"docs/commands.md#outputs":                           printOutputs,
	"docs/commands.md#the-daemon":                        runDaemons,
	"docs/git-workflow.md#a-change-from-branch-to-cloud": previewAndApprove,
	"docs/migrating.md#moving-from-terraform-or-heat":    exportFromOtherTools,
	"docs/migrating.md#several-states":                   exportSeveralStates,
	"docs/migrating.md#terraform-and-opentofu":           letTerraformGo,
	"docs/notifications.md#notifications":                sendTestNotifications,
	"docs/operations.md#upgrade":                         planWithANewVersion,
	"docs/operator.md#onboarding-a-team":                 applyTheOperatorsExample,
	"docs/operator.md#exporting-a-cloud":                 exportAllProjects,
	"docs/orc.md#moving-over":                            planORCManifests,
	"docs/rebuilding.md#adopted-servers":                 exportAMachine,
	"docs/replacing.md#replacing-something-on-request":   replaceInThreeWays,
	"docs/rules.md#rules":                                planUnderARule,
	"docs/secrets.md#encrypting":                         planWithAnAgeKey,
	"docs/secrets.md#generated-values":                   printAGeneratedValue,
	"docs/secrets.md#the-key-file":                       makeAKeyFile,
	"docs/values.md#values-loops-and-modules":            buildTheShopStepByStep,
	"docs/values.md#outputs":                             printOutputs,
	"docs/values.md#generated-secrets":                   exportAKeyFile,
}

const privateMachine = "flavor: m1.small, image: debian-12, subnet: {existing: private}"

func (e *example) makeNetwork(name string) string {
	return e.Make(client.Network, "networks", "network", object{"name": name})
}

// makeServer makes a server by hand, on a new network.
func (e *example) makeServer(name, networkName string) {
	network := e.makeNetwork(networkName)
	e.Make(client.Network, "subnets", "subnet", object{"name": networkName, "network_id": network, "cidr": "10.7.0.0/24", "ip_version": 4})
	e.Make(client.Compute, "servers", "server", object{
		"name": name, "imageRef": e.imageID("debian-12"), "networks": []object{{"uuid": network}},
		"flavorRef": e.byName(client.Compute, "flavors", "flavors")["m1.small"]["id"],
	})
	e.Eventually("the server is active", func() bool { return e.servers()[name]["status"] == "ACTIVE" })
}

// requireOwned checks that the network with that ID still exists, and has the owner's marker.
func (e *example) requireOwned(id, owner string) {
	e.t.Helper()
	require.Contains(e.t, fmt.Sprint(e.ByHand(client.Network, http.MethodGet, "networks/"+id, nil)), "o="+owner+" ")
}

// writeState writes a Terraform state that has one network.
func (e *example) writeState(file, name, id string) {
	state, err := json.Marshal(object{"version": 4, "resources": []object{{
		"mode": "managed", "type": "openstack_networking_network_v2", "name": name, "instances": []object{{"attributes": object{"id": id}}},
		"provider": `provider["registry.opentofu.org/terraform-provider-openstack/openstack"]`,
	}}})
	require.NoError(e.t, err)
	e.write(file, string(state))
}

// needOpenSSL has a script stand in for `openssl rand` where OpenSSL is not installed.
func (e *example) needOpenSSL() {
	if _, err := exec.LookPath("openssl"); err != nil {
		e.install("openssl", `[ "$1" = rand ] && echo a key that only this test uses`)
	}
}

// requirePrivate checks that only its owner can read a file.
func (e *example) requirePrivate(name string) {
	e.t.Helper()
	info, err := os.Stat(e.path(name))
	require.NoError(e.t, err)
	require.Zero(e.t, info.Mode().Perm()&0o077, "others can read %s", name)
}

// requireKeyIsKept runs a command that makes a key file a second time, and checks that the first key survives.
func (e *example) requireKeyIsKept(b block, name string) {
	e.t.Helper()
	e.requirePrivate(name)
	e.write(name, "the first key, which is in use\n")
	for _, command := range commands(b.text) {
		if strings.Contains(command, "openssl") {
			e.shell.run(command)
		}
	}
	require.Equal(e.t, "the first key, which is in use\n", e.sh("cat "+name))
}

func exportAndAdopt(e *example) {
	network := e.makeNetwork("legacy")
	require.Contains(e.t, e.next(), "to adopt")
	e.requireOwned(network, "prod")
}

func listUnmanaged(e *example) {
	network := e.makeNetwork("legacy")
	e.Make(client.Network, "subnets", "subnet", object{"name": "legacy", "network_id": network, "cidr": "10.7.0.0/24", "ip_version": 4})
	e.Apply(rig.Doc("Machine/web", "flavor: m1.small, image: debian-12, network: {existing: legacy}"))
	public := e.byName(client.Network, "networks?name=public", "networks")["public"]["id"]
	e.Make(client.Network, "floatingips", "floatingip", object{"floating_network_id": public})
	e.Make(client.Volume, "volumes", "volume", object{"name": "db-copy", "size": 200})
	e.Eventually("the volume is available", func() bool { return e.volumes()["db-copy"]["status"] == "available" })
	e.left[0].output = regexp.MustCompile(`\b\d+d\b`).ReplaceAllString(e.left[0].output, "…") // the objects are new
	e.next()
}

// applyOutputs applies outputs like those on the pages. A script stands in for curl, and prints the address that it is given.
func (e *example) applyOutputs() {
	e.write("shop/outputs.yaml", rig.Doc2("Output/nodes", "value: [10.0.0.5, 10.0.0.6]")+
		rig.Doc2("Output/url", `value: "https://198.18.0.34/", description: "The shop's front page"`))
	e.sh("export OSGITOPS_OWNER=dev; osgitops apply shop")
	e.install("curl", `echo "curl was given $*."`)
}

func printOutputs(e *example) {
	e.applyOutputs()
	require.Contains(e.t, e.next(), "curl was given https://198.18.0.34/.")
}

func runDaemons(e *example) {
	e.write("cloud/network.yaml", rig.Doc2("Network/from-git", ""))
	e.write("manifests/network.yaml", rig.Doc2("Network/from-folder", ""))
	e.sh(`git init --bare --initial-branch main ~/cloud.git
		(cd cloud && git init --initial-branch main && git add . && git commit --message Begin && git push ~/cloud.git main)`)
	e.values["git@git.example.org:ops/cloud.git"] = e.home + "/cloud.git"
	e.sh(`osgitops() { command osgitops "$@" --once; }`) // else the first daemon would never end
	e.next()
	networks := e.byName(client.Network, "networks", "networks")
	e.requireOwned(networks["from-git"]["id"].(string), "prod")
	e.requireOwned(networks["from-folder"]["id"].(string), "dev")
}

func previewAndApprove(e *example) {
	e.makePrivateSubnet()
	e.setUpInstance("prod")
	e.write("db.yaml", rig.Doc2("Machine/db", privateMachine))
	e.deploy()
	e.sh("git switch --create upgrade-db")
	e.write("db.yaml", rig.Doc2("Machine/db", strings.Replace(privateMachine, "debian-12", "ubuntu-24.04", 1)))
	e.sh("git commit --all --message Upgrade && git push origin upgrade-db && osgitops sync")
	e.Eventually("the preview is published", func() bool {
		_, status := e.shell.run("git -C ~/cloud.git cat-file -e osgitops/status/prod:plans/upgrade-db.md")
		return status == 0
	})
	code := regexp.MustCompile(`Osgitops-Approve: (\w+)`).FindStringSubmatch(e.next())
	require.NotNil(e.t, code, "the preview shows no code")
	e.values["3f9c2a71d0b4"] = code[1]
	e.next()
	e.sh("git switch main && git merge upgrade-db && git push && osgitops sync")
	require.Equal(e.t, e.imageID("ubuntu-24.04"), e.servers()["db"]["image"].(object)["id"])
}

func exportFromOtherTools(e *example) {
	network := e.makeNetwork("shop")
	e.writeState("terraform.tfstate", "shop", network)
	e.install("tofu", `[ "$*" = "show -json" ] && cat ~/terraform.tfstate`) // export takes both forms of a state
	e.ByHand(client.Orchestration, http.MethodPost, "stacks", object{"stack_name": "shop", "adopt_stack_data": object{
		"resources": object{"shop": object{"type": "OS::Neutron::Net", "resource_id": network}},
	}})
	e.split()
	for len(e.left) > 0 {
		e.next()
		require.Contains(e.t, e.sh("osgitops plan --owner prod manifests && rm -r manifests"), "1 to adopt")
	}
}

func exportSeveralStates(e *example) {
	a, b := e.makeNetwork("a"), e.makeNetwork("b")
	e.writeState("a.tfstate", "a", a)
	e.writeState("b.tfstate", "b", b)
	e.next()
	e.requireOwned(a, "prod")
	e.requireOwned(b, "prod")
}

func letTerraformGo(e *example) {
	network := e.makeNetwork("shop")
	e.writeState("terraform.tfstate", "shop", network)
	e.sh("osgitops export manifests --owner prod --from-tfstate terraform.tfstate")
	e.install("tofu", `case "$1 $2" in
		"state pull") cat ~/terraform.tfstate ;;
		"state rm") shift 2; printf '%s\n' "$@" > ~/forgotten ;;
		*) exit 1 ;;
		esac`)
	e.next()
	require.Equal(e.t, "module.web.openstack_compute_instance_v2.app[\"a\"]\nopenstack_networking_network_v2.shop\n", e.sh("cat ~/forgotten"))
	e.requireOwned(network, "prod")
}

// sendTestNotifications only reads the page's destinations, and sends the messages to a webhook of its own.
func sendTestNotifications(e *example) {
	const destination = `(?m)^\w+://.*$`
	shown := regexp.MustCompile(destination).FindAllString(e.left[0].text, -1)
	_, err := notify.ReadFile(tempFile(e.t, strings.Join(shown, "\n")), notify.Options{})
	require.NoError(e.t, err)

	hook := notifytest.NewHook(e.t)
	e.setUpInstance("prod")
	e.install("systemctl", `[ "$*" = "restart osgitops@prod" ]`)
	e.rewrite(`(?m)(^\w+://.*\n)+`, hook.Webhook()+"\n")
	e.rewrite(`/etc/osgitops`, "~/etc")
	e.next()
	require.Len(e.t, hook.Taken(), 1)
	e.requirePrivate("~/etc/prod/notify-urls")
}

func planWithANewVersion(e *example) {
	e.setUpInstance("prod")
	e.write("network.yaml", rig.Doc2("Network/shop", ""))
	e.deploy()
	e.sh(`cd && git clone ~/cloud.git checkout && ln -s "$(command -v osgitops)" osgitops-linux-amd64`)
	require.Contains(e.t, e.next(), "Nothing to do")
}

func applyTheOperatorsExample(e *example) {
	e.needOpenSSL()
	e.sh(fmt.Sprintf("mkdir checkout && cd checkout && ln -s '%s/manifests' .", rig.Root()))
	b := e.left[0]
	require.Regexp(e.t, `sandbox-dev password\n[A-Za-z0-9]{16,}\n?$`, e.next())
	e.requireKeyIsKept(b, "~/operator.key")
}

func exportAllProjects(e *example) {
	require.Regexp(e.t, `(?m)^\d+ to adopt\.$`, e.next())
	require.Contains(e.t, e.sh("cat operator/project-"+e.Name+".yaml"), "kind: Project")
}

func planORCManifests(e *example) {
	e.makeNetwork("shop")
	e.write("~/clouds.yaml", strings.Replace(string(e.Sim.CloudsYAML(e.Name)), "  admin:\n", "  openstack-admin:\n", 1))
	e.sh("export OS_CLIENT_CONFIG_FILE=~/clouds.yaml")
	const orc = "---\napiVersion: openstack.k-orc.cloud/v1alpha1\nkind: %s\nmetadata: {name: %s}\n" +
		"spec: {cloudCredentialsRef: {cloudName: %s, secretName: clouds}, resource: {%s}}\n"
	e.write("manifests/orc.yaml", fmt.Sprintf(orc, "Network", "shop", "openstack", "")+
		fmt.Sprintf(orc, "Flavor", "large", "openstack-admin", "vcpus: 8, ram: 8192, disk: 20"))
	require.Contains(e.t, e.next(), "1 to adopt")
}

func exportAMachine(e *example) {
	e.makeServer("app", "web")
	e.install("openstack", `[ "$1 $2" = "server create" ]`) // the simulator is not made for that client
	e.next()
	require.Contains(e.t, e.sh("cat manifests/*.yaml"), "kind: Machine\nmetadata:\n  name: app\n")
}

func replaceInThreeWays(e *example) {
	e.makePrivateSubnet()
	e.setUpInstance("prod")
	e.write("manifests/web.yaml", rig.Doc2("MachineGroup/web", "replicas: 1, template: {"+privateMachine+"}"))
	e.deploy()
	server := e.servers()["web-0"]["id"]
	requireReplaced := func() {
		e.t.Helper()
		require.NotEqual(e.t, server, e.servers()["web-0"]["id"])
		server = e.servers()["web-0"]["id"]
		require.NotNil(e.t, server)
	}
	e.split()
	e.next()
	requireReplaced()

	e.sh("kill $daemon; wait $daemon")
	e.next()
	requireReplaced()

	e.startDaemon()
	e.next()
	e.sh("git push && osgitops sync")
	requireReplaced()
}

func planUnderARule(e *example) {
	e.makePrivateSubnet()
	e.write("rules.yaml", e.shown("big-machines"))
	e.write("manifests/db.yaml", rig.Doc2("Machine/db", strings.Replace(privateMachine, "m1.small", "m1.medium", 1)))
	e.next()
}

// planWithAnAgeKey has scripts stand in for age-keygen and SOPS. They hand out a key and a Secret that is encrypted for it.
func planWithAnAgeKey(e *example) {
	identity, err := age.GenerateX25519Identity()
	require.NoError(e.t, err)
	e.write("~/encrypted", rig.NewCertificate(e.t, "shop.example.org", 1).EncryptedSecret(e.t, "boot", identity.Recipient()))
	e.install("age-keygen", fmt.Sprintf(`case "$1" in -o) echo %s > "$2" ;; -y) test -f "$2" && echo %s ;; esac`, identity, identity.Recipient()))
	e.install("sops", fmt.Sprintf(`[ "$4" = %s ] && cp ~/encrypted "$7"`, identity.Recipient()))
	e.sh("mkdir cloud && cd cloud")
	e.write("boot.yaml", e.shown("name: boot"))
	e.makePrivateSubnet()
	e.write("db.yaml", rig.Doc2("Machine/db", privateMachine+", userData: {secret: boot, key: tls.crt}"))
	require.Contains(e.t, e.next(), "1 to create")
	require.Equal(e.t, "boot.yaml\ndb.yaml\n", e.sh("ls"), "the key must stay out of the repository")
}

func printAGeneratedValue(e *example) {
	e.write("manifests/db.yaml", e.shown("generate:"))
	e.write("~/secret.key", "a key that only this test uses\n")
	require.Regexp(e.t, `\n[A-Za-z0-9]{32}\n?$`, e.next())
}

func makeAKeyFile(e *example) {
	e.needOpenSSL()
	e.makePrivateSubnet()
	e.sh("mkdir cloud && cd cloud")
	e.write("db.yaml", e.shown("generate:")+rig.Doc2("Machine/db", privateMachine+`, userData: "${{ Secret.db.password }}"`))
	b := e.left[0]
	require.Contains(e.t, e.next(), "1 to create")
	require.Equal(e.t, "db.yaml\n", e.sh("ls"), "the key must stay out of the repository")
	e.requireKeyIsKept(b, "~/secret.key")
}

func exportAKeyFile(e *example) {
	e.needOpenSSL()
	b := e.left[0]
	e.next()
	e.write("shop/secret.yaml", e.shown("kind: Secret"))
	require.Regexp(e.t, `^[A-Za-z0-9]{32}\n?$`, e.sh("osgitops secret shop db password --owner dev"))
	e.requireKeyIsKept(b, "~/secret.key")
}

// buildTheShopStepByStep writes each file of the page, and runs the page's first block after the first and the last.
// With THOROUGH=1 it runs the block after every file, as the page says, and waits for three rolls.
func buildTheShopStepByStep(e *example) {
	e.values["mycloud"] = e.Cloud
	e.write("~/secret.key", "a key that only this test uses\n")
	e.sh("export OSGITOPS_SECRET_KEY_FILE=~/secret.key; git init")
	afterEachStep := e.left[0]
	e.left = e.left[1:]
	files := slices.DeleteFunc(blocks(read(e.t, e.page)[e.page]), func(b block) bool { return b.file == "" })
	for i, b := range files {
		e.write(b.file, b.text)
		if i == 0 || i == len(files)-1 || os.Getenv("THOROUGH") != "" {
			e.runBlock(afterEachStep)
		}
	}
	require.Contains(e.t, e.servers(), "api-1")
	require.Regexp(e.t, `^http://[\d.]+/\n$`, e.sh("osgitops output url"))
	staging := e.sh("osgitops render staging")
	require.Contains(e.t, staging, "staging-api-0")
	require.NotContains(e.t, staging, "staging-api-1")
	require.NotContains(e.t, staging, "worker-search")
}
