package compose

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// expandComposites adds the parts that manifests can refer to. References are not bound yet. It also runs on manifests
// with errors, so that what refers to their parts gets none.
func (x *expansion) expandComposites() {
	manifests := x.resources
	clusters := x.expandClusters()
	x.completeInterfaces()
	x.routes = newRoutes(x.resources)
	for _, r := range manifests {
		switch spec := r.Spec.(type) {
		case *Machine:
			x.expandMachine(x.newMachine(r, ""))
		case *MachineGroup:
			x.expandGroup(r, spec)
		case *octavia.LoadBalancer:
			x.exposeBalancer(r, spec.FloatingIP, "", nil)
		}
	}
	for _, c := range clusters {
		x.expandBastion(c)
		x.expandAPI(c)
	}
}

// addPart adds a composite's part, which comes from the field at that path. A nil shape keeps the part's ignoreFields.
func (x *expansion) addPart(part *resource.Resource, at string, shape shapes) bool {
	if shape != nil {
		part.Policy.IgnoreFields = shape.ignored(part.Policy.IgnoreFields, x.kinds[part.Key.Kind])
	}
	if !x.add(part) {
		return false
	}
	x.source[part.Key] = at
	return true
}

// specPath joins the paths of fields under a manifest's spec.
func specPath(paths ...string) string {
	return strings.Join(strings.FieldsFunc("spec."+strings.Join(paths, "."), func(r rune) bool { return r == '.' }), ".")
}

// named returns the key that a reference in r would be bound to, if a manifest has it. A lookup has none.
func named(r *resource.Resource, kind string, ref *resource.Ref) resource.Key {
	if ref == nil || ref.Existing != nil {
		return resource.Key{}
	}
	return r.Key.Sibling(kind, ref.Name)
}

// specOf returns the spec of a resource that the manifests define, or nil.
func specOf[S any](x *expansion, key resource.Key) *S {
	if r := x.byKey[key]; r != nil && r.Existing == nil {
		return r.Spec.(*S)
	}
	return nil
}
