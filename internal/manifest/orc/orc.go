// Package orc translates manifests of OpenStack Resource Controller into native ones, node by node, so that each value
// keeps its place. It checks only what is ORC's own; the caller decodes and checks the result like any other manifest.
package orc

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// APIVersion is the one that is understood.
const APIVersion = "openstack.k-orc.cloud/v1alpha1"

// Translation is a native manifest, with what its syntax cannot say.
type Translation struct {
	// Root lacks apiVersion. It is nil if the kind is not supported.
	Root *yaml.Node
	// Lookup says that it is one, even if Root has no filter because Refs are all its criteria.
	Lookup bool
	Refs   map[string]resource.Key
	// Revocable names the fields that ORC puts back to their defaults when they are taken out.
	Revocable []string
	// CloudOf is set where it names no cloud, and is in that of the resource of this kind that it refers to.
	CloudOf string

	Faults []*yamltree.Fault
}

const maxFaults = 100

type translator struct {
	Translation
	path []string
}

func (t *translator) fail(at *yaml.Node, format string, args ...any) {
	if len(t.Faults) < maxFaults {
		t.Faults = append(t.Faults, yamltree.Faultf(at, format, args...))
	}
}

func (t *translator) here() string { return strings.Join(t.path, ".") }

// Translate reads a document of APIVersion, whose merge keys have been carried out.
func Translate(doc *yaml.Node) Translation {
	t := &translator{}
	name := yamltree.Text(doc, "kind")
	k, ok := kindNamed(name)
	switch {
	case name == "":
		t.fail(doc, "kind is required")
	case strings.HasPrefix(name, "OpenStack"):
		t.fail(yamltree.Get(doc, "kind"), "%.64q is a kind of ORC's early prototype, which is not supported; use ORC's current kinds, or native ones", name)
	case !ok:
		names := strings.Fields(kindNames)
		hint := cmp.Or(resource.Suggest(name, slices.Values(names)), "; those that are: "+strings.Join(names, ", "))
		t.fail(yamltree.Get(doc, "kind"), "ORC's kind %.64q is not supported%s", name, hint)
	default:
		t.Root = yamltree.Mapping(doc)
		yamltree.Set(t.Root, "metadata", metadata(doc))
		fields{"apiVersion": ignored, "kind": same, "metadata": ignored, "spec": k.spec, "status": ignored}.fill(t, doc, t.Root)
		if yamltree.Get(doc, "spec") == nil {
			t.fail(doc, "spec is required")
		}
		// What kubectl prints knows its object, which is surer than a name, and all that a floating IP has.
		// A project's name is as sure, and an ID would adopt even the project of the credentials.
		if id, policy := yamltree.Get(doc, "status", "id"), yamltree.Get(t.Root, "policy"); id != nil && policy != nil && name != "Project" {
			yamltree.Set(policy, "adopt", id)
		}
	}
	return t.Translation
}

// metadata keeps the name and the labels. The rest is Kubernetes' bookkeeping.
func metadata(doc *yaml.Node) *yaml.Node {
	kept := yamltree.Mapping(doc)
	yamltree.Set(kept, "name", yamltree.Get(doc, "metadata", "name"))
	yamltree.Set(kept, "labels", yamltree.Get(doc, "metadata", "labels"))
	return kept
}

// kind says how to translate the two ways in which ORC describes an object.
type kind struct {
	name             string
	resource, filter fields
	// revocable names the fields that ORC resets when they are left out, and that a native manifest then leaves to the cloud.
	// Stating their defaults would change the digests in markers.
	revocable string
	// finish adds what ORC means by leaving a field out, and checks fields against each other.
	finish func(t *translator, in, spec *yaml.Node)
}

func (k kind) spec(t *translator, key, n, out *yaml.Node) {
	if k.name == "RouterInterface" {
		t.CloudOf = "Router"
		object("spec", k.resource)(t, key, n, out)
		return
	}
	policy := yamltree.Mapping(n)
	yamltree.Set(policy, "adopt", yamltree.Scalar(n, resource.AdoptIfFits))
	fields{
		"cloudCredentialsRef": inline(fields{"cloudName": to("cloud"), "secretName": ignored}),
		"managementPolicy":    oneOf("managed", "unmanaged"),
		"managedOptions": func(t *translator, _, n, _ *yaml.Node) {
			fields{"onDelete": choice("onDelete", map[string]string{"delete": "delete", "detach": resource.Keep})}.fill(t, n, policy)
		},
		"resyncPeriod": ignored,
		"resource":     object("spec", k.resource),
		"import":       k.lookup,
	}.fill(t, n, out)

	in := yamltree.Get(n, "resource")
	imported := yamltree.Get(n, "import")
	switch unmanaged := yamltree.Text(n, "managementPolicy") == "unmanaged"; {
	case unmanaged && (imported == nil || in != nil || yamltree.Get(n, "managedOptions") != nil):
		t.fail(key, "an unmanaged object needs import, and takes neither resource nor managedOptions")
	case unmanaged:
	case imported != nil:
		t.fail(imported, "import needs managementPolicy: unmanaged")
	case in == nil:
		t.fail(key, "a managed object needs resource; write \"resource: {}\" if it has no fields")
	default:
		yamltree.Set(out, "policy", policy)
		t.Revocable = strings.Fields(k.revocable)
		if k.finish != nil {
			k.finish(t, in, yamltree.Get(out, "spec"))
		}
	}
}

func (k kind) lookup(t *translator, key, n, out *yaml.Node) {
	filter := yamltree.Mapping(n)
	fields{"id": same, "filter": inline(k.filter)}.fill(t, n, filter)
	t.Lookup = true
	if len(filter.Content) > 0 {
		put(out, key, "existing", filter)
	}
	if len(t.Faults) == 0 && ((yamltree.Get(n, "id") == nil) == (yamltree.Get(n, "filter") == nil) || len(filter.Content)+len(t.Refs) == 0) {
		t.fail(key, "import needs either an id, or a filter that is not empty")
	}
}

// fields has a rule for each key that a mapping may have.
type fields map[string]rule

// with adds the keys that mean the same in both formats.
func (f fields) with(names string) fields {
	for name := range strings.FieldsSeq(names) {
		f[name] = same
	}
	return f
}

func (f fields) fill(t *translator, in, out *yaml.Node) {
	if in.Kind != yaml.MappingNode {
		t.fail(in, "%s must be a mapping, not %s", t.here(), yamltree.TypeName(in))
	}
	for key, value := range yamltree.Pairs(in) {
		t.path = append(t.path, key.Value)
		if apply := f[key.Value]; apply == nil && len(t.Faults) < maxFaults {
			t.fail(key, "%.100q is not a field of ORC's that is supported%s", t.here(), resource.Suggest(key.Value, maps.Keys(f)))
		} else if apply != nil && !yamltree.IsNull(value) {
			apply(t, key, value, out)
		}
		t.path = t.path[:len(t.path)-1]
	}
}
