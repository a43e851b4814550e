package manifest

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/resource"
)

// A Normalize that respells a text, or a Validate that parses it, must leave a placeholder alone. If this fails for a new field,
// give that the trait fromgit.
func TestEveryFieldThatTakesACloudValueKeepsItsPlaceholder(t *testing.T) {
	placeholder := resource.Placeholder("${{ A.b ? 'C:d' : e }}", resource.PlaceholderID())
	tried := 0
	var try func(k *resource.Kind, of reflect.Type)
	try = func(k *resource.Kind, of reflect.Type) {
		d := decoder{kind: k, path: []byte(".spec")}
		for _, f := range resource.FieldsOf(of) {
			inner := resource.Elem(f.Type)
			if inner.Kind() == reflect.Struct && inner != resource.RefType && inner != resource.PayloadType {
				try(k, inner)
			}
			if inner.Kind() != reflect.String || f.Internal || !d.takesCloudValues(f) {
				continue
			}
			spec := reflect.New(of)
			setText(f.Of(spec), placeholder)
			for _, fault := range resource.Check(spec.Interface()) {
				assert.NotContains(t, fault.Message, "A.b", "%s.%s", of.Name(), f.Name)
			}
			assert.Len(t, resource.Slots(spec.Interface()), 1, "%s.%s", of.Name(), f.Name)
			tried++
		}
	}
	for _, k := range compose.Catalog() {
		if !k.Internal {
			try(k, k.Spec)
		}
	}
	require.Greater(t, tried, 50)
}

func setText(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		setText(v.Elem(), text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		setText(v.Index(0), text)
	default:
		v.SetString(text)
	}
}
