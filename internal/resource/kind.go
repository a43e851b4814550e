package resource

import (
	"reflect"
	"slices"
	"time"
)

// Def defines a kind whose spec has the type S, which is a pointer to a struct. The struct's tags say what each field is (see
// Field), and Def says the rest. Every function is optional, and must be pure.
type Def[S any] struct {
	// Doc is a paragraph for the reference.
	Doc       string
	Ownership Ownership
	// Loss says what is gone for good when an object is deleted or replaced.
	Loss Loss
	// Internal kinds cannot be written as manifests.
	Internal bool
	// PartOf is the field of the parent's spec that parts of this kind come from.
	PartOf string
	// Principal is the kind of the part that a composite is built around, and that has the composite's name.
	Principal string
	// OnDemand kinds are not listed in a pass unless a manifest or a record names one. AdminOnly ones are also listed for an admin.
	OnDemand, AdminOnly bool
	// CloudWide kinds are the operator's, as projects are. The export of one project leaves them out, and looks up those that it needs.
	CloudWide bool
	// ListedWith names a kind whose deletes this one's objects can stand in the way of. It is then listed whenever that is.
	ListedWith string
	// ListedBeside names on-demand kinds that are listed whenever the owner has, or is to have, an object of this one.
	ListedBeside []string
	// ListedWithin names a reference field of a PartlyListed kind. Find is then told what each object that the listing lacks is in:
	// a filter's Fields have the name or the ID under that field.
	ListedWithin string
	// PartlyListed kinds have usable objects that their listing leaves out, and that are read when something names them.
	// A driver's Find sets it.
	PartlyListed bool
	// ListedByParent parts are read only for the parents whose manifests state the field PartOf, and for those that have a recorded
	// one. Their IDs are made by PartID. A driver's ListUnder sets it.
	ListedByParent bool
	// Permanent says of such a part that every parent has one, as every project has limits. It has its parent's ID and is never
	// deleted, so it is read only for the parents that want or have a recorded one, whatever else their field PartOf states.
	Permanent bool
	// Published kinds have objects that projects publish one version after another, so a filter may name an owner and pick the newest.
	Published bool
	// ReusesIDs says that anyone can make an object with the ID of one that is gone, as where the ID is the name. A recorded ID
	// then does not show that an object with no marker is ours.
	ReusesIDs bool
	// PerUser objects are a user's, so another user of the project has others. Regionless ones are the same in every region.
	PerUser, Regionless bool
	// Contained says that writing an object changes no listing but those of the contained kinds of its service.
	Contained bool
	// FixedMarker says that only a create can write the marker. Later policies are then in the record alone, and so is an adoption.
	FixedMarker bool
	// KeptForReaders says that an object is used by whatever has read its attributes, which no listing shows. One that was
	// replaced or removed is deleted only once those are up to date.
	KeptForReaders bool
	// RemovedFirst says that a part which Git has dropped goes before the new ones beside it are made, as it may be in their way.
	RemovedFirst bool
	// RemovedBeforeUpdate says that such a part goes before its parent is updated, as that may put it out of reach.
	RemovedBeforeUpdate bool
	// Duration is about how long a create takes. Steps on the longest path start first.
	Duration time.Duration
	// Offered reports whether a plain name with no manifest is looked up in the cloud, as the flavor m1.small is.
	Offered func(name string) bool
	// Finite says that a lookup which finds no object of this kind is an error, and not a wait.
	Finite bool
	// Settings are the names under which unusual settings are reported, and can be listed in policy.ignoreFields.
	Settings []string
	// StandsFor names the setting of its parent that a part of this kind is. That is not reported while the plan deletes the part.
	StandsFor string
	// Attributes are the values that expressions can read. A kind that has objects also gets CommonAttributes.
	Attributes []Attribute

	// Parts returns the parts that a resource's fields stand for, made with Resource.Part. References are bound by then.
	Parts func(spec S, r *Resource) []*Resource
	// Namesake returns the test for an object that has the spec's name, where that takes more than comparing two texts.
	// The spec has its default name.
	Namesake func(spec S, view View) func(*Object) bool
	// Links returns what the spec offers, needs or holds, besides its references. It is asked of desired and of observed specs.
	Links func(spec S, desired *Index) []Link
	// Outputs returns the attributes that follow from the spec, and so are known before the object exists. The driver reads
	// the others into Object.Outputs. The output "id" is the ID that the object will have.
	Outputs func(spec S) Values
	// Derive fills in the fields that are computed from other resources' outputs. It is called once every reference has its object.
	Derive func(spec S) error
	// Implies returns the spec to compare with the observed one, where one field asks for another that is left out. A port's
	// security groups ask for port security, for example. An implied field is in no digest and no create.
	Implies func(want, have S, ignored []string) S
	// Preflight returns why OpenStack would refuse a change. It runs before anything is written or deleted.
	// Each reference has its object as the plan will leave it. One that is yet to be made is Busy, and has its desired spec.
	Preflight func(want S, change Change[S], view View) error
	// Health says how well an object serves the spec, beyond its State.
	Health func(want S, have *Object) Health
	// Warning says what the cloud accepts of a spec and does not act on, and what to do about that. References are as in Preflight.
	Warning func(want S) string
	// Unusual returns the unusual settings that take more than one attribute to see. It is asked of an observed spec.
	Unusual func(have S) []Setting
	// Leaves reports whether an observed part that no manifest and no record has is someone else's, and stays. It gets the desired
	// spec of the part's first parent, or nil.
	Leaves func(have S, parent any) bool
	// Screens reports whether a part keeps traffic from the other parts that refer to its parent. Where they are put back
	// together, those wait until it is complete. It is asked of an observed spec.
	Screens func(have S) bool
	// Additions names what others have added to an observed part, or the part itself if that is theirs. A plan lists those when
	// they go with something that it deletes. Known says that a record or a step accounts for the part itself.
	Additions func(have S, known bool, view View) []string
	// Quota returns how much of each quota an object uses.
	Quota func(spec S) map[string]int
	// Lock names what accepts one write at a time. The lock is held until the object is no longer busy.
	// An update of an object that names none holds the lock that is its ID.
	Lock func(spec S) string
	// Batch lets creates with the same non-empty batch go in one call.
	Batch func(spec S) string
	// Summary says in a few words what the object is, for plans.
	Summary func(spec S) string
	// Export turns an object into what a person would write. For a part, it gets the observed spec, and adds that to the
	// parent's draft or says why no manifest can hold it. Otherwise it gets the draft, and takes out what the cloud would choose
	// anyway, where the tag `usual` cannot say that.
	Export func(spec S, drafts Drafts, o *Object) error
	// Prepare holds steps that change the desired resources according to what the cloud has, as a pool does when it shares out
	// its addresses. They run before planning, and each sees what those before it did.
	Prepare []func(*Estate)
}

