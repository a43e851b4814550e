package released

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// schema is the part of JSON Schema that `osgitops schema` uses to name things.
type schema struct {
	Ref         string `json:"$ref"`
	Description string
	Const       string
	Enum        []string
	Default     json.RawMessage
	Required    []string
	Properties  map[string]*schema
	Items       *schema
	AllOf       []*schema
	If          *schema
	Then        *schema
	Else        *schema
	Definitions map[string]*schema
}

// statedDefault finds a default that only a description gives, if it is one word, as in "Default: ingress." Longer ones are
// prose, and may be reworded.
var statedDefault = regexp.MustCompile(`Default: (\S+)\.(?: |$)`)

func manifestFields(t *testing.T, _ recording) []string {
	root := decode[schema](t, newSite(t).run(0, "schema"))
	w := schemaWalk{definitions: root.Definitions}
	for name, field := range root.Properties {
		w.field(name, field, slices.Contains(root.Required, name))
	}
	for _, kind := range root.AllOf {
		w.value(kind.If.Properties["kind"].Const+" spec", kind.Then.Properties["spec"])
	}
	return w.lines
}

// schemaWalk names each field by its path in a manifest, since the names of definitions are those of Go types.
type schemaWalk struct {
	definitions map[string]*schema
	lines       []string
}

func (w *schemaWalk) field(path string, s *schema, required bool) {
	w.lines = append(w.lines, path)
	if !required {
		w.lines = append(w.lines, path+" may be left out")
	}
	stated := statedDefault.FindStringSubmatch(s.Description)
	if s.Default != nil {
		w.lines = append(w.lines, fmt.Sprintf("%s defaults to %s", path, strings.Trim(string(s.Default), `"`)))
	} else if stated != nil {
		w.lines = append(w.lines, path+" defaults to "+stated[1])
	}
	// Every reference takes the same filter. It is listed once, under the manifest's own `existing`.
	if !strings.HasSuffix(path, ".existing") {
		w.value(path, s)
	}
}

func (w *schemaWalk) value(path string, s *schema) {
	if s == nil {
		return
	}
	for _, choice := range s.Enum {
		w.lines = append(w.lines, path+" may be "+choice)
	}
	if s.Const != "" {
		w.lines = append(w.lines, path+" may be "+s.Const)
	}
	for name, field := range s.Properties {
		w.field(path+"."+name, field, slices.Contains(s.Required, name))
	}
	w.value(path+"[]", s.Items)
	w.value(path, w.definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
	w.value(path, s.Then)
	w.value(path, s.Else)
	for _, inner := range s.AllOf {
		w.value(path, inner)
	}
}
