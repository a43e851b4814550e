package kinds

import (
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

// readMeta reads the name, the tags and the description, with the marker at its end.
func readMeta(a attributes, spec any, o *resource.Object) {
	meta := resource.Meta{Name: new(a.text("name")), Tags: attribute[[]string](a, "tags")}
	meta.Description, o.Marker = resource.Unmark(a.text("description"))
	copyMeta(reflect.ValueOf(spec).Elem(), reflect.ValueOf(meta))
}

// writeMeta adds the name, and the description with its marker, to a body where the write calls for them.
func writeMeta(w resource.Write, body map[string]any) {
	meta := metaOf(w.Spec)
	if meta.Name != nil && (w.Object == nil || changes(w, "name")) {
		body["name"] = *meta.Name
	}
	if w.Remarks() || changes(w, "description") {
		body["description"] = resource.Mark(meta.Description, w.Marker)
	}
}
