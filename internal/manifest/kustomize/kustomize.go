// Package kustomize builds a folder with the kustomize library, which it does not trust with a repository.
//
// That library fetches URLs, runs git, quotes documents in its errors, respells numbers and has no limits. So it is given
// a copy in memory, under made-up paths, that holds only what is known to be safe and has tokens in place of secrets.
// Its output is matched to the original nodes again, which gives back values and places.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/osgitops/osgitops/internal/resource"
)

// Repository is where the files come from. Its paths have no links in them.
type Repository interface {
	// Resolve finds a file or a folder by a name that is relative to dir.
	Resolve(dir, name string) (path string, isDir bool, err error)
	// Documents returns the decrypted documents of a file. If it returns false, it has reported why.
	Documents(path string) ([]*yaml.Node, bool)
	// Content returns a file as it is.
	Content(path string) ([]byte, error)
	// Guards reports whether the reader may refuse a key of that name for having no value, so that the build must not drop it.
	Guards(key string) bool
}

// IsKustomization reports whether a file of that name makes its folder one to build.
func IsKustomization(name string) bool {
	return name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization"
}

// Document is one result of a build.
type Document struct {
	Root *yaml.Node
	// File and Name are where it was first written, and its name there.
	File, Name string
	// Moved has the files of the nodes that a patch brought from elsewhere.
	Moved map[*yaml.Node]string
}

// Build returns the documents that a folder stands for, or false with the problems that the repository has not reported.
func Build(ctx context.Context, repository Repository, dir string) ([]Document, resource.Problems, bool) {
	s := &stager{
		ctx: ctx, repository: repository, files: filesys.MakeFsInMemory(),
		patched: map[[2]string]source{}, collections: map[string]bool{}, targets: map[string]bool{},
	}
	top, _ := s.folder(dir, buildSize{})
	s.checkCopies()
	if s.failed {
		return nil, s.problems, false
	}
	type result struct {
		roots []*yaml.Node
		err   error
	}
	// The library cannot be interrupted. The limits on its input make sure that it ends.
	done := make(chan result, 1)
	go func() {
		roots, err := run(s.files, top)
		done <- result{roots, err}
	}()
	var built result
	select {
	case built = <-done:
	case <-ctx.Done():
		built.err = context.Cause(ctx)
	}
	if built.err != nil {
		s.fail(s.explain(built.err))
		return nil, s.problems, false
	}
	var documents []Document
	for _, root := range slices.DeleteFunc(built.roots, isLocal) {
		documents = append(documents, s.restore(root))
	}
	return documents, s.problems, !s.failed
}

func run(files filesys.FileSystem, dir string) (roots []*yaml.Node, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a patch leaves a document that it cannot handle")
		}
	}()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
	if err != nil {
		return nil, err
	}
	for _, r := range built.Resources() {
		roots = append(roots, r.YNode())
	}
	return roots, nil
}

var (
	stagedPath = regexp.MustCompile(`(?:\.\./|/)?(?:folder|file)-(\d+)(?:\.json)?`)
	// The library first tries each folder as a file, and keeps that failure in its message.
	noise    = regexp.MustCompile(`accumulating (?:resources|components): |accumulation err='.*?': |recursed (?:accumulation|merging) (?:of|from) path '[^']*': |\.\[noNs\]`)
	repeated = regexp.MustCompile(`already registered id: (\w+)\.[^/]*/(\S+?)\.\[noNs\]`)
)

// explain puts the library's error in terms of the repository, at the innermost kustomization that it names.
func (s *stager) explain(err error) (source, string) {
	at := s.staged[0]
	message := err.Error()
	if id := repeated.FindStringSubmatch(message); id != nil {
		return at, fmt.Sprintf("%s/%s is defined twice among the resources; to change one, list the file under patches", id[1], id[2])
	}
	for _, entered := range regexp.MustCompile(`of path '/folder-(\d+)'`).FindAllStringSubmatch(message, -1) {
		at, _ = lookup(s.staged, entered[1])
	}
	if entry, explained := s.explainReplicas(at, message); explained != "" {
		return entry, explained
	}
	message = stagedPath.ReplaceAllStringFunc(noise.ReplaceAllString(message, ""), func(path string) string {
		original, _ := lookup(s.staged, stagedPath.FindStringSubmatch(path)[1])
		return original.file
	})
	return at, fmt.Sprintf("kustomize: %.500s", strings.Join(strings.Fields(message), " "))
}
