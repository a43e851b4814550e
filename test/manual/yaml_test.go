package manual

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/rules"
	"github.com/osgitops/osgitops/test/rig"
)

// yamlCheck gives a block to the code that would read it.
type yamlCheck func(t *testing.T, text string) error

// The manifests that the fragments refer to.
var (
	shopNetwork = rig.Doc2("Network/shop", "") + rig.Doc2("Subnet/shop", "network: shop, cidr: 10.0.0.0/24")
	webGroup    = rig.Doc2("MachineGroup/web", "replicas: 2, template: {"+smallMachine+"}")
	webMachines = shopNetwork + webGroup
)

const (
	smallMachine = "flavor: m1.small, image: debian-12, subnet: shop"
	machineSpec  = "spec:\n  flavor: m1.small\n  image: debian-12\n  subnet: {existing: shop}\n"
)

// fragments has the check of each section whose YAML is not a whole manifest.
var fragments = map[string]yamlCheck{
	"docs/balancers.md#routes": within("LoadBalancer", "spec:\n  subnet: shop\n  HERE",
		webMachines, rig.Doc2("MachineGroup/api", "replicas: 1, template: {"+smallMachine+"}")),
	"docs/balancers.md#pools-and-members":            within("LoadBalancer", "spec:\n  subnet: shop\n  HERE", webMachines),
	"docs/balancers.md#security-groups":              beside(webMachines, rig.Doc2("SecurityGroup/office", "")),
	"docs/credentials.md#credentials":                cloudsFile,
	"docs/dns.md#reverse-lookups":                    beside(),
	"docs/forge.md#the-forge":                        settingsFile,
	"docs/git-access.md#remotes":                     settingsFile,
	"docs/guest-credentials.md#a-secret-of-your-own": within("ApplicationCredential", "HERE", rig.Doc2("Secret/ci", "stringData: {value: a-secret-of-my-own}")),
	"docs/install.md#monitor-it":                     prometheusFile,
	"docs/manifests.md#emptied-values":               refused(within("SecurityGroup", "spec:\n  HERE"), "remoteIPPrefix"),
	"docs/manifests.md#the-newest-image":             within("Machine", "spec:\n  flavor: m1.small\n  subnet: {existing: shop}\n  HERE"),
	"docs/manifests.md#policy":                       within("Machine", machineSpec+"HERE"),
	"docs/manifests.md#environments":                 productionOverlay,
	"docs/operator.md#renaming-a-team-or-a-user":     operatorsTeam,
	"docs/ports.md#port-forwardings": beside(shopNetwork, rig.Doc2("Machine/db", smallMachine), rig.Doc2("Machine/media", smallMachine),
		rig.Doc2("Port/proxy", "addresses: [{subnet: shop, ip: 10.0.0.21}]")),
	"docs/ports.md#dns-names":          beside(shopNetwork, rig.Doc2("Port/web", "network: shop")),
	"docs/ports.md#qos-policies":       beside(shopNetwork, rig.Doc2("QoSPolicy/bronze", "")),
	"docs/ports.md#dhcp-options":       beside(rig.Doc2("Network/provisioning", "")),
	"docs/ports.md#binding-and-sr-iov": beside(rig.Doc2("Network/fabric", "")),
	"docs/projects.md#lookups": eachLine(
		within("Project", "spec:\n  HERE"),
		within("Project", "spec:\n  HERE"),
		within("Endpoint", "spec:\n  interface: public\n  url: https://compute.example.org\n  HERE")),
	"docs/rules.md#rules": rulesFile,
	"docs/rules.md#writing-a-rule-that-no-commit-gets-round": rulesFile,
	"docs/secrets.md#secrets-in-expressions":                 within("Machine", machineSpec+"  HERE", rig.Doc2("Secret/db", "generate: {password: {type: password}}")),
	"docs/secrets.md#rotation":                               within("Secret", "HERE"),
	"docs/settings.md#settings":                              settingsFile,
	"docs/shares.md#mounting-one":                            userData(rig.Doc2("Share/uploads", "size: 1")),
	"docs/shares.md#access": within("Share", "spec:\n  size: 1\n  HERE",
		rig.Doc2("Network/app", ""), rig.Doc2("Subnet/app", "network: app, cidr: 10.0.0.0/24"), rig.Doc2("Port/db", "network: app")),
	"docs/standby.md#set-up-two-hosts":        settingsFile,
	"docs/storage.md#restoring-a-database":    within("Machine", machineSpec+"  HERE", rig.Doc2("VolumeSnapshot/before-upgrade", "volume: db-data")),
	"docs/storage.md#changing-a-volumes-type": within("Machine", machineSpec+"  HERE"),
	"docs/users.md#domains-and-ldap":          within("Project", "spec:\n  HERE"),
}

func TestEveryYAMLBlockInTheManualIsValid(t *testing.T) {
	unused := maps.Clone(fragments)
	for name, text := range pages(t) {
		for _, b := range blocks(text) {
			place := fmt.Sprintf("%s:%d", name, b.line)
			assert.NotContains(t, []string{"yml", "bash", "shell"}, b.language, "%s: the tests look for yaml and sh", place)
			writtenByAReader := isFollowed(name) && b.file != "" && !strings.HasPrefix(b.note, "not run") // the page's own commands load it
			if b.language != "yaml" || writtenByAReader || name == valuesPage {                           // that page has a test of its own
				continue
			}
			check := beside()
			if !isWholeManifest.MatchString(b.text) {
				section := sectionOf(name, text, b)
				check = fragments[section]
				delete(unused, section)
				if check == nil {
					t.Errorf("nothing checks the YAML at %s; add %q to fragments", place, section)
					continue
				}
			}
			t.Run(place, func(t *testing.T) { assert.NoError(t, check(t, b.text), b.text) })
		}
	}
	assert.Empty(t, slices.Collect(maps.Keys(unused)), "these sections have no fragment any more")
}

