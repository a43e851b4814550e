package kinds

import (
	"github.com/osgitops/osgitops/internal/resource"
)

// Optional methods of an observed spec, which turn it into what a person would write. They change only drafts.
type (
	// Folder puts a part back into the field of its parent's draft that stands for it. A part whose parent's spec shows it
	// anyway needs none. An error says that no manifest can express the part.
	Folder interface {
		Fold(d Drafts, o *resource.Object) error
	}
	// Trimmer takes out of a draft what the cloud would choose anyway. It is called on the draft, after all parts are folded.
	Trimmer interface {
		Trim(d Drafts, o *resource.Object)
	}
)

// Drafts are the manifests that are being written for a project. Their references are still IDs.
type Drafts interface {
	// Portable reports whether the manifests are meant for another project.
	Portable() bool
	// Objects, Object and Providers give what the cloud has, as it was observed.
	Objects(kind string) []*resource.Object
	Object(kind, id string) *resource.Object
	Providers(name string) []*resource.Object
	// Draft returns the manifest of an object, or nil if it gets none.
	Draft(o *resource.Object) *resource.Manifest
	// Add gives a manifest to a part or, with no object and once for each name, to something that is no object of the cloud.
	Add(o *resource.Object, kind, name string, spec any)
	// Drop takes an object's manifest away.
	Drop(o *resource.Object)
	// Note tells the user what the manifests do not say of an object.
	Note(o *resource.Object, text string)
}

// draftOf returns the spec in the draft of what a reference names, or nil.
func draftOf[S any](d Drafts, kind string, ref resource.Ref) *S {
	if m := d.Draft(d.Object(kind, ref.ID)); m != nil {
		return m.Spec.(*S)
	}
	return nil
}

// observedOf returns the spec of what a reference names, or nil.
func observedOf[S any](d Drafts, kind string, ref *resource.Ref) *S {
	if ref == nil {
		return nil
	}
	return specBehind[S](&resource.Ref{Object: d.Object(kind, ref.ID)})
}

// omit leaves out a field that has one of its usual values.
func omit[T comparable](field *T, usual ...T) {
	for _, value := range usual {
		if *field == value {
			*field = *new(T)
		}
	}
}

// omitOptional is omit for a field that is a pointer.
func omitOptional[T comparable](field **T, usual T) {
	if *field != nil && **field == usual {
		*field = nil
	}
}

// writable reports whether a manifest could hold a value.
func writable(value any) bool { return len(resource.Check(resource.Clone(value))) == 0 }
