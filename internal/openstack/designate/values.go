package designate

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// canonicalValue returns a value of a record in the form that specs hold, or why it cannot be one of that type.
func canonicalValue(recordType, value string) (string, error) {
	if isText(recordType) {
		return canonicalText(value)
	}
	words := strings.Fields(value)
	switch recordType {
	case "A":
		return canonicalAddress(value, netip.Addr.Is4, "an IPv4 address; an IPv6 one needs the type AAAA")
	case "AAAA":
		return canonicalAddress(value, netip.Addr.Is6, "an IPv6 address; an IPv4 one needs the type A")
	case "CNAME", "NS", "PTR":
		return canonicalWords(words, `a name, such as "web.example.org."`, target)
	case "MX":
		return canonicalWords(words, `a priority and a name, such as "10 mail.example.org."`, number(65535), targetOrNone)
	case "SRV":
		const form = `a priority, a weight, a port and a name, such as "10 5 5060 sip.example.org."`
		return canonicalWords(words, form, number(65535), number(65535), number(65535), target)
	case "SSHFP":
		return canonicalWords(words, "an algorithm, a type of digest and the digest, as `ssh-keygen -r` prints them", number(255), number(255), digest)
	case "CAA":
		return canonicalWords(joinFrom(words, 2), `flags, a tag and a value, such as "0 issue letsencrypt.org"`, number(255), lowered, unquoted)
	case "NAPTR":
		const form = "an order, a preference, flags, a service, an expression and a name"
		return canonicalWords(words, form, number(65535), number(65535), verbatim, verbatim, verbatim, targetOrNone)
	case "CERT":
		return canonicalWords(joinFrom(words, 3), "a type, a key tag, an algorithm and a certificate", verbatim, number(65535), verbatim, verbatim)
	}
	return value, nil
}

func canonicalAddress(value string, fits func(netip.Addr) bool, form string) (string, error) {
	ip, err := netip.ParseAddr(strings.TrimSpace(value))
	if err != nil || !fits(ip) || ip.Zone() != "" {
		return "", errors.New("write " + form)
	}
	return ip.String(), nil
}

// wordRule gives the canonical form of one word of a value.
type wordRule func(word string) (string, error)

// canonicalWords applies one rule to each word. form describes the whole value to someone who has it wrong.
func canonicalWords(words []string, form string, rules ...wordRule) (string, error) {
	if len(words) != len(rules) {
		return "", errors.New("write " + form)
	}
	for i, rule := range rules {
		word, err := rule(words[i])
		if err != nil {
			return "", err
		}
		words[i] = word
	}
	return strings.Join(words, " "), nil
}

// joinFrom makes one word of all those from an index on.
func joinFrom(words []string, first int) []string {
	if len(words) <= first {
		return words
	}
	return append(words[:first:first], strings.Join(words[first:], " "))
}

func number(most uint64) wordRule {
	return func(word string) (string, error) {
		n, err := strconv.ParseUint(word, 10, 64)
		if err != nil || n > most {
			return "", fmt.Errorf("write a number from 0 to %d in place of %q", most, word)
		}
		return strconv.FormatUint(n, 10), nil
	}
}

func target(word string) (string, error) {
	if _, err := netip.ParseAddr(word); err == nil {
		return "", errors.New("write a name, and give the address to an A or AAAA record of that name")
	}
	return Absolute(word), checkFullName(Absolute(word))
}

// targetOrNone also takes a single dot, by which a domain says that it has no such service.
func targetOrNone(word string) (string, error) {
	if word == "." {
		return word, nil
	}
	return target(word)
}

var hexadecimal = regexp.MustCompile(`^([0-9A-Fa-f]{2})+$`)

func digest(word string) (string, error) {
	if !hexadecimal.MatchString(word) {
		return "", errors.New("write the digest in hexadecimal")
	}
	return strings.ToLower(word), nil
}

func verbatim(word string) (string, error) { return word, nil }

func lowered(word string) (string, error) { return strings.ToLower(word), nil }

// unquoted takes off the quotes that zone files have around a CAA record's value, and that Designate refuses.
func unquoted(word string) (string, error) {
	inner := strings.Trim(word, `"`)
	if inner == "" {
		return "", errors.New("write a value after the tag")
	}
	return inner, nil
}
