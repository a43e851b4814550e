package rest

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// Watch is a setting that can stop or divert traffic, and that a manifest may leave to the cloud or has no field for.
// Its value is unusual if it is neither Usual nor empty. What a manifest always states, such as a member's weight, needs none.
type Watch struct {
	Field, Attribute string
	Usual            any
}

// Watching returns the watch of an attribute, which is reported under the name of a field.
func Watching(field, attribute string, usual any) Watch { return Watch{field, attribute, usual} }

// AdminStateUp watches the switch that most objects have.
func AdminStateUp() Watch { return Watching("adminStateUp", "admin_state_up", true) }

// WatchedNames returns the names under which settings are reported.
func WatchedNames(list []Watch) (names []string) {
	for _, w := range list {
		names = append(names, w.Field)
	}
	return names
}

// Unusual returns those of the watched attributes that are not as in a new object. One that the cloud lacks is usual.
func (a Attributes) Unusual(list []Watch) []resource.Setting {
	var settings []resource.Setting
	for _, w := range list {
		switch string(a[w.Attribute]) {
		case "", "null", `""`, "[]":
			continue
		}
		value := Get[any](a, w.Attribute)
		entries, isList := value.([]any)
		if isList {
			value = describeEntries(entries)
		}
		if isList && len(entries) > 0 || !isList && value != w.Usual {
			settings = append(settings, resource.Setting{Field: w.Field, Value: value, Default: w.Usual})
		}
	}
	return settings
}

// describeEntries gives a list as sorted texts, so that a status does not change with the order of a listing.
func describeEntries(entries []any) []string {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = resource.Show(entry)
	}
	slices.Sort(texts)
	return texts
}
