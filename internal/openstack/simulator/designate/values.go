package designate

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	numberPattern = `(0|[1-9]\d{0,4})`
	namePattern   = `(` + labelPattern + `)+`
	maxString     = 255
)

var serviceName = regexp.MustCompile(`^_[^.]+\._[^.]+\..`)

func matching(pattern string) func(string) bool {
	return regexp.MustCompile(`^(` + pattern + `)$`).MatchString
}

// valueChecks has a check for each type that can be written.
var valueChecks = map[string]func(string) bool{
	"A":     func(value string) bool { return attr.Addr(value).Is4() },
	"AAAA":  func(value string) bool { return attr.Addr(value).Is6() },
	"CNAME": matching(namePattern),
	"NS":    matching(namePattern),
	"PTR":   matching(namePattern),
	"MX":    matching(numberPattern + ` \S*\.`),
	"SRV":   matching(`\d+ \d+ \d+ ` + namePattern),
	"SSHFP": matching(`[0-4] [0-2] ([[:xdigit:]]{10,40}|[[:xdigit:]]{64})`),
	"CAA":   matching(`[01] (issue(wild)? [\w.-]+(; \w+=\w[^;]*)*|iodef (mailto:\S+@\S+|https?://\S+/\S*))`),
	"NAPTR": matching(`\d+ \d+ \S* \S* \S* ` + namePattern),
	"CERT":  matching(`\w+ \d+ [\w-]+ .+`),
	"SPF":   isTextValue,
	"TXT":   isTextValue,
}

var isOneString = matching(`[^"\s]*|"([^"]|\\")*"`)

// isTextValue takes several strings only in a value that is too long for one. A string's quotes count toward its length.
func isTextValue(value string) bool {
	if utf8.RuneCountInString(value) <= maxString {
		return isOneString(value)
	}
	for piece := range strings.SplitSeq(strings.Trim(value, `"`), `" "`) {
		if quoted := `"` + piece + `"`; utf8.RuneCountInString(quoted) > maxString || !isOneString(quoted) {
			return false
		}
	}
	return true
}

func checkValues(recordType string, values []any) {
	check := valueChecks[recordType]
	if check == nil {
		core.Refuse(400, schemaFault, "'%s' is not a valid record type", recordType)
	}
	for _, value := range values {
		if !check(attr.Str(value)) {
			core.Refuse(400, schemaFault, "'%v' is not a '%s' Record", value, recordType)
		}
	}
	if recordType == "CNAME" && len(values) > 1 {
		core.Refuse(400, "bad_request", "CNAME recordsets may not have more than 1 record")
	}
}
