package cli

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/internal/unmanaged"
)

func (a *App) unmanaged() *cobra.Command {
	c := &cobra.Command{
		Use:   "unmanaged",
		Short: "List the project's objects that no owner has",
		Long: `List the project's objects that no owner has, such as forgotten volumes and idle floating IPs. It only reads.
It needs no owner; with one, it also leaves out what that owner's state has. It exits with 1 if a listing failed.`,
		Example: `  osgitops unmanaged
  osgitops unmanaged --owner prod --output json`,
		Args: exactArgs(),
	}
	output := outputFlag(c, "text", "json")
	c.RunE = func(c *cobra.Command, _ []string) error {
		s, err := a.settings.Load()
		if err != nil {
			return err
		}
		h, err := host.Connect(s, a.hostOptions())
		if err != nil {
			return err
		}
		records, err := a.recordsIfAny(c.Context(), s)
		if err != nil {
			return err
		}
		snapshot, err := listOwnable(c.Context(), h.Observer)
		if err != nil {
			return err
		}
		objects, gaps := unmanaged.List(unmanaged.Input{Kinds: h.Kinds, Snapshot: snapshot, Records: records})
		text := report.UnmanagedJSON(objects, gaps)
		if output.chosen == "text" {
			text = []byte(report.UnmanagedText(objects, gaps, time.Now()))
		}
		if err := a.print(text); err != nil {
			return err
		}
		if slices.ContainsFunc(gaps, func(gap unmanaged.Gap) bool { return !gap.Withheld }) {
			return exitFailed
		}
		return nil
	}
	return a.withSettings(c, config.Installation|config.Cloud)
}

// recordsIfAny returns the records of the owner's state, if there are an owner and a state.
func (a *App) recordsIfAny(ctx context.Context, s *config.Settings) (resource.Records, error) {
	if s.Owner == "" {
		return nil, nil
	}
	store, err := host.PeekState(ctx, s)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, statestore.ErrDamaged) {
		a.notef("There is no usable state %s, so this may list the owner's objects that carry no marker.", host.StatePlace(s))
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return store.Records(), nil
}

// listOwnable lists all that a project can have, also the kinds that a pass lists only on demand.
func listOwnable(ctx context.Context, from observer.Observer) (*resource.Snapshot, error) {
	snapshot, err := from.Login(ctx)
	if err != nil {
		return nil, err
	}
	var scopes []resource.Scope
	for _, k := range from.Kinds {
		for cloud := range from.Clouds {
			if unmanaged.Covers(k) {
				scopes = append(scopes, resource.Scope{Cloud: cloud, Kind: k.Name})
			}
		}
	}
	return from.Complete(ctx, snapshot, nil, nil, scopes...), ctx.Err()
}
