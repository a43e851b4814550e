package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// files is a repository. A content that starts with "-> " is a symbolic link.
type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

func (f files) loadWith(dir string, o manifest.Options) ([]*resource.Manifest, resource.Problems) {
	o.Kinds = compose.Catalog()
	return manifest.Load(context.Background(), f.fs(), dir, o)
}

// load fails the test on any problem.
func (f files) load(t *testing.T, dir string) []*resource.Manifest {
	t.Helper()
	manifests, problems := f.loadWith(dir, manifest.Options{})
	require.Empty(t, problems.Error())
	return manifests
}

// errors returns those of reading and of composing, as validate shows them.
func (f files) errors(dir string) string {
	manifests, problems := f.loadWith(dir, manifest.Options{Keyless: true})
	_, more := compose.Expand(manifests, compose.Clouds{Any: true})
	errs, _ := append(problems, more...).Split()
	return errs.Error()
}

// native is a manifest whose spec starts on line 4, at column 7.
func native(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: osgitops/v1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

func network(name string) string { return native("Network", name, "{}") }

func machine(name, userData string) string {
	return native("Machine", name, "{flavor: small, image: debian, network: {existing: shared}, userData: "+userData+"}")
}

func names(manifests []*resource.Manifest) (all []string) {
	for _, m := range manifests {
		all = append(all, m.Key.Name)
	}
	return all
}

func render(t *testing.T, manifests []*resource.Manifest) string {
	t.Helper()
	text, err := manifest.Marshal(manifests)
	require.NoError(t, err)
	return string(text)
}

func userData(m *resource.Manifest) (found resource.Payload) {
	resource.EachPayload(m.Spec, func(p *resource.Payload, _ resource.Place) { found = *p })
	return found
}

func TestFilesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	const clean = "apiVersion: osgitops/v1\nkind: Network\nmetadata:\n  name: web\nspec:\n  description: café 😀/\n  mtu: 1400\n"
	const json = `{"apiVersion": "osgitops/v1", "kind": "Network", "metadata": {"name": "web"}, "spec": {"description": "caf\u00e9 \ud83d\ude00\/", "mtu": 1400, "shared": null}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	read := func(name, text string) string {
		manifests, problems := files{name: text}.loadWith(".", manifest.Options{})
		errs, _ := problems.Split() // the emoji gets a warning
		require.Empty(t, errs, name)
		return render(t, manifests)
	}
	want := read("a.yaml", clean)
	for name, text := range map[string]string{
		"crlf.yaml": strings.ReplaceAll(clean, "\n", "\r\n"), "bom.yml": "\ufeff" + clean, "utf16.YAML": utf16,
		"empty.yaml": "--- # first\n---\n# nothing\n--- # web\n" + clean + "...\n---\n",
		"merge.yaml": "apiVersion: osgitops/v1\nkind: Network\nmetadata: {name: web, annotations: &a {mtu: 9000, description: café 😀/}}\nspec: {mtu: 1400, <<: [*a, {description: no}]}",
		"tabs.json":  "\t" + strings.ReplaceAll(json, ", ", ",\n\t"), "array.json": "[" + json + "]",
		"list.json": `{"apiVersion": "v1", "kind": "List", "items": [` + json + "]}",
	} {
		assert.Equal(t, want, read(name, text), name)
	}
}

func TestTextsKeepTheirSpelling(t *testing.T) {
	m := files{"a.yaml": native("Network", "0123", "{tags: [no, 1e5, 22.10, 0x1F, 2020-01-02], shared: yes}")}.load(t, ".")[0]
	assert.Equal(t, "0123", m.Key.Name)
	assert.ElementsMatch(t, []string{"no", "1e5", "22.10", "0x1F", "2020-01-02"}, m.Spec.(*neutron.Network).Tags)
	assert.True(t, *m.Spec.(*neutron.Network).Shared)
}

func TestShortFormsAndEmptyLists(t *testing.T) {
	all := files{
		"a.yaml": native("Server", "a", "{flavor: {existing: {name: m1}}, image: i, ports: [p, {existing: q}, {port: r, tag: t}]}") + "policy: {adopt: True}",
		"b.yaml": native("Port", "b", "{network: n, securityGroups: [], addresses: null}"),
		"c.yaml": native("SecurityGroup", "c", "{rules: [{protocol: tcp, ports: 443}]}"),
	}.load(t, ".")
	server, port := all[0].Spec.(*nova.Server), all[1].Spec.(*neutron.Port)
	assert.Equal(t, resource.AdoptByName, all[0].Policy.Adopt)
	assert.Equal(t, &resource.Filter{Name: "m1"}, server.Flavor.Existing)
	assert.Equal(t, []nova.ServerPort{
		{Port: resource.Ref{Name: "p"}}, {Port: resource.Ref{Existing: &resource.Filter{NameOrID: "q"}}}, {Port: resource.Ref{Name: "r"}, Tag: "t"},
	}, server.Ports)
	assert.Equal(t, []resource.Ref{}, port.SecurityGroups)
	assert.Nil(t, port.Addresses)
	assert.Equal(t, []string{"443"}, all[2].Spec.(*neutron.SecurityGroup).Rules[0].Ports)
}

func TestEachFaultGetsOneErrorWithItsPlace(t *testing.T) {
	rule := func(text string) string { return native("SecurityGroup", "a", "{rules: ["+text+"]}") }
	for text, want := range map[string]string{
		native("Network", "a", "{mut: 1}"):                  `a.yaml:4:8: Network/a: unknown field "mut" in spec; did you mean "mtu"?`,
		native("Network", "a", "{mtu: big}"):                `a.yaml:4:13: Network/a: mtu must be a whole number, not "big"`,
		native("Network", "a", "{mtu: 01400}"):              `mtu must be a whole number, not "01400"`,
		native("Network", "a", "{mtu: 0}"):                  `a.yaml:4:13: Network/a: mtu: 0 is less than the minimum of 68`,
		native("Network", "a", "{mtu: 5}"):                  `a.yaml:4:13: Network/a: mtu: 5 is less than the minimum of 68`,
		native("Network", "a", "{shared: 1}"):               `shared must be true or false, not "1"`,
		native("Network", "a", "{tags: a}"):                 `tags must be a list, not a single value`,
		native("Network", "a", "{tags: [a, ~]}"):            `a.yaml:4:18: Network/a: tags[1] is empty`,
		native("Network", "a", "{name: {{ x }} }"):          `a key must be a text, not a mapping`,
		native("Network", "a", "{name: !env X}"):            `a.yaml:4:14: Network/a: YAML tags are not supported`,
		native("Network", "a", "{<<: 1}"):                   `<< merges a mapping`,
		native("Network", "a", "&x {name: *x}"):             `a.yaml:4:17: an alias is inside the value that it names`,
		native("Network", "a", "{policy: {}}"):              `it belongs beside spec`,
		native("Netwrok", "a", "{}"):                        `a.yaml:2:7: kind "Netwrok" is not known; did you mean "Network"?`,
		native("Route", "a", "{}"):                          `kind "Route" is not known`,
		native("Network", "", "{}"):                         `metadata.name is required`,
		native("FloatingIP", "a", "{balancer: b}"):          `unknown field "balancer"`,
		native("Subnet", "a", "{cidr: 10.0.0.0/8}"):         `network is required`,
		rule(`{remoteGroup: ""}`):                           `rules[0].remoteGroup is empty`,
		rule(`{remoteGroup: {existing: {}}}`):               `rules[0].remoteGroup.existing names nothing`,
		rule(`{remoteGroup: {existing: {tags: []}}}`):       `rules[0].remoteGroup.existing names nothing`,
		rule(`{protocol: tcp}, {remoteIPPrefix: 10.0.0/8}`): `a.yaml:4:50: SecurityGroup/a: rules[1].remoteIPPrefix[0]: "10.0.0/8" is not an address range`,
		network("a") + "mtu: 1400":                          `a.yaml:5:1: Network/a: unknown field "mtu" in the document; it belongs under spec`,
		network("a") + "policy: {drift: undo}":              `a.yaml:5:17: Network/a: policy.drift: "undo" is not one of`,
		network("a") + "existing: b":                        `give existing or spec, not both`,
		network("a") + "spec: {}":                           `a.yaml:5:1: Network/a: the key "spec" is repeated; it is first at line 4, column 1`,
		network("a") + "---\n" + network("a"):               `a.yaml:8:18: Network/a: it is already defined at a.yaml:1:1`,
		network("a") + "policy:\n\tpaused: true":            `a.yaml:6: the line is indented with a tab`,
		network("a") + "cloud: a: b":                        `a.yaml:5: not valid YAML: mapping values are not allowed`,
		network("a") + "cloud: [a\nb: c":                    `a.yaml:5: not valid YAML: did not find expected ',' or ']'`,
		network("a") + "cloud: \x01":                        `a.yaml:5: not valid YAML: control characters`,
		network("a") + "cloud: caf\xe9":                     `a.yaml: line 5 is not UTF-8`,
		network("a") + "<<<<<<< HEAD\na: b\n=======\n":      `a.yaml:5: the file holds the marks of a merge conflict`,
		"kind: Network":                                     `a.yaml:1:1: the document has no apiVersion`,
		"apiVersion: v1\nkind: secret":                      `kind "secret" is not known; did you mean "Secret"?`,
		"```yaml\n" + network("a"):                          "a.yaml:1: the line is a Markdown code fence",
		"kind:\u00a0Network\n" + network("a"):               "a.yaml:1: a colon is followed by a no-break space",
		"just words":                                        `the document has no apiVersion`,
	} {
		got := files{"a.yaml": text}.errors(".")
		assert.Contains(t, got, want)
		assert.LessOrEqual(t, strings.Count(got, "\n"), strings.Count(text, "{{"), got)
	}
	assert.Contains(t, files{"a.json": "{\n\t\"kind\": \"Network\",\n}"}.errors("."), "a.json:3:1: not valid JSON")
	assert.Contains(t, files{"a.json": `{"kind": [`}.errors("."), "the file ends too early")
}

func TestAllErrorsComeAtOnceAndNoneIsFalse(t *testing.T) {
	repository := files{
		"a.yaml": native("Network", "a", "{mut: 1, mtu: 5}"),
		"b.yaml": native("Subnet", "b", "{network: a, cidr: 10.0.0.0/24, router: missing}"),
		"c.yaml": native("Subnet", "c", "{network: [a], cidr: 10.0.1.0/24}"),
	}
	lines := strings.Split(repository.errors("."), "\n")
	require.Len(t, lines, 4)
	for i, want := range []string{`"mut"`, "minimum of 68", `b.yaml:4:47: Subnet/b: router "missing" is not defined`, "network must be a single value or a mapping"} {
		assert.Contains(t, lines[i], want)
	}

	repository = files{"a.yaml": network("a") + "\t", "b.yaml": native("Subnet", "b", "{network: a, cidr: 10.0.0.0/24}")}
	repository["a.yaml"] += "{"
	assert.NotContains(t, repository.errors("."), "b.yaml")
}

func TestANearMissOfOurAPIVersionIsAnErrorAndAnotherGroupAWarning(t *testing.T) {
	with := func(version string) files {
		return files{"a.yaml": strings.Replace(network("a"), "osgitops/v1", version, 1)}
	}
	for _, version := range strings.Fields("osgitops/v3 OSGitOps/v1 osgitops osgitop/v1 os-gitops.io/v1 v1 gitops/v1 openstack.k-orc.cloud/v1 openstack.korc.cloud/v1alpha1") {
		assert.Contains(t, with(version).errors("."), "a.yaml:1:13: Network/a: apiVersion", version)
	}
	for typo, meant := range map[string]string{"osgitop/v1": "v1", "OSGitOps/V1": "v1", "osgitop/v2": "v2", "osgitops/v3": "v2", "osgitops": "v2"} {
		assert.Contains(t, with(typo).errors("."), `did you mean "osgitops/`+meant+`"?`, typo)
	}
	assert.Contains(t, with("").errors("."), `add "apiVersion: osgitops/v2"`)
	manifests, problems := with("config.openshift.io/v1").loadWith(".", manifest.Options{})
	assert.Empty(t, manifests)
	assert.Contains(t, problems.Error(), `a.yaml:1:1: warning: skipped "Network" of "config.openshift.io/v1"`)
	assert.Contains(t, files{"a.yaml": "apiVersion: apps/v1\nkind: Deployment\n" + network("a")}.errors("."), "is a --- missing")
}

func TestManyWarningsHideNeitherAManifestNorAnError(t *testing.T) {
	text := strings.Repeat("--- {apiVersion: apps/v1, kind: Deployment}\n", 1100) + "---\n" + network("a") + "---\n" + native("Network", "b", "{mut: 1}")
	manifests, problems := files{"a.yaml": text}.loadWith(".", manifest.Options{})
	errs, _ := problems.Split()
	assert.Equal(t, []string{"a", "b"}, names(manifests))
	assert.Len(t, errs, 1)
}

func TestWhichFilesAreRead(t *testing.T) {
	repository := files{
		".osgitopsignore": "\ufeff*.tmp.yaml\r\ncloud/\r\n", "outside.yaml": "{", "shared/s.yaml": network("s"),
		"cloud/.osgitopsignore": "# drafts\ndrafts/*\n!drafts/ready.yaml\n/top.yaml\nelsewhere/\n",
		"cloud/a.yaml":          network("a"), "cloud/deep/er/top.yaml": network("b"), "cloud/drafts/ready.yaml": network("c"),
		"cloud/link": "-> ../shared", "cloud/again.yaml": "-> a.yaml", "cloud/elsewhere": "-> /etc",
		"cloud/top.yaml": "{", "cloud/drafts/d.yaml": "{", "cloud/x.tmp.yaml": "{", "cloud/.hidden.yaml": "{", "cloud/.github/ci.yml": "{", "cloud/README.md": "{",
	}
	assert.Equal(t, []string{"a", "b", "c", "s"}, names(repository.load(t, "cloud")))
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	for target, want := range map[string]string{
		"../../x": "leads out of the repository", "/etc": "leads out of the repository", "link": "form a loop",
		".": "which is a loop", "..": "which is a loop", "gone": "does not exist",
	} {
		assert.Contains(t, files{"cloud/link": "-> " + target}.errors("cloud"), want)
	}
	assert.Equal(t, "prod: the folder does not exist; check the path", files{"a.yaml": network("a")}.errors("prod"))

	for _, name := range []string{"sub", "sub/a.yaml"} {
		_, problems := manifest.Load(t.Context(), refusing{files{"sub/a.yaml": network("a")}.fs(), name}, ".", manifest.Options{})
		require.Len(t, problems, 1)
		assert.Regexp(t, "^"+name+": .*not fetched$", problems.Error())
	}
}

type refusing struct {
	fs.FS
	name string
}

func (r refusing) Open(name string) (fs.File, error) {
	if name == r.name {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("not fetched")}
	}
	return r.FS.Open(name)
}

