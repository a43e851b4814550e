package schema

import (
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// Check says what is wrong with a value, or nothing.
type Check func(v any) string

// Unless gives the reason if ok is false.
func Unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func Anything(any) string { return "" }

func Boolean(v any) string {
	_, ok := v.(bool)
	return Unless(ok, "'%v' cannot be converted to boolean", v)
}

// Text allows a string with a length in this range, in characters.
func Text(shortest, longest int) Check {
	return func(v any) string {
		s, ok := v.(string)
		if !ok {
			return fmt.Sprintf("'%v' is not a valid string", v)
		}
		if utf8.RuneCountInString(s) < shortest {
			return fmt.Sprintf("'%s' is too short", s)
		}
		return Unless(utf8.RuneCountInString(s) <= longest, "'%s' exceeds maximum length of %d", s, longest)
	}
}

func ShortText(v any) string { return Text(0, 255)(v) }

func Integer(lowest, highest int) Check {
	return func(v any) string {
		f, ok := v.(float64)
		return Unless(ok && f == math.Trunc(f) && f >= float64(lowest) && f <= float64(highest),
			"'%v' is not an integer from %d to %d", v, lowest, highest)
	}
}

func OneOf(values ...string) Check {
	return func(v any) string { return Unless(slices.Contains(values, attr.Str(v)), "%v is not in %v", v, values) }
}

// compiled remembers patterns, as schemas are built for each request and some patterns take milliseconds to compile.
var compiled sync.Map

// Matches allows a string that matches the regular expression.
func Matches(pattern string) Check {
	known, ok := compiled.Load(pattern)
	if !ok {
		known, _ = compiled.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	re := known.(*regexp.Regexp)
	return func(v any) string {
		s, ok := v.(string)
		return Unless(ok && re.MatchString(s), "'%v' does not match '%s'", v, pattern)
	}
}

func UUID(v any) string {
	s := attr.Str(v)
	return Unless(len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-', "'%v' is not a valid UUID", v)
}

func IPAddress(v any) string {
	return Unless(attr.Addr(v).IsValid(), "'%v' is not a valid IP address", v)
}
func CIDR(v any) string { return Unless(attr.Prefix(v).IsValid(), "'%v' is not a valid IP subnet", v) }

func AddressOrCIDR(v any) string {
	return Unless(attr.Addr(v).IsValid() || attr.Prefix(v).IsValid(), "'%v' is not a valid IP address or subnet", v)
}

func MACAddress(v any) string {
	mac, _ := net.ParseMAC(attr.Str(v))
	reserved := mac.String() == "00:00:00:00:00:00" || mac.String() == "ff:ff:ff:ff:ff:ff"
	return Unless(len(mac) == 6 && !reserved, "'%v' is not a valid MAC address", v)
}

func Nullable(inner Check) Check {
	return func(v any) string {
		if v == nil {
			return ""
		}
		return inner(v)
	}
}

// ListOf allows a list of at most longest items, which may repeat.
func ListOf(item Check, longest int) Check {
	return func(v any) string {
		items, ok := v.([]any)
		for _, value := range items {
			if reason := item(value); reason != "" {
				return reason
			}
		}
		return Unless(ok && len(items) <= longest, "'%v' is not a list of at most %d items", v, longest)
	}
}

// SetOf is ListOf without repeats.
func SetOf(item Check, longest int) Check {
	return func(v any) string {
		seen := map[string]bool{}
		for _, value := range attr.List(v) {
			key := string(attr.Encode(value))
			if seen[key] {
				return fmt.Sprintf("Duplicate items in the list: '%s'", key)
			}
			seen[key] = true
		}
		return ListOf(item, longest)(v)
	}
}

// Unbounded stands for no upper limit.
const Unbounded = math.MaxInt32

// Dict allows an object with these keys and no others.
func Dict(keys map[string]Check, needed ...string) Check {
	return func(v any) string {
		for _, name := range needed {
			if !attr.Has(attr.Obj(v), name) {
				return fmt.Sprintf("'%s' is a required property", name)
			}
		}
		for name, value := range attr.Obj(v) {
			if keys[name] == nil {
				return fmt.Sprintf("Unexpected key '%s'", name)
			}
			if reason := keys[name](value); reason != "" {
				return reason
			}
		}
		return AnyObject(v)
	}
}

func AnyObject(v any) string { return Unless(attr.Obj(v) != nil, "'%v' is not a dictionary", v) }
