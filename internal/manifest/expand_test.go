package manifest_test

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// v2 is a manifest of five lines, and more for what stands beside its spec. Its name starts on line 3, at column 18, and its
// spec on line 4, at column 7.
func v2(kind, name, spec string, beside ...string) string {
	return fmt.Sprintf("apiVersion: osgitops/v2\nkind: %s\nmetadata: {name: %s}\nspec: %s\n%s---\n", kind, name, spec, strings.Join(append(beside, ""), "\n"))
}

func described(name, description string, beside ...string) string {
	return v2("Network", name, fmt.Sprintf("{description: %q}", description), beside...)
}

const tiny = "flavor: small, image: debian, network: {existing: shared}"

// expanded returns the resources of a folder, which must be valid, by their keys.
func (f files) expanded(t *testing.T, dir string) map[string]*resource.Resource {
	t.Helper()
	resources, problems := compose.Expand(f.load(t, dir), compose.Clouds{Any: true})
	require.Empty(t, problems.Error())
	byKey := map[string]*resource.Resource{}
	for _, r := range resources {
		byKey[r.Key.String()] = r
	}
	return byKey
}

// shown returns the specs of the manifests in a folder, one to a line.
func (f files) shown(t *testing.T, dir string) (lines []string) {
	t.Helper()
	f.expanded(t, dir)
	for _, m := range f.load(t, dir) {
		lines = append(lines, m.Key.String()+" "+resource.Show(m.Spec))
	}
	return lines
}

func bootText(r *resource.Resource) (text string) {
	resource.EachPayload(r.Spec, func(p *resource.Payload, _ resource.Place) { text = string(p.Text) })
	return text
}

func TestAnExpressionThatIsAWholeTextKeepsItsType(t *testing.T) {
	values := v2("Values", "site", `{mtu: 1400, up: false, tags: [a, b], version: 22.10, mode: 0755, half: 0.5, next: "${{ Values.site.mtu + 1 }}"}`)
	assert.Equal(t, []string{"Network/n {adminStateUp: false, description: 22.10 0755 1 1401, mtu: 1400, tags: [a, b]}"}, files{"a.yaml": v2("Network", "n",
		`{mtu: "${{ Values.site.mtu }}", adminStateUp: "${{ Values.site.up }}", tags: "${{ Values.site.tags }}", name: "${{ null }}",
    description: "${{ Values.site.version }} ${{ Values.site.mode }} ${{ Values.site.half * 2.0 }} ${{ Values.site.next }}"}`), "z.yaml": values}.shown(t, "."))
}

func TestAValueStaysOneText(t *testing.T) {
	for _, value := range []string{"x\nkind: Server", "a, mtu: 1}", "${{ 1 + 1 }}", "*alias", "null", "x\n---\napiVersion: osgitops/v1"} {
		escaped := strings.ReplaceAll(value, "${{", "${{ '${{' }}")
		repository := files{"a.yaml": v2("Values", "v", fmt.Sprintf("{text: %q}", escaped)) + described("n", "${{ Values.v.text }}")}
		assert.Equal(t, []string{"Network/n {description: " + value + "}"}, repository.shown(t, "."))
	}
}

func TestOnlyV2AndTemplatesAreEvaluated(t *testing.T) {
	const text = "${{ (self.name) }} ${HOME} {{ v }}"
	repository := files{"init.yaml": text, "a.yaml": machine("old", `"`+text+`"`) + "---\n" +
		v2("Machine", "inline", "{"+tiny+`, userData: "`+text+`"}`) + v2("Machine", "file", "{"+tiny+", userData: {file: init.yaml}}") +
		v2("Machine", "template", "{"+tiny+", userData: {template: init.yaml}}") + v2("Machine", "secret", "{"+tiny+", userData: {secret: s}}") +
		v2("Secret", "s", `{stringData: {value: "${{ not CEL"}}`)}
	all := repository.expanded(t, ".")
	for name, want := range map[string]string{
		"old": text, "file": text, "inline": "inline ${HOME} {{ v }}", "template": "template ${HOME} {{ v }}", "secret": "${{ not CEL",
	} {
		assert.Equal(t, want, bootText(all["Server/"+name]), name)
	}
}

