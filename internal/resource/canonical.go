package resource

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// form is how references and payloads appear in a canonical text.
type form int

const (
	asWritten form = iota // by their text in Git
	asIDs                 // by the IDs that they resolved to
	asHashes              // by the ShortHash of those IDs, which is all that a marker remembers
)

// canonical is a text that two values share exactly when they mean the same. What is left out adds nothing to it, so a
// field that a later version adds changes no stored digest.
func canonical(v reflect.Value, f *Field, as form) string {
	if !v.IsValid() || IsEmpty(v) {
		return ""
	}
	return spell(v, f, as)
}

func spell(v reflect.Value, f *Field, as form) string {
	var items []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return spell(v.Elem(), f, as)
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Slice:
		for i := range v.Len() {
			items = append(items, spell(v.Index(i), nil, as))
		}
		if f != nil && f.Set {
			slices.Sort(items)
			items = slices.Compact(items)
		}
		return "[" + strings.Join(items, ",") + "]"
	case reflect.Map:
		for key, value := range v.Seq2() {
			items = append(items, spell(key, nil, as)+":"+spell(value, nil, as))
		}
	case reflect.Struct:
		switch v.Type() {
		case RefType:
			ref, _ := reflect.TypeAssert[Ref](v)
			return spellRef(ref, as)
		case PayloadType:
			if p := v.Interface().(Payload); as != asWritten {
				return "#" + p.Digest
			}
			return "#" + v.Interface().(Payload).Source
		}
		for _, inner := range FieldsOf(v.Type()) {
			if text := canonical(inner.Of(v), inner, as); text != "" {
				items = append(items, inner.Name+":"+text)
			}
		}
	default:
		return fmt.Sprint(v.Interface())
	}
	slices.Sort(items)
	return "{" + strings.Join(items, ",") + "}"
}

func spellRef(r Ref, as form) string {
	switch {
	case as == asIDs && r.ID != "":
		return "@" + r.ID
	case as == asHashes && r.ID != "":
		return "@" + ShortHash(r.ID)
	case r.Existing != nil:
		return "?" + canonical(reflect.ValueOf(r.Existing), nil, asWritten)
	}
	return "?" + strconv.Quote(r.String())
}

// Written is a text that two specs, or two values inside them, share exactly when they are written to mean the same.
func Written(value any) string { return canonical(reflect.ValueOf(value), nil, asWritten) }

func (k *Kind) text(spec any, as form, include func(*Field) bool) string {
	var items []string
	for _, f := range k.Fields() {
		if include(f) {
			if text := canonical(f.Of(reflect.ValueOf(spec)), f, as); text != "" {
				items = append(items, f.Name+":"+text)
			}
		}
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}

// Digest identifies a spec as Git has it, less the fields that are ignored.
func (k *Kind) Digest(spec any, ignore []string) string {
	return Digest(specDigest, k.text(spec, asWritten, func(f *Field) bool { return !f.Envelope && !f.Manner && !slices.Contains(ignore, f.Name) }))
}

// Content identifies what a resolved or an observed spec shows. A record knows an object that has no marker by this, so of such
// a kind only the fields count that cannot change.
func (k *Kind) Content(spec any) string {
	return ContentDigest(k.text(spec, asIDs, func(f *Field) bool {
		return f.Compared() && !f.WriteOnly && (k.Ownership != Recorded || f.Immutable || f.Fixed)
	}))
}

// Identity is what tells a part from the others of its kind.
func (k *Kind) Identity(spec any) string {
	return k.text(spec, asIDs, func(f *Field) bool { return f.Immutable && f.Compared() })
}

// NameHash is the name under which a marker stores the field's digest.
func (f *Field) NameHash() string { return Digest(fieldDigest, f.Name) }

// HashWriteOnly returns the digests of a resolved spec's write-only fields. A field that is left out or ignored keeps its prior digest.
func (k *Kind) HashWriteOnly(spec any, prior map[string]string, ignore []string) map[string]string {
	hashes := maps.Clone(prior)
	for _, f := range k.Fields() {
		if !f.WriteOnly || slices.Contains(ignore, f.Name) && prior[f.NameHash()] != "" {
			continue
		}
		if text := canonical(f.Of(reflect.ValueOf(spec)), f, asHashes); text != "" {
			if hashes == nil {
				hashes = map[string]string{}
			}
			hashes[f.NameHash()] = Digest(writeOnlyDigest, f.Name, text)
		} else if f.Always {
			delete(hashes, f.NameHash())
		}
	}
	return hashes
}

// FieldDigest identifies one field of a resolved spec. It is empty for a field that is left out.
func (f *Field) FieldDigest(spec any) string {
	if text := canonical(f.Of(reflect.ValueOf(spec)), f, asHashes); text != "" {
		return Digest(specDigest, text)
	}
	return ""
}
