package resource

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Field is a field of a spec, or of a struct inside one, as its tags describe it. Only fields with a json tag count.
//
//	json:"name"            its name in manifests; "-" for a field that has only the short form
//	api:"name"             the attribute of the service's API that it stands for; a field without one is its kind's to map
//	spec:"a,b"             any of the traits below
//	ref:"Kind,a,b"         on a Ref, *Ref or []Ref: the kind it names, and any of parent, dies, loose, drains, external
//	format:"cidr"          of a text or a list of texts: ip, host (an address or a name), cidr, mac, tag, description, duration
//	enum:"a,b"             the values allowed, matched in any case
//	min:"1" max:"9"        bounds of a number, or of a text's length
//	default:"x"            the value of a text, number or boolean that is left out
//	usual:"a,b"            the values that a cloud chooses by itself, and that `export` therefore leaves out
//	emptied:"..."          an empty value would widen access, so it is an error; the tag says what to write instead
//	emptyEntry:"..."       the same, of an entry of this list that says nothing
//	unless:"retype"        of an immutable field: it changes in place after all, if the spec states that other field
//	doc:"..."              a sentence for the reference and the schema
type Field struct {
	Name  string
	API   string
	Index []int
	Type  reflect.Type

	Doc, Format, Default, Min, Max string
	Enum, Usual                    []string
	Emptied, EmptyEntry, Unless    string

	Required bool // "required"
	Short    bool // "short": a scalar written in place of the enclosing struct goes here
	Many     bool // "many": one value may be written in place of this list
	Boolish  bool // "boolish": a text that may be written as true or false
	Internal bool // "internal": set by the program, never by a manifest
	FromGit  bool // "fromgit": it is needed before any plan, so no expression in it may read a resource
	V2       bool // "v2": only osgitops/v2 has it
	Envelope bool // "envelope": a manifest states it beside spec, so it is not in the spec's digest

	Immutable  bool // "immutable": a change replaces the object
	Fixed      bool // "fixed": a change is an error
	Always     bool // "always": left out, it is empty; otherwise it then belongs to the cloud
	Revocable  bool // "revocable": left out, it belongs to the cloud; but taking it out of a manifest makes it empty, or its usual value
	Set        bool // "set": a list whose order and repeats do not count
	Additive   bool // "additive": a set or a map to which others may add entries
	WriteOnly  bool // "writeonly": the API does not give it back, so it is compared by a digest in the marker
	Keyed      bool // "keyed": a Secret's value that people could guess, so only a digest under the host's key is ever stored
	Local      bool // "local": used at creation or by Def.Derive, and never compared
	Parts      bool // "parts": it stands for parts, and only Def.Parts reads it
	Derived    bool // "derived": Def.Derive sets it, so it is unknown while anything that the spec refers to is
	Disruptive bool // "disruptive": changing it interrupts service, so it counts against a roll
	Erases     bool // "erases": changing it in place is a rebuild, which loses what a replacement does and is guarded like one
	Manner     bool // "manner": it says only how changes are made, so it is not in the spec's digest
	Restricted bool // "restricted": a cloud's policy may refuse it, so the record keeps the value that the cloud has taken

	MayBeNone bool // "maybenone": [] means none, so it is no emptied value
	Printable bool // "printable": its service refuses line breaks and control characters in it
	Opaque    bool // "opaque": OpenStack keeps it encoded or never sees it, so it can hold any character

	Ref      string
	Parent   bool // the part belongs to the owner of all its parents; the first is the one it is shown under
	Dies     bool // OpenStack deletes the part along with what this names
	Loose    bool // what this names can be deleted while it is in use
	Drains   bool // the part is removed while what this names is disrupted, and its health is that resource's
	External bool // a plain name with no manifest is looked up among external networks

	nested bool // it holds structs, and so perhaps references
}

// Stated reports whether a spec gives the field a value. An empty list is one.
func (f *Field) Stated(spec any) bool {
	return stated(f.Of(reflect.ValueOf(spec)))
}

