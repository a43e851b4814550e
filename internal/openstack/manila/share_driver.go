package manila

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// sharesAtOnce bounds the shares whose details are read side by side.
const sharesAtOnce = 8

func shares() rest.Collection[Share] {
	return rest.Collection[Share]{
		Service: service(), Path: "shares", One: "share", Detail: true, Async: true, Prefer: preferredVersion, Version: neededVersion,
		States: map[resource.State][]string{
			resource.Ready: {"available"},
			resource.Busy: {
				"creating", "creating_from_snapshot", "deleting", "extending", "shrinking", "reverting", "migrating", "migrating_to",
				"server_migrating", "replication_change", "manage_starting", "unmanage_starting", "backup_creating", "backup_restoring", "ensuring",
			},
			resource.Failed: {"error", "error_deleting"},
		},
		Unsupported: []string{"is_public", "snapshot_id", "share_group_id", "has_replicas"},
		Read:        readShare,
		Write: func(w resource.Write, share *Share, body map[string]any) {
			body["metadata"] = rest.DiffEntries(nil, share.Metadata).Marked(w.Marker).Set
		},
	}
}

func readShare(a rest.Attributes, share *Share, o *resource.Object) {
	metadata := rest.Get[rest.Attributes](a, "metadata")
	share.Name = new(o.Name)
	share.Metadata = rest.TextEntries(metadata, func(key string) bool { return key != rest.MarkerKey && !isSchedulerEntry(key) })
	o.Marker = rest.MarkerAmong(metadata, "Share")
	switch {
	case rest.Get[bool](a, "has_replicas"):
		o.Occupied = "it has replicas; delete those first"
	case a.Text("share_group_id") != "":
		o.Occupied = "it is in the share group " + a.Text("share_group_id") + "; delete it by hand, or let it stay with policy.onDelete: keep"
	}
	if !rest.Get[bool](a, "is_soft_deleted") {
		return
	}
	o.SoftDeleted = true
	o.Restorable = "it is in the recycle bin, and `openstack share restore " + o.ID + "` brings it back"
	o.Unlisted = true
	if o.State != resource.Busy {
		o.State = resource.Stalled
		o.Status = "in the recycle bin"
	}
}

// shareEntries lists the shares, with those in the recycle bin. A cloud that has none ignores that filter.
func shareEntries(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	entries, err := shares().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	binned, err := shares().Entries(ctx, s, url.Values{"is_soft_deleted": {"true"}})
	listed := rest.ByID(entries)
	binned = slices.DeleteFunc(slices.Clone(binned), func(a rest.Attributes) bool { return listed[a.Text("id")] != nil })
	return slices.Concat(entries, binned), err
}

// listShares makes two requests for each share, as no listing has their access rules or says which export location is preferred.
func listShares(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	entries, err := shareEntries(ctx, s)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	objects, err := readShares(ctx, s, entries)
	if err != nil {
		return nil, err
	}
	return objects, noteSnapshots(ctx, s, objects)
}

func pollShares(ctx context.Context, s *rest.Session, ids []string) ([]*resource.Object, error) {
	entries, err := shareEntries(ctx, s)
	if err != nil {
		return nil, err
	}
	return readShares(ctx, s, slices.DeleteFunc(entries, func(a rest.Attributes) bool { return !slices.Contains(ids, a.Text("id")) }))
}

func getShare(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	a, err := shares().Entry(ctx, s, id)
	if err != nil {
		return nil, err
	}
	return readWholeShare(ctx, s, a)
}