func TestAFolderWithoutManifestsIsOnlyAWarning(t *testing.T) {
	manifests, problems := files{"README.md": "", "a.yaml": "# later"}.loadWith(".", manifest.Options{})
	assert.Empty(t, manifests)
	assert.Contains(t, problems.Error(), "warning: the folder holds no manifests")
}

func TestAFolderThatExpandsToNothingSaysSo(t *testing.T) {
	const text = "{apiVersion: osgitops/v2, kind: Network, forEach: [], metadata: {name: '${{ each.key }}'}}"
	manifests, problems := files{"a.yaml": text}.loadWith(".", manifest.Options{})
	assert.Empty(t, manifests)
	assert.Contains(t, problems.Error(), "warning: the folder's manifests expand to no resources")
}

func TestACancelledLoadGivesNoManifests(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	manifests, problems := manifest.Load(ctx, files{"a.yaml": network("a")}.fs(), ".", manifest.Options{})
	assert.Empty(t, manifests)
	assert.EqualError(t, problems, ".: context canceled")
}

func TestUserDataComesFromTheManifestOrAFile(t *testing.T) {
	const binary, config = "\x1f\x8b\x00\xff\r\n", "#cloud-config\nusers: [a]\n"
	all := files{
		"cloud/a.yaml": machine("a", "hello"), "cloud/b/b.yaml": machine("b", "{file: ../../boot.gz}"), "boot.gz": binary,
		"cloud/c.yaml": machine("c", "{file: init.yaml}"), "cloud/init.yaml": config,
	}.load(t, "cloud")
	require.Len(t, all, 3)
	for i, content := range []string{"hello", binary, config} {
		var want resource.Payload
		want.Fill(content)
		want.File = userData(all[i]).File
		assert.Equal(t, want, userData(all[i]))
	}

	large := strings.Repeat("x", manifest.MaxPayload+1)
	for value, want := range map[string]string{
		"{file: ../x}": "leads out of the repository", "{file: /etc/passwd}": "leads out of the repository", "{file: out}": "leads out of the repository",
		"{file: gone}": `a.yaml:4:84: Machine/a: userData: cannot read "gone": file does not exist`, "{file: .}": "it is a folder",
		"{file: large}": "49149 bytes that Nova takes", large: "49149 bytes that Nova takes", "{file: a, secret: b}": "must be one of", "{}": "must be one of",
		"{file: a.yaml}": "holds manifests and is also named as user data", "{file: sealed}": "it is encrypted by SOPS",
	} {
		assert.Contains(t, files{"a.yaml": machine("a", value), "large": large, "out": "-> ../x", "sealed": fixture(t, "values.yaml")}.errors("."), want)
	}
}

