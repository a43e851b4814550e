package compose

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// expansion is the work of one call of Expand. Its resources have specs of their own, which it may change.
type expansion struct {
	clouds    Clouds
	catalog   resource.Catalog
	kinds     map[string]*resource.Kind
	manifests map[resource.Key]*resource.Manifest

	resources []*resource.Resource
	byKey     map[resource.Key]*resource.Resource
	// names holds the names in use, and closest the answers of nearMiss.
	names   map[resource.Scope][]string
	closest map[resource.Key]string

	// source holds the path of the field that each of a composite's parts comes from.
	source   map[resource.Key]string
	clusters map[resource.Key]*cluster
	routes   routes
	extras   map[resource.Key]listenerExtras

	// deferred holds what the placeholders of all manifests stand for. The rest is made from it on first use.
	deferred map[string]*resource.Deferred
	estate   *estate
	terms    map[termKey]*term
	formulas map[formulaKey]*formula
	budget   resource.Budget
	// faultsAt holds the places of the expressions that have an error, which is reported for the first copy only.
	faultsAt map[resource.Position]bool

	problems resource.Problems
	// faulty holds the manifests that have an error. Their parts are not checked, as they would only repeat it.
	faulty map[resource.Key]bool
	// unknownNames says that a manifest could not be read, and may define any name.
	unknownNames bool
	// full says that MaxResources was passed.
	full bool
}

func newExpansion(clouds Clouds, size int) *expansion {
	x := &expansion{
		clouds: clouds, catalog: Catalog(), kinds: map[string]*resource.Kind{},
		manifests: make(map[resource.Key]*resource.Manifest, size), byKey: make(map[resource.Key]*resource.Resource, size),
		names: map[resource.Scope][]string{}, closest: map[resource.Key]string{}, faulty: map[resource.Key]bool{},
		source: map[resource.Key]string{}, clusters: map[resource.Key]*cluster{}, extras: map[resource.Key]listenerExtras{},
		deferred: map[string]*resource.Deferred{}, terms: map[termKey]*term{}, formulas: map[formulaKey]*formula{}, faultsAt: map[resource.Position]bool{},
	}
	for _, k := range x.catalog {
		x.kinds[k.Name] = k
	}
	return x
}

// manifest returns the document that r came from.
func (x *expansion) manifest(r *resource.Resource) *resource.Manifest { return x.manifests[r.Origin()] }

// fail reports an error in the manifest that r came from, at a path such as "spec.network".
func (x *expansion) fail(r *resource.Resource, path, format string, args ...any) {
	x.problems = append(x.problems, x.manifest(r).Problem(path, format, args...))
	x.faulty[r.Origin()] = true
}

// warn reports a warning in the same way.
func (x *expansion) warn(r *resource.Resource, path, format string, args ...any) {
	warning := x.manifest(r).Problem(path, format, args...)
	warning.Warning = true
	x.problems = append(x.problems, warning)
}

// failField reports an error in a field of r's spec. A part is named, as the field may not be written anywhere.
func (x *expansion) failField(r *resource.Resource, path, format string, args ...any) {
	at, composed := x.source[r.Key]
	switch {
	case len(r.Path) == 0:
		x.fail(r, specPath(path), format, args...)
	case x.faulty[r.Origin()]:
	case composed:
		x.fail(r, specPath(at, path), "its %s: %s", r.Key, fmt.Sprintf(format, args...))
	default:
		x.fail(r, specPath(x.kinds[r.Key.Kind].PartOf), "its %s: %s", r.Key, fmt.Sprintf(format, args...))
	}
}

// fits reports whether there is room for n more resources, which would come from r.
func (x *expansion) fits(r *resource.Resource, n int) bool {
	if !x.full && n > MaxResources-len(x.resources) {
		x.full = true
		x.fail(r, "spec", "with this, the manifests expand to more than %d resources; split them between several owners", MaxResources)
	}
	return !x.full
}

// add takes a resource in, and reports whether it is new.
func (x *expansion) add(r *resource.Resource) bool {
	if other := x.byKey[r.Key]; other != nil {
		x.collide(r, other)
		return false
	}
	if !x.fits(r, 1) {
		return false
	}
	x.resources = append(x.resources, r)
	x.byKey[r.Key] = r
	x.names[r.Key.Scope()] = append(x.names[r.Key.Scope()], r.Key.Name)
	return true
}

func (x *expansion) collide(part, other *resource.Resource) {
	k := x.kinds[part.Key.Kind]
	switch {
	case x.faulty[part.Origin()]:
	case len(other.Path) == 0:
		x.fail(part, "metadata.name", "its part %s has the same name as the manifest at %s; rename one of them", part.Key, x.manifest(other).Position)
	case other.Origin() != part.Origin():
		x.fail(part, "metadata.name", "its part %s has the same name as a part of %s; rename one of them", part.Key, x.place(other))
	case k.Ownership != resource.Part || !slices.Equal(part.Path, other.Path) || k.Content(part.Spec) != k.Content(other.Spec):
		x.fail(part, specPath(k.PartOf), "it gives %s twice, in different ways; remove one of them", part.Key)
	}
}

// place names the manifest that r came from, and says where it is.
func (x *expansion) place(r *resource.Resource) string {
	return fmt.Sprintf("%s (%s%s)", r.Origin(), x.manifest(r).Position, x.manifest(r).Via)
}

// check gives a resource's spec its defaults, and reports its faults.
func (x *expansion) check(r *resource.Resource) {
	for _, e := range resource.Check(r.Spec) {
		// A manifest that was not read has no fields, and a port has no network while its cluster is missing.
		if r.Blocked == "" || !x.faulty[r.Origin()] && r.Key.Kind != "Port" {
			x.failField(r, e.Path, "%s", e.Message)
		}
	}
}

// checkAndBind binds a resource's references, and checks a part, whose parent must have been bound.
func (x *expansion) checkAndBind(r *resource.Resource) {
	if x.full {
		return
	}
	if len(r.Path) > 0 {
		r.Blocked = x.byKey[r.Path[len(r.Path)-1]].Blocked
		x.check(r)
	}
	x.bind(r)
}

// addParts adds what the fields of each resource stand for, and the parts of those in turn.
func (x *expansion) addParts() {
	take := func(part *resource.Resource) bool {
		x.checkAndBind(part)
		if x.estate != nil && !x.full {
			x.linkFormulas(part)
		}
		if !x.full {
			x.add(part)
		}
		return !x.full
	}
	for i := 0; i < len(x.resources) && !x.full; i++ {
		r := x.resources[i]
		if r.Existing != nil || x.faulty[r.Origin()] || !x.fits(r, leastRules(r.Spec)) {
			continue
		}
		if spec, ok := r.Spec.(*octavia.LoadBalancer); ok {
			x.balancerParts(r, spec, take)
		} else {
			slices.Values(x.kinds[r.Key.Kind].Parts(x.forwardingToPorts(r), r))(take)
		}
	}
}

// leastRules counts a group's rules without building them: a short manifest can stand for millions.
func leastRules(spec any) (n int) {
	if group, ok := spec.(*neutron.SecurityGroup); ok {
		for _, rule := range group.Rules {
			n += max(len(rule.Ports), 1) * max(len(rule.RemoteIPPrefix), 1)
		}
	}
	return n
}
