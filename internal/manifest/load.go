// Package manifest reads the files of a revision into typed manifests that know their places, and writes manifests back.
//
// It assumes nothing of the files: previews read branches that anyone may have pushed. It reads only through the fs.FS
// that it is given, and no problem repeats a secret or user data. What one manifest means to another is compose's job.
package manifest

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"filippo.io/age"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/manifest/sops"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

// The versions of native manifests. They have the same kinds and fields, and the second has expressions.
const (
	APIVersion  = "osgitops/v1"
	APIVersion2 = "osgitops/v2"
)

const (
	maxManifests = 50_000
	// maxProblems ends the reading of a file that is plainly something else.
	maxProblems = 1000
	// maxAllErrors ends the reading of a revision, whose problems would otherwise fill the memory.
	maxAllErrors = 50_000
	// maxReaders bounds memory, since each may hold one document of the greatest size.
	maxReaders = 4
)

// Options are the settings of Load.
type Options struct {
	Kinds resource.Catalog
	// AgeKeyFile holds the age identities that decrypt SOPS files.
	AgeKeyFile string
	// Keyless decrypts nothing, and takes that for no problem. It is for validate, render and previews.
	Keyless bool
	// Known maps Payload.Source to Payload.Digest for the secrets of the enforced revision, so that a keyless preview
	// shows no change in them. A value that is not known gets its Source as its Digest.
	Known map[string]string
	// SecretKey is the host's. It may be nil.
	SecretKey *secretkey.Key
	// LeftOut, if it is set, is told the policy of each manifest whose when is false.
	LeftOut func(resource.Key, resource.Policy)
}

type loader struct {
	Options
	fsys        fs.FS
	ctx         context.Context
	stop        context.CancelCauseFunc
	size, count atomic.Int64
	allErrors   atomic.Int64
	payloads    sync.Map // a file's path to its resource.Payload
	sources     sync.Map // the path of a file that has expressions to its text, in which their errors are placed
	lookalikes  sync.Map // a file of user data to what looks like an expression in it
	identities  func() ([]age.Identity, error)
	building    sync.Mutex
}

// inputResult holds the manifests and the problems of one file or one kustomize build.
type inputResult struct {
	*loader
	manifests []*resource.Manifest
	problems  resource.Problems
	errors    int
	// lookedAt holds the places of its user data that have been searched for mistakes.
	lookedAt map[resource.Position]bool
	// patterns are its documents that wait for the other files, and renames is set if kustomize built it.
	patterns []*pattern
	renames  *renames
	// userData lists the files that its manifests name as content.
	userData  []string
	cloudRefs []cloudFromRef
	// ciphertexts has what each decrypted node held before, and locks says for a file why it was not decrypted.
	ciphertexts map[*yaml.Node]string
	keyErrors   map[string]error
}

// cloudFromRef is a manifest that names no cloud, and takes that of the manifest of this kind which it refers to.
type cloudFromRef struct {
	*resource.Manifest
	kind string
}

// Load reads the manifests under dir, a folder of the repository fsys, and returns all that is wrong with them.
//
// What could not be read leaves a placeholder with a nil Spec, always beside an error, so that references to it need
// not be reported as dangling. The placeholder lacks the kind or the name where those could not be read either.
func Load(ctx context.Context, fsys fs.FS, dir string, o Options) ([]*resource.Manifest, resource.Problems) {
	l := &loader{Options: o, fsys: fsys}
	if l.SecretKey == nil {
		l.SecretKey = secretkey.Read(secretkey.Options{})
	}
	if l.Keyless {
		l.SecretKey = l.SecretKey.Keyless()
	}
	l.identities = sync.OnceValues(func() ([]age.Identity, error) { return sops.ReadIdentities(o.AgeKeyFile) })
	l.ctx, l.stop = context.WithCancelCause(ctx)
	defer l.stop(nil)

	dir = path.Clean(dir)
	found := walker{loader: l, seen: map[string]bool{}}
	found.start(dir)

	results := make([]inputResult, len(found.inputs))
	var readers errgroup.Group
	readers.SetLimit(min(runtime.GOMAXPROCS(0), maxReaders))
	for i, in := range found.inputs {
		results[i].loader = l
		readers.Go(func() error {
			results[i].read(in)
			if len(results[i].patterns) == 0 {
				results[i].ciphertexts = nil
			}
			return context.Cause(l.ctx)
		})
	}
	_ = readers.Wait() // a reader fails only with the context's error
	l.expand(results)
	for i := range results {
		if results[i].renames != nil {
			results[i].renames.follow(l.Kinds)
		}
	}
	if l.ctx.Err() != nil {
		return nil, resource.Problems{{Position: resource.Position{File: dir}, Message: context.Cause(l.ctx).Error()}}
	}

	manifests, problems := mergeResults(found.inputs, results)
	resolveClouds(manifests, results)
	problems = append(problems, found.problems...)
	problems = append(problems, found.warnOfNearMisses(results)...)
	if len(found.problems) > 0 {
		manifests = append(manifests, &resource.Manifest{})
	}
	if len(manifests) == 0 {
		problems = append(problems, resource.Problem{Position: resource.Position{File: dir}, Warning: true, Message: whyNoManifests(results)})
	}
	return manifests, problems
}