func TestATemplateIsNoManifestAlsoWhileItsUserIsLeftOut(t *testing.T) {
	repository := files{"init.yaml": "hostname: x", "a.yaml": described("n", "") + v2("Machine", "m", "{"+tiny+", userData: {template: init.yaml}}", "when: false")}
	assert.Equal(t, []string{"n"}, names(repository.load(t, ".")))
}

func TestForEachAndWhenDecideWhichManifestsThereAre(t *testing.T) {
	for loop, want := range map[string][]string{
		`{b: 2, a: 1, skip: 3}`:      {"Network/n-a {description: 1}", "Network/n-b {description: 2}"},
		`[y, skip, 7]`:               {"Network/n-y {description: y}", "Network/n-7 {description: 7}"},
		`"${{ lists.range(1) }}"`:    {"Network/n-0 {description: 0}"},
		`"${{ {'k': 'value'} }}"`:    {"Network/n-k {description: value}"},
		`["${{ 'a' + 'b' }}", skip]`: {"Network/n-ab {description: ab}"},
	} {
		repository := files{"a.yaml": described(`"n-${{ each.key }}"`, "${{ each.value }}", "forEach: "+loop, "when: ${{ each.key != 'skip' }}")}
		assert.Equal(t, want, repository.shown(t, "."), loop)
	}
}

func TestSelfIsEachMachineOfAGroup(t *testing.T) {
	all := files{"init": "${{ self.name }}", "a.yaml": v2("MachineGroup", "g", `{replicas: 2, firstIndex: 1, template: {`+tiny+`, userData: {template: init},
    ports: [{addresses: [{ip: "${{ cidrHost('10.0.0.0/24', 10 + self.index) }}"}]}]}}`)}.expanded(t, ".")
	assert.Nil(t, all["Machine/g-0"])
	for _, i := range []string{"1", "2"} {
		assert.Equal(t, "g-"+i, bootText(all["Server/g-"+i]))
		assert.Contains(t, resource.Show(all["Port/g-"+i+"-0"].Spec), "ip: 10.0.0.1"+i)
	}
}

func TestATemporaryMachineHasTheNextIndex(t *testing.T) {
	group := func(list string) files {
		return files{"a.yaml": v2("MachineGroup", "g", `{replicas: 2, maxSurge: 1, template: {`+tiny+`, userData: "${{ self.name }} ${{ `+list+`[self.index] }}"}}`)}
	}
	assert.Equal(t, "g-surge-0 c", bootText(group("['a', 'b', 'c']").expanded(t, ".")["Server/g-surge-0"]))
	assert.Contains(t, group("['a', 'b']").errors("."), "this is for g-surge-0, which maxSurge adds with the next self.index")
}

const tier = `
  params:
    cidr: {type: string}
    note: {type: string, default: "of ${{ stack.name }}"}
    extra: {type: string, default: null}
  resources:
    - {kind: Network, metadata: {name: "${{ stack.name }}"}, spec: {description: "${{ params.note }}"}}
    - kind: Subnet
      metadata: {name: "${{ stack.name }}-a"}
      policy: {onDelete: delete}
      spec: {network: "${{ stack.name }}", cidr: "${{ params.cidr }}"}
    - {kind: Router, metadata: {name: "${{ params.extra }}"}, when: "${{ params.extra != null }}"}
  outputs:
    subnet: ${{ stack.name }}-a
    id: ${{ Network[stack.name].id }}`

