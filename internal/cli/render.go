package cli

import (
	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
)

func (a *App) render() *cobra.Command {
	var parts bool
	c := takesFolder(&cobra.Command{
		Use:   "render DIR",
		Short: "Print the resources after kustomize and the expansion of composites",
		Long:  "Print the resources after kustomize and the expansion of composites. It needs no cloud, and hides secrets and user data.",
		Example: `  osgitops render ./overlays/production
  osgitops render --parts ./manifests`,
		RunE: func(c *cobra.Command, args []string) error {
			desired, err := a.loadManifests(c.Context(), args[0], nil)
			if err != nil {
				return err
			}
			output, err := manifest.Marshal(expanded(desired, parts))
			if err != nil {
				return err
			}
			return a.print(output)
		},
	})
	c.Flags().BoolVar(&parts, "parts", false, "also print rules, attachments, load balancer members and the like as resources of their own")
	return c
}

// expanded returns the resources as manifests, with each composite replaced by what it stands for.
func expanded(desired *reconcile.Desired, parts bool) (manifests []*resource.Manifest) {
	kinds := compose.Catalog()
	origins := originsOf(desired)
	hasParts := map[resource.Key]bool{}
	for _, r := range desired.Resources {
		for _, above := range r.Path {
			hasParts[above] = true
		}
	}
	for _, r := range desired.Resources {
		if r.Temporary() {
			continue
		}
		kind := kinds.Kind(r.Key.Kind)
		// A part is a field of its parent, but for what a composite makes as if it were a manifest, such as a router's interface.
		folded := kind.Ownership == resource.Part && len(r.Path) > 0 && (kind.Internal || kinds.Kind(r.Origin().Kind).Ownership != resource.Virtual)
		if kind.Ownership == resource.Virtual && hasParts[r.Key] || (folded || kind.IsAccessory()) && !parts {
			continue
		}
		origin := origins[r.Origin()]
		m := &resource.Manifest{APIVersion: origin.APIVersion, Key: r.Key, Labels: origin.Labels, Policy: r.Policy, Spec: r.Spec, Existing: r.Existing}
		if len(r.Formulas) > 0 {
			m.APIVersion = manifest.APIVersion2 // it may be a part of a v1 cluster whose subnet is computed
		}
		if r.Disposable && m.Policy.OnDelete == resource.ApproveLosses {
			m.Policy.OnDelete = resource.Delete // as a manifest of its own, a root volume would read as one that is held
		}
		manifests = append(manifests, m)
	}
	return manifests
}

// originsOf returns the manifests by the keys of their resources, which do not name the default cloud as a manifest may.
func originsOf(desired *reconcile.Desired) map[resource.Key]resource.Manifest {
	exists := map[resource.Key]bool{}
	for _, r := range desired.Resources {
		exists[r.Key] = true
	}
	origins := map[resource.Key]resource.Manifest{}
	for _, m := range desired.Manifests {
		key := m.Key
		if !exists[key] {
			key.Cloud = ""
		}
		origins[key] = *m
	}
	return origins
}
