package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest/orc"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// Envelope is what a native manifest has around its spec.
type Envelope struct {
	APIVersion string           `json:"apiVersion" spec:"required" doc:"osgitops/v2, or osgitops/v1, which has no expressions and deletes data without approval by default."`
	Kind       string           `json:"kind" spec:"required" doc:"The sort of resource."`
	Metadata   Metadata         `json:"metadata" spec:"required" doc:"The resource's name and labels."`
	Cloud      string           `json:"cloud" doc:"Another entry of clouds.yaml, among those that the host allows."`
	Project    *resource.Ref    `json:"project" ref:"Project" emptied:"name the project; for that of the credentials, leave the key out" doc:"The project to make it in, or to look for it in, with an admin's credentials. Default: that of the credentials."`
	Policy     resource.Policy  `json:"policy" doc:"How far osgitops may go with the resource."`
	Existing   *resource.Filter `json:"existing" doc:"In place of spec: gives a name to something in the cloud that is only used, never changed."`
	Spec       any              `json:"spec" doc:"What the resource should be."`
}

// Metadata names a manifest.
type Metadata struct {
	Name        string            `json:"name" spec:"required" doc:"Unique within its kind: 1 to 63 letters, digits, dots, dashes and underscores."`
	Labels      map[string]string `json:"labels" doc:"Labels, for people and for kustomize. They do not reach the cloud."`
	Annotations map[string]string `json:"annotations" doc:"Notes for other tools. They are ignored."`
}

// document is one parsed document of a file.
type document struct {
	root *yaml.Node
	file string
	// moved has the files of the nodes that a patch brought from elsewhere.
	moved map[*yaml.Node]string
}

func (d document) place(n *yaml.Node) resource.Position {
	file, ok := d.moved[n]
	if !ok {
		file = d.file
	}
	return resource.Position{File: file, Line: n.Line, Column: n.Column}
}

// add reads a document, which may be a list of them. If kustomize built it, former is its name before that.
func (r *inputResult) add(doc document, renaming *renaming, former string) {
	faults := yamltree.Merge(doc.root)
	items := yamltree.Items(doc.root)
	if yamltree.Text(doc.root, "apiVersion") == "v1" && yamltree.Text(doc.root, "kind") == "List" {
		items = yamltree.Items(yamltree.Get(doc.root, "items"))
	}
	if !slices.ContainsFunc(items, func(item *yaml.Node) bool { return yamltree.Get(item, "apiVersion") != nil }) {
		items = []*yaml.Node{doc.root}
	}
	for _, item := range items {
		if r.tooManyProblems() {
			r.manifests = append(r.manifests, &resource.Manifest{})
			return
		}
		d := decoder{inputResult: r, document: doc, m: &resource.Manifest{Position: doc.place(item)}}
		d.root = item
		if needsExpansion(item) {
			d.report(faults)
			r.patterns = append(r.patterns, &pattern{
				document: d.document, from: r, kind: yamltree.Text(item, "kind"), renaming: renaming, former: former, faulty: d.failed,
			})
			faults = nil
		} else if d.read(faults) {
			r.keep(d.m)
			renaming.add(d.m, former, false)
			faults = nil
		}
	}
}

