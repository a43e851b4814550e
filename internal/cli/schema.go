package cli

import (
	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest/schema"
)

func (a *App) schema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of manifests, for editors",
		Example: `  osgitops schema > .osgitops.schema.json
  # then start each manifest with:
  # yaml-language-server: $schema=.osgitops.schema.json`,
		Args: exactArgs(),
		RunE: func(*cobra.Command, []string) error { return a.print(schema.JSON(compose.Catalog())) },
	}
}
