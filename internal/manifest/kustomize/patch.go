package kustomize

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
)

// patches stages the three forms of patches, in the order in which kustomize applies them.
func (s *stager) patches(at source, k *types.Kustomization, here string, out *types.Kustomization, held *buildSize) {
	for _, entry := range at.items("patchesStrategicMerge") {
		s.patch(entry, strings.ContainsAny(entry.node.Value, "\n{"), types.Patch{}, here, out, held)
	}
	patches := slices.Concat(k.Patches, k.PatchesJson6902) //nolint:staticcheck // repositories still use the older field
	for i, entry := range slices.Concat(at.items("patches"), at.items("patchesJson6902")) {
		inline := yamltree.Get(entry.node, "patch") != nil
		switch {
		case inline == (yamltree.Get(entry.node, "path") != nil):
			s.fail(entry, "a patch needs either path or patch")
		case inline:
			s.patch(entry.child("patch"), true, patches[i], here, out, held)
		default:
			s.patch(entry.child("path"), false, patches[i], here, out, held)
		}
	}
}

func (s *stager) patch(entry source, inline bool, p types.Patch, here string, out *types.Kustomization, held *buildSize) {
	file := entry.file
	var documents []*yaml.Node
	if inline {
		documents = s.parseInline(entry)
	} else {
		file, documents = s.named(entry)
	}
	var values []any
	for _, root := range documents {
		if s.overBudget() {
			return
		}
		at := source{file, root}
		copies := 1
		if p.Target != nil {
			copies = held.documents
			p.Target.Namespace = ""
		}
		s.chargeBudget(held, 1+len(yamltree.Items(root)), copies*countValues(root))
		if root.Kind == yaml.MappingNode {
			s.refuseBareKeys(file, root)
			values = append(values, s.document(at, true))
		} else {
			values = append(values, s.operations(at))
		}
	}
	if len(values) > 0 {
		out.Patches = append(out.Patches, types.Patch{Path: s.write(source{file, documents[0]}, here, "", values...), Target: p.Target, Options: p.Options})
	}
}

// parseInline reads a patch that is a text in a kustomization, and gives its nodes their lines in that file.
func (s *stager) parseInline(entry source) (documents []*yaml.Node) {
	offset := entry.node.Line - 1
	if entry.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		offset++
	}
	moved := map[*yaml.Node]bool{}
	for root, fault := range yamltree.AllDocuments("", []byte(entry.node.Value)) {
		if fault != nil {
			s.fail(source{entry.file, &yaml.Node{Line: fault.Line + offset}}, fault.Message)
			return nil
		}
		s.values += countValues(root)
		if s.overBudget() {
			return nil
		}
		for n := range yamltree.All(root) {
			if !moved[n] {
				moved[n] = true
				n.Line += offset
				n.Column = 0
			}
		}
		documents = append(documents, root)
	}
	if !s.merge(entry.file, documents) {
		return nil
	}
	return documents
}

// operations stages a JSON patch.
func (s *stager) operations(at source) (staged []any) {
	if at.node.Kind != yaml.SequenceNode {
		s.fail(at, "a patch must be a part of a manifest, or a list of operations")
	}
	for _, operation := range yamltree.Items(at.node) {
		op := yamltree.Text(operation, "op")
		pointer := yamltree.Text(operation, "path")
		if !slices.Contains([]string{"add", "remove", "replace", "test"}, op) {
			// A few dozen copies can double a document until no memory is left.
			s.fail(source{at.file, operation}, "op must be add, remove, replace or test; use replacements to copy a value")
			continue
		}
		entry := map[string]any{"op": op, "path": strings.Replace(pointer, strings.Replace(localKey, "/", "~1", 1), strings.Replace(keptKey, "/", "~1", 1), 1)}
		for key, value := range yamltree.Pairs(operation) {
			if key.Value == "value" {
				keys := strings.Split(pointer, "/")
				v := staging{s, at.file, true, false}
				entry["value"] = v.value(path.Base(pointer), value, op != "test" && slices.ContainsFunc(keys, v.hides))
			}
		}
		staged = append(staged, entry)
		sentinel := staging{stager: s, file: at.file}.sentinelOperation(operation)
		if sentinel != nil {
			staged = append(staged, sentinel)
		}
	}
	return staged
}

func (s *stager) replacements(at source, k *types.Kustomization, out *types.Kustomization, held *buildSize) {
	for i, entry := range at.items("replacements") {
		list := []types.Replacement{k.Replacements[i].Replacement}
		if k.Replacements[i].Path != "" {
			list = s.readReplacements(entry.child("path"))
		}
		for _, r := range list {
			s.replacement(entry, r, held)
			out.Replacements = append(out.Replacements, types.ReplacementField{Replacement: r})
		}
	}
}

func (s *stager) readReplacements(entry source) (list []types.Replacement) {
	target, documents := s.named(entry)
	for _, root := range documents {
		if root.Kind != yaml.SequenceNode {
			root = yamltree.List(root, root)
		}
		var more []types.Replacement
		s.decode(source{target, root}, &more)
		list = append(list, more...)
	}
	return list
}

// replacement counts what a replacement may add: one value in each place that it reaches, which doubles whenever a
// text is spliced from what another replacement wrote.
func (s *stager) replacement(entry source, r types.Replacement, held *buildSize) {
	from := "name"
	size := 1
	if r.Source != nil {
		r.Source.Namespace = ""
		if r.Source.FieldPath != "" {
			from = lastKey(r.Source.FieldPath)
		}
		if r.Source.Options != nil && r.Source.Options.Encoding != "" {
			s.fail(entry, "a replacement's encoding is not supported")
		}
		s.copies = append(s.copies, source{entry.file, yamltree.Scalar(entry.node, from)})
	}
	if r.SourceValue != nil {
		size += len(*r.SourceValue) / longText
	}
	for _, target := range r.Targets {
		if target == nil {
			continue
		}
		if target.Select != nil {
			target.Select.Namespace = ""
		}
		paths := target.FieldPaths
		if len(paths) == 0 {
			paths = []string{types.DefaultReplacementFieldPath}
		}
		for _, to := range paths {
			keys := strings.Split(to, ".")
			reach := held.documents
			for _, key := range keys[:len(keys)-1] {
				s.collections[normalizePath(key)] = true
			}
			if strings.ContainsAny(to, "*[") {
				reach = held.values / len(keys)
			}
			s.targets[lastKey(to)] = true
			if target.Options != nil && target.Options.Delimiter != "" && s.targets[from] {
				s.chained = min(s.chained+1, 20)
			}
			s.chargeBudget(held, 1+len(target.Reject), reach*(size+len(to)/longText)<<s.chained)
		}
	}
}

func lastKey(fieldPath string) string {
	return normalizePath(fieldPath[strings.LastIndex(fieldPath, ".")+1:])
}

// normalizePath gives all ways of naming a list's entry one name.
func normalizePath(key string) string {
	key = strings.TrimSuffix(key, "]")
	if strings.Contains(key, "=") || strings.Trim(key, "0123456789*-") == "" {
		return listEntry
	}
	return strings.TrimPrefix(key, "[")
}

const listEntry = "*"

// checkCopies refuses replacements that may copy more than one value, since those can feed on their own result.
func (s *stager) checkCopies() {
	for _, from := range s.copies {
		if s.collections[from.node.Value] {
			s.fail(from, fmt.Sprintf("a replacement can copy only a single value, and %.64q may hold a list or a mapping; use a patch", from.node.Value))
		}
	}
}
