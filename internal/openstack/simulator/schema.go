package simulator

import (
	"fmt"
	"maps"
	"math"
	"net"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"
)

// check says what is wrong with a value, or nothing.
type check func(v any) string

// access says in which requests a field may appear.
type access int

const (
	post access = 1 << iota
	put
	mandatory // in a create
	adminOnly // even at its default value, which some clouds let pass

	both     = post | put
	required = post | mandatory
)

type field struct {
	access   access
	check    check
	fallback any // when a create leaves it out
}

// schema is the fields that a request may carry.
type schema map[string]field

// wording is how a service refuses a body. Each is a format that takes the field's name; invalid also takes the reason.
type wording struct{ unknown, readOnly, missing, invalid, forbidden string }

// validate refuses a body that is not fit for a create (post) or an update (put).
func (s schema) validate(q *call, words wording, in object, verb access) {
	for _, name := range slices.Sorted(maps.Keys(in)) {
		f, known := s[name]
		switch {
		case !known:
			refuse(400, "HTTPBadRequest", words.unknown, name)
		case f.access&verb == 0:
			refuse(400, "HTTPBadRequest", words.readOnly, name)
		case f.check(in[name]) != "":
			refuse(400, "HTTPBadRequest", words.invalid, name, f.check(in[name]))
		case f.access&adminOnly != 0 && !q.isAdmin():
			refuse(403, "PolicyNotAuthorized", words.forbidden, name)
		}
	}
	for name, f := range s {
		if verb == post && f.access&mandatory != 0 && !has(in, name) {
			refuse(400, "HTTPBadRequest", words.missing, name)
		}
	}
}

// filled is in, with the fallback of each field that it lacks. Stored lists and maps are replaced and never changed in
// place, so records can share the fallbacks.
func (s schema) filled(in object) object {
	out := make(object, len(s)+8)
	for name, f := range s {
		out[name] = f.fallback
	}
	maps.Copy(out, in)
	return out
}

func unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func anything(any) string { return "" }

func boolean(v any) string {
	_, ok := v.(bool)
	return unless(ok, "'%v' cannot be converted to boolean", v)
}

func text(shortest, longest int) check {
	return func(v any) string {
		s, ok := v.(string)
		if !ok {
			return fmt.Sprintf("'%v' is not a valid string", v)
		}
		if utf8.RuneCountInString(s) < shortest {
			return fmt.Sprintf("'%s' is too short", s)
		}
		return unless(utf8.RuneCountInString(s) <= longest, "'%s' exceeds maximum length of %d", s, longest)
	}
}

func shortText(v any) string { return text(0, 255)(v) }

func integer(lowest, highest int) check {
	return func(v any) string {
		f, ok := v.(float64)
		return unless(ok && f == math.Trunc(f) && f >= float64(lowest) && f <= float64(highest),
			"'%v' is not an integer from %d to %d", v, lowest, highest)
	}
}

func oneOf(values ...string) check {
	return func(v any) string { return unless(slices.Contains(values, str(v)), "%v is not in %v", v, values) }
}

// compiled remembers patterns, as schemas are built for each request and some patterns take milliseconds to compile.
var compiled sync.Map

func matches(pattern string) check {
	known, ok := compiled.Load(pattern)
	if !ok {
		known, _ = compiled.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	re := known.(*regexp.Regexp)
	return func(v any) string {
		s, ok := v.(string)
		return unless(ok && re.MatchString(s), "'%v' does not match '%s'", v, pattern)
	}
}

func uuid(v any) string {
	s := str(v)
	return unless(len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-', "'%v' is not a valid UUID", v)
}

func ipAddress(v any) string { return unless(addr(v).IsValid(), "'%v' is not a valid IP address", v) }
func cidr(v any) string      { return unless(prefix(v).IsValid(), "'%v' is not a valid IP subnet", v) }

func addressOrCIDR(v any) string {
	return unless(addr(v).IsValid() || prefix(v).IsValid(), "'%v' is not a valid IP address or subnet", v)
}

func macAddress(v any) string {
	mac, _ := net.ParseMAC(str(v))
	reserved := mac.String() == "00:00:00:00:00:00" || mac.String() == "ff:ff:ff:ff:ff:ff"
	return unless(len(mac) == 6 && !reserved, "'%v' is not a valid MAC address", v)
}

func nullable(inner check) check {
	return func(v any) string {
		if v == nil {
			return ""
		}
		return inner(v)
	}
}

// listOf allows a list of at most longest items, which may repeat.
func listOf(item check, longest int) check {
	return func(v any) string {
		items, ok := v.([]any)
		for _, value := range items {
			if reason := item(value); reason != "" {
				return reason
			}
		}
		return unless(ok && len(items) <= longest, "'%v' is not a list of at most %d items", v, longest)
	}
}

// setOf is listOf without repeats.
func setOf(item check, longest int) check {
	return func(v any) string {
		seen := map[string]bool{}
		for _, value := range list(v) {
			key := string(encode(value))
			if seen[key] {
				return fmt.Sprintf("Duplicate items in the list: '%s'", key)
			}
			seen[key] = true
		}
		return listOf(item, longest)(v)
	}
}

const unbounded = math.MaxInt32

// dict allows an object with these keys and no others.
func dict(keys map[string]check, needed ...string) check {
	return func(v any) string {
		for _, name := range needed {
			if !has(obj(v), name) {
				return fmt.Sprintf("'%s' is a required property", name)
			}
		}
		for name, value := range obj(v) {
			if keys[name] == nil {
				return fmt.Sprintf("Unexpected key '%s'", name)
			}
			if reason := keys[name](value); reason != "" {
				return reason
			}
		}
		return anyObject(v)
	}
}

func anyObject(v any) string { return unless(obj(v) != nil, "'%v' is not a dictionary", v) }
