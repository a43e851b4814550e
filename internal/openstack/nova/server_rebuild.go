package nova

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Nova stores a rebuild's image, key pair, user data and metadata at once, before it does any of the work. So the marker travels
// in that call, and a rebuild that was accepted is never sent again for lack of a record. Whether it was also carried out shows in
// the launch time alone, which Nova sets when the guest has been started. The marker's stamp is of the launch time before the call.

const (
	launchedAt = "OS-SRV-USG:launched_at"

	// These are the microversions from which a rebuild takes a key pair, and user data. From 2.93 it would erase a boot volume.
	rebuildKeyVersion      = "2.54"
	rebuildUserDataVersion = "2.57"

	// launchResolution is how far apart two launches must be for their times to differ, as Nova keeps whole seconds.
	launchResolution = 2 * time.Second
)

// RebuildNeedsLocalDisk is why a server that boots from a volume cannot be rebuilt.
const RebuildNeedsLocalDisk = "rebuild works only on a server that boots from a local disk"

func buildOf(a rest.Attributes, o *resource.Object) resource.Build {
	build := resource.Build{Possible: a.Text(launchedAt) != ""}
	if o.Marker != nil && o.Marker.Stamp != "" {
		build.Mark, build.At = o.Marker.Stamp, a.Time(launchedAt)
		build.Missed = o.State != resource.Busy && rest.StampFits(o.Marker, a.Text(launchedAt))
	}
	return build
}

// keepingMark returns the marker that an update other than a rebuild writes. Such an update is planned after a missed rebuild only
// once Git has given that up, so the stamp must then stop telling of it.
func keepingMark(w resource.Write) *resource.Marker {
	if w.Marker == nil || w.Object.Build.Missed {
		return rest.Stamped(w.Marker, w.Object.Build.Mark)
	}
	marker := *w.Marker
	marker.Stamp = w.Object.Build.Mark
	return &marker
}

// checkRebuild refuses where the root disk is a volume that an image brought, which Nova would leave as it is, and an image
// that cannot be used.
func (s *Server) checkRebuild(change resource.Change[*Server]) error {
	const remedy = "take rebuild out to replace the server"
	// Of the references that stay, only those of the present spec have their objects.
	rebuilt := *s
	if !slices.Contains(change.Fields, "image") {
		rebuilt.Image = change.Have.Image
	}
	checkFlavor := rebuilt.checkFlavor
	if !slices.Contains(change.Fields, "flavor") {
		rebuilt.Flavor, checkFlavor = change.Have.Flavor, rebuilt.checkFit // it may keep one that is disabled
	}
	switch {
	case change.Have.Image == nil || slices.ContainsFunc(change.Object.Links, func(link resource.Link) bool { return link.Renewed }):
		return errors.New(RebuildNeedsLocalDisk + ", and this one boots from a volume; " + remedy)
	case !rebuilt.hasLocalRoot():
		return fmt.Errorf("%s, and image %s stands for a volume; %s", RebuildNeedsLocalDisk, rebuilt.Image, remedy)
	}
	return cmp.Or(glance.CheckActive(rebuilt.Image), checkFlavor())
}

// rebuildsNow reports whether the rebuild is the next task. It follows a resize, since the new image may need the new flavor, and a
// stop. But a failed server takes no other task, and a resize would hide a missed rebuild by setting the launch time.
func rebuildsNow(w resource.Write) bool {
	stops := w.Changes("powerState") && w.Spec.(*Server).PowerState == powerStopped
	return w.Rebuild && (w.Object.State == resource.Failed || w.Object.Build.Missed || !stops && !w.Changes("flavor"))
}

func rebuildServer(ctx context.Context, s *rest.Session, w resource.Write) error {
	// The call replaces all metadata, so what others have added since the listing is read first.
	a, err := getServer(ctx, s, w.Object.ID)
	if err != nil {
		return err
	}
	if !serverMarker(a).Same(w.Object.Marker) || a == nil {
		return resource.Errorf(resource.Waiting, "it or its marker changed after the plan was made, so it was not rebuilt")
	}
	if err := awaitNewLaunchTime(ctx, a.Time(launchedAt)); err != nil {
		return err
	}
	want := w.Spec.(*Server)
	changes := rest.DiffEntries(w.Object.Spec.(*Server).Metadata, want.Metadata).Marked(rest.Stamped(w.Marker, a.Text(launchedAt)))
	metadata := map[string]string{}
	maps.Copy(metadata, rest.Get[map[string]string](a, "metadata"))
	maps.Copy(metadata, changes.Set)
	for _, key := range changes.Remove {
		delete(metadata, key)
	}
	rebuild := map[string]any{"imageRef": want.Image.ID, "metadata": metadata}
	r := request(http.MethodPost, serverPath(w.Object.ID)+"/action", map[string]any{"rebuild": rebuild})
	if w.Changes("keypair") {
		rebuild["key_name"], r.Version = want.KeyPair.ID, rebuildKeyVersion
	}
	if w.Changes("userData") {
		rebuild["user_data"], r.Version = nil, rebuildUserDataVersion
		if want.UserData.Text != "" {
			rebuild["user_data"] = base64.StdEncoding.EncodeToString([]byte(want.UserData.Text))
		}
	}
	return s.Do(ctx, r, nil)
}

// awaitNewLaunchTime waits until a new launch would get another time than the last. Only a server that has just started needs that.
func awaitNewLaunchTime(ctx context.Context, launched time.Time) error {
	if launched.Nanosecond() != 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(time.Until(launched.Add(launchResolution)), launchResolution)):
		return nil
	}
}
