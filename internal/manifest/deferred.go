package manifest

import (
	"path"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// placeholder puts a value that is computed from the cloud into a field, if the field can take one.
func (d *decoder) placeholder(n *yaml.Node, v reflect.Value, f *resource.Field) {
	t := resource.Elem(v.Type())
	switch {
	case t == resource.RefType:
		d.fail(n, "%s %s: a reference is the name of a manifest, and not its ID", d.here(), readsTheCloud)
	case !d.takesCloudValues(f):
		d.fail(n, "%s %s", d.here(), mustComeFromGit)
	case t == resource.PayloadType:
		v.Set(reflect.ValueOf(deferredPayload(n.Value)))
		d.warnOfUserData(n, v.Addr().Interface().(*resource.Payload))
	case v.Kind() == reflect.String:
		v.SetString(n.Value)
	case v.Type() == reflect.TypeFor[map[string]string]():
		v.Set(reflect.ValueOf(map[string]string{n.Value: n.Value}))
	case v.Kind() == reflect.Slice && (t.Kind() == reflect.String || resource.ShortField(t) != nil):
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		d.placeholder(n, v.Index(0), f)
	case v.Kind() == reflect.Struct && resource.ShortField(t) != nil:
		d.placeholder(n, resource.ShortField(t).Of(v), resource.ShortField(t))
	case t.Kind() == reflect.Struct:
		d.fail(n, "%s cannot come from the cloud as a whole; write its fields out, with an expression in each that needs one", d.here())
	default:
		d.fail(n, "%s %s", d.here(), mustComeFromGit)
	}
}

// takesCloudValues reports whether a field's value is of no use before the object is written. Names, choices and lookups are:
// they say which objects there are.
func (d *decoder) takesCloudValues(f *resource.Field) bool {
	at := string(d.path) + "."
	switch {
	case f == nil || d.kind == nil || d.kind.Name == secretKind:
		return false
	case !strings.HasPrefix(at, ".spec.") || strings.Contains(at, ".existing."):
		return false
	}
	return !f.FromGit && f.Name != "name" && len(f.Enum) == 0 && f.Format != "host" && f.Format != "duration"
}

func deferredPayload(placeholder string) resource.Payload {
	return resource.Slot{Shape: resource.UserData}.StandIn(placeholder).(resource.Payload)
}

// fillTemplate evaluates the file that a payload names.
func (d *decoder) fillTemplate(n *yaml.Node, p *resource.Payload) {
	at := yamltree.Get(n, "template")
	e := d.evaluation
	if e == nil || yamltree.Text(d.root, "apiVersion") != APIVersion2 {
		d.fail(at, "%s: a template needs apiVersion: %s; for a file that is used as it is, write {file: path}", d.here(), APIVersion2)
		return
	}
	t, err := e.expander.template(d.inputResult, path.Dir(d.place(at).File), p.Template)
	if err != nil {
		d.fail(at, "%s: cannot read %.200q: %v", d.here(), p.Template, err)
		return
	}
	value, deferred, err := e.reduce(t, e.scope)
	if err != nil {
		e.fail(err)
		d.failed = true
		return
	}
	if deferred != nil {
		name := p.Template
		*p = deferredPayload(e.register(deferred, ""))
		p.Template = name
		return
	}
	content, err := expression.Text(value)
	if len(content) > MaxPayload {
		err = errLargePayload
	}
	if err != nil {
		d.fail(at, "%s: once %.200q is evaluated, %v", d.here(), p.Template, err)
	}
	p.Fill(content)
}