func TestAStackExpandsToOrdinaryManifests(t *testing.T) {
	outer := v2("Module", "site", `{resources: [{kind: Stack, metadata: {name: "${{ stack.name }}-in"}, spec: {module: tier, params: {cidr: 10.0.0.0/24}}}],
    outputs: {subnet: "${{ Stack[stack.name + '-in'].subnet }}"}}`)
	repository := files{"z.yaml": v2("Module", "tier", tier) + outer, "a.yaml": v2("Port", "p", `{addresses: [{subnet: "${{ Stack.shop.subnet }}"}]}`) +
		v2("Stack", "shop", "{module: site}", "policy: {onDelete: keep, renamedFrom: old, ignoreFields: [mtu]}", "cloud: other")}
	repository["a.yaml"] = strings.Replace(repository["a.yaml"], "spec: {addresses", "cloud: other\nspec: {addresses", 1)
	assert.ElementsMatch(t, []string{
		"Port/p {addresses: [{subnet: shop-in-a}]}", "Network/shop-in {description: of shop-in}", "Subnet/shop-in-a {cidr: 10.0.0.0/24, network: shop-in}",
	}, repository.shown(t, "."))
	all := repository.expanded(t, ".")
	assert.Equal(t, resource.Policy{OnDelete: "keep", RenamedFrom: "old-in", IgnoreFields: []string{"mtu"}}, all["Network/shop-in"].Policy)
	assert.Equal(t, resource.Policy{OnDelete: "delete", RenamedFrom: "old-in-a"}, all["Subnet/shop-in-a"].Policy)
	assert.Equal(t, "other", all["Subnet/shop-in-a"].Key.Cloud)
}