// Kind is a definition as the rest of the program uses it. Its functions take any spec of the kind. Those that the definition
// left out return nothing, except for Derive and Unusual, which stay nil because their callers must copy the spec first.
// A Namesake that is left out returns no test.
type Kind struct {
	Def[any]
	// Name is that of the spec's struct type, which is Spec.
	Name string
	Spec reflect.Type
	// Service groups the kinds that share a limit on concurrency.
	Service string
}

// Define returns the kind that a definition describes.
func Define[S any](def Def[*S]) *Kind {
	spec := reflect.TypeFor[S]()
	k := &Kind{Name: spec.Name(), Spec: spec, Def: Def[any]{
		Doc: def.Doc, Ownership: def.Ownership, Loss: def.Loss, Internal: def.Internal, PartOf: def.PartOf,
		OnDemand: def.OnDemand, AdminOnly: def.AdminOnly, CloudWide: def.CloudWide, ListedWith: def.ListedWith, Contained: def.Contained,
		FixedMarker: def.FixedMarker, KeptForReaders: def.KeptForReaders, RemovedFirst: def.RemovedFirst,
		ListedBeside: def.ListedBeside, ListedWithin: def.ListedWithin,
		Duration: def.Duration, Offered: def.Offered, Finite: def.Finite, Settings: def.Settings, Prepare: def.Prepare,
		PartlyListed: def.PartlyListed, Published: def.Published, ReusesIDs: def.ReusesIDs, StandsFor: def.StandsFor,
		ListedByParent: def.ListedByParent, Permanent: def.Permanent, RemovedBeforeUpdate: def.RemovedBeforeUpdate,
		PerUser: def.PerUser, Regionless: def.Regionless, Principal: def.Principal,

		Parts: untyped2(def.Parts), Links: untyped2(def.Links), Health: untyped2(def.Health), Outputs: untyped(def.Outputs),
		Quota: untyped(def.Quota), Lock: untyped(def.Lock), Batch: untyped(def.Batch), Summary: untyped(def.Summary),
		Warning: untyped(def.Warning), Leaves: untyped2(def.Leaves), Namesake: untyped2(def.Namesake), Screens: untyped(def.Screens),
	}}
	k.Attributes = def.Attributes
	if def.Ownership != Virtual {
		k.Attributes = slices.Concat(CommonAttributes(), def.Attributes)
	}
	if def.Derive != nil {
		k.Derive = untyped(def.Derive)
	}
	if def.Unusual != nil {
		k.Unusual = untyped(def.Unusual)
	}
	k.Implies = func(want, have any, ignored []string) any {
		if def.Implies == nil {
			return want
		}
		return def.Implies(want.(*S), have.(*S), ignored)
	}
	k.Preflight = func(want any, change Change[any], view View) error {
		if def.Preflight == nil {
			return nil
		}
		have, _ := change.Have.(*S)
		typed := Change[*S]{Key: change.Key, Now: change.Now, New: change.New, Object: change.Object, Have: have, Accepted: change.Accepted}
		typed.Fields, typed.Rebuild = change.Fields, change.Rebuild
		return def.Preflight(want.(*S), typed, view)
	}
	k.Additions = func(have any, known bool, view View) []string {
		if def.Additions == nil {
			return nil
		}
		return def.Additions(have.(*S), known, view)
	}
	k.Export = func(spec any, drafts Drafts, o *Object) error {
		if def.Export == nil {
			return nil
		}
		return def.Export(spec.(*S), drafts, o)
	}
	return k
}