// read makes a manifest or a placeholder of the document, and reports whether it is meant for this program at all.
func (d *decoder) read(faults []*yamltree.Fault) bool {
	version := yamltree.Text(d.root, "apiVersion")
	kind := yamltree.Text(d.root, "kind")
	d.m.Key = resource.Key{Name: yamltree.Text(d.root, "metadata", "name"), Cloud: yamltree.Text(d.root, "cloud")}
	if version == APIVersion && slices.Contains(v2Kinds(), kind) {
		d.fail(yamltree.Get(d.root, "apiVersion"), "a manifest of the kind %s needs apiVersion: %s", kind, APIVersion2)
		return true
	}
	if k := d.Kinds.Kind(kind); k != nil && !k.Internal {
		d.m.Key.Kind = k.Name
	}
	switch {
	case version == APIVersion, version == APIVersion2:
	case version == "v1" && kind == secretKind:
		d.root = d.kubernetesSecret()
	case version == orc.APIVersion:
		d.report(faults)
		d.translate()
		return true
	case strings.Contains(strings.ToLower(version), "k-orc") || closeTo(version, orc.APIVersion) || strings.HasPrefix(version, "openstack.gophercloud.io/"):
		d.fail(yamltree.Get(d.root, "apiVersion"), "apiVersion %.64q is not supported; of ORC's, only %q is", version, orc.APIVersion)
		return true
	case version == "":
		d.fail(d.root, "the document has no apiVersion; add \"apiVersion: %s\", or list the file in %s if it is no manifest", APIVersion2, ignoreFile)
		return true
	case version == "v1" && (kind == "" || resource.Closest(norm.NFKC.String(kind), slices.Values([]string{secretKind})) != ""):
		d.fail(d.root, "kind %.64q is not known; did you mean %q?", kind, secretKind)
		return true
	case isLikelyTypo(norm.NFKC.String(version), !d.m.Key.IsZero()):
		d.fail(yamltree.Get(d.root, "apiVersion"), "apiVersion %.64q is not known; did you mean %q?", version, nearestVersion(version))
		return true
	case slices.ContainsFunc(faults, hidesDocument):
		d.report(faults)
		return true
	default:
		d.addProblem(resource.Problem{Position: d.m.Position, Warning: true,
			Message: fmt.Sprintf("skipped %.64q of %.64q, which is for another program", kind, version)})
		return false
	}
	d.report(faults)
	d.native()
	return true
}

// hidesDocument reports whether a fault suggests that two documents ran together, so that the second may be ours.
func hidesDocument(f *yamltree.Fault) bool {
	return strings.HasPrefix(f.Message, `the key "apiVersion"`)
}

func (d *decoder) report(faults []*yamltree.Fault) {
	for _, f := range faults {
		d.fail(f.Node, "%s", f.Message)
	}
}

// isLikelyTypo reports whether an apiVersion is more likely a typo of ours than another program's, whose groups have dots.
func isLikelyTypo(version string, ourKind bool) bool {
	group, _, _ := strings.Cut(strings.ToLower(version), "/")
	const ours = "osgitops"
	return strings.Contains(strings.NewReplacer("-", "", "_", "").Replace(group), ours) || ourKind && !strings.Contains(group, ".") || closeTo(version, ours)
}

// nearestVersion returns the apiVersion that a typo stands for. One that names the first version must not be led to other defaults.
func nearestVersion(typo string) string {
	if strings.HasSuffix(strings.TrimSpace(norm.NFKC.String(typo)), "1") {
		return APIVersion
	}
	return APIVersion2
}

// closeTo reports whether the groups of two apiVersions are at most two edits apart.
func closeTo(version, known string) bool {
	version, _, _ = strings.Cut(strings.ToLower(version), "/")
	known, _, _ = strings.Cut(known, "/")
	return len(version) <= len(known)+2 && levenshtein.ComputeDistance(version, known) <= 2
}

// translate reads one of ORC's manifests.
func (d *decoder) translate() {
	t := orc.Translate(d.root)
	if t.Root != nil {
		d.m.Key.Kind = yamltree.Text(t.Root, "kind")
		d.m.Key.Cloud = yamltree.Text(t.Root, "cloud")
	}
	d.report(t.Faults)
	if t.Root == nil {
		return
	}
	d.root = t.Root
	d.m.Revocable = t.Revocable
	if t.Lookup {
		d.m.Existing = &resource.Filter{}
	}
	d.native()
	if d.m.Existing != nil {
		d.m.Existing.Refs, d.m.Existing.AlsoManaged = t.Refs, true
	}
	if t.CloudOf != "" {
		d.cloudRefs = append(d.cloudRefs, cloudFromRef{d.m, t.CloudOf})
	}
}