func TestNamesInExpressionsFollowKustomize(t *testing.T) {
	base := v2("Values", "site", "{count: 1, up: true, quoted: '2'}") + v2("Module", "tier", tier) + v2("Secret", "db", "{stringData: {password: x}}") +
		v2("Stack", "shop", "{module: tier, params: {cidr: 10.0.0.0/24, extra: fixed}}", "policy: {renamedFrom: store}") +
		v2("Machine", "db", "{flavor: small, image: debian, subnet: shop-a}") +
		v2("MachineGroup", `"${{ each.key }}"`, `{replicas: "${{ Values.site.up ? Values.site.count + 1 : 0 }}", template: {flavor: small, image: debian,
    subnet: "${{ Stack.shop.subnet }}", description: "${{ self.name + Values.site.quoted }}",
    userData: "${{ Machine.db.address }} ${{ Port['db-0'].id }} ${{ Stack.shop.id }} ${{ Secret.db.password }}"}}`, "forEach: [web]")
	repository := files{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": base}
	for _, name := range []string{"one", "two"} {
		repository[name+"/kustomization.yaml"] = "resources: [../base]\nnamePrefix: " + name + "-\nnameSuffix: -x\npatches: [{path: values.yaml}]"
		repository[name+"/values.yaml"] = v2("Values", "site", "{count: 2}")
	}
	repository["all/kustomization.yaml"] = "resources: [../one, ../two]"
	all := repository.expanded(t, "all")
	for _, name := range []string{"one", "two"} {
		server := all["Server/"+name+"-web-x-2"]
		require.NotNil(t, server, name)
		assert.Equal(t, fmt.Sprintf("[Port/%s-db-x-0 Network/%[1]s-shop-x]", name), fmt.Sprint(server.Sources))
		assert.Contains(t, resource.Show(server.Spec), "description: "+name+"-web-x-22")
		assert.Contains(t, resource.Show(all["Port/"+name+"-web-x-2-0"].Spec), "subnet: "+name+"-shop-x-a")
		assert.Equal(t, name+"-store-x-a", all["Subnet/"+name+"-shop-x-a"].Policy.RenamedFrom)
		assert.NotNil(t, all["Router/"+name+"-fixed-x"], "a name that a module writes out gets the prefix, as it did outside the module")
	}
}

func TestASeedStandsForANameUnderKustomizeToo(t *testing.T) {
	module := v2("Module", "m", `{params: {seed: {default: "${{ stack.name }}"}},
  resources: [{kind: Secret, metadata: {name: "${{ stack.name }}-x"}, spec: {seed: "${{ params.seed }}-x", generate: {a: {type: ssh}}}}]}`)
	repository := files{"kustomization.yaml": "resources: [a.yaml]\nnamePrefix: st-\nnameSuffix: -z", "a.yaml": module + v2("Stack", "same", "{module: m}") +
		v2("Secret", "new", "{seed: old, generate: {a: {type: ssh}}}") + v2("Stack", "now", "{module: m, params: {seed: was}}", "policy: {renamedFrom: was}")}
	seeds := map[string]string{}
	for _, m := range repository.load(t, ".") {
		seeds[m.Key.Name] = m.Spec.(*compose.Secret).Seed
	}
	assert.Equal(t, map[string]string{"st-new-z": "st-old-z", "st-now-z-x": "st-was-x-z", "st-same-z-x": "st-same-x-z"}, seeds)
}

func TestUserDataThatOnlyLooksEvaluatedGetsAWarning(t *testing.T) {
	for userData, want := range map[string]string{
		"{file: ours}":                          `"${{ Secret.…", which reaches the server as it is written; to have it evaluated, write template in place of file`,
		"{template: terraform}":                 `"${ Secret.…", which reaches the server as it is written; an expression is written ${{ … }}`,
		`"{{ self.name }} ${{ self.address }}"`: `"{{ self.…"`,
		"ours":                                  "is the name of a file",
		"{template: ours}":                      "",
		"{file: shell}":                         "",
		`"${{ '${{' }} Secret.s.a }}"`:          "",
	} {
		_, problems := files{
			"ours": "${{ Secret.s.a }}", "terraform": "${ Secret.s.a }", "shell": "${HOME} ${Array[0]} {{ ds.meta_data }} ${{ github.sha }}",
			"a.yaml": v2("Machine", `"${{ each.key }}"`, "{"+tiny+", userData: "+userData+"}", "forEach: [a, b]"),
		}.loadWith(".", manifest.Options{})
		if want == "" {
			assert.Empty(t, problems, userData)
		} else if assert.Len(t, problems, 1, userData) {
			assert.True(t, problems[0].Warning)
			assert.Contains(t, problems[0].Message, want)
		}
	}
}

func TestAnExpressionDependsOnThePartThatHasTheValue(t *testing.T) {
	estate := v2("Machine", "db", "{"+tiny+", floatingIP: true, volumes: [{name: data, size: 1}]}") +
		v2("MachineGroup", "g", "{replicas: 2, template: {"+tiny+"}}") + v2("Cluster", "k", "{cidr: 10.1.0.0/24}") +
		v2("LoadBalancer", "lb", "{subnet: k, floatingIP: true}") + "apiVersion: osgitops/v2\nkind: Server\nmetadata: {name: theirs}\nexisting: theirs\n---\n"
	for source, want := range map[string]string{
		"Machine.db.address + Server.db.addresses[0]": "[Port/db-0]",
		"Machine.db.id":                                     "[Server/db]",
		"Machine.db.name + Network.k.name":                  "[]",
		"Machine.db.floatingIP + Port['db-0'].floatingIP":   "[FloatingIP/db]",
		"Machine.db.volumes.data.id":                        "[Volume/db-data]",
		"Machine.db.ports[0].macAddress":                    "[Port/db-0]",
		"MachineGroup.g.machines.map(m, m.address)":         "[Port/g-0-0 Port/g-1-0]",
		"has(Machine['g-0'].floatingIP)":                    "[]",
		"Cluster.k.endpoint":                                "[FloatingIP/k-api]",
		"Subnet.k.cidr + Router.k.externalAddress":          "[Subnet/k Router/k]",
		"LoadBalancer.lb.floatingIP":                        "[FloatingIP/lb]",
		"LoadBalancer.lb.address":                           "[LoadBalancer/lb]",
		"Server.theirs.address + Server.theirs.name":        "[Server/theirs]",
		"false ? Machine.absent.address : Subnet.k.gateway": "[Subnet/k]",
	} {
		all := files{"a.yaml": estate + v2("Output", "o", fmt.Sprintf(`{value: "${{ %s }}"}`, source))}.expanded(t, ".")
		assert.Equal(t, want, fmt.Sprint(all["Output/o"].Sources), source)
	}
}

func badInput() map[string]string {
	db := v2("Machine", "db", "{"+tiny+"}")
	secret := v2("Secret", "s", "{generate: {password: {type: password}, deploy: {type: ssh}}}")
	values := v2("Values", "site", "{replicas: 3, list: [a]}")
	module := v2("Module", "tier", tier)
	with := func(fields string) string { return v2("Machine", "web", "{"+fields+", "+tiny+"}") }
	rule := func(prefix string) string {
		return v2("SecurityGroup", "g", `{rules: [{remoteIPPrefix: "${{ `+prefix+` }}"}]}`) + db
	}
	return map[string]string{
		"an unknown name":                    described("n", "a ${{ Valeus.site }}"),
		"an unknown resource":                described("n", "${{ Machine.bd.address }}") + db,
		"an unknown attribute":               described("n", "${{ Machine.db.adress }}") + db,
		"an unknown attribute in a loop":     described("n", "${{ Machine.db.ports.map(p, p.adress)[0] }}") + db,
		"an unknown value":                   described("n", "${{ Values.site.replica }}") + values,
		"unknown values":                     described("n", "${{ Values.sight.replicas }}") + values,
		"a name with a dash":                 described("n", "${{ Machine.web-0.address }}"),
		"a fault in a copy that is not made": described("n", "${{ 1 + }}", "when: false"),
		"a fault in a block":                 v2("Network", "n", "\n  description: |\n    ${{ '${{' }} first\n    then ${{ 1 +\n      oops }}"),
		"a fault in a template":              with("userData: {template: init}") + db,
		"an open expression":                 described("n", "ab ${{ 1"),
		"no quotes in braces":                v2("Network", "n", "{description: ${{ 1 }}}"),
		"no quotes in brackets":              v2("Network", "n", "\n  tags: [a, ${{ 1 }}]"),
		"no quotes around a colon":           v2("Network", "n", "\n  description: ${{ true ? 'a' : 'b' }}"),
		"a wrong type for a field":           v2("Network", "n", `{mtu: "${{ Values.site.list }}"}`) + values,
		"a wrong type for an operation":      described("n", "${{ Machine.db.address + Values.site.replicas }}") + db + values,
		"a list in a text":                   described("n", "at ${{ Machine.db.addresses }}") + db,
		"a list for a text":                  described("n", "${{ Machine.db.addresses }}") + db,
		"an ID for an address":               rule("Machine.db.id"),
		"rules that the cloud counts":        rule("Machine.db.addresses"),
		"rules that Git has emptied":         rule("[]"),
		"a cycle":                            with(`metadata: {a: "${{ Machine.db.id }}"}`) + v2("Machine", "db", `{userData: "${{ Machine.web.id }}", `+tiny+"}"),
		"a cycle in values":                  v2("Values", "v", `{a: "${{ Values.v.b }}", b: "${{ Values.v.a }}"}`) + described("n", "${{ Values.v.b }}"),
		"a cloud value in a name":            described(`"n-${{ Machine.db.address }}"`, "") + db,
		"a cloud value in spec.name":         v2("Network", "n", `{name: "${{ Machine.db.id }}"}`) + db,
		"a cloud value in a reference":       with(`keypair: "${{ Machine.db.id }}"`) + db,
		"a cloud value in a number":          v2("Network", "n", `{mtu: "${{ size(Machine.db.addresses) }}"}`) + db,
		"a cloud value in when":              described("n", "", "when: ${{ Machine.db.address != '' }}") + db,
		"a cloud value in forEach":           described("n", "", "forEach: ${{ Machine.db.addresses }}") + db,
		"a cloud value in values":            v2("Values", "v", `{a: "${{ Machine.db.id }}"}`) + db,
		"no floating IP":                     described("n", "${{ Machine.db.floatingIP }}") + db,
		"a secret in metadata":               with(`metadata: {a: "x${{ Secret.s.password.size() }}"}`) + secret,
		"a secret in an output":              v2("Output", "o", `{value: ["${{ Secret.s.deploy }}"]}`) + secret,
		"a secret through a parameter":       v2("Stack", "a", `{module: tier, params: {cidr: 10.0.0.0/24, note: "${{ Secret.s.password }}"}}`) + module + secret,
		"an unknown key of a secret":         with(`userData: "${{ Secret.s.pasword }}"`) + secret,
		"a renamed secret":                   v2("Secret", "s", "{generate: {a: {type: password}}}", "policy: {renamedFrom: old}"),
		"a renamed stack with a secret":      v2("Stack", "b", "{module: m}", "policy: {renamedFrom: a}") + v2("Module", "m", `{resources: [{kind: Secret, metadata: {name: "${{ stack.name }}"}, spec: {generate: {a: {type: ssh}}}}]}`),
		"two secrets with one seed":          v2("Secret", `"${{ each.key }}"`, "{seed: old, generate: {a: {type: ssh}}}", "forEach: [a, b]"),
		"a misspelt forEach":                 described(`"${{ each.key }}"`, "", "for_each: [a]"),
		"a short password":                   v2("Secret", "s", "{generate: {a: {type: password, length: 3}}}"),
		"a key that is there twice":          v2("Secret", "s", "{stringData: {a: b}, generate: {a: {type: ssh}}}"),
		"an emptied forEach":                 described("n", "", "forEach:"),
		"an emptied when":                    described("n", "", "when:"),
		"a forEach that gives one name":      described("n", "", "forEach: [a, b]"),
		"a key of an entry that has none":    described(`"${{ each.key }}"`, "", "forEach: [{a: b}]"),
		"each without forEach":               described("n", "${{ each.key }}"),
		"an index outside a group":           with(`description: "${{ self.index }}"`),
		"one address for a whole group":      v2("MachineGroup", "g", `{replicas: 2, template: {description: "${{ self.name }}", ports: [{addresses: [{ip: 10.0.0.5}]}], `+tiny+"}}"),
		"a module that uses itself":          v2("Stack", "a", "{module: m}") + v2("Module", "m", `{resources: [{kind: Stack, metadata: {name: "${{ stack.name }}x"}, spec: {module: m}}]}`),
		"two stacks that make one name":      v2("Stack", `"${{ each.key }}"`, "{module: tier, params: {cidr: 10.0.0.0/24, extra: r}}", "forEach: [a, b]") + module,
		"an unknown module":                  v2("Stack", "a", "{module: teir}") + module,
		"an emptied module":                  v2("Stack", "a", "{module: m}") + v2("Module", "m", "{resources: }"),
		"a missing parameter":                v2("Stack", "a", "{module: tier}") + module,
		"an unknown parameter":               v2("Stack", "a", "{module: tier, params: {cidr: 10.0.0.0/24, not: x}}") + module,
		"a parameter of the wrong type":      v2("Stack", "a", "{module: tier, params: {cidr: 24}}") + module,
		"a parameter that is not used":       v2("Stack", "a", `{module: m, params: {p: "${{ Machine.bd.id }}"}}`) + v2("Module", "m", "{params: {p: {}}, resources: [{kind: Network, metadata: {name: n}}]}") + db,
		"a schema that is not valid":         v2("Module", "m", "{params: {a: {type: text}}, resources: []}"),
		"a schema that reaches for a file":   v2("Module", "m", "{params: {a: {$ref: 'file:///etc/passwd'}}, resources: []}"),
		"a fault inside a module":            v2("Stack", "a", "{module: tier, params: {cidr: wrong}}") + module,
		"a computed kind":                    v2(`"${{ 'Network' }}"`, "n", "{}"),
		"a computed output":                  v2("Output", "o", `"${{ {'value': 1} }}"`),
		"a computed resource":                v2("Module", "m", `{resources: ["${{ {'kind': 'Network'} }}"]}`),
		"values in v1":                       native("Values", "v", "{}"),
		"forEach in v1":                      network("n") + "forEach: [a]",
		"a template in v1":                   machine("m", "{template: init}"),
		"an encrypted value":                 v2("Values", "v", "{a: 'ENC[AES256_GCM,data:x]'}"),
	}
}

func TestBadInputIsExplainedOnceAndInItsPlace(t *testing.T) {
	var got strings.Builder
	for _, name := range slices.Sorted(maps.Keys(badInput())) {
		repository := files{"a.yaml": badInput()[name], "init": "#cloud-config\nhost: é ${{ Machine.db.address }} ${{ Machine.dv.address }}\n"}
		errs := repository.errors(".")
		assert.Regexp(t, `^(a\.yaml|init):\d+:\d+: .+$`, errs, name)
		fmt.Fprintf(&got, "# %s\n%s\n", name, errs)
	}
	const file = "testdata/expression-errors.txt"
	if os.Getenv("UPDATE") != "" {
		require.NoError(t, os.WriteFile(file, []byte(got.String()), 0o600))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(want), got.String(), "if this is meant, run make docs UPDATE=1")
}

// excessive holds revisions that pass a limit, each in another way.
func excessive() map[string]string {
	loop := func(n int) string { return fmt.Sprintf("forEach: ${{ lists.range(%d) }}", n) }
	const each = `"n${{ each.key }}"`
	nested := ""
	for level := range 6 {
		nested += v2("Module", fmt.Sprint("m", level), fmt.Sprintf(`{resources: [{kind: Stack, forEach: "${{ lists.range(30) }}",
    metadata: {name: "${{ stack.name }}-${{ each.key }}"}, spec: {module: m%d}}]}`, level+1))
	}
	var doubling, distinct []string
	for i := range 50 {
		doubling = append(doubling, fmt.Sprintf(`v%d: ["${{ Values.v.v%d }}", "${{ Values.v.v%[2]d }}"]`, i, i+1))
	}
	for i := range 30_000 {
		distinct = append(distinct, fmt.Sprintf("${{ [%d].map(a, a) }}", i))
	}
	db := v2("Machine", "db", "{"+tiny+"}")
	return map[string]string{
		"entries":         described(each, "", loop(200_000)),
		"machines":        v2("Machine", each, "{"+tiny+"}", loop(49_000)),
		"stacks":          v2("Stack", "s", "{module: m0}") + nested + v2("Module", "m6", "{resources: []}"),
		"stacks of loops": v2("Stack", each, "{module: m}", loop(4000)) + v2("Module", "m", `{resources: [{kind: Network, forEach: "${{ lists.range(4000) }}", metadata: {name: x}}]}`),
		"conditions":      described(each, "", loop(40_000), "when: ${{ lists.range(20000).all(i, i >= 0) && false }}"),
		"results":         v2("Network", each, `{tags: "${{ lists.range(9000).map(i, 't' + string(each.key)) }}"}`, loop(40_000)),
		"shared results":  v2("Subnet", each, `{network: {existing: n}, cidr: 10.0.0.0/24, dnsNameservers: "${{ lists.range(9000).map(i, '10.0.0.1') }}"}`, loop(40_000)),
		"texts":           v2("Server", each, `{flavor: a, image: b, userData: "${{ each.key }}`+strings.Repeat("x", 48_000)+`"}`, loop(40_000)),
		"replicas":        v2("MachineGroup", "g", `{replicas: 12000, template: {`+tiny+`, userData: "${{ self.name }}`+strings.Repeat("x", 48_000)+`"}}`),
		"doubling":        v2("Values", "v", "{"+strings.Join(doubling, ", ")+", v50: x}"),
		"expressions":     described("n", strings.Join(distinct, "")),
		"cloud values":    described(each, "${{ lists.range(20000).map(i, Machine.db.address)[each.key] }}", loop(10_000)) + db,
		"a parameter":     v2("Stack", each, `{module: m, params: {p: "${{ lists.range(9000) }}"}}`, loop(4000)) + v2("Module", "m", "{params: {p: {items: {minimum: 0}}}, resources: []}"),
	}
}

func TestARevisionPastTheLimitsIsRefused(t *testing.T) {
	for name, text := range excessive() {
		errs := files{"a.yaml": text}.errors(".")
		assert.Regexp(t, `^a\.yaml:\d+:\d+: .*the limit of`, errs, name)
		assert.Less(t, len(errs), 1000, name)
	}
}

// BenchmarkRefusal also reports how far the heap has grown, which is meaningful if each case runs in a process of its own.
func BenchmarkRefusal(b *testing.B) {
	for name, text := range excessive() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.Contains(b, files{"a.yaml": text}.errors("."), "limit")
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "MB")
		})
	}
}

