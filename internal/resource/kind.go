package resource

import (
	"reflect"
	"slices"
	"time"
)

// Kind describes one sort of resource. The rest follows from its spec struct: from the tags that Field lists, and from
// the optional methods below.
type Kind struct {
	Name string
	// Doc is a paragraph for the reference.
	Doc string
	// Spec is the spec's struct type.
	Spec      reflect.Type
	Ownership Ownership
	// Service groups the kinds that share a limit on concurrency.
	Service string
	// Internal kinds cannot be written as manifests.
	Internal bool
	// PartOf is the field of the parent's spec that parts of this kind come from.
	PartOf string
	// Precious says what replacing an object loses. Such a kind's replacements wait for approval by default.
	Precious string
	// Data says that an object is nothing but data, so that deleting it needs more care than removing a line.
	Data bool
	// OnDemand kinds are listed only when something names or records one, or, if AdminOnly, for an admin.
	OnDemand, AdminOnly bool
	// Advisory kinds list the values that a cloud takes for a field. Only a replacement rests on them, so that one cannot be
	// listed is no error.
	Advisory bool
	// Rivals are the other kinds whose objects can hold what this kind's specs claim.
	Rivals []string
	// CreateFirst kinds make a replacement before they delete the old object.
	CreateFirst bool
	// Contained says that writing an object changes no listing but those of contained kinds.
	Contained bool
	// Duration is about how long a create takes. Steps on the longest path start first.
	Duration time.Duration
	// Offered reports whether a plain name with no manifest is looked up in the cloud.
	Offered func(name string) bool
	// Finite says that a lookup which finds no object of this kind is an error, and not a wait.
	Finite bool
	// Prepare adjusts the desired resources to what the cloud has, before they are planned. It is pure.
	Prepare func(*Estate)
}

// Ownership is how a kind's objects are known to be ours.
type Ownership int

const (
	// Marked objects carry a marker.
	Marked Ownership = iota
	// Part objects belong to the owner of what their parent references name. Their immutable fields identify them.
	Part
	// Recorded objects cannot carry a marker. Without a record they are matched by name and content, and borrowed.
	Recorded
	// ReadOnly objects are only looked up, or stand in the way of a delete.
	ReadOnly
	// Virtual resources are no cloud object: composites, pools and secrets.
	Virtual
)

// Optional methods of a spec. All are pure.
type (
	// Normalizer puts a desired or an observed spec, or any struct inside one, into canonical form.
	Normalizer interface{ Normalize() }
	// Validator checks what tags cannot say, of a spec or any struct inside one. It runs after Normalize.
	Validator interface{ Validate(errs *FieldErrors) }
	// Parter gives the parts that a resource's fields stand for, made with Resource.Part. References are bound by then.
	Parter interface {
		Parts(r *Resource) []*Resource
	}
	// Follower gives the resources that must come first, although no field refers to them.
	Follower interface {
		Follows(r *Resource, all *Index) []Key
	}
	// Completer works out derived fields. It is called when every reference has its Object.
	Completer interface{ Complete() error }
	// Checker finds, before any write, what OpenStack would refuse. have is nil for a create, also that of a replacement.
	// A reference's Object is as the plan will leave it; one that is yet to be made is Busy, and has only its desired spec.
	Checker interface{ Check(have *Object) error }
	// Successor finds what most clouds would refuse of a new object, though not all. A create may simply try; a replacement
	// may not, unless the old object's spec shows that this cloud allows it.
	Successor interface {
		CheckSuccession(old any, project Project) error
	}
	// Staller says that an object which is Ready does not serve as this spec needs, as a server that someone stopped.
	Staller interface{ Stalled(have *Object) bool }
	// Inspector gives the unusual settings that show only beside other objects, as a port's do beside its network. It is asked
	// of an observed spec whose references have their objects.
	Inspector interface{ Inspect() []Setting }
	// Claimer names what only one object of the kind can hold at a time, such as an address. It is asked of desired and
	// observed specs. A claim that holds an unknown ID must be left out.
	Claimer interface{ Claims() []string }
	// Clasher narrows a Claimer: two specs with the same claim conflict only if it says so.
	Clasher interface{ Clashes(other any) bool }
	// Yielder gives a copy of an observed spec that lacks a claim, so that two objects can swap theirs.
	Yielder interface{ Yield(claim string) any }
	// Coster gives the quota that an object uses.
	Coster interface{ Cost() map[string]int }
	// Locker names what accepts one write at a time. The lock is held until the object is no longer busy.
	// An update of anything else holds the lock that is its object's ID.
	Locker interface{ Lock() string }
	// Batcher lets creates with the same non-empty batch go in one call.
	Batcher interface{ Batch() string }
	// Summarizer says in a few words what the object is, for plans.
	Summarizer interface{ Summary() string }
	// Identifier gives the ID that an object will have, where that follows from its spec.
	Identifier interface{ Identify() string }
)

// New returns a pointer to an empty spec.
func (k *Kind) New() any { return reflect.New(k.Spec).Interface() }

// Fields returns the spec's fields.
func (k *Kind) Fields() []*Field { return FieldsOf(k.Spec) }

// Field returns the spec's field of that name, or nil.
func (k *Kind) Field(name string) *Field {
	for _, f := range k.Fields() {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// Catalog is a set of kinds, in the order in which the manual lists them.
type Catalog []*Kind

// Kind returns the kind of that name, or nil.
func (c Catalog) Kind(name string) *Kind {
	if i := slices.IndexFunc(c, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return c[i]
	}
	return nil
}

// Index finds desired resources by key, and by what they refer to.
type Index struct {
	byKey     map[Key]*Resource
	referrers map[referral][]*Resource
}

// referral is a key, as resources of one kind refer to it.
type referral struct {
	to   Key
	kind string
}

// NewIndex indexes resources whose references are bound.
func NewIndex(kinds Catalog, resources []*Resource) *Index {
	x := &Index{make(map[Key]*Resource, len(resources)), map[referral][]*Resource{}}
	for _, r := range resources {
		x.byKey[r.Key] = r
		for _, at := range kinds.Kind(r.Key.Kind).Refs(r.Spec) {
			if to := (referral{at.Ref.Key, r.Key.Kind}); !at.Ref.Key.IsZero() {
				if known := x.referrers[to]; len(known) == 0 || known[len(known)-1] != r {
					x.referrers[to] = append(known, r)
				}
			}
		}
	}
	return x
}

// Get returns the resource with that key, or nil.
func (x *Index) Get(key Key) *Resource { return x.byKey[key] }

// Referrers returns the resources of one kind that refer to key.
func (x *Index) Referrers(key Key, kind string) []*Resource {
	return slices.Clone(x.referrers[referral{key, kind}])
}

// Estate is what a kind's Prepare may see, and change.
type Estate struct {
	Owner    string
	Snapshot *Snapshot
	Records  Records
	Now      time.Time
	// Resources may be added to, and an entry may be replaced by a changed copy. The entries themselves are shared.
	Resources []*Resource
}
