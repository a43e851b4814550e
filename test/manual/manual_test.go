// Package manual checks the README and docs/ against the program: every YAML block validates, every command runs or says why it
// cannot, links lead somewhere, named flags and tests exist, and the tutorial and the how-to pages work when they are followed.
package manual

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// read returns the repository's files that match the patterns.
func read(t *testing.T, patterns ...string) map[string]string {
	repository, files := os.DirFS("../.."), map[string]string{}
	for _, pattern := range patterns {
		names, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, names, pattern)
		for _, name := range names {
			data, err := fs.ReadFile(repository, name)
			require.NoError(t, err)
			files[name] = string(data)
		}
	}
	return files
}

func pages(t *testing.T) map[string]string {
	howTo, err := fs.Glob(os.DirFS("../.."), "docs/how-to/*.md")
	require.NoError(t, err)
	return read(t, append(howTo, "README.md", "docs/*.md", "lab/README.md")...)
}

// isFollowed reports whether a page is a procedure, which a reader runs in a test of its own.
func isFollowed(page string) bool {
	return page == "README.md" || page == "docs/tutorial.md" || strings.HasPrefix(page, "docs/how-to/")
}

func TestEveryPageIsInTheReadme(t *testing.T) {
	all := pages(t)
	for name := range all {
		assert.True(t, !strings.HasPrefix(name, "docs/") || strings.Contains(all["README.md"], "("+name+")"), "the README does not list %s", name)
	}
}

func TestEveryTestThatTheManualNamesExists(t *testing.T) {
	var code strings.Builder
	for _, text := range read(t, "internal/*/*_test.go", "internal/*/*/*_test.go", "test/*/*_test.go") {
		code.WriteString(text)
	}
	for name, text := range pages(t) {
		for _, test := range regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(code.String(), "func "+test[1]+"("), "%s names %s", name, test[1])
		}
	}
}

func TestEveryProcedureIsFollowedByATest(t *testing.T) {
	var code strings.Builder
	for _, text := range read(t, "test/manual/*_test.go") {
		code.WriteString(text)
	}
	for name := range pages(t) {
		assert.True(t, !isFollowed(name) || strings.Contains(code.String(), `.follow("`+name+`")`), "no test follows %s", name)
	}
}
