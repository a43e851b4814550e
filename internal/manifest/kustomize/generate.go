package kustomize

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/textfile"
)

// generate stages each generator as the document or the patch that it stands for. Names get no hash: in Kubernetes that
// restarts what uses them, and here a change of content is seen without it.
func (s *stager) generate(at source, here string, out *types.Kustomization, held *buildSize) {
	for _, generator := range []struct{ field, kind, under string }{{"configMapGenerator", "ConfigMap", "data"}, {"secretGenerator", "Secret", "stringData"}} {
		for _, entry := range at.items(generator.field) {
			root := yamltree.Mapping(entry.node)
			metadata := yamltree.Mapping(entry.node)
			data := s.generated(entry)
			yamltree.Set(root, "apiVersion", yamltree.Scalar(entry.node, "v1"))
			yamltree.Set(root, "kind", yamltree.Scalar(entry.node, generator.kind))
			yamltree.Set(metadata, "name", yamltree.Get(entry.node, "name"))
			yamltree.Set(metadata, "annotations", yamltree.Get(entry.node, "options", "annotations"))
			yamltree.Set(root, "metadata", metadata)
			yamltree.Set(root, generator.under, data)
			behavior := yamltree.Text(entry.node, "behavior")
			if behavior == "replace" {
				yamltree.Set(data, "$patch", yamltree.Scalar(entry.node, "replace"))
			}
			if (behavior == "replace" || behavior == "merge") && s.merge(at.file, []*yaml.Node{root}) {
				s.chargeBudget(held, 1, countValues(root))
				out.Patches = append(out.Patches, types.Patch{Path: s.write(entry, here, "", s.document(source{at.file, root}, true))})
			} else {
				out.Resources = append(out.Resources, s.resources(here, at.file, []*yaml.Node{root}, held))
			}
		}
	}
}

func (s *stager) generated(entry source) *yaml.Node {
	data := yamltree.Mapping(entry.node)
	add := func(at source, key, value string) {
		data.Content = append(data.Content, yamltree.Scalar(at.node, key), yamltree.Scalar(at.node, value))
	}
	pair := func(at source, text string) (key, value string) {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			s.fail(at, "an entry is not of the form key=value")
			return "", ""
		}
		return key, value
	}
	for _, literal := range entry.items("literals") {
		key, value := pair(literal, literal.node.Value)
		if len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`) {
			value = value[1 : len(value)-1]
		}
		add(literal, key, value)
	}
	for _, file := range entry.items("files") {
		key, name, named := strings.Cut(file.node.Value, "=")
		if !named {
			key, name = path.Base(key), key
		}
		add(file, key, string(s.content(source{file.file, yamltree.Scalar(file.node, name)})))
	}
	envs := entry.items("envs")
	if yamltree.Get(entry.node, "env") != nil {
		envs = append(slices.Clip(envs), entry.child("env"))
	}
	for _, file := range envs {
		text, err := textfile.Decode(s.content(file))
		if err != nil {
			s.fail(file, err.Error())
		}
		for line := range strings.SplitSeq(string(text), "\n") {
			line = strings.TrimLeft(line, " \t")
			if line != "" && line[0] != '#' && len(data.Content) <= 2*maxKeys {
				key, value := pair(file, line)
				add(file, key, value)
			}
		}
	}
	return data
}

func (s *stager) content(entry source) []byte {
	target, _, ok := s.resolve(entry)
	if !ok {
		return nil
	}
	data, err := s.repository.Content(target)
	if err != nil {
		s.fail(entry, fmt.Sprintf("cannot read %.200q: %v", entry.node.Value, err))
	}
	return data
}