// readShares reads listed shares in full, and leaves out those that have gone since.
func readShares(ctx context.Context, s *rest.Session, entries []rest.Attributes) ([]*resource.Object, error) {
	objects := make([]*resource.Object, len(entries))
	var group errgroup.Group
	group.SetLimit(sharesAtOnce)
	for i, a := range entries {
		group.Go(func() (err error) {
			objects[i], err = readWholeShare(ctx, s, a)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(o *resource.Object) bool { return o == nil }), nil
}

// readWholeShare adds to an entry what takes further requests. It returns nil for a share that has gone meanwhile.
func readWholeShare(ctx context.Context, s *rest.Session, a rest.Attributes) (*resource.Object, error) {
	o := shares().Object(s, a)
	if o.Status == "creating" || o.Status == "deleting" {
		return o, nil
	}
	if strings.Contains(o.Status, "error") {
		o.Status += shareFault(ctx, s, o.ID)
	}
	err := readAccess(ctx, s, o)
	if err == nil {
		err = readExportPaths(ctx, s, o)
	}
	if err == nil {
		return o, nil
	}
	if _, again := shares().Entry(ctx, s, o.ID); client.IsNotFound(again) {
		return nil, nil
	}
	if client.IsNotFound(err) { // it must not pass for the share's absence
		return nil, resource.Errorf(resource.Transient, "a part of share %s cannot be read: %s", o.ID, err.Error())
	}
	return nil, err
}

// readExportPaths sorts the locations, since Manila's order changes whenever its service restarts, and machines are made from them.
func readExportPaths(ctx context.Context, s *rest.Session, o *resource.Object) error {
	r := client.Request{Service: client.Share, Path: shares().At(o.ID) + "/export_locations", Version: neededVersion}
	entries, err := s.Entries(ctx, r, "export_locations")
	var preferred, others []string
	for _, a := range entries {
		switch {
		case rest.Get[bool](a, "is_admin_only"):
		case rest.Get[bool](a, "preferred"):
			preferred = append(preferred, a.Text("path"))
		default:
			others = append(others, a.Text("path"))
		}
	}
	slices.Sort(preferred)
	slices.Sort(others)
	paths := slices.Concat(preferred, others)
	o.Spec.(*Share).ExportPaths = paths
	if len(paths) > 0 {
		o.Outputs = resource.Values{"exportPath": paths[0]}
	}
	return err
}

// shareFault is the newest message that Manila left about a share, to follow its status. The status can do without.
func shareFault(ctx context.Context, s *rest.Session, id string) string {
	r := client.Request{Service: client.Share, Path: "messages", Query: url.Values{"resource_id": {id}}, Version: neededVersion}
	messages, _ := s.Entries(ctx, r, "messages")
	if len(messages) == 0 {
		return ""
	}
	return ": " + messages[0].Text("user_message")
}

// noteSnapshots says of each share which snapshots keep it. If they are withheld, Manila still refuses to delete such a share.
func noteSnapshots(ctx context.Context, s *rest.Session, objects []*resource.Object) error {
	const most = 3
	snapshots, err := s.Entries(ctx, client.Request{Service: client.Share, Path: "snapshots/detail"}, "snapshots")
	if rest.IsUnavailable(err) {
		return nil
	}
	names := map[string][]string{}
	for _, a := range snapshots {
		names[a.Text("share_id")] = append(names[a.Text("share_id")], fmt.Sprintf("%q (%s)", a.Text("name"), a.Text("id")))
	}
	for _, o := range objects {
		own := slices.Sorted(slices.Values(names[o.ID]))
		if len(own) > most {
			own = append(own[:most], "others")
		}
		if len(own) > 0 {
			o.Occupied = "it has snapshots: " + strings.Join(own, ", ") + "; delete those first"
			o.Unsupported = append(o.Unsupported, "snapshots")
		}
	}
	return err
}

// updateShare starts one change that takes time in each call, and writes the marker in the call that finds none left.
func updateShare(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	want, have, id := w.Spec.(*Share), w.Object.Spec.(*Share), w.Object.ID
	if started, err := changeAccess(ctx, s, w); started || err != nil {
		return nil, err
	}
	if w.Changes("size") {
		return nil, act(ctx, s, id, "extend", map[string]any{"new_size": want.Size})
	}
	if w.Changes("name", "description") {
		texts := map[string]any{"display_name": want.Name, "display_description": want.Description}
		if err := s.Do(ctx, shares().Request(http.MethodPut, shares().At(id), texts), nil); err != nil {
			return nil, err
		}
	}
	metadata := rest.DiffEntries(have.Metadata, want.Metadata)
	if w.WritesMarker() {
		metadata = metadata.Marked(w.Marker)
	}
	return nil, metadata.Send(ctx, s, client.Share, shares().At(id)+"/metadata", "metadata")
}
