package export

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// drafts is one attempt at the manifests. It implements resource.Drafts.
type drafts struct {
	*project
	portable  bool
	manifests []*draft
	byObject  map[*resource.Object]*draft
	byKey     map[resource.Key]*draft
	remarks   []note
}

// draft is a manifest with its object, which a pool lacks.
type draft struct {
	resource.Manifest
	object  *resource.Object
	dropped bool
}

// draft writes the manifests for all that has not been given up.
func (p *project) draft(portable bool) *drafts {
	d := &drafts{project: p, portable: portable, byObject: map[*resource.Object]*draft{}, byKey: map[resource.Key]*draft{}}
	for _, k := range p.kinds {
		for _, o := range p.Objects(k.Name) {
			if k.Ownership != resource.Part && !p.leftOut[o] {
				d.begin(k, o)
			}
		}
	}
	for _, k := range p.kinds {
		for _, o := range p.Objects(k.Name) {
			if p.selection.omits(o) {
				d.omit(k, o)
				continue
			}
			d.fold(k, o)
			d.acceptUnusual(k, o)
		}
	}
	for _, m := range d.manifests {
		k := p.kinds.Kind(m.Key.Kind)
		if k.Ownership == resource.Part || m.dropped {
			continue
		}
		omitUsual(k, m.Spec)
		if err := k.Export(m.Spec, d, m.object); err != nil {
			d.Drop(m.object)
			d.Note(m.object, "left out: "+err.Error())
		}
	}
	d.manifests = slices.DeleteFunc(d.manifests, func(m *draft) bool { return m.dropped })
	d.keepAdopted()
	d.name()
	for _, m := range d.manifests {
		d.ignoreFields(m)
		d.nameReferences(m)
	}
	return d
}

// omitUsual leaves out the fields that have a value which the cloud would choose anyway.
func omitUsual(k *resource.Kind, spec any) {
	for _, f := range k.Fields() {
		value := f.Of(reflect.ValueOf(spec))
		if !value.IsZero() && slices.Contains(f.Usual, fmt.Sprint(reflect.Indirect(value))) {
			value.SetZero()
		}
	}
}

func (d *drafts) begin(k *resource.Kind, o *resource.Object) {
	spec := resource.Clone(o.Spec)
	for _, f := range k.Fields() {
		// In a manifest, [] says more than leaving a list out does.
		if value := f.Of(reflect.ValueOf(spec)); resource.IsEmpty(value) {
			value.SetZero()
		}
	}
	d.Add(o, k.Name, "", spec)
	policy := &d.Draft(o).Policy
	if !d.portable {
		policy.Adopt = o.ID
	}
	// For data and addresses, delete is not the default, so it has to be stated too.
	if o.Marker != nil && (o.Marker.Keep || o.Marker.Approve || k.Loss.IsDataOrAddress()) {
		policy.OnDelete = o.Marker.OnDelete()
	}
	if o.Marker != nil && o.Marker.Protect {
		policy.Protect = new(true)
	}
}

// fold puts a part into its parent's manifest, and notes what no field holds of any object.
func (d *drafts) fold(k *resource.Kind, o *resource.Object) {
	whole := d.Draft(d.whole(o))
	if whole != nil && len(o.Unsupported) > 0 {
		d.Note(o, "no manifest can say its "+strings.Join(o.Unsupported, " or ")+"; that stays as it is until the object is made again")
	}
	if k.Ownership != resource.Part || o.Foreign {
		return
	}
	switch err := k.Export(o.Spec, d, o); {
	case err == nil:
		d.standAlone(k, o)
	case whole != nil:
		d.ignore(whole, k.PartOf)
		d.Note(o, ignoring(k.PartOf, err.Error()))
	case len(d.targets(&draft{Manifest: resource.Manifest{Spec: o.Spec}})) > 0:
		d.Note(o, "left out: "+err.Error())
	}
}

// acceptUnusual ignores the unusual settings that no field can state, such as L7 policies, which would otherwise be drift
// from the first pass on. In another project the objects are new, and have none.
func (d *drafts) acceptUnusual(k *resource.Kind, o *resource.Object) {
	manifest := cmp.Or(d.Draft(o), d.Draft(d.whole(o)))
	if manifest == nil || d.portable {
		return
	}
	for _, setting := range o.Unusual {
		if k.Field(setting.Field) == nil {
			d.ignore(manifest, setting.Field)
			d.Note(o, ignoring(setting.Field, "it can stop or divert traffic, and no field states it"))
		}
	}
}

func (d *drafts) ignore(m *resource.Manifest, field string) {
	if !slices.Contains(m.Policy.IgnoreFields, field) {
		m.Policy.IgnoreFields = append(m.Policy.IgnoreFields, field)
	}
}

// ignoreFields carries out what earlier attempts have decided.
func (d *drafts) ignoreFields(m *draft) {
	for _, f := range d.kinds.Kind(m.Key.Kind).Fields() {
		if withValue, ignored := d.ignored[m.object][f.Name]; ignored {
			d.ignore(&m.Manifest, f.Name)
			if !withValue {
				f.Of(reflect.ValueOf(m.Spec)).SetZero()
			}
		}
	}
}

// Portable implements resource.Drafts.
func (d *drafts) Portable() bool { return d.portable }

// Draft implements resource.Drafts.
func (d *drafts) Draft(o *resource.Object) *resource.Manifest {
	if m := d.byObject[o]; m != nil {
		return &m.Manifest
	}
	return nil
}

// Add implements resource.Drafts.
func (d *drafts) Add(o *resource.Object, kind, name string, spec any) {
	m := &draft{Manifest: resource.Manifest{APIVersion: manifest.APIVersion2, Key: resource.Key{Kind: kind, Name: name}, Spec: spec}, object: o}
	switch {
	case o != nil:
		d.byObject[o] = m
	case d.byKey[m.Key] == nil:
		d.byKey[m.Key] = m
	default:
		return
	}
	d.manifests = append(d.manifests, m)
}

// Drop implements resource.Drafts.
func (d *drafts) Drop(o *resource.Object) {
	d.byObject[o].dropped = true
	delete(d.byObject, o)
}

// Note implements resource.Drafts.
func (d *drafts) Note(o *resource.Object, text string) {
	d.remarks = append(d.remarks, note{object: o, text: text})
}
