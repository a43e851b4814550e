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
	w.value("apiVersion", root.Properties["apiVersion"])
	w.manifest("", root.Then, root.Definitions["v1"])
	w.manifest("v2 ", root.Else, root.Definitions["v2"])
	return w.lines
}

// UnmarshalJSON reads true and false, which are schemas that name nothing, as empty ones.
func (s *schema) UnmarshalJSON(data []byte) error {
	type plain schema
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

// requires reports whether a mapping needs a key. In v2 it needs it only if no key is an expression.
func (s *schema) requires(name string) bool {
	return slices.Contains(s.Required, name) || s.Then != nil && slices.Contains(s.Then.Required, name)
}

// schemaWalk names each field by its path in a manifest, since the names of definitions are those of Go types.
type schemaWalk struct {
	definitions map[string]*schema
	lines       []string
}

// manifest names the kinds and the fields of one apiVersion.
func (w *schemaWalk) manifest(prefix string, kinds, envelope *schema) {
	w.value(prefix+"kind", kinds.Properties["kind"])
	for name, field := range envelope.Properties {
		w.field(prefix+name, field, name == "apiVersion" || envelope.requires(name))
	}
	for _, kind := range envelope.AllOf {
		w.value(prefix+kind.If.Properties["kind"].Const+" spec", kind.Then.Properties["spec"])
	}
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
	// A module's resources are manifests again, and its parameters have schemas, which are not ours to name.
	if s == nil || s.Ref == "#/definitions/moduleEntry" || s.Ref == "#/definitions/paramSchema" {
		return
	}
	for _, choice := range s.Enum {
		w.lines = append(w.lines, path+" may be "+choice)
	}
	if s.Const != "" {
		w.lines = append(w.lines, path+" may be "+s.Const)
	}
	for name, field := range s.Properties {
		w.field(path+"."+name, field, s.requires(name))
	}
	w.value(path+"[]", s.Items)
	w.value(path, w.definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
	w.value(path, s.Then)
	w.value(path, s.Else)
	for _, inner := range s.AllOf {
		w.value(path, inner)
	}
}
