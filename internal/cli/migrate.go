package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/cli/migrate"
	"github.com/osgitops/osgitops/internal/config/host"
)

// origin is the other tool that an export takes its objects from. The zero value is none.
type origin struct{ state, stack string }

func (o *origin) addFlags(c *cobra.Command) {
	c.Flags().StringVar(&o.state, "from-tfstate", "", "export the objects of a Terraform or OpenTofu state `FILE`, or of the output of show -json; - is standard input")
	c.Flags().StringVar(&o.stack, "from-heat", "", "export the objects of a Heat `STACK`, given by its name or ID")
}

// check refuses an empty value, since an unset shell variable would otherwise export the whole project.
func (o *origin) check(c *cobra.Command) error {
	var given []string
	for _, name := range []string{"from-tfstate", "from-heat", "all-projects"} {
		flag := c.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		if flag.Value.String() == "" {
			return usageError(c, fmt.Errorf("--%s is empty", name))
		}
		given = append(given, name)
	}
	if len(given) > 1 {
		return usageError(c, fmt.Errorf("--%s and --%s cannot be combined", given[0], given[1]))
	}
	return nil
}

// exportFrom exports the origin's objects, or with no origin the project's. The steps make the other tool let go.
func (a *App) exportFrom(ctx context.Context, h *host.Host, from origin, o export.Options, dir string) (result *export.Result, steps string, err error) {
	var inventory *migrate.Inventory
	switch {
	case from.state != "":
		inventory, err = a.readState(from.state)
	case from.stack != "":
		inventory, err = migrate.ReadStack(ctx, h.Clients[""], from.stack)
	default:
		result, err = export.Project(ctx, h.Observer, o)
		return result, "", err
	}
	if err != nil {
		return nil, "", err
	}
	session, err := h.Clients[""].Login(ctx)
	if err != nil {
		return nil, "", err
	}
	migration, err := inventory.Export(ctx, h.Observer, session.Region, o, dir)
	if err != nil {
		return nil, "", err
	}
	return migration.Result, migration.Steps, nil
}

func (a *App) readState(path string) (*migrate.Inventory, error) {
	input, name := a.In, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return nil, errors.New(path + " is a folder; give the state in it, which is usually terraform.tfstate")
		}
		input, name = file, path
	}
	inventory, err := migrate.ReadState(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return inventory, nil
}
