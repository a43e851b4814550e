package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/kustomize"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// repository is the revision as package kustomize sees it.
type repository struct {
	*inputResult
	guarded map[string]bool
}

func (r repository) Guards(key string) bool { return r.guarded[key] }

func (r repository) Resolve(dir, name string) (string, bool, error) {
	return find(r.fsys, dir, name)
}

func (r repository) Documents(name string) ([]*yaml.Node, bool) {
	text, err := r.readText(name)
	if err != nil {
		r.unreadable(name, &yamltree.Fault{Message: err.Error()})
		return nil, false
	}
	return r.parseWhole(name, text)
}

func (r repository) Content(name string) ([]byte, error) {
	const maxSecret = 1 << 20 // as in Kubernetes
	return r.readContent(name, maxSecret, errLargeSecret)
}

// build reads a folder that has a kustomization.
func (r *inputResult) build(dir string) {
	// One build at a time bounds memory.
	r.building.Lock()
	documents, problems, ok := kustomize.Build(r.ctx, repository{r, guardedKeys(r.Kinds)}, dir)
	r.building.Unlock()
	r.problems = append(r.problems, problems...)
	if !ok {
		r.manifests = append(r.manifests, &resource.Manifest{})
		return
	}
	names := renames{exists: map[resource.Key]bool{}, byFormer: map[resource.Key][]string{}}
	former := map[*resource.Manifest]string{}
	for _, doc := range documents {
		first := len(r.manifests)
		r.add(document{doc.Root, doc.File, doc.Moved})
		for _, m := range r.manifests[first:] {
			former[m] = doc.Name
			names.add(m.Key, doc.Name)
		}
	}
	for _, m := range r.manifests {
		names.follow(r.Kinds, m, former[m])
	}
}

// renames makes references follow namePrefix and nameSuffix. Kustomize's own way fails on {existing: name}.
type renames struct {
	exists   map[resource.Key]bool
	byFormer map[resource.Key][]string
}

func (n *renames) add(key resource.Key, former string) {
	n.exists[resource.Key{Kind: key.Kind, Name: key.Name}] = true
	for _, was := range []resource.Key{{Kind: key.Kind, Name: former}, {Name: former}} {
		if was.Kind != "" || isComposite(key.Kind) {
			n.byFormer[was] = append(n.byFormer[was], key.Name)
		}
	}
}

// isComposite reports whether a kind's parts can be referred to, by its name, a dash and more.
func isComposite(kind string) bool {
	return kind == "Machine" || kind == "MachineGroup" || kind == "Cluster" || kind == "LoadBalancer"
}

func (n *renames) follow(kinds resource.Catalog, m *resource.Manifest, former string) {
	var prefix, suffix string
	if i := strings.LastIndex(m.Key.Name, former); former != "" && i >= 0 {
		prefix, suffix = m.Key.Name[:i], m.Key.Name[i+len(former):]
	}
	// A base that is used twice has two of each name; the one that was renamed like m is meant.
	pick := func(kind, name string) (string, bool) {
		candidates := n.byFormer[resource.Key{Kind: kind, Name: name}]
		if slices.Contains(candidates, prefix+name+suffix) {
			return prefix + name + suffix, true
		}
		if len(candidates) == 1 {
			return candidates[0], true
		}
		return name, false
	}
	rename := func(kind, name string, offered bool) string {
		if n.exists[resource.Key{Kind: kind, Name: prefix + name + suffix}] {
			return prefix + name + suffix
		} else if n.exists[resource.Key{Kind: kind, Name: name}] {
			return name
		} else if renamed, ok := pick(kind, name); ok || offered {
			return renamed
		}
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '-') {
			if whole, ok := pick("", name[:end]); ok {
				return whole + name[end:]
			}
		}
		return name
	}
	if m.Policy.RenamedFrom != "" {
		m.Policy.RenamedFrom = prefix + m.Policy.RenamedFrom + suffix
	}
	for i, key := range m.After {
		m.After[i].Name = rename(key.Kind, key.Name, true)
	}
	if m.Existing != nil {
		for field, key := range m.Existing.Refs {
			m.Existing.Refs[field] = key.Sibling(key.Kind, rename(key.Kind, key.Name, false))
		}
	}
	if m.Spec == nil {
		return
	}
	for _, at := range resource.AllRefs(m.Spec) {
		if k := kinds.Kind(at.Field.Ref); k != nil && at.Ref.Name != "" {
			at.Ref.Name = rename(k.Name, at.Ref.Name, at.Field.External || k.Offered != nil && k.Offered(at.Ref.Name))
		}
	}
	resource.EachPayload(m.Spec, func(p *resource.Payload, _ resource.Place) {
		if p.Secret != "" {
			p.Secret = rename(secretKind, p.Secret, true)
		}
	})
}
