package manual

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	identifierPattern = `\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{7,64}\b`
	addressPattern    = `\b\d+\.\d+\.\d+\.\d+\b`
	durationPattern   = `\b(?:[\d.]+ ?(?:ms|s|m|h))+\b`
)

// varying finds what differs from run to run. An address with a prefix length is a CIDR, which does not.
var varying = regexp.MustCompile(`(…)|(` + identifierPattern + `)|(` + addressPattern + `)(/\d+)?|(` + durationPattern + `)`)

// findOutput looks for the lines that a page shows among the printed ones, in order. It returns the first line that is missing.
// If none is, it returns the real value of each commit, code, ID and address in the page's lines.
func findOutput(shown, printed string) (values map[string]string, missing string) {
	values = map[string]string{}
	rest := squeeze(printed)
	for line := range strings.Lines(squeeze(shown)) {
		line = strings.TrimSpace(line)
		if line == "" || line == "…" {
			continue
		}
		pattern, examples := linePattern(line)
		at := pattern.FindStringSubmatchIndex(rest)
		if at == nil {
			return nil, line
		}
		for i, example := range examples {
			values[example] = rest[at[2*i+2]:at[2*i+3]]
		}
		rest = rest[at[1]:]
	}
	return values, ""
}

// squeeze drops the spaces that align columns, since their number depends on the widest value.
func squeeze(text string) (squeezed string) {
	for line := range strings.Lines(text) {
		squeezed += strings.Join(strings.Fields(line), " ") + "\n"
	}
	return squeezed
}

// linePattern matches a whole line. It has one group for each of the examples.
func linePattern(line string) (pattern *regexp.Regexp, examples []string) {
	expression := ""
	end := 0
	for _, at := range varying.FindAllStringSubmatchIndex(line, -1) {
		expression += regexp.QuoteMeta(line[end:at[0]])
		end = at[1]
		text := line[at[0]:at[1]]
		has := func(group int) bool { return at[2*group] >= 0 }
		switch {
		case has(1):
			expression += ".*"
		case has(2):
			expression += "(" + identifierPattern + ")"
			examples = append(examples, text)
		case has(4):
			expression += regexp.QuoteMeta(text)
		case has(3):
			expression += "(" + addressPattern + ")"
			examples = append(examples, text)
		default:
			expression += durationPattern
		}
	}
	return regexp.MustCompile("(?m)^" + expression + regexp.QuoteMeta(line[end:]) + "$"), examples
}

func TestShownOutputMustBePrintedInOrderButForWhatVaries(t *testing.T) {
	const printed = "Plan for 0a1b2c3\n+ Subnet/a   10.0.0.0/24\n+ Port/a     10.0.0.7\ndone in 1m2s\n"
	values, missing := findOutput("Plan for 1234abc\n…\n+ Port/… 10.9.9.9\ndone in 0.3s\n", printed)
	assert.Empty(t, missing)
	assert.Equal(t, map[string]string{"1234abc": "0a1b2c3", "10.9.9.9": "10.0.0.7"}, values)

	for shown, want := range map[string]string{
		"+ Subnet/a 10.1.0.0/24":       "+ Subnet/a 10.1.0.0/24",
		"+ Subnet/a":                   "+ Subnet/a",
		"done in 1s\nPlan for 1234abc": "Plan for 1234abc",
	} {
		_, missing := findOutput(shown, printed)
		assert.Equal(t, want, missing)
	}
}
