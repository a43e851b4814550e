package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// maxDepth bounds how deep the lists and mappings of a result are nested.
	maxDepth = 32

	// What it costs to find an entry that is no plain data, and to make an empty list or mapping.
	stepsPerLookup     = 8
	stepsPerCollection = 8
)

// NativeToValue implements types.Adapter.
func (r *run) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case resource.Mapping:
		return &mapping{r, value}
	case map[string]any:
		return &mapping{r, Data(value)}
	case []any:
		return types.NewDynamicList(r, value)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// Data is a plain mapping as a resource.Mapping.
type Data map[string]any

// Get implements resource.Mapping.
func (d Data) Get(name string) (any, error) {
	value, found := d[name]
	if !found {
		return nil, resource.Missing("")
	}
	return value, nil
}

// Names implements resource.Mapping.
func (d Data) Names() []string { return slices.Sorted(maps.Keys(d)) }

// mapping is a resource.Mapping as a value of CEL.
type mapping struct {
	run     *run
	entries resource.Mapping
}

var _ traits.Mapper = (*mapping)(nil)

func (m *mapping) isData() bool {
	_, ok := m.entries.(Data)
	return ok
}

func (m *mapping) Find(key ref.Val) (ref.Val, bool) {
	name := fmt.Sprint(key.Value()) // YAML's keys are read as texts, so 80 finds "80"
	if !m.isData() {
		m.run.spend(stepsPerLookup)
	}
	value, err := m.entries.Get(name)
	if missing, ok := errors.AsType[resource.Missing](err); ok {
		m.run.missed, m.run.missedByName = name, !m.isData()
		m.run.whyMissed = func() string {
			message := cmp.Or(string(missing), fmt.Sprintf("the mapping has no entry %.64q", name))
			return message + advice(name, m.entries.Names(), message)
		}
		return nil, false
	}
	if errors.Is(err, ErrUnknown) {
		m.run.metUnknown = true
		return types.WrapErr(err), true
	}
	if err != nil {
		m.run.abort(err)
	}
	return m.run.NativeToValue(value), true
}

// advice says what may have been meant by a name, unless the message already says what to do.
func advice(name string, known []string, message string) string {
	const mostListed = 10
	if strings.Contains(message, "; ") {
		return ""
	}
	if hint := resource.Suggest(name, slices.Values(known)); hint != "" || len(known) == 0 || len(known) > mostListed {
		return hint
	}
	return fmt.Sprintf("; choose among %.300s", strings.Join(known, ", "))
}

func (m *mapping) Get(key ref.Val) ref.Val {
	value, found := m.Find(key)
	if !found {
		return types.NewErr("no such key: %v", key)
	}
	return value
}

func (m *mapping) Contains(key ref.Val) ref.Val {
	_, found := m.Find(key)
	return types.Bool(found)
}

func (m *mapping) names() []string {
	names := m.entries.Names()
	m.run.spend(2 * len(names))
	return names
}

func (m *mapping) Iterator() traits.Iterator { return types.NewStringList(m.run, m.names()).Iterator() }

func (m *mapping) Size() ref.Val {
	if data, ok := m.entries.(Data); ok {
		return types.Int(len(data))
	}
	return types.Int(len(m.names()))
}

func (m *mapping) Type() ref.Type { return types.MapType }

func (m *mapping) Value() any { return m.run.plain(m, 0) }

func (m *mapping) whole() ref.Val { return types.DefaultTypeAdapter.NativeToValue(m.Value()) }

func (m *mapping) Equal(other ref.Val) ref.Val { return m.whole().Equal(other) }

func (m *mapping) ConvertToType(t ref.Type) ref.Val { return m.whole().ConvertToType(t) }

func (m *mapping) ConvertToNative(t reflect.Type) (any, error) { return m.whole().ConvertToNative(t) }

// orderedMap is one of CEL's own mappings, with its keys in order.
type orderedMap struct {
	traits.Mapper
	keys traits.Lister
}

func (m orderedMap) Iterator() traits.Iterator { return m.keys.Iterator() }

// inOrder returns a value that a loop goes through in the same order every time.
func (r *run) inOrder(value ref.Val) ref.Val {
	entries, isMap := value.(traits.Mapper)
	if _, isOwn := value.(*mapping); isOwn || !isMap {
		return value
	}
	var keys []ref.Val
	for all := entries.Iterator(); all.HasNext() == types.True; {
		keys = append(keys, all.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		r.spend(1)
		if comparer, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
			order, _ := comparer.Compare(b).(types.Int)
			return int(order)
		}
		return cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
	})
	return orderedMap{entries, types.NewRefValList(r, keys)}
}

// plain turns one of CEL's values into plain data.
func (r *run) plain(value ref.Val, depth int) any {
	r.spend(1)
	if depth > maxDepth {
		r.failf("the value is nested more than %d deep", maxDepth)
	}
	switch value := value.(type) {
	case types.Null:
		return nil
	case types.Bool:
		return bool(value)
	case types.Int:
		return int64(value)
	case types.Uint:
		return r.plain(value.ConvertToType(types.IntType), depth)
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			r.failf("the result is not a finite number")
		}
		return float64(value)
	case types.String:
		return r.plainText(string(value))
	case types.Bytes:
		return r.plainText(string(value))
	case *types.Optional:
		if !value.HasValue() {
			return nil
		}
		return r.plain(value.GetValue(), depth)
	case traits.Lister:
		r.spend(stepsPerCollection + length(value))
		list := make([]any, length(value))
		for i := range list {
			list[i] = r.plain(value.Get(types.Int(i)), depth+1)
		}
		return list
	case traits.Mapper:
		return r.plainMapping(value, depth)
	case *types.Err:
		r.abort(r.explain(value))
	}
	r.failf("the result is a %s; it must be a text, a number, true or false, a list or a mapping", value.Type().TypeName())
	return nil
}

func (r *run) plainText(text string) string {
	r.spend(len(text) / resource.BytesPerStep)
	if !utf8.ValidString(text) {
		r.abort(&Error{Offset: r.start(), OfValue: true, Message: "the result is not text; put binary data through base64.encode()"})
	}
	return text
}

func (r *run) plainMapping(value traits.Mapper, depth int) map[string]any {
	r.spend(stepsPerCollection)
	entries := map[string]any{}
	for keys := r.inOrder(value).(traits.Mapper).Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		name, err := Text(r.plain(key, depth+1))
		if err != nil {
			r.failf("a mapping's key must be a text")
		}
		entries[name] = r.plain(value.Get(key), depth+1)
	}
	return entries
}

// Text returns plain data as it is written inside a longer text.
func Text(value any) (string, error) {
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	case []any:
		return "", errors.New("the result is a list, where a text is needed; add .join(', '), or use toJSON()")
	case nil:
		return "", errors.New("the result is null, where a text is needed; give '' for no text")
	}
	return "", errors.New("the result is a mapping, where a text is needed; pick one of its entries, or use toJSON() or toYAML()")
}
