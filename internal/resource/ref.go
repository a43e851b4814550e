package resource

import (
	"fmt"
	"reflect"
	"slices"
)

// Ref is a field that names another object. The reader sets Name or Existing, compose binds it to a Key or to a lookup,
// and the planner and the executor fill in ID and Object. An observed reference has only an ID. One to a named lookup that
// picks has both the Key and that lookup's filter.
type Ref struct {
	Name     string  `json:"-" spec:"short" doc:"The name of a manifest, or of something that the cloud offers."`
	Existing *Filter `json:"existing" doc:"Something in the cloud that is only used, never changed: its name, its ID or a filter."`

	Key    Key
	ID     string
	Object *Object
}

// ByID is an observed reference, or nil for an empty ID.
func ByID(id string) *Ref {
	if id == "" {
		return nil
	}
	return &Ref{ID: id}
}

// IsZero reports whether the reference was left out.
func (r Ref) IsZero() bool { return r.Name == "" && r.Existing == nil && r.Key.IsZero() && r.ID == "" }

// String is the reference as a person would say it.
func (r Ref) String() string {
	switch {
	case r.Name != "":
		return r.Name
	case r.Existing != nil:
		return r.Existing.String()
	case !r.Key.IsZero():
		return r.Key.Name
	}
	return r.ID
}

// Filter selects objects that exist. Every field that is set must match, and all but namePattern exactly.
type Filter struct {
	NameOrID    string            `json:"-" spec:"short" doc:"A name or an ID."`
	ID          string            `json:"id" doc:"The ID."`
	Name        string            `json:"name" doc:"The name."`
	NamePattern string            `json:"namePattern" max:"255" doc:"A glob that the whole name matches: * is any text, ? one character, and [0-9] one of several."`
	Description string            `json:"description" doc:"The description."`
	Tags        []string          `json:"tags" spec:"set" doc:"It has all of these tags."`
	TagsAny     []string          `json:"tagsAny" spec:"set" doc:"It has one of these tags."`
	NotTags     []string          `json:"notTags" spec:"set" doc:"It lacks one of these tags."`
	NotTagsAny  []string          `json:"notTagsAny" spec:"set" doc:"It has none of these tags."`
	Fields      map[string]string `json:"fields" doc:"Values of its spec fields or status facts, such as external: true, cidr: 10.0.0.0/24 or status: ACTIVE."`
	Own         bool              `json:"own" doc:"It belongs to this project, and is not one that another shares."`
	Owner       string            `json:"owner" doc:"Images only: the ID of the project that it belongs to. That project's community images are then found too."`
	Pick        string            `json:"pick" enum:"newest" doc:"Images only: of several matches, take the newest that is active. Without owner, only the project's own and public ones count."`
	Follow      bool              `json:"follow" doc:"With pick: a newer match is a change, with no commit. A MachineGroup rolls onto it, and anything else waits for approval."`
	// Refs are fields or status facts that must refer to what other resources resolve to. Only a named lookup has them.
	Refs map[string]Key
	// AlsoManaged lets a named lookup find what another manifest manages, if nothing else matches. Only ORC's imports have it.
	AlsoManaged bool
	// From is the project of the resource that asks, as Object.Project has it. OnlyThere says that the object must be in it.
	From      string
	OnlyThere bool
}

func (f *Filter) String() string {
	if f.NameOrID != "" {
		return f.NameOrID
	}
	return Show(f)
}

// Matches reports whether o, an object of kind k, passes the filter.
func (f *Filter) Matches(k *Kind, o *Object) bool {
	if f.NameOrID != "" && f.NameOrID != o.ID && f.NameOrID != o.Name ||
		f.ID != "" && f.ID != o.ID || f.Name != "" && f.Name != o.Name {
		return false
	}
	if (f.Own || f.OnlyThere) && (o.Foreign || o.Project != f.From) {
		return false
	}
	if !f.matchesPattern(o.Name) || f.Owner != "" && f.Owner != o.Publisher || f.Picks() && !f.Trusts(o) {
		return false
	}
	if f.Description != "" && !slices.Equal(k.Texts(o.Spec, "description"), []string{f.Description}) {
		return false
	}
	tags := k.Texts(o.Spec, "tags")
	has := func(tag string) bool { return slices.Contains(tags, tag) }
	lacks := func(tag string) bool { return !has(tag) }
	if slices.ContainsFunc(f.Tags, lacks) || slices.ContainsFunc(f.NotTagsAny, has) ||
		len(f.TagsAny) > 0 && !slices.ContainsFunc(f.TagsAny, has) ||
		len(f.NotTags) > 0 && !slices.ContainsFunc(f.NotTags, lacks) {
		return false
	}
	for field, want := range f.Fields {
		texts := k.Texts(o.Spec, field)
		if number := k.Field(field); number != nil && number.Type.Kind() == reflect.Int && texts == nil {
			texts = []string{"0"}
		}
		if field == "status" && k.Field(field) == nil {
			texts = []string{o.Status}
		}
		if fact, ok := o.Outputs[field]; !slices.Contains(texts, want) && (!ok || fmt.Sprint(fact) != want) {
			return false
		}
	}
	return true
}

// Reaches reports whether the filter may find o by itself, which it may not if o is unlisted and the filter does not ask for it.
func (f *Filter) Reaches(o *Object) bool {
	return !o.Unlisted || f.NameOrID == o.ID || f.ID == o.ID || o.RevealedBy != "" && (f.Fields[o.RevealedBy] != "" || f.Owner != "")
}

// IsShut reports whether o is private to another project than the asker's, and the filter does not give its ID.
func (f *Filter) IsShut(o *Object) bool {
	return o.Private && o.Project != f.From && f.NameOrID != o.ID && f.ID != o.ID
}

// Hidden is a text that may be secret. It prints as a placeholder; convert it to a string to use it.
type Hidden string

const hiddenText = "(hidden)"

// Format hides the text from fmt.
func (Hidden) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(hiddenText)) }

// MarshalText hides the text from encoders and from slog.
func (Hidden) MarshalText() ([]byte, error) { return []byte(hiddenText), nil }

// Payload is content that is written in the manifest, or comes from a file or a secret. It is never shown.
type Payload struct {
	Text     Hidden `json:"-" spec:"short" doc:"The text itself."`
	File     string `json:"file" spec:"fromgit" doc:"A file, relative to the manifest and inside the repository."`
	Template string `json:"template" spec:"fromgit,v2" doc:"The same, for a file whose expressions are evaluated."`
	Secret   string `json:"secret" spec:"fromgit" doc:"The name of a Secret."`
	Key      string `json:"key" spec:"fromgit" doc:"The key in that Secret. Default: value."`

	// Digest identifies the content. Source identifies it as Git has it, so for an encrypted secret it is known without
	// the key, and approval codes rest on it. Text holds the content, where that is available.
	Digest, Source string
	// Unkeyed is set if Digest is keyed, and is then the plain one. It is never stored.
	Unkeyed string
	// Placeholder is set while the content is yet to be computed.
	Placeholder string
}

// Fill sets the content of a payload that Git holds in the clear.
func (p *Payload) Fill(content string) {
	p.Text, p.Digest = Hidden(content), ContentDigest(content)
	p.Source = p.Digest
}
