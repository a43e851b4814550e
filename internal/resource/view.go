package resource

import "time"

// View is one cloud as the planner has matched it to the manifests. A listing that failed gives an error, never an empty answer.
type View interface {
	// Project is where the credentials lead.
	Project() Project
	// Logins says the same of all the host's clouds, in any order.
	Logins() []Project
	// All returns the objects of a kind, oldest first. A service that the cloud lacks has none.
	All(kind string) ([]*Object, error)
	// Target returns the existing object of a kind that a reference stands for, or nil. It is an error if the resource
	// could not be matched, as after a wrong policy.renamedFrom: it may then have an object all the same.
	Target(kind string, ref *Ref) (*Object, error)
	// Adopting returns the unowned object that a resource is to adopt by its name, or nil. The adoption may yet be refused.
	Adopting(key Key) *Object
	// Matched returns the object that a resource has or is to adopt, or nil. An adoption may yet be held or refused.
	Matched(key Key) *Object
	// Resources returns the desired resources of a kind.
	Resources(kind string) []*Resource
	// Record returns the record of a desired resource. It is empty if there is none.
	Record(key Key) Record
	// CheckChoice returns why the cloud does not take one of the values, given the name of a list such as "compute zone".
	// Empty values pass, and so do all if the cloud will not show the list.
	CheckChoice(list string, values ...string) error
}

// Estate is what a step of Def.Prepare may see, and change.
type Estate struct {
	Owner   string
	Records Records
	Now     time.Time
	// View returns a cloud's view, which matches the resources as they were when the step began.
	View func(cloud string) View
	// Resources may be added to. Entries are shared between passes, so change them through Edit, and remove some only last of all.
	Resources []*Resource

	positions map[Key]int
}

// Get returns the resource with that key, or nil. It does not know those that this step has added.
func (e *Estate) Get(key Key) *Resource {
	if e.positions == nil {
		e.positions = make(map[Key]int, len(e.Resources))
		for i, r := range e.Resources {
			e.positions[r.Key] = i
		}
	}
	i, found := e.positions[key]
	if !found {
		return nil
	}
	return e.Resources[i]
}

// Edit replaces a resource by a copy that may be changed, its spec too, and returns the copy.
func (e *Estate) Edit(key Key) *Resource {
	edited := *e.Get(key)
	edited.Spec = Clone(edited.Spec)
	e.Resources[e.positions[key]] = &edited
	return &edited
}

// Block makes a resource wait, unless it already does.
func (e *Estate) Block(key Key, why string) {
	if e.Get(key).Blocked == "" {
		e.Edit(key).Blocked = why
	}
}

// Index finds desired resources by key, and by what they refer to.
type Index struct {
	kinds     Catalog
	resources []*Resource
	byKey     map[Key]*Resource
	// referrers holds, for each kind that has been asked about, its resources by the keys that they refer to.
	referrers map[string]map[Key][]*Resource
}

// NewIndex indexes resources whose references are bound. The index is not for use by several goroutines.
func NewIndex(kinds Catalog, resources []*Resource) *Index {
	x := &Index{kinds, resources, make(map[Key]*Resource, len(resources)), map[string]map[Key][]*Resource{}}
	for _, r := range resources {
		x.byKey[r.Key] = r
	}
	return x
}

// Get returns the resource with that key, or nil.
func (x *Index) Get(key Key) *Resource { return x.byKey[key] }

// Referrers returns the resources of one kind that refer to key. The caller must not change the list.
func (x *Index) Referrers(key Key, kind string) []*Resource {
	if x.referrers[kind] == nil {
		x.referrers[kind] = map[Key][]*Resource{}
		for _, r := range x.resources {
			if r.Key.Kind != kind {
				continue
			}
			for _, at := range x.kinds.Kind(kind).Refs(r.Spec) {
				if !at.Ref.Key.IsZero() {
					x.referrers[kind][at.Ref.Key] = append(x.referrers[kind][at.Ref.Key], r)
				}
			}
		}
	}
	return x.referrers[kind][key]
}

// DesiredSpec returns the spec of the manifest that a key names, or nil if there is none or it is only a lookup.
func DesiredSpec[S any](x *Index, key Key) *S {
	r := x.Get(key)
	if r == nil || r.Existing != nil {
		return nil
	}
	return r.Spec.(*S)
}

// SpecOf returns the spec of the object that a resolved reference names, or nil if that is not known.
func SpecOf[S any](ref *Ref) *S {
	if ref == nil || ref.Object == nil {
		return nil
	}
	spec, _ := ref.Object.Spec.(*S)
	return spec
}
