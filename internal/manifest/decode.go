package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// decoder fills one manifest from its nodes, as the tags of the structs say, and goes on after a fault.
type decoder struct {
	*inputResult
	document
	m      *resource.Manifest
	kind   *resource.Kind
	path   []byte
	failed bool
	// evaluation is set if the document was made of a pattern.
	evaluation *evaluation
}

func (d *decoder) fail(at *yaml.Node, format string, args ...any) {
	d.failed = true
	if !d.tooManyProblems() {
		key := d.m.Key
		if key.Name == "" || len(key.Name) > 253 || strings.ContainsFunc(key.Name, func(r rune) bool { return !strconv.IsPrint(r) }) {
			key = resource.Key{}
		}
		d.addProblem(resource.Problem{Position: d.place(at), Key: key, Message: fmt.Sprintf(format, args...) + d.m.Via})
	}
}

// here names the value that is being decoded, in the way of resource.Check.
func (d *decoder) here() string {
	quoted := strconv.Quote(strings.TrimPrefix(strings.TrimPrefix(string(d.path), "."), "spec."))
	return cmp.Or(quoted[1:len(quoted)-1], "the document")
}

func (d *decoder) mismatch(n *yaml.Node, want string) {
	d.fail(n, "%s must be %s, not %s", d.here(), want, yamltree.TypeName(n))
}

// under decodes a value one step further down the path.
func (d *decoder) under(step string, n *yaml.Node, v reflect.Value, f *resource.Field) {
	length := len(d.path)
	d.path = append(d.path, step...)
	d.value(n, v, f)
	d.path = d.path[:length]
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, f *resource.Field) {
	if resource.IsPlaceholder(n.Value) && v.Kind() != reflect.Pointer {
		d.placeholder(n, v, f)
		return
	}
	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			d.value(n, v.Elem().Elem(), f)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), f)
	case reflect.Struct:
		d.structure(n, v)
	case reflect.Slice:
		d.list(n, v, f)
	case reflect.Map:
		d.mapping(n, v, f)
	default:
		d.scalar(n, v, f)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, f *resource.Field) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
		if !f.Many {
			d.mismatch(n, "a list")
			return
		}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if yamltree.IsNull(item) {
			d.fail(item, "%s[%d] is empty; fill it in or remove it", d.here(), i)
			continue
		}
		before := d.errors
		d.under("["+strconv.Itoa(i)+"]", item, v.Index(i), f)
		if f.EmptyEntry != "" && d.errors == before && isEmptyMapping(item) {
			d.refuseEmpty(item, fmt.Sprintf("%s[%d]", d.here(), i), f.EmptyEntry)
		}
	}
}

func (d *decoder) mapping(n *yaml.Node, v reflect.Value, f *resource.Field) {
	if n.Kind != yaml.MappingNode {
		d.mismatch(n, "a mapping")
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Content)/2))
	for key, value := range yamltree.Pairs(n) {
		if !yamltree.IsNull(value) {
			entry := reflect.New(v.Type().Elem()).Elem()
			d.under("."+key.Value, value, entry, f)
			v.SetMapIndex(reflect.ValueOf(key.Value), entry)
		}
	}
}

func (d *decoder) structure(n *yaml.Node, v reflect.Value) {
	short := resource.ShortField(v.Type())
	before := d.errors
	switch {
	case short != nil && (n.Kind == yaml.ScalarNode || short.Ref != "" && len(n.Content) == 2 && yamltree.Get(n, "existing") != nil):
		d.value(n, short.Of(v), short)
		if short.Emptied != "" && isEmptied(n, short) {
			d.refuseEmpty(n, d.here(), short.Emptied)
		}
	case n.Kind != yaml.MappingNode && short != nil:
		d.mismatch(n, "a single value or a mapping")
	case n.Kind != yaml.MappingNode:
		d.mismatch(n, "a mapping")
	default:
		d.fields(n, v, resource.FieldsOf(v.Type()))
	}
	if d.errors > before {
		return
	}
	// An empty reference or filter must not pass for one that was left out, which often means "any".
	switch special := v.Addr().Interface().(type) {
	case *resource.Ref:
		if special.IsZero() {
			d.fail(n, "%s names nothing; give a name, or {existing: name}", d.here())
		}
	case *resource.Filter:
		if resource.Written(special) == "" || resource.Written(special) == "{}" {
			d.fail(n, "%s names nothing; give a name, an ID or a filter", d.here())
		}
	case *resource.Payload:
		d.fillPayload(n, special)
		d.warnOfUserData(n, special)
	}
}