// BenchmarkForEach validates 10,000 ports from one forEach with five expressions each, and the same ports written out.
func BenchmarkForEach(b *testing.B) {
	const count = 10_000
	port := func(name, description, tag, ip, up string, beside ...string) string {
		return v2("Port", name, fmt.Sprintf("{network: net, description: %s, tags: [%s], addresses: [{ip: %s}], adminStateUp: %s}", description, tag, ip, up), beside...)
	}
	var written strings.Builder
	for i := range count {
		written.WriteString(port(fmt.Sprint("p", i), fmt.Sprintf("port %d of shop", i), fmt.Sprint("rack-", i%40), fmt.Sprintf("10.0.%d.%d", i/256, i%256), fmt.Sprint(i%2 == 0)))
	}
	loop := v2("Values", "site", "{name: shop, cidr: 10.0.0.0/16}") + port(`"p${{ each.key }}"`, `"${{ 'port ' + string(each.key) + ' of ' + Values.site.name }}"`,
		`"rack-${{ each.value % 40 }}"`, `"${{ cidrHost(Values.site.cidr, each.value) }}"`, `"${{ each.value % 2 == 0 }}"`, fmt.Sprintf("forEach: ${{ lists.range(%d) }}", count))
	var specs []string
	for name, text := range map[string]string{"written": written.String(), "forEach": loop} {
		b.Run(name, func(b *testing.B) {
			var resources []*resource.Resource
			for b.Loop() {
				manifests, _ := files{"a.yaml": described("net", "") + text}.loadWith(".", manifest.Options{Keyless: true})
				resources, _ = compose.Expand(manifests, compose.Clouds{})
			}
			require.Len(b, resources, count+1)
			specs = append(specs, resource.Written(resources[count].Spec))
			require.Equal(b, specs[0], specs[len(specs)-1])
		})
	}
}

