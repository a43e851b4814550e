package resource

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// lastStorable is the last character that has three bytes in UTF-8. OpenStack's databases usually hold no longer ones, and
// each service fails in its own way: Glance answers 400, Neutron, Cinder and Octavia answer 500, and Nova accepts such a
// tag and then never builds the server.
const lastStorable = 0xFFFF

// textFault is a text that most clouds refuse.
type textFault struct {
	FieldError
	// proof names what an object must show for this cloud to count as one that takes the text.
	proof string
}

// CheckText refuses a text in the given fields of a spec that OpenStack cannot store. have is the object as it is, or nil.
// If that already holds such a text, its cloud can store it, and it passes.
func (k *Kind) CheckText(spec any, fields []*Field, have *Object) error {
	faults := textFaults(spec, fields)
	if len(faults) == 0 {
		return nil
	}
	var stored []textFault
	if have != nil {
		stored = textFaults(have.Spec, k.Fields())
	}
	for _, fault := range faults {
		proven := slices.ContainsFunc(stored, func(other textFault) bool { return other.proof == fault.proof })
		if !proven {
			return errors.New(fault.Message)
		}
	}
	return nil
}

// TextWarnings returns all that CheckText would refuse in a new object. They are no errors, as some clouds store such texts.
func (k *Kind) TextWarnings(spec any) FieldErrors {
	var warnings FieldErrors
	for _, fault := range textFaults(spec, k.Fields()) {
		warnings = append(warnings, fault.FieldError)
	}
	return warnings
}

func textFaults(spec any, fields []*Field) []textFault {
	var search textSearch
	search.fields(reflect.ValueOf(spec), fields, Place{})
	return search.faults
}

// textSearch walks through the texts that a spec sends to the cloud.
type textSearch struct {
	faults []textFault
}

func (s *textSearch) add(at Place, proof, format string, args ...any) {
	s.faults = append(s.faults, textFault{FieldError{at.Path, fmt.Sprintf(format, args...)}, proof})
}

func (s *textSearch) fields(v reflect.Value, fields []*Field, at Place) {
	for _, f := range fields {
		value := f.Of(v)
		if !f.Opaque && !f.Internal && !IsEmpty(value) {
			s.value(value, at.field(f))
		}
	}
}

func (s *textSearch) value(v reflect.Value, at Place) {
	switch v.Kind() {
	case reflect.Pointer:
		s.value(v.Elem(), at)
	case reflect.Struct:
		// A reference is sent as an ID, and a payload in base64.
		if !isLeaf(v.Type()) {
			s.fields(v, FieldsOf(v.Type()), at)
		}
	case reflect.Slice:
		for i := range v.Len() {
			s.value(v.Index(i), at.item(i))
		}
		if at.Field.Format == "tag" {
			s.twinTags(v.Interface().([]string), at)
		}
	case reflect.Map:
		s.entries(v, at)
	case reflect.String:
		s.text(v.String(), at.Path, at)
	}
}

func (s *textSearch) entries(v reflect.Value, at Place) {
	entries, holdsTexts := v.Interface().(map[string]string)
	if !holdsTexts { // a Secret's values, which no message may quote
		return
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := at
		entry.Path += "." + key
		s.text(key, fmt.Sprintf("the key %q of %s", key, at.Path), entry)
		s.text(entries[key], fmt.Sprintf("the value of %q in %s", key, at.Path), entry)
	}
}

// text notes the first character of a text that would be refused. what names the text in the message.
func (s *textSearch) text(text, what string, at Place) {
	for _, r := range text {
		if r <= lastStorable && (!at.Field.Printable || unicode.IsGraphic(r)) {
			continue
		}
		character := fmt.Sprintf("%s (%U)", strconv.Quote(string(r)), r)
		if at.Field.Printable {
			// The API itself refuses it here, whatever its database stores in other fields.
			s.add(at, "field "+at.Path, "%s has the character %s, which OpenStack refuses there; take it out", what, character)
		} else {
			s.add(at, "four bytes", "%s has the character %s, which most clouds cannot store; take it out", what, character)
		}
		return
	}
}

// twinTags notes two tags that are one to a database which ignores accents, such as "resume" and "résumé".
func (s *textSearch) twinTags(tags []string, at Place) {
	if len(tags) < 2 {
		return
	}
	seen := make(map[string]string, len(tags))
	for i, tag := range tags {
		plain := withoutAccents(tag)
		twin, taken := seen[plain]
		if taken && twin != tag {
			s.add(at.item(i), "twin tags", "the tags %q and %q differ only in accents, which most clouds cannot store; keep one of them", twin, tag)
		}
		seen[plain] = tag
	}
}

// withoutAccents spells a text as MySQL's usual collation compares it: in capitals, with no accents on Latin, Greek and Cyrillic
// letters, and with "ß" as one "S". "Й" is a letter of its own there.
func withoutAccents(text string) string {
	return strings.Map(func(r rune) rune {
		r = unicode.ToUpper(r)
		switch {
		case r == 'ß':
			return 'S'
		case r == 'Й' || r <= unicode.MaxASCII || !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic):
			return r
		}
		return unicode.ToUpper([]rune(norm.NFKD.String(string(r)))[0])
	}, text)
}

// WithArticle puts "a" or "an" before the name of a kind: "a Port", "an image". Those that begin with a U, such as User, take "a".
func WithArticle(kind string) string {
	if strings.IndexAny(kind, "AEIOaeio") == 0 {
		return "an " + kind
	}
	return "a " + kind
}