// untyped wraps a hook so that it takes any spec. A missing hook returns the zero value.
func untyped[S, R any](hook func(*S) R) func(any) R {
	return func(spec any) (result R) {
		if hook != nil {
			result = hook(spec.(*S))
		}
		return result
	}
}

// untyped2 is untyped for a hook with a second argument.
func untyped2[S, A, R any](hook func(*S, A) R) func(any, A) R {
	return func(spec any, arg A) (result R) {
		if hook != nil {
			result = hook(spec.(*S), arg)
		}
		return result
	}
}

// AnyName is the Offered of a kind whose plain names never need a manifest.
func AnyName(string) bool { return true }

// CountsAs is the Quota of a kind of which each object takes one of the named quota.
func CountsAs[S any](quota string) func(*S) map[string]int {
	return func(*S) map[string]int { return map[string]int{quota: 1} }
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

// Loss is what cannot be had again once an object is deleted. The zero value is nothing. If there is any, a replacement waits for
// approval by default.
type Loss struct {
	// Reason tells the person who is asked to approve: "replacing a volume erases its data".
	Reason string
	// Rebuild says the same of a rebuild, if the kind has fields that erase.
	Rebuild string
	// Data says that the object is nothing but data, so that deleting it needs more care than removing a line.
	Data bool
	// Effect says what deleting such an object does, where "erases its data" would not. Its step in a plan then says so too.
	Effect string
	// Address names the field with the public address that the object holds.
	Address string
}

// Any reports whether something is lost.
func (l Loss) Any() bool { return l.Reason != "" }

// IsDataOrAddress reports whether the object is data or a public address, which a new object cannot stand in for.
func (l Loss) IsDataOrAddress() bool { return l.Data || l.Address != "" }

// Values are a resource's outputs, by name. They are shown in the status, so they hold nothing secret, and no clock that ticks.
type Values = map[string]any

// Change is the step that a preflight check is asked about.
type Change[S any] struct {
	// Key is the resource's, and Now the time of the plan.
	Key Key
	Now time.Time
	// New says that the step makes a new object, by a create or a replacement.
	New bool
	// Rebuild says that it erases the object, and keeps it.
	Rebuild bool
	// Object is what exists now, and Have is its spec. Both are nil for a create.
	Object *Object
	Have   S
	// Fields names those of the object that the step changes, the write-only ones too.
	Fields []string
	// Accepted names the restricted fields that the cloud has taken from us for this object, with the values that are wanted now.
	// That an object has a value shows less: an admin may have set it, or the cloud chosen it.
	Accepted []string
}

// Replaces reports whether the step deletes an object to make a new one. A create may simply try what most clouds refuse.
// A replacement may not, unless the old object shows that this cloud allows it.
func (c Change[S]) Replaces() bool { return c.New && c.Object != nil }

// Health is what an object's State does not tell. The zero value is an object that serves.
type Health struct {
	// Stalled says that it is ready, but not in the way that the spec needs, as a server that someone stopped.
	Stalled bool
	// Failing says that a health check fails.
	Failing bool
	// Unhealthy says that the check has been made and has failed. One that is only Failing may not have been made yet.
	Unhealthy bool
	// Withdrawn, if it is set, says how someone has taken the object out of service, by hand or in Git: "stopped".
	Withdrawn string
	// UnprovenUntil is the time before which a check that does not fail says nothing, as it has had no time to.
	UnprovenUntil time.Time
	// Remedy says what a person can do about an object that is stalled, by this or by its State.
	Remedy Remedy
	// Unfinished names work that the driver's Update must still do, such as confirming a resize.
	Unfinished string
}

// RewritesMarker reports whether an update can bring an object's marker up to date.
func (k *Kind) RewritesMarker() bool { return k.Ownership == Marked && !k.FixedMarker }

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
