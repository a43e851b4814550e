package kustomize

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// The library's time grows with the square of the number of documents, and a patch or a label is copied to each.
const (
	maxFolders   = 200
	maxDocuments = 1000
	maxKeys      = 1000
	maxValues    = 150_000
	maxWork      = 1_500_000
)

// source is a node of the repository.
type source struct {
	file string
	node *yaml.Node
}

func (s source) child(key string) source {
	if inner := yamltree.Get(s.node, key); inner != nil {
		s.node = inner
	}
	return s
}

func (s source) items(key string) (items []source) {
	for _, item := range yamltree.Items(yamltree.Get(s.node, key)) {
		items = append(items, source{s.file, item})
	}
	return items
}

func lookup(sources []source, number string) (source, bool) {
	if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(sources) {
		return sources[i], true
	}
	return source{node: &yaml.Node{}}, false
}

// buildSize is the most that a kustomization holds at some point of its build.
type buildSize struct{ documents, values int }

// stager writes the copy that the library reads. A folder that is used twice is copied twice, so that it counts twice.
type stager struct {
	ctx        context.Context
	repository Repository
	files      filesys.FileSystem
	problems   resource.Problems
	failed     bool

	// staged, origins and tokens are indexed by the numbers in paths, annotations and tokens.
	staged, origins, tokens []source
	// patched finds a patch's node by its key and value.
	patched map[[2]string]source
	// trail holds the folders that are being staged.
	trail []string

	folders, values, work, chained int
	// collections and targets hold the keys that may hold a list or a mapping, and that replacements write.
	collections, targets map[string]bool
	copies               []source
}

func (s *stager) fail(at source, message string) {
	const maxProblems = 100
	s.failed = true
	if len(s.problems) < maxProblems {
		s.problems = append(s.problems, resource.Problem{Position: resource.Position{File: at.file, Line: at.node.Line, Column: at.node.Column}, Message: message})
	}
}

func (s *stager) overBudget() bool {
	return s.folders > maxFolders || len(s.origins) > maxDocuments || s.values > maxValues || s.work > maxWork || s.ctx.Err() != nil
}

// write stages a value as a file that came from at, and returns its path.
func (s *stager) write(at source, dir, name string, values ...any) string {
	if name == "" {
		name = fmt.Sprintf("file-%d.json", len(s.staged))
		s.staged = append(s.staged, at)
	}
	var text []byte
	for _, value := range values {
		data, err := json.Marshal(value)
		text = append(append(append(text, "---\n"...), printable(data)...), '\n')
		if err != nil {
			s.fail(at, err.Error())
		}
	}
	if err := s.files.WriteFile(path.Join(dir, name), text[min(len("---\n"), len(text)):]); err != nil {
		s.fail(at, err.Error())
	}
	return name
}

