// Package resource is the vocabulary that the other packages share: keys, references, policies, markers, kinds, and the
// comparison of specs. It does no I/O and names no kind.
package resource

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"
)

// Key names a resource. Cloud is empty for the host's default cloud.
type Key struct {
	Cloud string `json:"cloud,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

func (k Key) String() string { return k.Kind + "/" + k.Name }

// IsZero reports whether k names nothing.
func (k Key) IsZero() bool { return k.Kind == "" }

// Compare orders keys by kind, name and cloud.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Kind, o.Kind), cmp.Compare(k.Name, o.Name), cmp.Compare(k.Cloud, o.Cloud))
}

// Sibling is the key of another resource in the same cloud.
func (k Key) Sibling(kind, name string) Key { return Key{k.Cloud, kind, name} }

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,63}$`)

// IsName reports whether a text can be a manifest's name.
func IsName(text string) bool { return namePattern.MatchString(text) }

// NameRule says which texts can.
const NameRule = "use 1 to 63 letters, digits, dots, dashes and underscores"

// Scope is the listing that k's object belongs to.
func (k Key) Scope() Scope { return Scope{k.Cloud, k.Kind} }

// Manifest is one document, as a user wrote it.
type Manifest struct {
	// APIVersion is the one that it was written in. Whatever is not osgitops/v2 has the defaults of osgitops/v1, and no expressions.
	APIVersion string
	Key        Key
	Labels     map[string]string
	Policy     Policy
	// Spec points to the kind's spec struct.
	Spec any
	// Existing makes the manifest a named lookup, whose Spec is empty.
	Existing *Filter
	// Revocable names fields that are revocable in this manifest, although the kind does not say so.
	Revocable []string
	Position  Position
	// Locate gives the place of a field path such as "spec.rules[2].ports", or of its nearest ancestor. It may be nil.
	Locate func(path string) Position
	// Via ends each of its problems, and says which entry of a forEach and which Stack it comes from.
	Via string
	// NamedAfter is the Stack whose name is a part of this one's name, if there is one.
	NamedAfter Key
	// Deferred holds what each placeholder in its spec stands for.
	Deferred map[string]*Deferred
	// Checks are terms of its Stack that must be valid although no field may use them.
	Checks []*Term
	// SecretKey is the host's, if the spec is a SecretHolder.
	SecretKey SecretKey
}

// Resource is a primitive that should exist: one object of the cloud, with its own API calls.
type Resource struct {
	Key Key
	// Path is the chain of resources that this one is a part of, from the manifest down; it is empty for a manifest's own
	// object. Each name in it is a prefix of Key.Name, which is how markers store it and how a rename reaches parts.
	Path   []Key
	Policy Policy
	// Labels are set on a manifest's own resource.
	Labels map[string]string
	// Spec points to the kind's spec struct. It is shared between passes, so it is copied before any change.
	Spec any
	// Existing makes the resource borrowed: found by this filter, used, and never written.
	Existing *Filter
	// After lists resources that must be ready before this one is made, although no field refers to them.
	After []Key
	// Blocked says why the resource cannot be worked on yet. What exists of it, and of all under it, stays as it is.
	Blocked string
	// Former is the key whose object this resource takes over, if the cloud still has it under that key.
	Former Key
	// NamedAfter is that of its manifest, and is set on a manifest's own resource.
	NamedAfter Key
	// Implied parts usually come with their parent's create, so they get no step in the plan that makes the parent.
	Implied bool
	// Disposable says that the object holds no data of its own, although its kind usually does.
	Disposable bool
	// Shared lists the fields to which others may add entries, and parts, without that being drift.
	Shared []string
	// Revocable is that of its manifest.
	Revocable []string
	// Retains lists the kinds of its parts that stay when it no longer has them, because the field that gave them is ignored.
	Retains []string
	// Leader is the manifest whose pause holds for this one. The records keep it, so that it holds after this one's removal too.
	Leader Key
	// Group is stored in the marker, for kinds whose objects pass between the members of a group.
	Group string
	// Memo is kept in the record of its object, where a step of Def.Prepare finds it again.
	Memo map[string]string
	// Roll limits how many of a set of resources are disrupted at once.
	Roll *Roll
	// Surge makes the resource temporary. It names the extra member of a Roll that the resource is, or exists for, such as
	// Server/web-surge-0. The planner leaves such resources out unless a roll needs that member.
	Surge Key
	// Outputs are shown in the status, beside those of the object.
	Outputs Values
	// Formulas say what each placeholder in its spec stands for, and Sources are the resources that those of its own fields read.
	Formulas map[string]*Formula
	Sources  []Key
	// PassedOn holds the formulas of the placeholders in a composite's spec, which its parts have as their own. None is secret.
	PassedOn map[string]*Formula
	// Output is the value that it publishes, if any.
	Output *Output
}

// Roll is a set of resources of which only a few may be unavailable.
type Roll struct {
	Set            Key
	MaxUnavailable int
	MinReady       time.Duration
	// Repair is nil if unhealthy members are left as they are.
	Repair *Repair
}

// Temporary reports whether r exists only while a roll needs an extra member.
func (r *Resource) Temporary() bool { return !r.Surge.IsZero() }

// Origin is the manifest that r came from.
func (r *Resource) Origin() Key { return Origin(r.Key, r.Path) }

// Origin is the manifest at the top of a resource's path.
func Origin(key Key, path []Key) Key {
	if len(path) > 0 {
		return path[0]
	}
	return key
}

// Part returns a resource that belongs to r and has its policy. Its name is r's, followed by suffix.
func (r *Resource) Part(kind, suffix string, spec any) *Resource {
	suffix = Readable(suffix)
	part := &Resource{
		Key:    r.Key.Sibling(kind, r.Key.Name+suffix),
		Path:   append(r.Path[:len(r.Path):len(r.Path)], r.Key),
		Policy: r.Policy,
		Spec:   spec,
		Surge:  r.Surge,
	}
	part.Policy.RenamedFrom = ""
	if part.Policy.Adopt != AdoptByName && part.Policy.AdoptID() != "" {
		part.Policy.Adopt = AdoptByName // an ID names one object, and cannot also be a part's
	}
	if !r.Former.IsZero() {
		part.Former = r.Key.Sibling(kind, r.Former.Name+suffix)
	}
	return part
}

// Ref returns a reference to r.
func (r *Resource) Ref() Ref { return Ref{Name: r.Key.Name, Key: r.Key} }

// Meta holds the fields that most kinds share. Specs embed it, or declare those of the three that they have.
type Meta struct {
	Name        *string  `json:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string   `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Tags        []string `json:"tags" spec:"additive" format:"tag" doc:"Tags. Those that others add stay."`
}

// Dependencies lists the resources that must be there before one of this kind can be made or found.
func (k *Kind) Dependencies(r *Resource) []Key {
	keys := slices.Concat(r.After, r.Sources)
	if r.Existing != nil {
		keys = append(keys, slices.SortedFunc(maps.Values(r.Existing.Refs), Key.Compare)...)
	}
	for _, at := range k.Refs(r.Spec) {
		if !at.Ref.Key.IsZero() {
			keys = append(keys, at.Ref.Key)
		}
	}
	return keys
}
