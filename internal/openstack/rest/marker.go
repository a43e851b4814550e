package rest

import (
	"net/url"
	"reflect"

	"github.com/osgitops/osgitops/internal/resource"
)

// metaOf returns those of resource.Meta's fields that a spec has, embedded or its own.
func metaOf(spec any) (meta resource.Meta) {
	copyMeta(reflect.ValueOf(&meta).Elem(), reflect.ValueOf(spec).Elem())
	return meta
}

func copyMeta(to, from reflect.Value) {
	for _, name := range []string{"Name", "Description", "Tags"} {
		if target, source := to.FieldByName(name), from.FieldByName(name); target.IsValid() && source.IsValid() {
			target.Set(source)
		}
	}
}

// Carrier is a place in an object that holds the ownership marker. Kinds that keep it in metadata use MarkerAmong instead.
type Carrier struct {
	// global says that the object belongs to the whole cloud, and not to a project.
	global bool
}

// InDescription carries the marker at the end of the description. It also maps the name and the description, and reads the tags.
func InDescription() *Carrier { return &Carrier{} }

// InGlobalDescription is InDescription for an object of the whole cloud, such as a flavor. Only an admin can own one, and a stamp
// in the marker keeps apart two projects that chose the same owner name.
func InGlobalDescription() *Carrier { return &Carrier{global: true} }

func (c *Carrier) read(s *Session, a Attributes, o *resource.Object) {
	meta := resource.Meta{Name: new(a.Text("name")), Tags: Get[[]string](a, "tags")}
	meta.Description, o.Marker = resource.Unmark(a.Text("description"))
	spec := reflect.ValueOf(o.Spec).Elem()
	copyMeta(spec, reflect.ValueOf(meta))
	if c.global {
		o.Foreign = !s.Admin || o.Marker != nil && !StampFits(o.Marker, s.ProjectID)
		o.Marker = ofKind(o.Marker, spec.Type().Name())
	}
}

func (c *Carrier) write(s *Session, w resource.Write, body map[string]any) {
	if c.global {
		w.Marker = Stamped(w.Marker, s.ProjectID)
	}
	meta := metaOf(w.Spec)
	if meta.Name != nil && (w.Object == nil || w.Changes("name")) {
		body["name"] = *meta.Name
	}
	if w.WritesMarker() || w.Changes("description") {
		body["description"] = resource.Mark(meta.Description, w.Marker)
	}
}

// GlobalQuery asks for the private objects of the whole cloud too, which an admin gets only by asking.
func GlobalQuery(s *Session) url.Values {
	if s.Admin {
		return url.Values{"is_public": {"None"}}
	}
	return nil
}

// MarkerAmong returns the marker in metadata or properties, unless it was copied there from an object of another kind.
func MarkerAmong(entries Attributes, kind string) *resource.Marker {
	_, m := resource.Unmark(entries.Text(MarkerKey))
	return ofKind(m, kind)
}

func ofKind(m *resource.Marker, kind string) *resource.Marker {
	if m == nil || m.Version == resource.MarkerVersion && m.Key.Kind != kind {
		return nil
	}
	return m
}

// Stamped returns a copy of a marker that is tied to an object or a project, or for an empty ID to none.
func Stamped(m *resource.Marker, id string) *resource.Marker {
	if m == nil {
		return nil
	}
	stamped := *m
	stamped.Stamp = ""
	if id != "" {
		stamped.Stamp = resource.ShortHash(id)
	}
	return &stamped
}

// StampFits errs toward a marker of a newer format, whose stamp cannot be read: such an object is never written.
func StampFits(m *resource.Marker, id string) bool {
	return m.Version > resource.MarkerVersion || m.Stamp == resource.ShortHash(id)
}
