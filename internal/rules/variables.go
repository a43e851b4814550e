package rules

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// variablesOf returns step and resource for a subject. Most rules end at the kind, so the rest is worked out when it is read.
func variablesOf(s *planner.Subject) resource.Mapping {
	return expression.Data{
		"step": entries{"step", map[string]any{
			"action": string(s.Action), "kind": s.Key.Kind, "name": s.Key.Name, "cloud": s.Key.Cloud,
			"manifest": resource.Origin(s.Key, s.Path).String(), "drift": s.Drift, "repair": s.Repair, "temporary": s.Temporary,
			"removes":  s.Action == planner.Delete || s.Action == planner.Release,
			"destroys": s.Action == planner.Delete || s.Action == planner.Replace || s.Action == planner.Rebuild,
			"changed":  later(func() any { return resource.Encode(s.Changed()) }),
		}},
		"resource": entries{"resource", map[string]any{
			"kind": s.Key.Kind,
			"metadata": later(func() any {
				return entries{"resource.metadata", map[string]any{"name": s.Key.Name, "labels": plain(s, "resource.metadata.labels", s.Labels)}}
			}),
			"policy":     later(func() any { return plain(s, "resource.policy", s.Policy) }),
			"spec":       later(func() any { return specOf(s) }),
			"references": later(func() any { return referencesOf(s) }),
		}},
	}
}

// lazy is a value that is worked out when it is first read.
type lazy func() any

func later(value func() any) lazy { return sync.OnceValue(value) }

// unknown stands for a value that a step has yet to give.
type unknown struct{}

// entries is a mapping that knows its place, for its errors.
type entries struct {
	path   string
	values map[string]any
}

// Get implements resource.Mapping.
func (e entries) Get(name string) (any, error) {
	value, found := e.values[name]
	if !found {
		return nil, resource.Missingf("%s has no %.64q; %s", e.path, name, hasAdvice)
	}
	if compute, isLazy := value.(lazy); isLazy {
		value = compute()
	}
	if _, isUnknown := value.(unknown); isUnknown {
		return nil, expression.ErrUnknown
	}
	return value, nil
}

// Names implements resource.Mapping.
func (e entries) Names() []string { return slices.Sorted(maps.Keys(e.values)) }

func specOf(s *planner.Subject) any {
	spec, isStruct := plain(s, "resource.spec", s.Spec()).(entries)
	if !isStruct {
		return entries{path: "resource.spec"}
	}
	for _, name := range s.Unknown {
		spec.values[name] = unknown{}
	}
	return spec
}

// referencesOf lists all that the spec refers to.
func referencesOf(s *planner.Subject) any {
	spec := s.Spec()
	list := []any{}
	if spec == nil {
		return list
	}
	for _, f := range resource.FieldsOf(reflect.TypeOf(spec).Elem()) {
		if f.Ref != "" && slices.Contains(s.Unknown, f.Name) {
			list = append(list, reference(f.Name, f.Ref, unknown{}, unknown{}, unknown{}, unknown{}))
		}
	}
	for _, at := range resource.AllRefs(spec) {
		if at.Top.Internal || slices.Contains(s.Unknown, at.Path) {
			continue
		}
		t := s.Target(at)
		list = append(list, reference(at.Path, at.Field.Ref, text(t.Name), t.ID, t.Managed, t.Public))
	}
	return list
}

func reference(field, kind string, name, id, managed, public any) entries {
	return entries{"a reference", map[string]any{"field": field, "kind": kind, "name": name, "id": id, "managed": managed, "public": public}}
}

func text(value string) any {
	if resource.IsPlaceholder(value) {
		return unknown{}
	}
	return value
}
