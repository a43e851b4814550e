package manual

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These pages name a file by the end of its path, since the text around the name gives the folder.
func TestEveryGoFileThatSafetyAndArchitectureNameExists(t *testing.T) {
	var files []string
	for _, root := range []string{"internal", "test"} {
		err := fs.WalkDir(os.DirFS("../.."), root, func(name string, _ fs.DirEntry, err error) error {
			files = append(files, "/"+name)
			return err
		})
		require.NoError(t, err)
	}
	for page, text := range read(t, "docs/safety.md", "docs/architecture.md") {
		named := regexp.MustCompile("`([\\w/]+\\.go)`").FindAllStringSubmatch(text, -1)
		require.NotEmpty(t, named, page)
		for _, match := range named {
			exists := slices.ContainsFunc(files, func(file string) bool { return strings.HasSuffix(file, "/"+match[1]) })
			assert.True(t, exists, "%s names %s", page, match[1])
		}
	}
}
