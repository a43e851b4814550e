package cli

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/source"
)

// takesFolder makes a command take the folder of the manifests as its argument.
func takesFolder(c *cobra.Command) *cobra.Command {
	c.Args = exactArgs("DIR, the folder of the manifests")
	c.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return c
}

// offline is for a command that reads manifests with no cloud. Of the settings, only the default cloud's names matter to it.
func (a *App) offline(c *cobra.Command) *cobra.Command {
	return a.withHiddenSettings(c, config.Installation|config.Cloud|config.Planning)
}

// settingsWithOwner reads the settings, and fails unless they name an owner.
func (a *App) settingsWithOwner() (*config.Settings, error) {
	s, err := a.settings.Load()
	if err != nil {
		return nil, err
	}
	return s, s.CheckOwner()
}

// connect reads the settings, which must name an owner, and the credentials.
func (a *App) connect() (*host.Host, error) {
	s, err := a.settingsWithOwner()
	if err != nil {
		return nil, err
	}
	return host.Connect(s, a.hostOptions())
}

func (a *App) hostOptions() host.Options {
	return host.Options{Getenv: a.Getenv, Version: a.Version, Retrying: a.noteRetries()}
}

// loadManifests loads a folder's manifests, and prints their warnings. With no host it needs no cloud, and decrypts nothing.
func (a *App) loadManifests(ctx context.Context, dir string, h *host.Host) (desired *reconcile.Desired, err error) {
	fsys, path, err := source.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	if h != nil {
		desired, err = h.Load(ctx, fsys, path)
	} else {
		desired, err = a.loadOffline(ctx, fsys, path)
	}
	if err != nil {
		return nil, err
	}
	a.printError(desired.Warnings)
	return desired, nil
}

func (a *App) loadOffline(ctx context.Context, fsys fs.FS, path string) (*reconcile.Desired, error) {
	s, err := a.settings.Load()
	if err != nil {
		return nil, err
	}
	// ORC's manifests name even the default cloud, usually "openstack".
	clouds := compose.Clouds{Any: true, Default: cmp.Or(s.Cloud, a.settings.Getenv("OS_CLOUD"), "openstack"), Aliases: s.CloudAliases}
	return reconcile.Load(ctx, fsys, path, manifest.Options{Kinds: compose.Catalog(), Keyless: true}, clouds)
}
