// Package starter holds the repository that `init` writes. Its manifests assume nothing of a cloud but Neutron: what needs
// the name of a flavor, an image or an external network is in a file that is not read until it is renamed.
package starter

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/osgitops/osgitops/internal/manifest/schema"
	"github.com/osgitops/osgitops/internal/resource"
)

//go:embed all:files
var embedded embed.FS

// Files returns the repository's files by path, with the schema of the given kinds.
func Files(kinds resource.Catalog) (map[string][]byte, error) {
	// The dot keeps the schema from being read as a manifest.
	files := map[string][]byte{".osgitops.schema.json": schema.JSON(kinds)}
	return files, fs.WalkDir(embedded, "files", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "files/")], err = embedded.ReadFile(path)
		}
		return err
	})
}
