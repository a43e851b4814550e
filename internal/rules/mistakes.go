package rules

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// mistakesIn returns the names in an expression that nothing has. A rule with one would never match, and nobody would notice.
func mistakesIn(e *expression.Expression, kinds resource.Catalog) (mistakes []string) {
	var kindNames, specFields []string
	for _, kind := range kinds {
		kindNames = append(kindNames, kind.Name)
		specFields = append(specFields, fieldNames(kind.Spec)...)
	}
	blank := variablesOf(&planner.Subject{})
	fieldsOf := func(variable string) []string {
		value, _ := blank.Get(variable)
		return value.(resource.Mapping).Names()
	}
	fields := map[string][]string{
		"step": fieldsOf("step"), "resource": fieldsOf("resource"), "resource.metadata": {"labels", "name"},
		"resource.policy": fieldNames(reflect.TypeFor[resource.Policy]()), "resource.spec": specFields,
	}
	for _, path := range slices.Concat(e.Paths, e.OptionalPaths) {
		at := path.Name
		for _, step := range path.Steps {
			if known := fields[at]; known != nil && step != "" && !slices.Contains(known, step) {
				mistakes = append(mistakes, fmt.Sprintf("%s has no field %.64q%s", at, step, advice(step, known)))
			}
			at += "." + step
		}
	}
	actions := []planner.Action{planner.Create, planner.Adopt, planner.Update, planner.Rebuild, planner.Replace, planner.Delete, planner.Release}
	values := map[string][]string{
		"step.kind": kindNames, "resource.kind": kindNames, "resource.references[].kind": kindNames,
		"step.changed": specFields, "step.changed[]": specFields,
	}
	for _, action := range actions {
		values["step.action"] = append(values["step.action"], string(action))
	}
	for _, c := range e.Comparisons {
		known, kind := values[c.Path], kinds.Kind(c.Text)
		switch {
		case c.Path == "step.manifest":
			mistakes = append(mistakes, mistakesInManifest(c, kindNames)...)
		case known == nil, c.Prefix && startsAny(known, c.Text):
		case !slices.Contains(known, c.Text):
			mistakes = append(mistakes, fmt.Sprintf("%.64q never occurs in %s%s", c.Text, c.Path, advice(c.Text, known)))
		case (c.Path == "step.kind" || c.Path == "resource.kind") && !hasSteps(kind):
			mistakes = append(mistakes, fmt.Sprintf("the kind %s never has a step; write the rule about what uses it", c.Text))
		}
	}
	return resource.WithoutRepeats(mistakes)
}

// mistakesInManifest checks the kind in a text that step.manifest is compared with.
func mistakesInManifest(c expression.Comparison, known []string) []string {
	kind, _, hasSlash := strings.Cut(c.Text, "/")
	switch {
	case !hasSlash && c.Prefix && startsAny(known, kind):
	case !hasSlash:
		return []string{fmt.Sprintf("%.64q never occurs in step.manifest; write a kind and a name, as in Machine/web", c.Text)}
	case !slices.Contains(known, kind):
		return []string{fmt.Sprintf("the kind %.64q never occurs in step.manifest%s", kind, advice(kind, known))}
	}
	return nil
}

func startsAny(texts []string, prefix string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.HasPrefix(text, prefix) })
}

// hasSteps reports whether a kind's resources, or those that they stand for, are ever written.
func hasSteps(kind *resource.Kind) bool {
	return kind.Ownership != resource.ReadOnly && kind.Name != "Secret" && kind.Name != "Output"
}

func fieldNames(t reflect.Type) (names []string) {
	for _, f := range resource.FieldsOf(t) {
		if !f.Internal {
			names = append(names, f.Name)
		}
	}
	return names
}

func advice(name string, known []string) string {
	const mostListed = 12
	if hint := resource.Suggest(name, slices.Values(known)); hint != "" {
		return hint
	}
	if len(known) > mostListed {
		return "; kinds.md and rules.md in the manual list the kinds and their fields"
	}
	return "; choose among " + strings.Join(known, ", ")
}
