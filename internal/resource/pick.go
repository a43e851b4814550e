package resource

import (
	"cmp"
	"path"
	"strings"
)

// Picks reports whether the filter chooses among several matches. A nil filter does not.
func (f *Filter) Picks() bool { return f != nil && f.Pick != "" }

// Selection is the filter without follow, which says when to look again and not what to look for. Results are remembered under
// it, so that they outlast a change of follow.
func (f *Filter) Selection() *Filter {
	if f == nil || !f.Follow {
		return f
	}
	selection := *f
	selection.Follow = false
	return &selection
}

// NamedOwner is the project that the filter asks for, or "".
func (f *Filter) NamedOwner() string { return cmp.Or(f.Owner, f.Fields["owner"]) }

// Trusts reports whether the filter may pick o. Any project can share or publish an object under any name, and the last to do
// so would have the newest.
func (f *Filter) Trusts(o *Object) bool {
	if owner := f.NamedOwner(); owner != "" {
		return o.Publisher == owner
	}
	return !o.Foreign && o.Project == "" || o.Public
}

// CompareAge orders objects from the oldest to the newest. Clouds give times in whole seconds, so names and IDs settle ties.
func CompareAge(a, b *Object) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

// matchName matches a whole name against a glob. A name is no path, so its slashes are characters like any other.
func matchName(pattern, name string) (bool, error) {
	return path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
}

func (f *Filter) matchesPattern(name string) bool {
	if f.NamePattern == "" {
		return true
	}
	matches, _ := matchName(f.NamePattern, name)
	return matches
}

var _ Validator = (*Filter)(nil)

// Validate implements Validator.
func (f *Filter) Validate(errs *FieldErrors) {
	if _, err := matchName(f.NamePattern, ""); err != nil {
		errs.Add("namePattern", `namePattern %q is not a valid pattern: use * for any text, ? for one character and [0-9] for one of several, and put \ before a literal [ or \`, f.NamePattern)
	}
	if strings.HasPrefix(f.NamePattern, "^") || strings.HasSuffix(f.NamePattern, "$") {
		errs.Add("namePattern", `namePattern %q is a glob such as "debian-12*", not a regular expression; take out ^ and $, or put a literal one in brackets as in [$]`, f.NamePattern)
	}
	if f.NamePattern != "" && f.Name != "" {
		errs.Add("namePattern", "give name or namePattern, not both")
	}
	if f.Owner != "" && f.Fields["owner"] != "" {
		errs.Add("owner", "give owner or fields.owner, not both")
	}
	switch {
	case f.Follow && !f.Picks():
		errs.Add("follow", "follow needs pick: newest, which says what to follow")
	case f.Picks() && f.ID != "":
		errs.Add("pick", "an ID names one object, so there is nothing to pick; give namePattern or name in its place, or take pick out")
	case f.Picks() && Written(f.Selection()) == Written(&Filter{Pick: f.Pick}):
		errs.Add("pick", "pick alone would take the newest of all that the cloud has; add namePattern, name, tags or fields")
	}
}

// CheckFilter returns the faults of a filter that come from the kind which it is to find.
func (k *Kind) CheckFilter(f *Filter) (errs FieldErrors) {
	if k.Published {
		return nil
	}
	if f.Picks() {
		errs.Add("pick", "pick cannot choose %s, as a newer one is no new version of an older one; take it out, and narrow the filter to one match", WithArticle(Lower(k.Name)))
	}
	if f.Owner != "" {
		errs.Add("owner", "%s cannot be looked up by owner; for this project's, write own: true", WithArticle(Lower(k.Name)))
	}
	return errs
}
