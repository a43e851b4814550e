package resource

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Check gives a desired spec or a policy its defaults, puts it into canonical form, and returns its faults.
// It may be called again on the same value.
func Check(spec any) FieldErrors {
	var errs FieldErrors
	tidy(reflect.ValueOf(spec), Place{}, &errs)
	return errs
}

// Normalize puts an observed spec into the canonical form that Check gives a desired one.
func Normalize(spec any) { tidy(reflect.ValueOf(spec), Place{}, nil) }

// tidy applies defaults and reports faults only if errs is not nil.
func tidy(v reflect.Value, at Place, errs *FieldErrors) {
	var err error
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		tidy(v.Elem(), at, errs)
	case reflect.Slice:
		for i := range v.Len() {
			tidy(v.Index(i), at.item(i), errs)
		}
		if texts, ok := v.Addr().Interface().(*[]string); ok && at.Field.Set && errs != nil {
			if *texts = WithoutRepeats(*texts); at.Field.Format == "tag" {
				err = CheckTags(*texts)
			}
		}
	case reflect.Struct:
		tidyStruct(v, at, errs)
	case reflect.String:
		if IsPlaceholder(v.String()) {
			break // the planner checks it, once it has a value
		}
		var text string
		// Copies of a spec share its filters, so what is tidy already must not be written.
		if text, err = at.Field.tidyText(v.String()); err == nil && text != v.String() {
			v.SetString(text)
		}
	case reflect.Int, reflect.Int64:
		err = at.Field.inBounds(int(v.Int()), "")
	}
	if err != nil && errs != nil {
		errs.Add(at.Path, "%s: %v", at.Path, err)
	}
}

func tidyStruct(v reflect.Value, at Place, errs *FieldErrors) {
	faults := 0
	if errs != nil {
		faults = len(*errs)
	}
	for _, f := range FieldsOf(v.Type()) {
		value := f.Of(v)
		if errs != nil && f.Default != "" && IsEmpty(value) {
			setScalar(value, f.Default)
		}
		switch {
		case !IsEmpty(value):
			tidy(value, at.field(f), errs)
		case errs != nil && f.Required && value.Kind() == reflect.Slice:
			errs.Add(at.Path, "%s is required and cannot be empty; give it at least one entry", at.field(f).Path)
		case errs != nil && f.Required:
			errs.Add(at.Path, "%s is required", at.field(f).Path)
		}
	}
	if n, ok := v.Addr().Interface().(Normalizer); ok {
		n.Normalize()
	}
	if validator, ok := v.Addr().Interface().(Validator); ok && errs != nil && len(*errs) == faults {
		var inner FieldErrors
		validator.Validate(&inner)
		for _, e := range inner {
			if slices.ContainsFunc(Slots(v.Addr().Interface()), func(s Slot) bool { return s.concerns(e) }) {
				continue
			}
			*errs = append(*errs, FieldError{strings.Trim(at.Path+"."+e.Path, "."), e.Message})
		}
	}
}

func setScalar(v reflect.Value, text string) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(text == "true")
	case reflect.String:
		v.SetString(text)
	default:
		number, _ := strconv.ParseInt(text, 10, 64)
		v.SetInt(number)
	}
}

func (f *Field) inBounds(n int, unit string) error {
	if least, set := bound(f.Min); set && n < least {
		return fmt.Errorf("%d%s is less than the minimum of %d", n, unit, least)
	}
	if most, set := bound(f.Max); set && n > most {
		return fmt.Errorf("%d%s is more than the maximum of %d", n, unit, most)
	}
	return nil
}

func bound(tag string) (n int, set bool) {
	if tag == "" { // Atoi would allocate an error, for most fields of every spec
		return 0, false
	}
	n, err := strconv.Atoi(tag)
	return n, err == nil
}

func (f *Field) tidyText(text string) (string, error) {
	if len(f.Enum) > 0 {
		if i := slices.IndexFunc(f.Enum, func(value string) bool { return strings.EqualFold(value, text) }); i >= 0 {
			return f.Enum[i], nil
		}
		return "", fmt.Errorf("%q is not one of %s", text, strings.Join(f.Enum, ", "))
	}
	if err := f.inBounds(utf8.RuneCountInString(text), " characters"); err != nil {
		return "", err
	}
	return Format(f.Format, text)
}

// WithoutRepeats keeps the first of each value, and a list that was left out as it is.
func WithoutRepeats[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}

// CheckTags refuses two tags that are one to a database. Neutron tries for minutes to store both before it gives up.
func CheckTags(tags []string) error {
	seen := make(map[string]string, len(tags))
	for _, tag := range tags {
		if twin, ok := seen[strings.ToLower(tag)]; ok && twin != tag {
			return fmt.Errorf("the tags %q and %q differ only in case, which OpenStack cannot store; keep one of them", twin, tag)
		}
		seen[strings.ToLower(tag)] = tag
	}
	return nil
}

// maxTag is the shortest limit among the services: Nova's, and Neutron's before 2023.
const maxTag = 60

const maxHost = 253

// hostPattern wants a letter at the start of the last label, so that a mistyped address is not taken for a name.
var hostPattern = regexp.MustCompile(`^(?i)([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z]([a-z0-9-]*[a-z0-9])?\.?$`)

// Format returns a text in the canonical form of one of Field's formats.
func Format(format, text string) (string, error) {
	switch format {
	case "ip":
		ip, err := netip.ParseAddr(text)
		if err != nil || ip.Zone() != "" {
			return "", fmt.Errorf("%q is not an IP address", text)
		}
		return ip.String(), nil
	case "host":
		if ip, err := Format("ip", text); err == nil {
			return ip, nil
		}
		if len(text) > maxHost || !hostPattern.MatchString(text) {
			return "", fmt.Errorf("%q is not an IP address or a host name", text)
		}
		return strings.ToLower(text), nil
	case "cidr":
		if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
			return netip.PrefixFrom(ip, ip.BitLen()).String(), nil
		}
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return "", fmt.Errorf("%q is not an address range such as 10.0.0.0/24", text)
		}
		return prefix.Masked().String(), nil
	case "mac":
		mac, err := net.ParseMAC(text)
		if err != nil || len(mac) != 6 {
			return "", fmt.Errorf("%q is not a MAC address such as fa:16:3e:00:00:01", text)
		}
		return mac.String(), nil
	case "duration":
		if d, err := time.ParseDuration(text); err != nil || d < 0 {
			return "", fmt.Errorf("%q is not a duration such as 90s or 2m", text)
		}
	case "tag":
		if text == "" || text != strings.TrimSpace(text) || utf8.RuneCountInString(text) > maxTag || strings.ContainsAny(text, ",/") {
			return "", fmt.Errorf("%q is not a valid tag: use 1 to %d characters, with no comma, slash or outer space", text, maxTag)
		}
	case "description":
		if strings.Contains(text, markerPrefix) {
			return "", errors.New("it holds " + markerPrefix + ", which begins an ownership marker; take that out")
		}
		return strings.TrimSpace(text), nil
	}
	return text, nil
}
