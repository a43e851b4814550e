package kinds

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// markerKey is the entry of metadata, or the image property, that holds the marker.
	markerKey = "osgitops"
	maxEntry  = 255
)

var entryKey = regexp.MustCompile(`^[A-Za-z0-9_:. -]{1,255}$`)

// validateEntries checks a map by the rules that Nova and Cinder have for metadata and extra specs.
func validateEntries(errs *resource.FieldErrors, field string, entries map[string]string, reserved ...string) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		// The services' databases compare keys in any case, and without spaces at the end.
		same := func(other string) bool { return strings.EqualFold(other, strings.TrimSpace(key)) }
		switch path := field + "." + key; {
		case slices.ContainsFunc(reserved, same):
			errs.Add(path, "%s: the key %q is reserved; choose another", field, key)
		case !entryKey.MatchString(key) || strings.Trim(key, ". ") == "":
			errs.Add(path, "%s: the key %q is not valid: use 1 to %d letters, digits, spaces and _:.-", field, key, maxEntry)
		case utf8.RuneCountInString(entries[key]) > maxEntry:
			errs.Add(path, "%s: the value of %q is longer than %d characters", field, key, maxEntry)
		}
	}
}

// validateTrimmedName refuses a name that Nova or Cinder would refuse, or store in another form.
func validateTrimmedName(errs *resource.FieldErrors, name *string) {
	if name != nil && *name != strings.TrimSpace(*name) {
		errs.Add("name", "name %q begins or ends with a space; remove that", *name)
	}
}

// validateOneLine refuses what Nova takes in no name or description.
func validateOneLine(errs *resource.FieldErrors, field string, text *string) {
	if text != nil && strings.ContainsFunc(*text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		errs.Add(field, "%s has a line break, a tab or another control character, which Nova refuses; write it on one line", field)
	}
}

// textEntries returns the entries of a map whose values are texts, or nil if there are none.
func textEntries(a attributes, keep func(key string) bool) (entries map[string]string) {
	for key := range a {
		if value := attribute[*string](a, key); value != nil && keep(key) {
			if entries == nil {
				entries = map[string]string{}
			}
			entries[key] = *value
		}
	}
	return entries
}

func anyKeyBut(hidden ...string) func(string) bool {
	return func(key string) bool { return !slices.Contains(hidden, key) }
}

// markerAmong returns the marker in metadata or properties, unless it was copied there from an object of another kind.
func markerAmong(entries attributes, kind string) *resource.Marker {
	_, m := resource.Unmark(entries.text(markerKey))
	if m == nil || m.Version == resource.MarkerVersion && m.Key.Kind != kind {
		return nil
	}
	return m
}

// stampedWith returns a copy of a marker that is tied to an object or a project, or for an empty ID to none.
func stampedWith(m *resource.Marker, id string) *resource.Marker {
	if m == nil {
		return nil
	}
	stamped := *m
	if stamped.Stamp = ""; id != "" {
		stamped.Stamp = resource.Print(id)
	}
	return &stamped
}

// stampFits errs toward a marker of a newer format, whose stamp cannot be read: such an object is never written.
func stampFits(m *resource.Marker, id string) bool {
	return m.Version > resource.MarkerVersion || m.Stamp == resource.Print(id)
}

// entryChanges is what a write must do to a map.
type entryChanges struct {
	set    map[string]string
	remove []string
}

func diffEntries(have, want map[string]string) entryChanges {
	c := entryChanges{set: map[string]string{}}
	for key, value := range want {
		if old, ok := have[key]; !ok || old != value {
			c.set[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(have)) {
		if _, ok := want[key]; !ok {
			c.remove = append(c.remove, key)
		}
	}
	return c
}

// marked adds the marker's entry, or for a nil marker its removal, which comes last.
func (c entryChanges) marked(m *resource.Marker) entryChanges {
	if m == nil {
		c.remove = append(c.remove, markerKey)
	} else {
		c.set[markerKey] = m.String()
	}
	return c
}

// send changes the map at a path of Nova or Cinder entry by entry, so that what others add meanwhile stays.
func (c entryChanges) send(ctx context.Context, s *session, service client.Service, path, key string) error {
	for _, name := range c.remove {
		if service == client.Volume && strings.HasSuffix(name, ".json") {
			name += ".json" // Cinder takes one such ending for the format of its reply
		}
		err := s.Do(ctx, client.Request{Service: service, Method: http.MethodDelete, Path: path + "/" + url.PathEscape(name)}, nil)
		if err != nil && !client.IsNotFound(err) {
			return err
		}
	}
	if len(c.set) == 0 {
		return nil
	}
	return s.Do(ctx, client.Request{Service: service, Method: http.MethodPost, Path: path, Body: map[string]any{key: c.set}}, nil)
}
