package neutron

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// validateValueSpecs keeps valueSpecs from overwriting the marker, the project or what a field says.
func (p *Port) validateValueSpecs(errs *resource.FieldErrors) {
	if len(p.ValueSpecs) == 0 {
		return
	}
	fields := map[string]string{"name": "name", "description": "description", "tags": "tags", "binding:profile": "bindingProfile"}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Port]()) {
		if attribute := f.Tag.Get("api"); attribute != "" {
			fields[attribute] = f.Tag.Get("json")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.ValueSpecs)) {
		switch path := "valueSpecs." + key; {
		case fields[key] != "":
			errs.Add(path, "valueSpecs cannot set %s; use the field %s", key, fields[key])
		case slices.Contains([]string{"", "id", "project_id", "tenant_id"}, key):
			errs.Add(path, "valueSpecs cannot set %q; remove it", key)
		}
	}
}

// addValueSpecs adds them to the body of a create. Neutron itself reads a number or a boolean from a text.
func (p *Port) addValueSpecs(body map[string]any) {
	for key, value := range p.ValueSpecs {
		body[key] = value
		if strings.IndexAny(strings.TrimSpace(value), "{[") == 0 && json.Valid([]byte(value)) {
			body[key] = json.RawMessage(value)
		}
	}
}
