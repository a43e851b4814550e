package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

// Read reads a file of rules about the given kinds. An empty path gives none. The error lists all that is wrong, each with its line.
func Read(path string, kinds resource.Catalog) (Set, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the rules: %w; correct --rules, or leave it out to have none", err)
	}
	return Parse(path, text, kinds)
}

// Parse is Read for the text of a file.
func Parse(path string, text []byte, kinds resource.Catalog) (Set, error) {
	r := &reader{path: path, kinds: kinds, compiler: expression.NewCompiler([]string{"step", "resource"}), lines: map[string]int{}}
	r.compiler.NameAdvice = "start with step or resource"
	r.text = strings.Split(string(text), "\n")
	lists := 0
	for root, fault := range yamltree.AllDocuments(path, text) {
		lists++
		switch {
		case fault != nil && fault.Line > 0 && fault.Line <= len(r.text) && strings.Contains(r.text[fault.Line-1], "when: "):
			r.fail(&yaml.Node{Line: fault.Line}, "%s; put the whole text in quotes, or write when: > and begin it on the next line", fault.Message)
		case fault != nil:
			r.fail(&yaml.Node{Line: fault.Line, Column: fault.Column}, "%s", fault.Message)
		case root.Kind != yaml.SequenceNode:
			r.fail(root, "the file must be a list of rules, and this is %s; start each rule with \"- name:\"", yamltree.TypeName(root))
		}
		for _, entry := range yamltree.Items(root) {
			r.readRule(entry)
		}
	}
	// A file that was cut short, or a credential that systemd did not find, must not lift every rule.
	if lists == 0 {
		r.fail(&yaml.Node{}, "the file of rules is empty; write [] in it to have none")
	}
	if len(r.errs) > 0 {
		return nil, errors.Join(r.errs...)
	}
	return r.set, nil
}

type reader struct {
	path     string
	text     []string
	kinds    resource.Catalog
	compiler *expression.Compiler
	// lines holds the line of each rule so far, by its name.
	lines map[string]int
	set   Set
	errs  []error
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	r.errs = append(r.errs, yamltree.Faultf(at, format, args...).In(r.path))
}

// failure reports an error in one rule.
type failure func(at *yaml.Node, format string, args ...any)

func (r *reader) readRule(entry *yaml.Node) {
	if entry.Kind != yaml.MappingNode {
		r.fail(entry, "a rule must be a mapping with name, when and then, and this is %s", yamltree.TypeName(entry))
		return
	}
	rule := Rule{Name: yamltree.Text(entry, "name"), Message: strings.Join(strings.Fields(yamltree.Text(entry, "message")), " ")}
	label := fmt.Sprintf("rule %.64q", rule.Name)
	if rule.Name == "" {
		label = fmt.Sprintf("rule number %d", len(r.set)+1)
	}
	fail := func(at *yaml.Node, format string, args ...any) {
		r.fail(at, "%s: %s", label, fmt.Sprintf(format, args...))
	}
	values := r.readKeys(entry, fail)
	if name := values["name"]; name != nil {
		r.checkName(name, fail)
	}
	if then := values["then"]; then != nil {
		rule.Then = planner.Verdict(then.Value)
		if !slices.Contains([]planner.Verdict{planner.RuleDenies, planner.RuleHolds, planner.RuleWarns}, rule.Then) {
			fail(then, "then is %.64q; write deny, hold or warn", then.Value)
		}
	}
	if when := values["when"]; when != nil {
		rule.When = r.compile(when, fail)
	}
	r.set = append(r.set, rule)
}

// readKeys returns the values of a rule that are usable, and reports the others and those that it lacks.
func (r *reader) readKeys(entry *yaml.Node, fail failure) map[string]*yaml.Node {
	keys := []string{"name", "when", "then", "message"}
	values, seen := map[string]*yaml.Node{}, map[string]bool{}
	for key, value := range yamltree.Pairs(entry) {
		switch {
		case !slices.Contains(keys, key.Value):
			hint := cmp.Or(resource.Suggest(key.Value, slices.Values(keys)), "; a rule has name, when, then and message")
			fail(key, "the key %.64q is not known%s", key.Value, hint)
		case seen[key.Value]:
			fail(key, "%s is given twice; remove one", key.Value)
		case value.Kind != yaml.ScalarNode:
			fail(value, "%s must be a text, and is %s; put it in quotes", key.Value, yamltree.TypeName(value))
		case r.startsWithTag(value):
			fail(value, "YAML takes the ! at the start of %s for a tag; put the whole text in quotes", key.Value)
		case yamltree.IsNull(value) || strings.TrimSpace(value.Value) == "":
			fail(key, "%s is empty; fill it in", key.Value)
		default:
			values[key.Value] = value
		}
		seen[key.Value] = true
	}
	for _, key := range keys[:3] {
		if !seen[key] {
			fail(entry, "it has no %s; add one", key)
		}
	}
	return values
}

// startsWithTag looks at the text, since the parser drops a lone ! without a trace, which would turn a condition into its opposite.
func (r *reader) startsWithTag(value *yaml.Node) bool {
	if value.Line < 1 || value.Line > len(r.text) {
		return false
	}
	line := []rune(r.text[value.Line-1])
	return value.Column >= 1 && value.Column <= len(line) && line[value.Column-1] == '!'
}

func (r *reader) checkName(name *yaml.Node, fail failure) {
	line, taken := r.lines[name.Value]
	switch {
	case !resource.IsName(name.Value):
		fail(name, "the name is not valid: %s", resource.NameRule)
	case taken:
		fail(name, "the rule on line %d has the same name; rename one of them", line)
	default:
		r.lines[name.Value] = name.Line
	}
}

func (r *reader) compile(when *yaml.Node, fail failure) *expression.Expression {
	switch {
	case strings.HasPrefix(strings.TrimSpace(when.Value), "${{"):
		fail(when, "when is an expression already; remove the ${{ and }} around it")
		return nil
	case utf8.RuneCountInString(when.Value) > expression.MaxLength:
		fail(when, "when is longer than the limit of %d characters; split the rule", expression.MaxLength)
		return nil
	}
	compiled, fault := r.compiler.Compile(when.Value, &resource.Budget{})
	if fault != nil {
		fail(when, "when: %s", fault.Message)
		return nil
	}
	for _, mistake := range mistakesIn(compiled, r.kinds) {
		fail(when, "when: %s", mistake)
	}
	return compiled
}
