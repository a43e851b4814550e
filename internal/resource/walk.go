package resource

import (
	"reflect"
	"slices"
	"strconv"
)

// Place is where a value lies in a spec.
type Place struct {
	// Path is such as "rules[2].remoteGroup".
	Path string
	// Field holds the value, and Top is the field of the spec itself that it lies under.
	Field, Top *Field
}

func (p Place) field(f *Field) Place {
	if p.Top == nil {
		p.Top = f
	}
	p.Field = f
	switch {
	case f.Name == "-":
	case p.Path == "":
		p.Path = f.Name
	default:
		p.Path += "." + f.Name
	}
	return p
}

func (p Place) item(i int) Place {
	p.Path += "[" + strconv.Itoa(i) + "]"
	return p
}

// RefAt is a reference and its place.
type RefAt struct {
	Place
	Ref *Ref
}

// LookupHash identifies the text of a lookup in a marker.
func (at RefAt) LookupHash() string {
	return ShortHash(at.Field.Ref + canonical(reflect.ValueOf(at.Ref.Existing.Selection()), nil, asWritten))
}

// AllRefs returns every reference that is set in a spec, which must be a pointer.
func AllRefs(spec any) []RefAt { return findRefs(spec, true) }

// Refs returns the references that a spec's own object depends on: all but those in fields that stand for parts.
func (k *Kind) Refs(spec any) []RefAt { return findRefs(spec, false) }

func findRefs(spec any, withParts bool) []RefAt {
	refs := make([]RefAt, 0, 8) // on the stack, so that only the copy is allocated
	find(reflect.ValueOf(spec), Place{}, RefType, func(v reflect.Value, at Place) {
		if ref := v.Addr().Interface().(*Ref); !ref.IsZero() && (withParts || !at.Top.Parts) {
			refs = append(refs, RefAt{at, ref})
		}
	})
	return slices.Concat(refs)
}

// EachPayload calls visit for every payload in a spec, which must be a pointer.
func EachPayload(spec any, visit func(*Payload, Place)) {
	find(reflect.ValueOf(spec), Place{}, PayloadType, func(v reflect.Value, at Place) { visit(v.Addr().Interface().(*Payload), at) })
}

func find(v reflect.Value, at Place, target reflect.Type, visit func(reflect.Value, Place)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		find(v.Elem(), at, target, visit)
	case reflect.Slice:
		if v.Len() > 0 && holdsStructs(v.Type()) {
			for i := range v.Len() {
				find(v.Index(i), at.item(i), target, visit)
			}
		}
	case reflect.Struct:
		if v.Type() == target {
			visit(v, at)
		} else if !isLeaf(v.Type()) {
			for _, f := range FieldsOf(v.Type()) {
				if f.nested {
					find(f.Of(v), at.field(f), target, visit)
				}
			}
		}
	}
}

// Elem is what a type holds, behind any pointers and lists.
func Elem(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// holdsStructs counts an interface too: in a spec, one holds a pointer to a struct of another service's package.
func holdsStructs(t reflect.Type) bool {
	return Elem(t).Kind() == reflect.Struct || t.Kind() == reflect.Interface
}

func isLeaf(t reflect.Type) bool { return t == RefType || t == PayloadType }

// Clone copies a spec, or any value inside one, deeply. The copy shares the objects and filters of its references.
func Clone[T any](spec T) T {
	v := reflect.ValueOf(spec)
	if !v.IsValid() {
		return spec
	}
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	detach(out)
	return out.Interface().(T)
}

// detach makes v stop sharing memory with the value that it was copied from.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(reflect.ValueOf(Clone(v.Interface())))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			own := reflect.New(v.Type().Elem())
			own.Elem().Set(v.Elem())
			detach(own.Elem())
			v.Set(own)
		}
	case reflect.Slice:
		if !v.IsNil() {
			own := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			reflect.Copy(own, v)
			v.Set(own)
			for i := range v.Len() {
				detach(v.Index(i))
			}
		}
	case reflect.Map:
		if !v.IsNil() {
			own := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				own.SetMapIndex(key, value)
			}
			v.Set(own)
		}
	case reflect.Struct:
		if !isLeaf(v.Type()) {
			for _, f := range FieldsOf(v.Type()) {
				detach(f.Of(v))
			}
		}
	}
}

// Without returns a copy of a spec in which the field no longer refers to any of the IDs.
func Without(spec any, f *Field, gone func(id string) bool) any {
	spec = Clone(spec)
	v := f.Of(reflect.ValueOf(spec))
	names := func(v reflect.Value) (found bool) {
		find(v, Place{}, RefType, func(ref reflect.Value, _ Place) { found = found || gone(ref.Interface().(Ref).ID) })
		return found
	}
	kept := reflect.Zero(v.Type())
	if v.Kind() == reflect.Slice {
		for _, item := range v.Seq2() {
			if !names(item) {
				kept = reflect.Append(kept, item)
			}
		}
	} else if !names(v) {
		return spec
	}
	v.Set(kept)
	return spec
}

// WithoutEntry returns a copy of a spec in which a list lacks an entry.
func WithoutEntry(spec any, list *Field, entry reflect.Value) any {
	spec = Clone(spec)
	v := list.Of(reflect.ValueOf(spec))
	kept := reflect.Zero(v.Type())
	for _, item := range v.Seq2() {
		if spell(item, nil, asIDs) != spell(entry, nil, asIDs) {
			kept = reflect.Append(kept, item)
		}
	}
	v.Set(kept)
	return spec
}