// whyNoManifests words the warning for a folder that gives no resource.
func whyNoManifests(results []inputResult) string {
	for i := range results {
		if len(results[i].patterns) > 0 {
			return "the folder's manifests expand to no resources; look for an empty forEach, a false when, or a Module that no Stack uses"
		}
	}
	return "the folder holds no manifests; they are read from .yaml, .yml and .json files"
}

// mergeResults joins the results, without those of files that turned out to be user data.
func mergeResults(inputs []input, results []inputResult) (manifests []*resource.Manifest, problems resource.Problems) {
	userData := map[string]bool{}
	for _, r := range results {
		for _, name := range r.userData {
			userData[name] = true
		}
	}
	for i, r := range results {
		if name := inputs[i].path; !userData[name] {
			manifests = append(manifests, r.manifests...)
			problems = append(problems, r.problems...)
		} else if slices.ContainsFunc(r.manifests, func(m *resource.Manifest) bool { return m.Spec != nil }) {
			// Dropping them in silence would delete their objects.
			manifests = append(manifests, r.manifests...)
			problems = append(problems, resource.Problem{Position: resource.Position{File: name},
				Message: "the file holds manifests and is also named as user data; if it is only user data, list it in " + ignoreFile})
		}
	}
	return manifests, problems
}

func resolveClouds(manifests []*resource.Manifest, results []inputResult) {
	clouds := sync.OnceValue(func() map[resource.Key]string {
		clouds := map[resource.Key]string{}
		for _, m := range manifests {
			clouds[resource.Key{Kind: m.Key.Kind, Name: m.Key.Name}] = m.Key.Cloud
		}
		return clouds
	})
	for _, r := range results {
		for _, f := range r.cloudRefs {
			for _, at := range resource.AllRefs(f.Spec) {
				if at.Field.Ref == f.kind {
					f.Key.Cloud = clouds()[resource.Key{Kind: f.kind, Name: at.Ref.Name}]
				}
			}
		}
	}
}

func (r *inputResult) read(in input) {
	switch {
	case r.ctx.Err() != nil:
	case in.folder:
		r.build(in.path)
	default:
		r.file(in.path)
	}
}

func (r *inputResult) file(name string) {
	text, err := r.readText(name)
	if err != nil {
		r.unreadable(name, &yamltree.Fault{Message: err.Error()})
		return
	}
	use := func(root *yaml.Node) { r.add(document{root: root, file: name}, nil, "") }
	// One MAC covers all the documents of an encrypted file.
	if !bytes.Contains(text, []byte(sops.Prefix)) {
		r.parse(name, yamltree.Documents(name, text), use)
		return
	}
	documents, _ := r.parseWhole(name, text)
	for _, root := range documents {
		use(root)
	}
}

// parseWhole returns all the documents of a file at once, decrypted.
func (r *inputResult) parseWhole(name string, text []byte) (documents []*yaml.Node, ok bool) {
	if !r.parse(name, yamltree.AllDocuments(name, text), func(root *yaml.Node) { documents = append(documents, root) }) || !r.decrypt(name, documents) {
		return nil, false
	}
	return documents, true
}

func (r *inputResult) parse(name string, documents iter.Seq2[*yaml.Node, *yamltree.Fault], use func(*yaml.Node)) bool {
	for root, fault := range documents {
		if fault == nil && r.tooManyProblems() {
			fault = yamltree.Faultf(root, "there are more than %d problems; the rest of the file was not read", maxProblems)
		}
		if fault != nil {
			r.unreadable(name, fault)
		}
		if fault != nil || r.ctx.Err() != nil {
			return false
		}
		use(root)
	}
	return true
}

// addProblem adds a problem. Warnings past the limit are dropped, and never crowd out an error.
func (r *inputResult) addProblem(p resource.Problem) {
	if !p.Warning {
		r.errors++
	} else if len(r.problems) > maxProblems {
		return
	}
	r.problems = append(r.problems, p)
	if !p.Warning && r.allErrors.Add(1) == maxAllErrors {
		r.stop(fmt.Errorf("it has %d errors or more, such as: %w; if some files are no manifests, list them in %s", maxAllErrors, resource.Problems{p}, ignoreFile))
	}
}

func (r *inputResult) tooManyProblems() bool { return r.errors > maxProblems }

// unreadable reports a fault that hides what a file defines.
func (r *inputResult) unreadable(name string, fault *yamltree.Fault) {
	at := resource.Position{File: name, Line: fault.Line, Column: fault.Column}
	r.addProblem(resource.Problem{Position: at, Message: fault.Message})
	r.manifests = append(r.manifests, &resource.Manifest{Position: at})
}

func (r *inputResult) keep(m *resource.Manifest) {
	r.manifests = append(r.manifests, m)
	// What could not be read has an error, and counts against the limit on those.
	readable := m.Spec != nil || m.Existing != nil
	if readable && r.count.Add(1) > maxManifests {
		r.stop(fmt.Errorf("there are more than the limit of %d resources", maxManifests))
	}
}
