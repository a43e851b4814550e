package rules

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
)

func TestAMistakeInTheFileSaysWhereAndWhatToDo(t *testing.T) {
	when := func(text string) string { return "- name: a\n  then: deny\n  when: " + text }
	kinds := compose.Catalog()
	for text, want := range map[string]string{
		"":                       "rules.yaml: the file of rules is empty; write [] in it to have none",
		"\n":                     "is empty",
		"# none yet\n---\n":      "is empty",
		"rules: []":              "rules.yaml:1:1: the file must be a list of rules, and this is a mapping",
		"- [":                    "not valid YAML",
		"- deny":                 "rules.yaml:1:3: a rule must be a mapping",
		"- {when: 'true'}":       "rules.yaml:1:3: rule number 1: it has no name; add one",
		"- {name: a b}":          `rule "a b": the name is not valid`,
		"- {name: a, then: ask}": `rules.yaml:1:19: rule "a": then is "ask"; write deny, hold or warn`,
		"- {name: a, mesage: b}": `rule "a": the key "mesage" is not known; did you mean "message"?`,

		when("'true'\n  when: 'false'"):                 `rules.yaml:4:3: rule "a": when is given twice`,
		when("'true'\n") + when("'true'"):               `rules.yaml:4:9: rule "a": the rule on line 1 has the same name`,
		when(""):                                        "when is empty",
		when("[a]"):                                     "when must be a text, and is a list",
		when("!step.drift && true"):                     "put the whole text in quotes",
		when("! step.drift"):                            "put the whole text in quotes",
		when("${{ true }}"):                             "remove the ${{ and }}",
		when("step.kind =="):                            `rules.yaml:3:9: rule "a": when: the expression is not valid CEL`,
		when(strings.Repeat("a", 2001)):                 "split the rule",
		when("Values.size > 1"):                         `the name "Values" is not known; start with step or resource`,
		when("step.acton == 'create'"):                  `step has no field "acton"; did you mean "action"?`,
		when("has(resource.spec.flavour)"):              `resource.spec has no field "flavour"; did you mean "flavor"?`,
		when("resource.spec.?flavour.hasValue()"):       `resource.spec has no field "flavour"`,
		when("has(resource.labels.team)"):               `resource has no field "labels"; choose among kind, metadata, policy, references, spec`,
		when("step.kind == 'machine'"):                  `"machine" never occurs in step.kind; did you mean "Machine"?`,
		when("resource.kind in ['Server', 'Volumes']"):  `did you mean "Volume"?`,
		when(`"'destroy' != step.action"`):              "choose among create, adopt, update, rebuild, replace, delete, release",
		when(`"'flavour' in step.changed"`):             `did you mean "flavor"?`,
		when("step.kind == 'Secret' && !step.removes "): "never has a step",

		when("resource.references.exists(r, r.kind == 'image')"): `"image" never occurs in resource.references[].kind; did you mean "Image"?`,
		when("step.changed.exists(f, f in ['flavour'])"):         `did you mean "flavor"?`,
		when("step.manifest.startsWith('Machin/')"):              `the kind "Machin" never occurs in step.manifest; did you mean "Machine"?`,
		when("step.manifest == 'web'"):                           "write a kind and a name",
		when("step.kind.startsWith('Balanser')"):                 `"Balanser" never occurs in step.kind`,
		when("cidrContains('10.0.0.0/33', step.name)"):           `"10.0.0.0/33" is not an address range`,
		when("cidrContains(step.name, '10.0.0')"):                `"10.0.0" is not an address range`,
	} {
		set, err := Parse("rules.yaml", []byte(text), kinds)
		assert.ErrorContains(t, err, want, text)
		assert.Nil(t, set)
	}
}

func TestATextThatCanMatchIsNoMistake(t *testing.T) {
	for _, when := range []string{
		"resource.references.exists(r, r.kind in ['Flavor', 'Image', 'Secret'])",
		"resource.references.exists(r, [{'kind': 'x'}].exists(r, r.kind == 'x'))",
		"step.manifest.startsWith('Machine') || step.manifest.startsWith('Machine/we') || step.manifest == 'Server/a'",
		"step.kind.startsWith('Balancer')",
		"cidrContains('10.0.0.0/8', '10.0.0.1')",
	} {
		_, err := Parse("rules.yaml", []byte("- name: a\n  then: deny\n  when: >\n    "+when), compose.Catalog())
		assert.NoError(t, err, when)
	}
}

func TestFilesOfRulesCanBeJoined(t *testing.T) {
	set, err := Parse("rules.yaml", []byte("- {name: a, when: true, then: warn}\n---\n- {name: b, when: 'false', then: deny}"), compose.Catalog())
	require.NoError(t, err)
	assert.Len(t, set, 2)
}

func TestOnlyAnEmptyListOrNoPathMeansNoRules(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	_, err := Read(path, nil)
	require.ErrorContains(t, err, "cannot read the rules: open "+path)

	require.NoError(t, os.WriteFile(path, []byte("[]"), 0o600))
	for _, path := range []string{path, ""} {
		set, err := Read(path, nil)
		require.NoError(t, err)
		assert.Nil(t, set.ForPlanner())
	}
}

func TestTheManualListsTheFieldsOfEveryKindThatHasNoManifest(t *testing.T) {
	manual, err := os.ReadFile("../../docs/rules.md")
	require.NoError(t, err)
	for _, kind := range compose.Catalog() {
		if kind.Internal && hasSteps(kind) {
			assert.Contains(t, string(manual), "| `"+kind.Name+"` | "+strings.Join(fieldNames(kind.Spec), ", ")+" |")
		}
	}
}
