package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/cli/migrate"
	"github.com/osgitops/osgitops/internal/cli/newfiles"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
)

// checkCombined holds that a folder's manifests would be valid with an export's among them.
func (a *App) checkCombined(ctx context.Context, dir string, result *export.Result) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || result.Manifests == 0 {
		return nil
	}
	fsys, path, err := source.OpenDir(dir)
	if err != nil {
		return err
	}
	if _, err := a.loadOffline(ctx, newfiles.Preview(fsys, path, result.Files), path); err != nil {
		a.printError(err)
		return fmt.Errorf("nothing was written: the export is valid by itself, but not together with the other files in %s; export to another folder", dir)
	}
	return nil
}

// adoptLine finds what a file adopts. It reads the text, since the file need not be valid.
var adoptLine = regexp.MustCompile(`\badopt["']?:[ \t]*["']?([^\s,}"'#]+)`)

// checkNoOtherExport refuses to overwrite manifests that adopt other objects than an export's, or the notes and steps beside such manifests.
func checkNoOtherExport(dir string, result *export.Result) error {
	entries, _ := os.ReadDir(dir) // a folder that is missing has none, and the next check reports one that cannot be read
	hasNotes := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == export.NotesFile || e.Name() == migrate.StepsFile })
	exported := map[string]bool{}
	for object := range result.Holders {
		exported[object.ID] = true
	}
	isOther := func(found []string) bool {
		id := resource.Policy{Adopt: found[1]}.AdoptID()
		return id != "" && !exported[id]
	}
	var others []string
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".yaml" || !hasNotes && result.Files[entry.Name()] == nil {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
		if slices.ContainsFunc(adoptLine.FindAllStringSubmatch(string(text), -1), isOther) {
			others = append(others, entry.Name())
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("nothing was written: %s has manifests that adopt other objects, in %s; export to another folder", dir, strings.Join(others, ", "))
	}
	return nil
}
