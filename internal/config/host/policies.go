package host

import (
	"context"
	"io/fs"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/reconcile"
)

// ReadPolicies returns the policies of the manifests under dir, and whether the revision is valid. It decrypts nothing. A revision
// that is not valid still says what its readable manifests were meant to be; the error is for one of which nothing could be read.
func (h *Host) ReadPolicies(ctx context.Context, fsys fs.FS, dir string) (policies reconcile.Policies, valid bool, err error) {
	manifests, problems := manifest.Load(ctx, fsys, dir, manifest.Options{Kinds: h.Kinds, Keyless: true})
	errs, _ := problems.Split()
	if len(manifests) == 0 && len(errs) > 0 {
		return nil, false, errs
	}
	for _, m := range manifests {
		if m.Key.Kind != "" && m.Key.Name != "" {
			policies = append(policies, reconcile.Stated(h.Key(m), m.Policy)...)
		}
	}
	if len(errs) > 0 {
		return policies, false, nil
	}
	_, problems = compose.Expand(manifests, h.names)
	errs, _ = problems.Split()
	return policies, len(errs) == 0, nil
}
