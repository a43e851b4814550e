package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/host"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/source"
)

// takesFolder makes a command take the folder of the manifests as its argument.
func takesFolder(c *cobra.Command) *cobra.Command {
	c.Args = takes("DIR, the folder of the manifests")
	c.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return c
}

// connect reads the settings, which must name an owner, and the credentials.
func (a *App) connect() (*host.Host, error) {
	s, err := a.settings.Load()
	if err != nil {
		return nil, err
	}
	if err := s.CheckOwner(); err != nil {
		return nil, err
	}
	return host.Connect(s, host.Options{Getenv: a.Getenv, Version: a.Version})
}

// read loads a folder's manifests, and prints their warnings. With no host it needs no cloud, and decrypts nothing.
func (a *App) read(ctx context.Context, dir string, h *host.Host) (desired *reconcile.Desired, err error) {
	fsys, path, err := source.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	if h != nil {
		desired, err = h.Load(ctx, fsys, path)
	} else {
		// ORC's manifests name even the default cloud, usually "openstack".
		clouds := compose.Clouds{
			Any: true, Default: cmp.Or(a.Getenv("OSGITOPS_CLOUD"), a.Getenv("OS_CLOUD"), "openstack"),
			Aliases: strings.Split(a.Getenv("OSGITOPS_CLOUD_ALIAS"), ","),
		}
		desired, err = reconcile.Load(ctx, fsys, path, manifest.Options{Kinds: compose.Catalog(), Keyless: true}, clouds)
	}
	if err != nil {
		return nil, err
	}
	a.complain(desired.Warnings)
	return desired, nil
}
