package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
)

// debounce is how long a folder must stay unchanged before it is used. A file that is being saved is empty for a moment, which reads
// as the removal of its manifests.
const debounce = 100 * time.Millisecond

// folder gives the revisions of --dir.
type folder struct {
	*source.Folder
	host *host.Host
	// seen identifies all the files as they were at the last reading.
	seen string
}

func newFolder(h *host.Host) *folder {
	own := []string{h.State, h.State + ".lock", h.State + ".new", h.State + ".damaged", h.Socket(), h.Cache()}
	own = append(own, h.State+statestore.MovedSuffix, h.State+statestore.IncomingSuffix, h.State+statestore.SeenSuffix, h.State+statestore.NewSeenSuffix)
	return &folder{Folder: source.NewFolder(filepath.Join(h.Dir, h.Path), own...), host: h}
}

func (f *folder) String() string { return filepath.Join(f.host.Dir, f.host.Path) }

func (f *folder) latest(ctx context.Context, known *revision) (*revision, error) {
	var read *revision
	seen := f.seen
	for {
		files, path, err := f.Revision()
		switch {
		case err != nil:
			return nil, err
		case files.ID == seen && read == nil && known != nil:
			return known, nil
		case files.ID != seen || read == nil:
			before := read
			read = &revision{}
			seen = files.ID
			read.desired, read.refusal = f.host.Load(ctx, files.FS, path)
			if read.refusal != nil {
				read.policies, _, _ = f.host.ReadPolicies(ctx, files.FS, path) // the refusal says what cannot be read
			}
			// Other files, such as a log, may never come to rest.
			read.id = contentHash(read)
			if before == nil || before.id != read.id {
				if !sleep(ctx, debounce) {
					return nil, ctx.Err()
				}
				continue
			}
		}
		f.seen = seen
		if known != nil && known.id == read.id {
			return known, nil
		}
		return read, nil
	}
}

// contentHash is a digest of what the manifests say, which other files in the folder do not change.
func contentHash(r *revision) string {
	sum := sha256.New()
	if r.refusal != nil {
		_, _ = fmt.Fprint(sum, r.refusal)
		_ = json.NewEncoder(sum).Encode(r.policies.Untrusted())
	} else {
		_, _ = fmt.Fprint(sum, r.desired.Warnings)
		for _, m := range r.desired.Manifests {
			_ = json.NewEncoder(sum).Encode([]any{m.Key, m.Labels, m.Policy, m.Revocable, m.Existing, resource.Written(m.Existing)})
		}
		for _, each := range r.desired.Resources {
			_ = json.NewEncoder(sum).Encode([]any{each.Key, each.Roll, each.Blocked, resource.Written(each.Spec)})
		}
	}
	return fmt.Sprintf("%.20x", sum.Sum(nil))
}
