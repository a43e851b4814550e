package designate

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// apex is the name of a record that has its zone's own name.
	apex = "@"
	// maxName is the longest name that Designate takes, with its final dot.
	maxName = 254
)

var label = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$`)

// Absolute returns a domain name in small letters and with its final dot.
func Absolute(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") + "." }

// checkName returns what is wrong with a name in small letters, whether it is relative or absolute.
func checkName(name string) error {
	if len(Absolute(name)) > maxName {
		return fmt.Errorf("it is longer than %d characters", maxName-1)
	}
	for part := range strings.SplitSeq(strings.TrimSuffix(name, "."), ".") {
		if !label.MatchString(part) {
			return fmt.Errorf("each part between dots needs 1 to 63 letters, digits, underscores and inner dashes, unlike %q; "+
				"write other alphabets in their xn-- form", part)
		}
	}
	return nil
}

// checkFullName is checkName for an absolute name that stands by itself, as a zone's or a target's does.
func checkFullName(name string) error {
	if strings.Count(name, ".") < 2 {
		return fmt.Errorf("write the whole name, such as %q", "www.example.org.")
	}
	return checkName(name)
}

// isWithin reports whether an absolute name is a zone's own, or below it.
func isWithin(name, zone string) bool { return name == zone || strings.HasSuffix(name, "."+zone) }

// fullName returns the absolute name of a record. A name that ends in the zone's is absolute even without its final dot.
func fullName(name, zone string) string {
	switch {
	case name == apex:
		return zone
	case strings.HasSuffix(name, "."), isWithin(Absolute(name), zone):
		return Absolute(name)
	}
	return name + "." + zone
}

// shortName returns the shortest way to write a record's name: relative to the zone, wherever that means the same.
func shortName(name, zone string) string {
	full := fullName(name, zone)
	if full == zone {
		return apex
	}
	if relative := strings.TrimSuffix(full, "."+zone); fullName(relative, zone) == full {
		return relative
	}
	return full
}

// parentNames returns the names above an absolute one that can be zones: "b.c.d." and "c.d." for "a.b.c.d.".
func parentNames(name string) (parents []string) {
	for strings.Count(name, ".") > 2 {
		_, name, _ = strings.Cut(name, ".")
		parents = append(parents, name)
	}
	return parents
}