func TestTheTemplateForAGuestsCredentialIsValid(t *testing.T) {
	const page = "docs/guest-credentials.md"
	found := blocks(read(t, page)[page])
	require.Equal(t, "ini", found[1].language)
	require.NoError(t, userData("\n---\n"+found[0].text)(t, found[1].text))
}

var isWholeManifest = regexp.MustCompile(`(?m)^apiVersion: `)

// load validates the manifests in one folder of a tree.
func load(t *testing.T, files map[string]string, folder string) error {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	_, err := reconcile.Load(t.Context(), tree, folder,
		manifest.Options{Kinds: compose.Catalog(), Keyless: true}, compose.Clouds{Default: "openstack", Any: true})
	return err
}

// beside validates a manifest, which may lack its apiVersion, together with the manifests that it refers to.
func beside(others ...string) yamlCheck {
	return func(t *testing.T, text string) error {
		if !isWholeManifest.MatchString(text) {
			text = "apiVersion: " + manifest.APIVersion2 + "\n" + text
		}
		return load(t, map[string]string{"example.yaml": text + strings.Join(others, "")}, ".")
	}
}

// within validates a fragment in a manifest named db. The fragment takes the place and the indentation of the body's last line, HERE.
func within(kind, body string, others ...string) yamlCheck {
	return func(t *testing.T, text string) error {
		whole := "kind: " + kind + "\nmetadata: {name: db}\n" + strings.TrimSuffix(body, "HERE")
		indentation := whole[strings.LastIndex(whole, "\n"):]
		return beside(others...)(t, whole+strings.ReplaceAll(strings.TrimSpace(text), "\n", indentation)+"\n")
	}
}

// eachLine is for a block whose lines come from different manifests.
func eachLine(checks ...yamlCheck) yamlCheck {
	return func(t *testing.T, text string) error {
		lines := slices.Collect(strings.Lines(text))
		require.Len(t, lines, len(checks))
		for i, line := range lines {
			if err := checks[i](t, line); err != nil {
				return err
			}
		}
		return nil
	}
}

// refused is for a block that shows a mistake.
func refused(check yamlCheck, message string) yamlCheck {
	return func(t *testing.T, text string) error {
		assert.ErrorContains(t, check(t, text), message)
		return nil
	}
}

// userData validates a machine's template.
func userData(others ...string) yamlCheck {
	return func(t *testing.T, text string) error {
		machine := rig.Doc2("Machine/db", smallMachine+", userData: {template: user-data}")
		return load(t, map[string]string{"user-data": text, "example.yaml": shopNetwork + machine + strings.Join(others, "")}, ".")
	}
}

func productionOverlay(t *testing.T, text string) error {
	files := read(t, "manifests/environments/*/*")
	files["manifests/environments/production/kustomization.yaml"] = text
	return load(t, files, "manifests/environments/production")
}

// operatorsTeam validates an entry that takes the place of the team sandbox.
func operatorsTeam(t *testing.T, text string) error {
	const teams = "manifests/operator/teams.yaml"
	files := read(t, "manifests/operator/*")
	sandbox := regexp.MustCompile(`(?m)^    sandbox:\n(      .*\n)+`)
	require.Regexp(t, sandbox, files[teams])
	files[teams] = sandbox.ReplaceAllLiteralString(files[teams], text)
	return load(t, files, "manifests/operator")
}

func tempFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "example.yaml")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func settingsFile(t *testing.T, text string) error {
	environment := map[string]string{"OSGITOPS_CONFIG": tempFile(t, text), "OSGITOPS_OWNER": "prod"}
	settings, err := config.NewLoader(func(name string) string { return environment[name] }).Load()
	if err != nil {
		return err
	}
	if settings.Repo != "" {
		return settings.CheckSource()
	}
	return settings.CheckEtcd()
}

func rulesFile(_ *testing.T, text string) error {
	_, err := rules.Parse("rules.yaml", []byte(text), compose.Catalog())
	return err
}

// cloudsFile reads the entry prod. A new client makes no request.
func cloudsFile(t *testing.T, text string) error {
	_, err := client.New(client.Options{Name: "prod", File: tempFile(t, text), Getenv: func(string) string { return "" }})
	return err
}

// prometheusFile compares a scrape configuration with the packaged alerts and the daemon's default address.
func prometheusFile(t *testing.T, text string) error {
	var file struct {
		RuleFiles []string `yaml:"rule_files"`
		Jobs      []struct {
			Name   string                       `yaml:"job_name"`
			Static []struct{ Targets []string } `yaml:"static_configs"`
		} `yaml:"scrape_configs"`
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(&file))
	require.Len(t, file.RuleFiles, 1)
	require.Len(t, file.Jobs, 1)
	require.Len(t, file.Jobs[0].Static, 1)

	shipped := read(t, "deploy/package/nfpm.yaml", "deploy/prometheus/alerts.yaml")
	folder, name := filepath.Split(file.RuleFiles[0])
	assert.Contains(t, shipped["deploy/package/nfpm.yaml"], "{src: deploy/prometheus/"+name+", dst: "+folder+"}")
	assert.Contains(t, shipped["deploy/prometheus/alerts.yaml"], `job="`+file.Jobs[0].Name+`"`)
	assert.Equal(t, []string{config.Defaults().Listen}, file.Jobs[0].Static[0].Targets)
	return nil
}