func (d *decoder) native() {
	errorsBefore := d.errors
	e := Envelope{Existing: d.m.Existing}
	d.m.Existing = nil
	d.kind = d.Kinds.Kind(d.m.Key.Kind)
	if d.kind == nil {
		d.unknownKind()
	} else {
		e.Spec = d.kind.New()
	}
	d.value(d.root, reflect.ValueOf(&e).Elem(), nil)
	if d.m.Key.Name == "" && !d.failed {
		d.fail(d.root, "metadata.name is required")
	}
	if e.Existing != nil && yamltree.Get(d.root, "spec") != nil {
		d.fail(yamltree.Get(d.root, "existing"), "give existing or spec, not both: what exists is only used, never changed")
	}
	d.m.APIVersion = e.APIVersion
	d.m.Labels = e.Metadata.Labels
	d.m.Policy = e.Policy
	if d.evaluation != nil {
		d.evaluation.complete(d, e.Spec)
	}
	d.m.Locate = d.index(d.root)
	if e.Spec == nil {
		return
	}
	if e.Project != nil && !resource.SetProject(e.Spec, e.Project) {
		d.fail(yamltree.Get(d.root, "project"), "%s cannot be made for another project; remove project%s", resource.WithArticle(d.kind.Name), d.kindsWithProject())
	}
	if secret, ok := e.Spec.(*compose.Secret); ok {
		d.fillSecret(secret)
	}
	if _, ok := e.Spec.(resource.SecretHolder); ok {
		d.m.SecretKey = d.SecretKey
	}
	d.check("policy", &d.m.Policy)
	if e.Existing == nil {
		d.check("spec", e.Spec)
		d.warnOfTexts(e.Spec)
	}
	if group, ok := e.Spec.(*compose.MachineGroup); ok {
		for i := 0; i < len(group.Machines) && d.errors == errorsBefore; i++ {
			d.check("spec.template", group.Machines[i])
		}
	}
	if !d.failed {
		d.m.Spec = e.Spec
		d.m.Existing = e.Existing
	}
	// This comes last, since the checks above allow only the values that a manifest can state.
	if e.APIVersion == APIVersion2 && d.m.Policy.OnDelete == "" {
		d.m.Policy.OnDelete = resource.ApproveLosses
	}
}

// kindsWithProject ends a message with the kinds that can be in another project.
func (d *decoder) kindsWithProject() string {
	var names []string
	for _, k := range d.Kinds {
		if k.TakesProject() {
			names = append(names, k.Name)
		}
	}
	return ", which only these kinds have: " + strings.Join(names, ", ")
}

// check reports faults in values. After a field failed to decode, it trusts only those that concern one value alone.
func (d *decoder) check(under string, value any) {
	for _, e := range resource.Check(value) {
		p := d.m.Problem(strings.TrimSuffix(under+"."+e.Path, "."), "%s", e.Message)
		if under == "policy" {
			p.Message = "policy." + p.Message
		}
		if !d.tooManyProblems() && (!d.failed || strings.HasPrefix(e.Message, e.Path+": ") &&
			!slices.ContainsFunc(d.problems, func(known resource.Problem) bool { return known.Position == p.Position })) {
			d.addProblem(p)
		}
	}
}

// warnOfTexts points at the texts that a plan will refuse, unless the cloud is seen to store them.
func (d *decoder) warnOfTexts(spec any) {
	for _, fault := range d.kind.TextWarnings(spec) {
		warning := d.m.Problem("spec."+fault.Path, "%s", fault.Message)
		warning.Warning = true
		d.addProblem(warning)
	}
}

func (d *decoder) unknownKind() {
	kind := yamltree.Get(d.root, "kind")
	if kind == nil {
		d.fail(d.root, "kind is required")
		return
	}
	var names []string
	for _, k := range d.Kinds {
		if !k.Internal {
			names = append(names, k.Name)
		}
	}
	names = append(names, ValuesKind, ModuleKind, StackKind)
	hint := cmp.Or(resource.Suggest(kind.Value, slices.Values(names)), "; the kinds are "+strings.Join(names, ", "))
	d.fail(kind, "kind %.64q is not known%s", kind.Value, hint)
}