// printable escapes what JSON allows in a text and YAML does not.
func printable(data []byte) (out []byte) {
	for _, r := range string(data) {
		if r >= 0x7f && r <= 0xffff {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	return out
}

// folder stages the kustomization in dir. A component starts from the size of the kustomization that uses it.
func (s *stager) folder(dir string, held buildSize) (string, buildSize) {
	at, k, ok := s.read(dir)
	if !ok {
		return "", held
	}
	s.folders++
	s.trail = append(s.trail, dir)
	here := fmt.Sprintf("/folder-%d", len(s.staged))
	s.staged = append(s.staged, at)
	// Only the fields that are copied here reach the library.
	out := &types.Kustomization{
		TypeMeta: k.TypeMeta, MetaData: &types.ObjectMeta{Name: "staged"}, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix,
		CommonAnnotations: k.CommonAnnotations,
	}
	for _, entry := range slices.Concat(at.items("resources"), at.items("bases")) {
		if target, isDir, ok := s.resolve(entry); ok && isDir {
			inner, added := s.folder(target, buildSize{})
			out.Resources = append(out.Resources, ".."+inner)
			held = buildSize{held.documents + added.documents, held.values + added.values}
		} else if ok {
			documents, read := s.repository.Documents(target)
			s.failed = s.failed || !read
			out.Resources = append(out.Resources, s.resources(here, target, documents, &held))
		}
	}
	s.generate(at, here, out, &held)
	for _, entry := range at.items("components") {
		if target, _, ok := s.resolve(entry); ok {
			var inner string
			inner, held = s.folder(target, held)
			out.Components = append(out.Components, ".."+inner)
		}
	}
	s.patches(at, k, here, out, &held)
	s.replicas(at, k, here, out)
	s.replacements(at, k, out, &held)
	for _, label := range append(k.Labels, types.Label{Pairs: k.CommonLabels}) { //nolint:staticcheck // repositories still use the older field
		if len(label.Pairs) > 0 {
			out.Labels = append(out.Labels, types.Label{Pairs: label.Pairs})
		}
	}
	for _, entry := range at.items("configurations") {
		s.checkConfiguration(entry)
	}
	for _, field := range []string{"namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations"} {
		s.chargeBudget(&held, 0, held.documents*countValues(yamltree.Get(at.node, field)))
	}
	s.chargeBudget(&held, 1+len(k.Labels)+len(k.Replicas), 0)
	s.work += held.documents * held.documents / 4
	if s.overBudget() && !s.failed {
		s.fail(at, fmt.Sprintf("the build is too large: the limits are %d resources, %d folders and %d values, counting a patch or a label once for each resource; split it, or use a plain folder",
			maxDocuments, maxFolders, maxValues))
	}
	s.write(at, here, "kustomization.yaml", out)
	s.trail = s.trail[:len(s.trail)-1]
	return here, held
}

// chargeBudget adds to the build's cost: passes over all its values, and the values that those passes may add.
func (s *stager) chargeBudget(held *buildSize, passes, values int) {
	if !s.overBudget() {
		held.values += values
		s.values += values
		s.work += passes*held.values + values
	}
}

// countValues counts the values under a node, a long one as several.
func countValues(root *yaml.Node) (count int) {
	for n := range yamltree.All(root) {
		count += 1 + len(n.Value)/longText
	}
	return count
}

func (s *stager) read(dir string) (at source, k *types.Kustomization, ok bool) {
	at = source{dir, &yaml.Node{}}
	var found []string
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		if file, _, err := s.repository.Resolve(dir, name); err == nil {
			found = append(found, file)
		}
	}
	if len(found) != 1 {
		s.fail(at, "kustomize needs a folder with exactly one kustomization.yaml that can be read")
		return at, nil, false
	}
	at.file = found[0]
	documents, ok := s.documents(at.file)
	if !ok {
		return at, nil, false
	}
	if len(documents) != 1 || documents[0].Kind != yaml.MappingNode {
		s.fail(at, "a kustomization must be one mapping, such as \"resources: [network.yaml]\"")
		return at, nil, false
	}
	at.node = documents[0]
	k = &types.Kustomization{}
	return at, k, s.checkFields(at) && s.decode(at, k)
}

func (s *stager) checkFields(at source) bool {
	// What has no meaning outside Kubernetes, such as namespace, is accepted and left out.
	known := strings.Fields(`apiVersion kind metadata resources bases components patches patchesStrategicMerge patchesJson6902
		replacements replicas namePrefix nameSuffix labels commonLabels commonAnnotations secretGenerator configMapGenerator
		generatorOptions configurations namespace sortOptions buildMetadata`)
	refused := strings.Fields("helmCharts helmGlobals helmChartInflationGenerator generators transformers validators openapi crds vars images imageTags")
	sound := true
	for key := range yamltree.Pairs(at.node) {
		switch {
		case slices.Contains(known, key.Value):
			continue
		case slices.Contains(refused, key.Value):
			s.fail(source{at.file, key}, key.Value+" is not supported: a build runs no plugin or Helm chart; use resources, patches and replacements")
		default:
			s.fail(source{at.file, key}, fmt.Sprintf("unknown field %.64q in a kustomization%s", key.Value, resource.Suggest(key.Value, slices.Values(known))))
		}
		sound = false
	}
	return sound
}

// decode fills one of the library's structs, strictly and by its rules.
func (s *stager) decode(at source, into any) bool {
	s.values += countValues(at.node)
	if s.overBudget() {
		s.fail(at, fmt.Sprintf("the build is too large: the limit is %d values", maxValues))
		return false
	}
	text, err := yaml.Marshal(quoteScalars(at.node))
	if err == nil {
		err = kubeyaml.UnmarshalStrict(text, into)
	}
	if err != nil {
		layers := strings.Split(err.Error(), "json: ")
		s.fail(at, fmt.Sprintf("the kustomization is not valid: %.200s", layers[len(layers)-1]))
	}
	return err == nil
}

// quoteScalars copies a node with quotes around each value that the library would respell.
func quoteScalars(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value}
	number, err := strconv.Atoi(n.Value)
	canonical := n.Tag == "!!int" && err == nil && strconv.Itoa(number) == n.Value || n.Tag == "!!bool" || yamltree.IsNull(n)
	if n.Kind == yaml.ScalarNode && !canonical {
		out.Tag = "!!str"
		out.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		out.Content = append(out.Content, quoteScalars(child))
	}
	return out
}

