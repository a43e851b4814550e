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
	labels := map[resource.Key]map[string]string{}
	hasParts := map[resource.Key]bool{}
	for _, m := range desired.Manifests {
		labels[m.Key] = m.Labels
	}
	for _, r := range desired.Resources {
		for _, above := range r.Path {
			hasParts[above] = true
		}
	}
	for _, r := range desired.Resources {
		kind := kinds.Kind(r.Key.Kind)
		// A part is a field of its parent, but for what a composite makes as if it were a manifest, such as a router's interface.
		folded := kind.Ownership == resource.Part && len(r.Path) > 0 && (kind.Internal || kinds.Kind(r.Origin().Kind).Ownership != resource.Virtual)
		if kind.Ownership == resource.Virtual && hasParts[r.Key] || folded && !parts {
			continue
		}
		manifests = append(manifests, &resource.Manifest{Key: r.Key, Labels: labels[r.Origin()], Policy: r.Policy, Spec: r.Spec, Existing: r.Existing})
	}
	return manifests
}
