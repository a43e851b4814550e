package rest

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/resource"
)

var entryKey = regexp.MustCompile(`^[A-Za-z0-9_:. -]{1,255}$`)

// ValidateEntries checks a map by the rules that Nova and Cinder have for metadata and extra specs.
func ValidateEntries(errs *resource.FieldErrors, field string, entries map[string]string, reserved ...string) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		// The services' databases compare keys in any case, and without spaces at the end.
		same := func(other string) bool { return strings.EqualFold(other, strings.TrimSpace(key)) }
		switch path := field + "." + key; {
		case slices.ContainsFunc(reserved, same):
			errs.Add(path, "%s: the key %q is reserved; choose another", field, key)
		case !entryKey.MatchString(key) || strings.Trim(key, ". ") == "":
			errs.Add(path, "%s: the key %q is not valid: use 1 to %d letters, digits, spaces and _:.-", field, key, MaxEntry)
		case utf8.RuneCountInString(entries[key]) > MaxEntry:
			errs.Add(path, "%s: the value of %q is longer than %d characters", field, key, MaxEntry)
		}
	}
}

// ValidateTrimmedName refuses a name that Nova or Cinder would refuse, or store in another form.
func ValidateTrimmedName(errs *resource.FieldErrors, name *string) {
	if name != nil && *name != strings.TrimSpace(*name) {
		errs.Add("name", "name %q begins or ends with a space; remove that", *name)
	}
}

// ValidateOneLine refuses what Nova takes in no name or description.
func ValidateOneLine(errs *resource.FieldErrors, field string, text *string) {
	if text != nil && strings.ContainsFunc(*text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		errs.Add(field, "%s has a line break, a tab or another control character, which Nova refuses; write it on one line", field)
	}
}

// CheckUsualLimit refuses a replacement that has more entries in a field than OpenStack takes by default. The old object
// may show that this cloud takes more.
func CheckUsualLimit(field string, want, have, usual int) error {
	if want <= max(usual, have) {
		return nil
	}
	return fmt.Errorf("%s has %d entries, and most clouds take %d; remove some, or add them in a commit that replaces nothing", field, want, usual)
}

// IsOff reports whether a switch is set, and set to false.
func IsOff(setting *bool) bool { return setting != nil && !*setting }

// IP reads an address that has passed its check. Anything else is the zero address, which no range contains.
func IP(text string) netip.Addr {
	ip, _ := netip.ParseAddr(text)
	return ip
}

// IsIPv6 reports whether an address or a range that has passed its check is of IPv6.
func IsIPv6(address string) bool { return strings.Contains(address, ":") }

// HoldsName is the claim of an object whose name is unique in the whole cloud.
func HoldsName(name *string) []resource.Link {
	if name == nil {
		return nil
	}
	return []resource.Link{resource.Holds("name", resource.Literal(*name))}
}
