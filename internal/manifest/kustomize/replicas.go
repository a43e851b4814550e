package kustomize

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// scalableKind is the one kind that has spec.replicas.
const scalableKind = "MachineGroup"

// replicas stages a kustomization's counts, with the configuration that tells the library which kind they are for.
func (s *stager) replicas(at source, k *types.Kustomization, here string, out *types.Kustomization) {
	if len(k.Replicas) == 0 {
		return
	}
	for _, entry := range at.items("replicas") {
		count := yamltree.Get(entry.node, "count")
		// The library takes a missing count for 0, which would delete every machine.
		if count == nil || yamltree.Text(entry.node, "name") == "" {
			s.fail(entry, "an entry of replicas needs a name and a count, such as {name: web, count: 3}")
			continue
		}
		s.patched[[2]string{"replicas", count.Value}] = source{at.file, count}
	}
	field := map[string]any{"kind": scalableKind, "path": "spec/replicas", "create": true}
	out.Replicas = k.Replicas
	out.Configurations = []string{s.write(at, here, "", map[string]any{"replicas": []any{field}})}
}

var unmatchedReplicas = regexp.MustCompile(`(?s)resource with name (.*) does not match a config with the following GVK`)

// explainReplicas words the library's error for a name that matches nothing in the kustomization at. It returns "" for any other error.
func (s *stager) explainReplicas(at source, message string) (source, string) {
	found := unmatchedReplicas.FindStringSubmatch(message)
	if found == nil {
		return at, ""
	}
	name := found[1]
	for _, entry := range at.items("replicas") {
		if yamltree.Text(entry.node, "name") == name {
			at = entry.child("name")
			break
		}
	}
	return at, fmt.Sprintf("replicas: no %s among the resources is named %.64q%s", scalableKind, name, s.adviceOnReplicas(name))
}

func (s *stager) adviceOnReplicas(unmatched string) string {
	var groups []string
	for _, origin := range s.origins {
		kind := yamltree.Text(origin.node, "kind")
		name := yamltree.Text(origin.node, "metadata", "name")
		switch {
		case kind == scalableKind && name != unmatched:
			groups = append(groups, name)
		case kind == "Machine" && name == unmatched:
			return "; that is a Machine, which is always one server"
		}
	}
	return cmp.Or(resource.Suggest(unmatched, slices.Values(groups)), "; give the metadata.name of one, or remove the entry")
}