func (d *decoder) fields(n *yaml.Node, v reflect.Value, fields []*resource.Field) {
	var emptied []emptiedField
	for key, value := range yamltree.Pairs(n) {
		i := slices.IndexFunc(fields, func(f *resource.Field) bool { return f.Name == key.Value && Writable(f) })
		switch {
		case i < 0 && v.Type() == resource.PayloadType:
			// The keys may be user data that lacks its "|".
			d.fail(n, "%s must be a text, {file: path}, {template: path} or {secret: name, key: value}; start a text of several lines with |", d.here())
			return
		case i < 0:
			d.unknownField(key, fields)
		// A template has a message of its own, which names what to write in v1.
		case fields[i].V2 && v.Type() != resource.PayloadType && yamltree.Text(d.root, "apiVersion") != APIVersion2:
			d.fail(key, "the field %s needs apiVersion: %s", key.Value, APIVersion2)
		case d.adviceIfEmptied(fields[i]) != "" && isEmptied(value, fields[i]):
			emptied = append(emptied, emptiedField{key, fields[i]})
		case !yamltree.IsNull(value):
			d.under("."+key.Value, value, fields[i].Of(v), fields[i])
			d.explicitZero(value, fields[i].Of(v), fields[i])
		}
	}
	d.refuseEmptied(v, emptied)
}

// Writable reports whether a manifest may name the field in its struct.
func Writable(f *resource.Field) bool { return !f.Internal && !f.Envelope && f.Name != "-" }

// explicitZero refuses a 0 that is out of bounds, which resource.Check would take for a field that was left out.
func (d *decoder) explicitZero(n *yaml.Node, v reflect.Value, f *resource.Field) {
	if v.CanInt() && n.Value == "0" {
		if least, _ := strconv.Atoi(f.Min); least > 0 {
			d.fail(n, "%s: 0 is less than the minimum of %d", strings.TrimPrefix(d.here()+"."+f.Name, "spec."), least)
		}
	}
}

// isMachineField reports whether a kind holds the spec of a machine, and that has a field of the name.
func isMachineField(kind *resource.Kind, name string) bool {
	if kind == nil || compose.MachineField(kind.Name) == "" {
		return false
	}
	return slices.ContainsFunc(resource.FieldsOf(reflect.TypeFor[compose.Machine]()), func(f *resource.Field) bool { return f.Name == name && Writable(f) })
}

func (d *decoder) unknownField(key *yaml.Node, fields []*resource.Field) {
	d.failed = true
	if d.tooManyProblems() {
		return
	}
	var names []string
	for _, f := range fields {
		if Writable(f) {
			names = append(names, f.Name)
		}
	}
	hint := resource.Suggest(key.Value, slices.Values(names))
	switch {
	case len(d.path) == 0 && d.kind != nil && d.kind.Field(key.Value) != nil:
		hint = "; it belongs under spec"
	case len(d.path) == 0 && (key.Value == "forEach" || key.Value == "when"):
		hint = "; it needs apiVersion " + APIVersion2 + ", and a resource, an Output or a Stack"
	case len(d.path) == 0 && isMisspeltForEach(key.Value):
		hint = `; did you mean "forEach"?`
	case string(d.path) == ".spec" && slices.Contains([]string{"policy", "cloud", "project", "forEach", "when"}, key.Value):
		hint = "; it belongs beside spec"
	case string(d.path) == ".spec" && isMachineField(d.kind, key.Value):
		hint = "; it is a field of a machine, so it belongs under " + compose.MachineField(d.kind.Name)
	case hint == "":
		hint = "; the fields are " + strings.Join(names, ", ")
	}
	d.fail(key, "unknown field %.64q in %s%s", key.Value, d.here(), hint)
}

// scalar reads by the type of the field and not by the look of the value, so that a text keeps its spelling.
func (d *decoder) scalar(n *yaml.Node, v reflect.Value, f *resource.Field) {
	want := "a whole number"
	switch v.Kind() {
	case reflect.String:
		want = "a text"
	case reflect.Bool:
		want = "true or false"
	}
	if n.Kind != yaml.ScalarNode {
		d.mismatch(n, want)
		return
	}
	truth, isTruth := parseBool(n.Value)
	switch {
	case isEncrypted(n) && v.Type() != reflect.TypeFor[resource.Hidden]():
		d.fail(n, "%s is encrypted, and %v; %s", d.here(), d.encryptedReason(n), encryptOnlyValues)
	case v.Kind() == reflect.String && f != nil && f.Boolish && isTruth:
		v.SetString(strconv.FormatBool(truth))
	case v.Kind() == reflect.String:
		v.SetString(n.Value)
	case v.Kind() == reflect.Bool && isTruth:
		v.SetBool(truth)
	default:
		// Only the plain decimal form counts: 010 is 8 to some readers of YAML, and 10 to others.
		bits := 32 // as in OpenStack's databases
		if v.Kind() == reflect.Int64 {
			bits = 64
		}
		number, err := strconv.ParseInt(n.Value, 10, bits)
		if err != nil || !v.CanInt() || strconv.FormatInt(number, 10) != n.Value {
			d.fail(n, "%s must be %s, not %.40q", d.here(), want, n.Value)
			return
		}
		v.SetInt(number)
	}
}

func parseBool(text string) (truth, ok bool) {
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
	}
	return false, false
}