func TestLimitsAreRefusedClearly(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", strings.Repeat(" ", 8<<20+1), "larger than the limit of 8 MiB"},
		{"a.yaml", strings.Repeat("[", 1<<20), "nested more than 100 deep"},
		{"a.json", strings.Repeat("[", 1<<20), "nested more than 100 deep"},
		{"a.yaml", strings.Repeat("- ", 101) + "a", "nested more than 100 deep"},
		{"a.yaml", "a: &a " + strings.Repeat("[", 60) + strings.Repeat("]", 60) + "\nb: " + strings.Repeat("[", 60) + "*a" + strings.Repeat("]", 60), "nested more than 100 deep"},
		{"a.yaml", "[" + strings.Repeat("a,", 1<<20), "more than 200000 values"},
		{"a.yaml", strings.Repeat("--- ["+strings.Repeat("a,", 50_000)+"]\n", 5), "more than 200000 values"},
		{"a.json", `"ENC[AES256_GCM," ` + strings.Repeat("1 ", 1<<20), "more than 200000 values"},
		{"a.yaml", strings.Repeat("%TAG !a! b\n", 1000), "remove the %TAG lines"},
		{"a.yaml", laughs, "far larger than it is written"},
		{"a.yaml", strings.Repeat("--- a\n", 5000), "the rest of the file was not read"},
	} {
		assert.Contains(t, files{c.name: c.text}.errors("."), c.want)
	}
}

