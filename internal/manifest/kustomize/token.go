package kustomize

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
)

const (
	originKey = "osgitops/origin"
	// The library drops what has the annotation localKey. It gets keptKey in its place, so that lookups can stay.
	localKey = "config.kubernetes.io/local-config"
	keptKey  = "osgitops/local-config"
	// tokenMark is a character of Unicode's private use area.
	tokenMark = "\ue000"
	longText  = 256
)

// staging turns the nodes of one document into plain values. Each scalar becomes a text, which keeps its spelling.
type staging struct {
	*stager
	file                 string
	isPatch, isConfigMap bool
}

func (s *stager) document(at source, isPatch bool) map[string]any {
	value, _ := staging{s, at.file, isPatch, yamltree.Text(at.node, "kind") == "ConfigMap"}.value("", at.node, false).(map[string]any)
	if metadata, ok := value["metadata"].(map[string]any); ok {
		delete(metadata, "namespace")
		if annotations, ok := metadata["annotations"].(map[string]any); ok {
			maps.DeleteFunc(annotations, func(key string, _ any) bool { return strings.HasPrefix(key, "internal.config.kubernetes.io/") })
		}
	}
	return value
}

// hides reports whether what lies under a key may be secret.
func (v staging) hides(key string) bool {
	return yamltree.HoldsSecrets(key) && !v.isConfigMap
}

func (v staging) value(key string, n *yaml.Node, hidden bool) any {
	v.values += 2 + len(key)/longText
	if v.isPatch {
		v.patched[[2]string{normalizePath(key), n.Value}] = source{v.file, n}
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = v.value(listEntry, item, hidden)
		}
		v.collections[normalizePath(key)] = true
		return list
	case n.Kind == yaml.MappingNode:
		entries := map[string]any{}
		for inner, value := range yamltree.Pairs(n) {
			if v.isPatch {
				v.patched[[2]string{"", inner.Value}] = source{v.file, inner}
			}
			entries[strings.Replace(inner.Value, localKey, keptKey, 1)] = v.value(inner.Value, value, hidden && inner.Value != "$patch" || v.hides(inner.Value))
			token := v.nullSentinel(inner.Value, value, inner)
			if token != "" && !hidden && !v.isConfigMap {
				entries[sentinelPrefix+inner.Value] = token
			}
		}
		v.collections[normalizePath(key)] = true
		return entries
	case yamltree.IsNull(n):
		return nil
	case hidden || len(n.Value) > longText || strings.Contains(n.Value, tokenMark) || !utf8.ValidString(n.Value):
		v.tokens = append(v.tokens, source{v.file, n})
		return tokenMark + strconv.Itoa(len(v.tokens)-1)
	}
	return n.Value
}

// isLocal reports whether a document only served the build. ORC's examples mark shared lookups so, which change nothing.
func isLocal(root *yaml.Node) bool {
	mark := yamltree.Get(root, "metadata", "annotations", keptKey)
	return mark != nil && mark.Value != "false" && yamltree.Text(root, "spec", "managementPolicy") != "unmanaged"
}

// restorer gives one built document its places and hidden values back.
type restorer struct {
	*stager
	Document
}

func (s *stager) restore(root *yaml.Node) Document {
	annotations := yamltree.Get(root, "metadata", "annotations")
	origin, known := lookup(s.origins, yamltree.Text(annotations, originKey))
	if known {
		yamltree.Set(annotations, originKey, nil)
	} else {
		origin = s.findOrigin(root)
	}
	r := restorer{s, Document{File: origin.file, Name: yamltree.Text(origin.node, "metadata", "name"), Moved: map[*yaml.Node]string{}}}
	r.Root = r.node("", root, origin.node, origin)
	return r.Document
}

// findOrigin serves a document whose annotations a patch replaced: it takes the longest name that fits.
func (s *stager) findOrigin(root *yaml.Node) source {
	best := s.staged[0]
	length := 0
	for _, origin := range s.origins {
		name := yamltree.Text(origin.node, "metadata", "name")
		if len(name) > length && yamltree.Text(origin.node, "kind") == yamltree.Text(root, "kind") && strings.Contains(yamltree.Text(root, "metadata", "name"), name) {
			best = origin
			length = len(name)
		}
	}
	return best
}

// node places n where the original has the same, else where a patch has, else at the nearest place that is known.
func (r *restorer) node(key string, n, original *yaml.Node, at source) *yaml.Node {
	if number, isToken := strings.CutPrefix(n.Value, tokenMark); isToken {
		if token, ok := lookup(r.tokens, number); ok {
			r.Moved[token.node] = token.file
			return token.node
		}
	}
	patch, isPatched := r.patched[[2]string{normalizePath(key), n.Value}]
	switch {
	case original != nil && (original.Kind == n.Kind && original.Value == n.Value || !isPatched):
		at = source{r.File, original}
	case isPatched:
		at = patch
	}
	if strings.Contains(n.Value, tokenMark) {
		r.fail(at, "a replacement splices a secret, user data or a long text; those can only be copied whole")
	}
	r.place(n, at)
	for i, item := range yamltree.Items(n) {
		var twin *yaml.Node
		if items := yamltree.Items(original); i < len(items) {
			twin = items[i]
		}
		n.Content[i] = r.node(listEntry, item, twin, at)
	}
	twins := map[string][2]*yaml.Node{}
	for key, value := range yamltree.Pairs(original) {
		twins[key.Value] = [2]*yaml.Node{key, value}
	}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		key := n.Content[i]
		keyAt := at
		twin := twins[key.Value]
		if twin[0] != nil {
			keyAt = source{r.File, twin[0]}
		} else if patch, ok := r.patched[[2]string{"", key.Value}]; ok {
			keyAt = patch
		}
		r.place(key, keyAt)
		n.Content[i+1] = r.node(key.Value, n.Content[i+1], twin[1], keyAt)
	}
	r.restoreNulls(n)
	return n
}

func (r *restorer) place(n *yaml.Node, at source) {
	n.Line = at.node.Line
	n.Column = at.node.Column
	n.Tag = n.ShortTag()
	// Values tell 3 from "3", and every scalar went through the library as a text.
	if n.Kind == yaml.ScalarNode && n.Value == at.node.Value && slices.Contains([]string{"!!int", "!!float", "!!bool"}, at.node.Tag) {
		n.Tag = at.node.Tag
	}
	if at.file != r.File {
		r.Moved[n] = at.file
	}
}