// Of returns the field's value in a struct, or in what a pointer points to.
func (f *Field) Of(spec reflect.Value) reflect.Value {
	return reflect.Indirect(spec).FieldByIndex(f.Index)
}

// Compared reports whether the field's desired and observed values are compared.
func (f *Field) Compared() bool { return !f.Local && !f.Parts }

// NeedsNewObject reports whether only a new object can take a change to the field, given the spec that asks for it.
func (k *Kind) NeedsNewObject(f *Field, spec any) bool {
	return f.Immutable && (f.Unless == "" || !k.Field(f.Unless).Stated(spec))
}

// fieldCache only remembers what parseFields returned.
var fieldCache sync.Map

// FieldsOf returns the fields of a struct type, with those of embedded structs in their place.
func FieldsOf(t reflect.Type) []*Field {
	cached, ok := fieldCache.Load(t)
	if !ok {
		cached, _ = fieldCache.LoadOrStore(t, parseFields(t))
	}
	return cached.([]*Field)
}

// ShortField returns the field that a single value stands for, if the type is a struct that has one.
func ShortField(t reflect.Type) *Field {
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := FieldsOf(t)
	if i := slices.IndexFunc(fields, func(f *Field) bool { return f.Short }); i >= 0 {
		return fields[i]
	}
	return nil
}

func parseFields(t reflect.Type) []*Field {
	checkMethods(t)
	var fields []*Field
	for _, sf := range reflect.VisibleFields(t) {
		name, tagged := sf.Tag.Lookup("json")
		if !tagged {
			continue
		}
		f := &Field{
			Name: name, Index: sf.Index, Type: sf.Type, Doc: sf.Tag.Get("doc"), Format: sf.Tag.Get("format"),
			Default: sf.Tag.Get("default"), Min: sf.Tag.Get("min"), Max: sf.Tag.Get("max"), Enum: words(sf.Tag.Get("enum")),
			API: sf.Tag.Get("api"), nested: holdsStructs(sf.Type),
			Emptied: sf.Tag.Get("emptied"), EmptyEntry: sf.Tag.Get("emptyEntry"), Unless: sf.Tag.Get("unless"),
		}
		if usual, tagged := sf.Tag.Lookup("usual"); tagged {
			f.Usual = strings.Split(usual, ",")
		}
		traits := words(sf.Tag.Get("spec"))
		if ref := words(sf.Tag.Get("ref")); len(ref) > 0 {
			f.Ref, traits = ref[0], slices.Concat(traits, ref[1:])
		}
		known := map[string]*bool{
			"required": &f.Required, "short": &f.Short, "many": &f.Many, "boolish": &f.Boolish, "internal": &f.Internal, "v2": &f.V2,
			"immutable": &f.Immutable, "fixed": &f.Fixed, "always": &f.Always, "set": &f.Set, "additive": &f.Additive,
			"writeonly": &f.WriteOnly, "local": &f.Local, "parts": &f.Parts, "derived": &f.Derived, "disruptive": &f.Disruptive,
			"parent": &f.Parent, "dies": &f.Dies, "loose": &f.Loose, "drains": &f.Drains, "external": &f.External, "revocable": &f.Revocable,
			"maybenone": &f.MayBeNone, "printable": &f.Printable, "opaque": &f.Opaque, "restricted": &f.Restricted, "fromgit": &f.FromGit,
			"envelope": &f.Envelope, "keyed": &f.Keyed, "erases": &f.Erases, "manner": &f.Manner,
		}
		for _, trait := range traits {
			if known[trait] == nil {
				panic(t.String() + "." + sf.Name + " has the unknown trait " + trait)
			}
			*known[trait] = true
		}
		f.Set = f.Set || f.Additive
		fields = append(fields, f)
	}
	return fields
}

func words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// The types that have a meaning of their own inside a spec.
var (
	RefType     = reflect.TypeFor[Ref]()
	PayloadType = reflect.TypeFor[Payload]()
)

// IsEmpty reports whether a value was left out.
func IsEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}
