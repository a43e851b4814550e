package nova

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// awaitsConfirmation is the status in which a resize ends, and also an operator's cold migration.
	awaitsConfirmation = "VERIFY_RESIZE"
	confirmTimeout     = 5 * time.Minute
)

// resizeUnconfirmed reports whether a server awaits the confirmation of a resize that this user began. See readMigration.
func resizeUnconfirmed(o *resource.Object) bool {
	return o.Outputs["state"] == awaitsConfirmation && o.State == resource.Ready
}

// readMigration finds out why a server awaits confirmation, and leaves it Ready only if the session's user resized it.
// Confirming deletes the copy on the old host, so for any other cause that is up to whoever began it.
func readMigration(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if !resizeUnconfirmed(o) {
		return nil
	}
	history, err := s.Entries(ctx, request(http.MethodGet, serverPath(o.ID)+"/os-instance-actions", nil), "instanceActions")
	hidden := client.IsNotFound(err) || err != nil && resource.ClassOf(err) == resource.Terminal
	if err != nil && !hidden {
		return err
	}
	last := lastMigrationStep(history)
	switch {
	case last.Text("action") == "confirmResize":
		o.State = resource.Busy
	case last.Text("action") == "resize" && last.Text("user_id") == s.UserID:
	case hidden && hasNewFlavor(o):
	default:
		o.State = resource.Stalled
		o.Status += fmt.Sprintf(", after a migration or a resize that someone else began; "+
			"they confirm or revert it, as with `openstack server resize confirm %s`", o.ID)
	}
	return nil
}

// lastMigrationStep returns the newest action that began or confirmed a migration, or nil. Nova lists the newest first,
// and gives a message to one that failed.
func lastMigrationStep(history []rest.Attributes) rest.Attributes {
	for _, step := range history {
		action := step.Text("action")
		if action == "resize" || action == "migrate" || action == "confirmResize" && step.Text("message") == "" {
			return step
		}
	}
	return nil
}

// hasNewFlavor reports whether a server has another flavor than the one that its marker was written for. A migration keeps the flavor.
func hasNewFlavor(o *resource.Object) bool {
	flavor := resource.ShortHash(o.Spec.(*Server).Flavor.ID)
	return o.Marker != nil && !slices.Contains(slices.Collect(maps.Values(o.Marker.Lookups)), flavor)
}

// confirmResize waits for the outcome itself, because Nova shows no task while it confirms.
func confirmResize(ctx context.Context, s *rest.Session, w resource.Write) error {
	id := w.Object.ID
	if w.Changes("flavor") || w.Marker == nil {
		return resource.Errorf(resource.Waiting, "a resize to flavor %s, which the manifest does not ask for, awaits confirmation; "+
			"run `openstack server resize revert %s`, or `confirm`", w.Object.Spec.(*Server).Flavor, id)
	}
	err := s.Do(ctx, request(http.MethodPost, serverPath(id)+"/action", map[string]any{"confirmResize": nil}), nil)
	// These are Nova's answers when the cloud, or an earlier pass, was first.
	if status := client.Status(err); err != nil && status != http.StatusBadRequest && status != http.StatusConflict {
		return err
	}
	if resource.ClassOf(err) == resource.Waiting { // the server is locked
		return err
	}
	timeout := time.After(confirmTimeout)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return resource.Errorf(resource.Waiting, "Nova has not confirmed the resize after %s", confirmTimeout)
		case <-time.After(pause):
		}
		if a, err := getServer(ctx, s, id); err != nil || a.Text("status") != awaitsConfirmation {
			return err
		}
	}
}