// FuzzExpand checks that no revision panics, and that no placeholder reaches a message or a name, or is left without its formula.
func FuzzExpand(f *testing.F) {
	for _, text := range badInput() {
		f.Add(text)
	}
	f.Add(v2("Module", "tier", tier) + v2("Stack", "a", `{module: tier, params: {cidr: "${{ Subnet.b.cidr }}"}}`) + v2("Cluster", "b", "{cidr: 10.0.0.0/24}") +
		v2("Cluster", "c", `{subnet: a-a, bastion: {flavor: a, image: b, tags: "${{ self.addresses }}", userData: {template: init}}}`))
	f.Fuzz(func(t *testing.T, text string) {
		manifests, problems := files{"a.yaml": text, "init": "${{ self.address }}"}.loadWith(".", manifest.Options{Keyless: true})
		resources, more := compose.Expand(manifests, compose.Clouds{Any: true})
		require.NotContains(t, append(problems, more...).Error(), "\xff")
		if errs, _ := problems.Split(); len(errs) > 0 {
			return
		}
		for _, r := range resources {
			require.NotContains(t, r.Key.Name, "\xff")
			for _, slot := range resource.Slots(r.Spec) {
				require.True(t, r.Formulas[slot.Placeholder] != nil || compose.Catalog().Kind(r.Key.Kind).Ownership == resource.Virtual, "%s %s", r.Key, slot.Path)
			}
		}
	})
}

