package export

import (
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// ObjectID identifies an object of the cloud.
type ObjectID struct{ Kind, ID string }

// IDOf returns what identifies an object.
func IDOf(o *resource.Object) ObjectID { return ObjectID{o.Kind, o.ID} }

// Selection limits an export to some objects. The others are looked up where they are used, and no note mentions them.
type Selection struct {
	// Chosen are the objects that get manifests, with all their parts. A part is chosen only to get a manifest of its own
	// where none of its parents has one.
	Chosen map[ObjectID]Choice
	// Omitted are the parts that no manifest states, although a parent is chosen. They must be such as a plan leaves alone.
	Omitted map[ObjectID]bool
	// Keep gives onDelete: keep to all that is adopted, so that removing a manifest only releases its object.
	Keep bool

	// notes say why objects were not chosen.
	notes []note
	// Notes are added to the export's own.
	Notes map[ObjectID]string
}

// Choice says how a chosen object is written. The zero value leaves that to the export.
type Choice struct {
	// Name is turned into the manifest's name, unless the object has a marker. Its words run from the general to the particular.
	// The name in the cloud stays.
	Name []string
	// Source says where the object comes from, in a comment above its manifest.
	Source string
}

// excludes reports whether there is a selection, and the object is not in it.
func (s *Selection) excludes(o *resource.Object) bool {
	if s == nil {
		return false
	}
	_, chosen := s.Chosen[IDOf(o)]
	return !chosen
}

func (s *Selection) choice(o *resource.Object) Choice {
	if s == nil || o == nil {
		return Choice{}
	}
	return s.Chosen[IDOf(o)]
}

func (s *Selection) omits(o *resource.Object) bool { return s != nil && s.Omitted[IDOf(o)] }

// omit takes a part out of its parent's manifest, where the parent's own spec lists what the part attaches.
func (d *drafts) omit(k *resource.Kind, part *resource.Object) {
	whole := d.Draft(d.whole(part))
	if whole == nil {
		return
	}
	field := d.kinds.Kind(whole.Key.Kind).Field(k.PartOf)
	if field == nil {
		return
	}
	value := field.Of(reflect.ValueOf(whole.Spec))
	refs, isList := value.Interface().([]resource.Ref)
	if !isList {
		return
	}
	for _, at := range resource.AllRefs(part.Spec) {
		refs = slices.DeleteFunc(refs, func(ref resource.Ref) bool { return ref.ID == at.Ref.ID })
	}
	value.Set(reflect.ValueOf(append([]resource.Ref(nil), refs...)))
}

// standAlone gives a manifest to a chosen part that no other manifest holds, if its kind can be written.
func (d *drafts) standAlone(k *resource.Kind, part *resource.Object) {
	if d.selection != nil && !d.selection.excludes(part) && !k.Internal && d.holder(part) == nil {
		d.Add(part, k.Name, "", resource.Clone(part.Spec))
	}
}

// keepAdopted carries out Selection.Keep. An object with a marker has a policy of its own.
func (d *drafts) keepAdopted() {
	if d.selection == nil || !d.selection.Keep || d.portable {
		return
	}
	for o, m := range d.byObject {
		if o.Marker == nil {
			m.Policy.OnDelete = resource.Keep
		}
	}
}

// holder returns the manifest that stands for an object or holds it as a part, or nil.
func (d *drafts) holder(o *resource.Object) *resource.Manifest {
	if m := d.Draft(o); m != nil || d.selection.omits(o) {
		return m
	}
	return d.Draft(d.whole(o))
}

// holders returns the manifest of every object that has one, or is a part of one.
func (d *drafts) holders() map[ObjectID]resource.Key {
	holders := map[ObjectID]resource.Key{}
	for _, o := range d.byID {
		if m := d.holder(o); m != nil {
			holders[IDOf(o)] = m.Key
		}
	}
	return holders
}

// sources returns the comment for each manifest, which names where its objects come from.
func (d *drafts) sources() map[resource.Key]string {
	lines := map[resource.Key][]string{}
	for o, m := range d.byObject {
		if source := d.selection.choice(o).Source; source != "" {
			lines[m.Key] = append(lines[m.Key], "# From "+oneLine(source)+"\n")
		}
	}
	comments := map[resource.Key]string{}
	for key := range lines {
		for _, line := range slices.Compact(slices.Sorted(slices.Values(lines[key]))) {
			comments[key] += line
		}
	}
	return comments
}