// documents reads a file that is not one of resources, whose faults would otherwise be found later.
func (s *stager) documents(file string) ([]*yaml.Node, bool) {
	documents, ok := s.repository.Documents(file)
	s.failed = s.failed || !ok
	return documents, ok && s.merge(file, documents)
}

// named reads such a file by the entry that names it.
func (s *stager) named(entry source) (file string, documents []*yaml.Node) {
	file, _, ok := s.resolve(entry)
	if ok {
		documents, _ = s.documents(file)
	}
	return file, documents
}

func (s *stager) merge(file string, documents []*yaml.Node) bool {
	sound := true
	for _, root := range documents {
		for _, fault := range yamltree.Merge(root) {
			s.fail(source{file, fault.Node}, fault.Message)
			sound = false
		}
		for n := range yamltree.All(root) {
			if n.Kind == yaml.MappingNode && len(n.Content) > 2*maxKeys {
				s.fail(source{file, n}, fmt.Sprintf("a mapping has more than the %d keys that kustomize is given; split it, or use a plain folder", maxKeys))
				sound = false
				break
			}
		}
	}
	return sound
}

// resolve finds the file or the folder that an entry names.
func (s *stager) resolve(entry source) (target string, isDir, ok bool) {
	if s.overBudget() {
		return "", false, false
	}
	name := entry.node.Value
	target, isDir, err := s.repository.Resolve(s.trail[len(s.trail)-1], name)
	switch first, _, _ := strings.Cut(name, "/"); {
	case err != nil && (strings.ContainsAny(first, ":@") || strings.Contains(name, "?ref=") || first == "github.com"):
		// A URL may hold a token.
		s.fail(entry, "remote files and bases are not fetched; copy them into the repository")
	case err != nil:
		s.fail(entry, fmt.Sprintf("cannot read %.200q: %v", name, err))
	case slices.Contains(s.trail, target):
		s.fail(entry, fmt.Sprintf("%.200q leads back to %s, which is a loop", name, target))
	default:
		s.work += 100
		return target, isDir, true
	}
	return "", false, false
}

// checkConfiguration accepts only what is done here anyway.
func (s *stager) checkConfiguration(entry source) {
	target, documents := s.named(entry)
	for _, root := range documents {
		for key := range yamltree.Pairs(root) {
			if key.Value != "nameReference" {
				s.fail(source{target, key}, fmt.Sprintf("%.64q is not supported in configurations; references follow renames without any", key.Value))
			}
		}
	}
}

// resources stages documents, each with the number of its origin.
func (s *stager) resources(here, file string, documents []*yaml.Node, held *buildSize) string {
	var values []any
	if !s.merge(file, documents) {
		documents = nil
	}
	for len(documents) > 0 && !s.overBudget() {
		at := source{file, documents[0]}
		documents = documents[1:]
		if at.node.Kind == yaml.SequenceNode {
			documents = append(documents, at.node.Content...)
			continue
		} else if strings.HasSuffix(yamltree.Text(at.node, "kind"), "List") {
			documents = append(documents, yamltree.Items(yamltree.Get(at.node, "items"))...)
			continue
		}
		if yamltree.Text(at.node, "apiVersion") == "" || yamltree.Text(at.node, "kind") == "" || yamltree.Text(at.node, "metadata", "name") == "" {
			s.fail(at, "a resource needs apiVersion, kind and metadata.name")
			continue
		}
		before := s.values
		value := s.document(at, false)
		metadata, _ := value["metadata"].(map[string]any)
		annotations, ok := metadata["annotations"].(map[string]any)
		if !ok {
			annotations = map[string]any{}
		}
		annotations[originKey] = strconv.Itoa(len(s.origins))
		metadata["annotations"] = annotations
		s.origins = append(s.origins, at)
		values = append(values, value)
		*held = buildSize{held.documents + 1, held.values + s.values - before}
	}
	return s.write(source{file, &yaml.Node{}}, here, "", values...)
}