func TestAParametersSchemaCanUseValuesThatComeAfterIt(t *testing.T) {
	module := v2("Module", "m", `{params: {size: {maximum: "${{ Values.site.most }}"}}, resources: []}`)
	repository := files{"a.yaml": module + v2("Stack", "s", "{module: m, params: {size: 3}}"), "b.yaml": v2("Values", "site", "{most: 2}")}
	_, problems := repository.loadWith(".", manifest.Options{})
	assert.ErrorContains(t, problems, "params.size of Stack/s does not fit the module")
}

func TestV1HasNoGeneratedSecretsAndNoStacksEvenInAModule(t *testing.T) {
	const v1 = "{apiVersion: osgitops/v1, metadata: {name: a}, "
	stack := v2("Module", "outer", "{resources: ["+v1+"kind: Stack, spec: {module: inner}}]}") +
		v2("Module", "inner", "{resources: []}") + v2("Stack", "s", "{module: outer}")
	for text, want := range map[string]string{
		v1 + "kind: Secret, spec: {generate: {a: {type: ssh}}}}": "the field generate needs apiVersion: osgitops/v2",
		stack: "a manifest of the kind Stack needs apiVersion: osgitops/v2",
	} {
		_, problems := files{"a.yaml": text}.loadWith(".", manifest.Options{})
		assert.ErrorContains(t, problems, want)
	}
}
