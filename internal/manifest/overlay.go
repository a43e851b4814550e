package manifest

import (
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
	r.renames = &renames{exists: map[resource.Key]bool{}, byFormer: map[resource.Key][]renamed{}}
	for _, doc := range documents {
		r.add(document{doc.Root, doc.File, doc.Moved}, r.renames.of(yamltree.Text(doc.Root, "metadata", "name"), doc.Name), doc.Name)
	}
}
