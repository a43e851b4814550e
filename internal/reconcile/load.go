package reconcile

import (
	"context"
	"io/fs"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Desired is a revision that is valid.
type Desired struct {
	Manifests []*resource.Manifest
	Resources []*resource.Resource
	Warnings  resource.Problems
	// LeftOut holds the policies of the manifests whose when is false. They can only make a removal safer.
	LeftOut Policies
}

// Load reads and expands the manifests under dir. Its error is a resource.Problems with all that is wrong.
func Load(ctx context.Context, fsys fs.FS, dir string, options manifest.Options, clouds compose.Clouds) (*Desired, error) {
	var leftOut Policies
	options.LeftOut = func(key resource.Key, policy resource.Policy) {
		leftOut = append(leftOut, Stated(clouds.Key(key), policy).Untrusted()...)
	}
	manifests, problems := manifest.Load(ctx, fsys, dir, options)
	resources, more := compose.Expand(manifests, clouds)
	errs, warnings := append(problems, more...).Split()
	if len(errs) > 0 {
		return nil, errs
	}
	return &Desired{manifests, resources, warnings, leftOut}, nil
}
