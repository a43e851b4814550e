package export

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/osgitops/osgitops/internal/resource"
)

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,63}$`)
	accents   = regexp.MustCompile(`\p{Mn}`)
	notInName = regexp.MustCompile(`[^a-z0-9._]+`)
)

// maxGeneratedName is the length of a name that is made up. It leaves room for a number, and for the marker.
const maxGeneratedName = 48

// slug is a valid name that reads like the text, or is empty.
func slug(text string) string {
	text = accents.ReplaceAllString(norm.NFKD.String(strings.ToLower(text)), "")
	text = strings.Trim(notInName.ReplaceAllString(text, "-"), "-.")
	return strings.TrimRight(text[:min(len(text), maxGeneratedName)], "-")
}

// joined is a name that is made of words. If they are too many, the first ones go, since the last tell most objects apart.
func joined(words []string) string {
	var slugs []string
	for _, word := range words {
		if slug(word) != "" {
			slugs = append(slugs, slug(word))
		}
	}
	for len(strings.Join(slugs, "-")) > maxGeneratedName {
		slugs = slugs[1:]
	}
	return strings.Join(slugs, "-")
}

// name gives each manifest a name. Markers choose first, as their names must not change, then the selection, and then names that are valid.
// What has no name of its own is called after what uses it, else after what it uses.
func (d *drafts) name() {
	own := func(m *draft) string {
		switch f := d.kinds.Kind(m.Key.Kind).Field("name"); {
		case f == nil:
			return ""
		case f.Required: // the spec states it anyway, so the manifest's name need only read like it
			return slug(m.object.Name)
		}
		return m.object.Name
	}
	d.offer(false, func(m *draft) string {
		if m.object.Marker == nil {
			return ""
		}
		return m.object.Marker.Key.Name
	})
	chosen := func(m *draft) string { return joined(d.selection.choice(m.object).Name) }
	d.offer(false, chosen)
	d.offer(true, chosen)
	d.offer(false, own)
	d.offer(true, func(m *draft) string {
		if validName.MatchString(own(m)) {
			return own(m)[:min(len(own(m)), maxGeneratedName)]
		}
		return slug(own(m))
	})
	users := map[*draft]*draft{}
	for _, m := range slices.Backward(d.manifests) {
		for _, used := range d.targets(m) {
			if m.Key.Name != "" {
				users[used] = m
			}
		}
	}
	d.offer(true, func(m *draft) string { return slug(cmp.Or(users[m], m).Key.Name) })
	d.offer(true, func(m *draft) string {
		name := resource.Lower(m.Key.Kind)
		for _, used := range d.targets(m) {
			name = cmp.Or(slug(used.Key.Name), name)
		}
		return slug(name)
	})
	for _, m := range d.manifests {
		if f := d.kinds.Kind(m.Key.Kind).Field("name"); f != nil && !f.Required && own(m) == m.Key.Name {
			f.Of(reflect.ValueOf(m.Spec)).SetZero()
		}
	}
}

// offer gives each manifest that has no name yet the one that it wishes for, if that is free or may get a number.
func (d *drafts) offer(numbered bool, wish func(*draft) string) {
	last := map[resource.Key]int{}
	for _, m := range d.manifests {
		if m.Key.Name != "" {
			continue
		}
		wanted := resource.Key{Kind: m.Key.Kind, Name: wish(m)}
		key := wanted
		for numbered && d.isTaken(key) {
			last[wanted] = max(last[wanted], 1) + 1
			key.Name = fmt.Sprintf("%s-%d", wanted.Name, last[wanted])
		}
		if validName.MatchString(key.Name) && !d.isTaken(key) {
			m.Key, d.byKey[key] = key, m
		}
	}
}

func (d *drafts) isTaken(key resource.Key) bool { return d.byKey[key] != nil || d.reserved[key] }

// targets returns the manifests that m refers to.
func (d *drafts) targets(m *draft) (targets []*draft) {
	for _, at := range resource.AllRefs(m.Spec) {
		if target := d.byObject[d.Object(at.Field.Ref, at.Ref.ID)]; target != nil {
			targets = append(targets, target)
		}
	}
	return targets
}

// nameReferences turns IDs into the names of manifests, and into lookups. The IDs stay, and are not written.
func (d *drafts) nameReferences(m *draft) {
	for _, at := range resource.AllRefs(m.Spec) {
		switch o := d.Object(at.Field.Ref, at.Ref.ID); {
		case at.Ref.ID == "":
		case o == nil:
			d.loseReference(m, at)
		case d.byObject[o] != nil:
			at.Ref.Name = d.byObject[o].Key.Name
		default:
			d.lookUp(at, o)
		}
	}
}

func (d *drafts) lookUp(at resource.RefAt, o *resource.Object) {
	k := d.kinds.Kind(o.Kind)
	// The project that takes a portable export has its own copy of what this one owns, under the same name.
	onlyByID := o.Unlisted && (o.Foreign || !d.Portable())
	ambiguous := o.Name == "" || onlyByID || slices.ContainsFunc(d.Objects(o.Kind), func(other *resource.Object) bool {
		return other != o && (other.Name == o.Name && !other.Unlisted || other.ID == o.Name)
	})
	within, _ := o.Outputs[k.ListedWithin].(string)
	switch plain := at.Field.External || k.Offered != nil && k.Offered(o.Name); {
	case within != "" && (ambiguous || plain || domainOf(o) != d.Project().DomainID): // only there is its name unique, and sure to be listed
		at.Ref.Existing = &resource.Filter{Name: o.Name, Fields: map[string]string{k.ListedWithin: within}}
	case ambiguous:
		at.Ref.Existing = &resource.Filter{NameOrID: o.ID}
	case plain && d.byKey[resource.Key{Kind: o.Kind, Name: o.Name}] == nil:
		at.Ref.Name = o.Name
	default:
		at.Ref.Existing = &resource.Filter{NameOrID: o.Name}
	}
}

// loseReference deals with a reference to something that the cloud does not list, such as an image that was deleted.
func (d *drafts) loseReference(m *draft, at resource.RefAt) {
	why := fmt.Sprintf("the cloud does not list the %s %s", resource.Lower(at.Field.Ref), at.Ref.ID)
	if at.Top == at.Field && at.Field.Loose {
		without := resource.Clone(m.Spec)
		at.Top.Of(reflect.ValueOf(without)).SetZero()
		if len(resource.Check(without)) == 0 {
			at.Top.Of(reflect.ValueOf(m.Spec)).SetZero()
			d.Note(m.object, at.Top.Name+" is left out: "+why)
			return
		}
	}
	at.Ref.Existing = &resource.Filter{NameOrID: at.Ref.ID}
	d.ignore(&m.Manifest, at.Top.Name)
	d.Note(m.object, ignoring(at.Top.Name, why))
}