func estate(resources, perFile int) files {
	repository := files{}
	for i := 0; i < resources; i += perFile {
		var text strings.Builder
		for j := i; j < min(i+perFile, resources); j++ {
			text.WriteString("---\n" + native("Port", fmt.Sprint("port-", j), "\n  network: web\n  securityGroups: [web, ssh]\n  addresses:\n    - subnet: web\n  tags: [a]"))
		}
		repository[fmt.Sprint(i, ".yaml")] = text.String()
	}
	return repository
}

func TestTooManyResourcesAreRefused(t *testing.T) {
	many := strings.Repeat(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`, 25_001)
	assert.Equal(t, ".: there are more than the limit of 50000 resources", files{"a.json": many, "b.json": many}.errors("."))
}

func TestARevisionFullOfErrorsIsRefusedWithOneOfThem(t *testing.T) {
	repository := files{}
	for i := range 60 {
		repository[fmt.Sprint(i, ".yaml")] = strings.Repeat("--- a\n", 1000)
	}
	assert.Regexp(t, `^\.: it has 50000 errors or more, such as: \d+\.yaml:\d+`, repository.errors("."))
}

func BenchmarkLoadTenThousand(b *testing.B) {
	fsys, o := estate(10_000, 100).fs(), manifest.Options{Kinds: compose.Catalog()}
	for b.Loop() {
		manifests, problems := manifest.Load(b.Context(), fsys, ".", o)
		require.Empty(b, problems)
		require.Len(b, manifests, 10_000)
	}
}
