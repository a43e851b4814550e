package resource

import "reflect"

// Drafts are the manifests that `export` is writing for a project. Their references are still IDs.
type Drafts interface {
	// Portable reports whether the manifests are meant for another project.
	Portable() bool
	// Project is where the credentials lead.
	Project() Project
	// Objects and Object give what the cloud has, as it was observed. Providers gives the objects that offer a link's subject.
	Objects(kind string) []*Object
	Object(kind, id string) *Object
	Providers(subject string) []*Object
	// Draft returns the manifest of an object, or nil if it gets none.
	Draft(o *Object) *Manifest
	// Add gives a manifest to a part or, with no object and once for each name, to something that is no object of the cloud.
	Add(o *Object, kind, name string, spec any)
	// Drop takes an object's manifest away.
	Drop(o *Object)
	// Note tells the user what the manifests do not say of an object.
	Note(o *Object, text string)
}

// DraftOf returns the spec in the draft of what a reference names, or nil.
func DraftOf[S any](d Drafts, ref Ref) *S {
	m := d.Draft(d.Object(reflect.TypeFor[S]().Name(), ref.ID))
	if m == nil {
		return nil
	}
	return m.Spec.(*S)
}

// ObservedOf returns the observed spec of what a reference names, or nil.
func ObservedOf[S any](d Drafts, ref *Ref) *S {
	if ref == nil {
		return nil
	}
	return SpecOf[S](&Ref{Object: d.Object(reflect.TypeFor[S]().Name(), ref.ID)})
}

// Omit leaves a field of a draft out if it has its usual value. The spec's own fields have the tag `usual` for that.
func Omit[T comparable](field *T, usual T) {
	if *field == usual {
		*field = *new(T)
	}
}

// OmitOptional is Omit for a field that is a pointer.
func OmitOptional[T comparable](field **T, usual T) {
	if *field != nil && **field == usual {
		*field = nil
	}
}

// Writable reports whether a manifest could hold a value.
func Writable(value any) bool { return len(Check(Clone(value))) == 0 }
