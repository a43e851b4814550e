package rest

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// MarkerKey is the entry of metadata, or the image property, that holds the marker.
	MarkerKey = "osgitops"
	// MaxEntry is the length of the longest key or value.
	MaxEntry = 255
)

// TextEntries returns the entries of a map whose values are texts, or nil if there are none.
func TextEntries(a Attributes, keep func(key string) bool) (entries map[string]string) {
	for key := range a {
		if value := Get[*string](a, key); value != nil && keep(key) {
			if entries == nil {
				entries = map[string]string{}
			}
			entries[key] = *value
		}
	}
	return entries
}

// AnyKeyBut is a filter for TextEntries that drops the given keys.
func AnyKeyBut(hidden ...string) func(string) bool {
	return func(key string) bool { return !slices.Contains(hidden, key) }
}

// EntryChanges is what a write must do to a map.
type EntryChanges struct {
	Set    map[string]string
	Remove []string
}

// DiffEntries returns the changes that turn one map into another.
func DiffEntries(have, want map[string]string) EntryChanges {
	c := EntryChanges{Set: map[string]string{}}
	for key, value := range want {
		if old, ok := have[key]; !ok || old != value {
			c.Set[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(have)) {
		if _, ok := want[key]; !ok {
			c.Remove = append(c.Remove, key)
		}
	}
	return c
}

// Marked adds the marker's entry, or for a nil marker its removal, which comes last.
func (c EntryChanges) Marked(m *resource.Marker) EntryChanges {
	if m == nil {
		c.Remove = append(c.Remove, MarkerKey)
	} else {
		c.Set[MarkerKey] = m.String()
	}
	return c
}

// Send changes the map at a path of Nova or Cinder entry by entry, so that what others add meanwhile stays.
func (c EntryChanges) Send(ctx context.Context, s *Session, service client.Service, path, key string) error {
	for _, name := range c.Remove {
		if service == client.Volume && strings.HasSuffix(name, ".json") {
			name += ".json" // Cinder takes one such ending for the format of its reply
		}
		err := s.Do(ctx, client.Request{Service: service, Method: http.MethodDelete, Path: path + "/" + url.PathEscape(name)}, nil)
		if err != nil && !client.IsNotFound(err) {
			return err
		}
	}
	if len(c.Set) == 0 {
		return nil
	}
	return s.Do(ctx, client.Request{Service: service, Method: http.MethodPost, Path: path, Body: map[string]any{key: c.Set}}, nil)
}
