package resource

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Slot is a place in a spec that holds a placeholder.
type Slot struct {
	Place
	Placeholder string
	Shape       Shape
}

// Shape is what a slot can take.
type Shape int

const (
	// OneText is a field, or the value of a mapping's entry.
	OneText Shape = iota
	// ListEntry takes a text, or a list of texts that stand in its place.
	ListEntry
	// MapEntries takes a mapping of texts. The placeholder is both the key and the value of an entry.
	MapEntries
	// UserData takes a Payload.
	UserData
)

// Slots returns the placeholders in a spec, which must be a pointer.
func Slots(spec any) (slots []Slot) {
	if !holdsPlaceholder(reflect.ValueOf(spec)) {
		return nil
	}
	Fill(spec, func(slot Slot) any {
		slots = append(slots, slot)
		return nil
	})
	return slots
}

// holdsPlaceholder is the quick way to tell that a spec has none, as most have.
func holdsPlaceholder(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		return IsPlaceholder(v.String())
	case reflect.Pointer, reflect.Interface:
		return holdsPlaceholder(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, entry := range v.Seq2() {
			if holdsPlaceholder(entry) {
				return true
			}
		}
	case reflect.Struct:
		if v.Type() == PayloadType {
			return v.FieldByName("Placeholder").Len() > 0
		}
		return v.Type() != RefType && slices.ContainsFunc(FieldsOf(v.Type()), func(f *Field) bool { return holdsPlaceholder(f.Of(v)) })
	}
	return false
}

// Fill puts a value in place of each placeholder in a spec. By the slot's shape, the value is a string, a []string, a
// map[string]string or a Payload. For nil, the placeholder stays.
func Fill(spec any, value func(Slot) any) { filler(value).fill(reflect.ValueOf(spec), Place{}) }

type filler func(Slot) any

func (valueOf filler) fill(v reflect.Value, at Place) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		valueOf.fill(v.Elem(), at)
	case reflect.String:
		if IsPlaceholder(v.String()) {
			if text, ok := valueOf(Slot{at, v.String(), OneText}).(string); ok {
				v.SetString(text)
			}
		}
	case reflect.Slice:
		valueOf.fillList(v, at)
	case reflect.Map:
		if entries, ok := v.Interface().(map[string]string); ok {
			valueOf.fillMap(entries, at)
		}
	case reflect.Struct:
		valueOf.fillStruct(v, at)
	}
}

func (valueOf filler) fillStruct(v reflect.Value, at Place) {
	if p, ok := v.Addr().Interface().(*Payload); ok && p.Placeholder != "" {
		if content, ok := valueOf(Slot{at, p.Placeholder, UserData}).(Payload); ok {
			content.Template, content.Secret, content.Key = p.Template, p.Secret, p.Key
			*p = content
		}
	}
	if isLeaf(v.Type()) {
		return
	}
	for _, f := range FieldsOf(v.Type()) {
		valueOf.fill(f.Of(v), at.field(f))
	}
}

func (valueOf filler) fillList(list reflect.Value, at Place) {
	filled := reflect.MakeSlice(list.Type(), 0, list.Len())
	changed := false
	for i := range list.Len() {
		entry := list.Index(i)
		text := soleText(entry)
		if !text.IsValid() || !IsPlaceholder(text.String()) {
			valueOf.fill(entry, at.item(i))
			filled = reflect.Append(filled, entry)
			continue
		}
		texts, ok := valueOf(Slot{at.item(i), text.String(), ListEntry}).([]string)
		if !ok {
			texts = []string{text.String()}
		}
		changed = changed || ok
		for _, value := range texts {
			filled = reflect.Append(filled, entry)
			soleText(filled.Index(filled.Len() - 1)).SetString(value)
		}
	}
	if changed {
		list.Set(filled)
	}
}

// soleText returns the text that a list's entry is, or that is all of it, as the address of an address pair can be.
func soleText(entry reflect.Value) (text reflect.Value) {
	if entry.Kind() == reflect.String {
		return entry
	}
	if entry.Kind() != reflect.Struct || isLeaf(entry.Type()) {
		return reflect.Value{}
	}
	for _, f := range FieldsOf(entry.Type()) {
		switch value := f.Of(entry); {
		case f.Short && value.Kind() == reflect.String:
			text = value
		case !IsEmpty(value):
			return reflect.Value{}
		}
	}
	return text
}

func (valueOf filler) fillMap(entries map[string]string, at Place) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch {
		case IsPlaceholder(key):
			if whole, ok := valueOf(Slot{at, key, MapEntries}).(map[string]string); ok {
				delete(entries, key)
				maps.Copy(entries, whole)
			}
		case IsPlaceholder(entries[key]):
			entry := at
			entry.Path += "." + key
			if text, ok := valueOf(Slot{entry, entries[key], OneText}).(string); ok {
				entries[key] = text
			}
		}
	}
}

// StandIn returns the value that leaves another placeholder in the slot.
func (s Slot) StandIn(placeholder string) any {
	switch s.Shape {
	case ListEntry:
		return []string{placeholder}
	case MapEntries:
		return map[string]string{placeholder: placeholder}
	case UserData:
		return Payload{Placeholder: placeholder, Digest: placeholder, Source: placeholder}
	}
	return placeholder
}

// Fit returns a formula's result as the value that fills the slot.
func (s Slot) Fit(result any) (any, error) {
	switch result := result.(type) {
	case Payload:
		return result, nil
	case []any:
		return s.fitList(result)
	case map[string]any:
		return s.fitMapping(result)
	}
	text, err := s.fitText(result)
	switch s.Shape {
	case MapEntries:
		return nil, errors.New("the result is a single value, where a mapping is needed")
	case ListEntry:
		return []string{text}, err
	}
	return text, err
}

// fitText refuses an empty text where that would pass for a field that is left out, which often means "any".
func (s Slot) fitText(result any) (string, error) {
	mayBeEmpty := s.Field.Type.Kind() == reflect.Map || s.Field.Name == "description"
	switch result.(type) {
	case []any, map[string]any, nil:
		return "", errors.New("the result is a list, a mapping or null, where a text is needed; use .join(', ') or toJSON()")
	}
	text := fmt.Sprint(result)
	if strings.TrimSpace(text) == "" && !mayBeEmpty {
		return "", errors.New("the result is an empty text; give it a value in every case")
	}
	return text, nil
}

func (s Slot) fitList(list []any) (any, error) {
	if s.Shape != ListEntry {
		return s.fitText(list)
	}
	if len(list) == 0 && s.Field.Emptied != "" {
		return nil, errors.New("the result is an empty list, which can widen access; " + s.Field.Emptied)
	}
	texts := make([]string, len(list))
	for i, item := range list {
		var err error
		texts[i], err = s.fitText(item)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i, err)
		}
	}
	return texts, nil
}

func (s Slot) fitMapping(entries map[string]any) (any, error) {
	if s.Shape != MapEntries {
		return s.fitText(entries)
	}
	texts := make(map[string]string, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var err error
		texts[key], err = s.fitText(entries[key])
		if err != nil {
			return nil, fmt.Errorf("entry %.64q: %w", key, err)
		}
	}
	return texts, nil
}

// concerns reports whether a fault that a Validator found may only be due to the placeholder.
func (s Slot) concerns(e FieldError) bool {
	id := s.Placeholder[len(s.Placeholder)-placeholderID:]
	return strings.Contains(e.Message, id) || e.Path == s.Path || e.Path != "" && strings.HasPrefix(s.Path, e.Path+"[")
}
