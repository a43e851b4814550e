package manifest

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/osgitops/osgitops/internal/manifest/kustomize"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

// These bound the search for near misses. It has limits of its own, since a file that is no manifest must not fail a revision.
const (
	maxNearMisses     = 100
	maxNearMissSize   = 1 << 20
	maxNearMissesRead = 8 << 20
)

var (
	// skippedOnPurpose matches the names of backups, examples, templates, documentation and what has been switched off.
	skippedOnPurpose = regexp.MustCompile(`[~#]$|\.(bak|backup|bkp|old|orig|rej|save|sw[a-p]|te?mp|example|sample|dist|disabled|off|` +
		`template|tmpl|tpl|gotmpl|tftpl|j2|jinja2?|erb|in|md|rst|patch|diff)(\.\d+|\.txt)?$`)
	// buriedExtension matches a manifest's extension with something after it, as in "web.yaml.txt" and "web.yaml (1)".
	buriedExtension = regexp.MustCompile(`\.(ya?ml|json)[^a-z]`)
	// ourDocument matches the line by which YAML or JSON shows that it is meant for this program.
	ourDocument = regexp.MustCompile(`(?m)(^[ \t-]*|[{,]\s*)["']?(apiVersion["']?\s*:\s*["']?(osgitops|openstack\.k-orc\.cloud)/|kind["']?\s*:\s*["']?Secret\b)`)
)

// skippedFile is a file that is not read, although its name is close to a manifest's.
type skippedFile struct {
	// shown is the path by which it was found, and target that of its content. They differ for a link.
	shown, target string
}

// isNearMiss reports whether a file that is not read has a name that someone may have meant for a manifest.
func isNearMiss(name string) bool {
	name = strings.ToLower(name)
	if skippedOnPurpose.MatchString(name) {
		return false
	}
	extension := strings.TrimPrefix(path.Ext(name), ".")
	if slices.Contains([]string{"", "txt", "text"}, extension) || buriedExtension.MatchString(name) {
		return true
	}
	return slices.ContainsFunc([]string{"yaml", "yml", "json"}, func(known string) bool {
		swapped := slices.Equal(slices.Sorted(slices.Values([]byte(known))), slices.Sorted(slices.Values([]byte(extension))))
		return swapped || len(extension) <= len(known)+1 && levenshtein.ComputeDistance(extension, known) == 1
	})
}

// warnOfNearMisses returns a warning for each skipped file that looks like a manifest, unless a manifest names it as its content.
func (w *walker) warnOfNearMisses(results []inputResult) (warnings resource.Problems) {
	named := map[string]bool{}
	for _, r := range results {
		for _, name := range r.userData {
			named[name] = true
		}
	}
	budget := int64(maxNearMissesRead)
	for _, file := range w.skipped {
		if len(warnings) == maxNearMisses || budget < 0 || w.ctx.Err() != nil {
			break
		}
		if named[file.target] || w.seen[file.target] {
			continue
		}
		stem, _, _ := strings.Cut(path.Base(file.shown), ".")
		message := "it looks like a manifest, but only .yaml, .yml and .json files are read"
		if kustomize.IsKustomization(strings.ToLower(stem) + ".yaml") {
			message = "it looks like a kustomization, which must be named kustomization.yaml"
		} else if !w.holdsManifest(file.target, &budget) {
			continue
		}
		warnings = append(warnings, resource.Problem{Position: resource.Position{File: file.shown}, Warning: true,
			Message: fmt.Sprintf("skipped the file: %s; rename it, or list it in %s", message, ignoreFile)})
	}
	return warnings
}

// holdsManifest reports whether a file can be read, and has a document for this program. It takes the file's size from the budget.
func (w *walker) holdsManifest(name string, budget *int64) bool {
	const leastCost = 4 << 10
	info, err := fs.Stat(w.fsys, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxNearMissSize {
		return false
	}
	*budget -= max(info.Size(), leastCost)
	data, err := fs.ReadFile(w.fsys, name)
	if err != nil {
		return false
	}
	if text, err := textfile.Decode(data); err == nil {
		data = text
	}
	return ourDocument.Match(data)
}
