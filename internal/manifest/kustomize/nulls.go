package kustomize

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
)

// A merge patch removes each key that has no value, in the patch and in the document. A bare "allowedCIDRs:" would then
// pass for a key that was left out. So such a key gets a sentinel beside it, which outlives the build and brings it back.

// sentinelPrefix, before a key's name, is the name of its sentinel.
const sentinelPrefix = tokenMark + "null-"

// nullSentinel returns the value of a key's sentinel, or "" if it needs none. It is a token for the place of the key.
func (v staging) nullSentinel(name string, value, at *yaml.Node) string {
	if !yamltree.IsNull(value) || !v.repository.Guards(name) {
		return ""
	}
	null := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: at.Line, Column: at.Column}
	v.tokens = append(v.tokens, source{v.file, null})
	return tokenMark + strconv.Itoa(len(v.tokens)-1)
}

// holdsGuards reports whether a key's value can hold a policy, or fields that restrict access.
func holdsGuards(key string) bool {
	return slices.Contains([]string{"spec", "policy", "onDelete", "template", "bastion", "ports", "resource"}, key)
}

// refuseBareKeys refuses a key with nothing after its colon in a merge patch, where that would drop the base's restrictions. It
// is what remains when the last line under "spec:" is commented out. Whoever means to remove a key can write null.
func (s *stager) refuseBareKeys(file string, mapping *yaml.Node) {
	for key, value := range yamltree.Pairs(mapping) {
		if yamltree.IsNull(value) && value.Value == "" && holdsGuards(key.Value) {
			s.fail(source{file, key}, key.Value+" is empty, which can widen access; in a patch it removes all that the base has there, "+
				"so take the key out, or write null if that is meant")
		}
		if holdsGuards(key.Value) {
			s.refuseBareKeys(file, value)
		}
	}
}

// sentinelOperation returns the operation that adds a sentinel for one that sets a key to null, or nil.
func (v staging) sentinelOperation(operation *yaml.Node) map[string]any {
	op := yamltree.Text(operation, "op")
	if op != "add" && op != "replace" {
		return nil
	}
	parent, name := path.Split(yamltree.Text(operation, "path"))
	token := v.nullSentinel(name, yamltree.Get(operation, "value"), operation)
	if token == "" {
		return nil
	}
	return map[string]any{"op": "add", "path": parent + sentinelPrefix + name, "value": token}
}

// restoreNulls takes the sentinels out of a restored mapping. Each key that still has no value is put back.
func (r *restorer) restoreNulls(mapping *yaml.Node) {
	var sentinels [][2]*yaml.Node
	for key, null := range yamltree.Pairs(mapping) {
		if strings.HasPrefix(key.Value, sentinelPrefix) && yamltree.IsNull(null) {
			sentinels = append(sentinels, [2]*yaml.Node{key, null})
		}
	}
	for _, sentinel := range sentinels {
		name := strings.TrimPrefix(sentinel[0].Value, sentinelPrefix)
		null := sentinel[1]
		yamltree.Set(mapping, sentinel[0].Value, nil)
		if yamltree.Get(mapping, name) == nil {
			yamltree.Set(mapping, name, null)
			r.Moved[mapping.Content[len(mapping.Content)-2]] = r.Moved[null]
		}
	}
}
