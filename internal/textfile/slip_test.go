package textfile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/textfile"
)

func TestASlipIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: b\n```\n":             "1: the line is a Markdown code fence",
		"a:\n  b: c\n\td: e\n":             "3: the line is indented with a tab",
		"a: b\nc:\u00a0d\ne: f\n":          "2: a colon is followed by a no-break space",
		"a: b\n<<<<<<< HEAD\nc: d\ne: f\n": "2: the file holds the marks of a merge conflict",
	} {
		line, message := textfile.Slip([]byte(text), yaml.Unmarshal([]byte(text), new(any)))
		require.Contains(t, fmt.Sprintf("%d: %s", line, message), want)
	}
	other := []byte("a: b\nc: d: e\n")
	line, message := textfile.Slip(other, yaml.Unmarshal(other, new(any)))
	require.Equal(t, 2, line)
	require.Empty(t, message)
}
