package yamltree

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASyntaxErrorGetsItsLineAndAHint(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: b\n```\n":             "1: the line is a Markdown code fence",
		"a:\n  b: c\n\td: e\n":             "3: the line is indented with a tab",
		"a: b\nc:\u00a0d\ne: f\n":          "2: a colon is followed by a no-break space",
		"a: b\n<<<<<<< HEAD\nc: d\ne: f\n": "2: the file holds the marks of a merge conflict",
		"a: b\nc: d: e\n":                  "2: not valid YAML: mapping values are not allowed",
		"a: b\nc: [":                       "2: not valid YAML: did not find expected node content",
	} {
		var got string
		for _, fault := range Documents("a.yaml", []byte(text)) {
			require.NotNil(t, fault, text)
			got = fmt.Sprintf("%d: %s", fault.Line, fault.Message)
		}
		require.Contains(t, got, want)
	}
}
