package nova

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// The listing of servers is the most costly call of a pass, because Nova asks Neutron for every port to fill it. An idle pass may
// reuse the last one if nothing has changed. Nova's filter changes-since only looks at the time in a server's own database row,
// so other calls make up for what it misses:
//
//	a change of state, name, flavor, image or lock; a metadata key that is set   changes-since
//	a tag that is removed; a server that is gone, or whose cell is down          the plain listing, filtered by tags
//	a volume that is attached or detached                                        Cinder's listing, which the pass reads anyway
//	a port that is attached or detached                                          Neutron's listing, from which ports are always taken
//
// Nothing shows a metadata key that is deleted, a tag that is added, or the zone of a host that moved to another aggregate.
// Those wait for the next whole listing, which is why reuse is a setting.

const (
	// clockMargin is how far this host's clock may be ahead of Nova's, and how long Nova may take to commit a change.
	clockMargin = time.Minute
	// maxTagSets is how many different sets of tags are checked, with a request each, before a whole listing is cheaper.
	maxTagSets = 12
)

var errChanged = errors.New("the servers have changed")

// lastListingKey finds a project's lastListing among what a session remembers.
type lastListingKey struct{ project string }

// lastListing is a whole listing that began at listedAt, and was still right at checkedAt.
type lastListing struct {
	servers             []rest.Attributes
	listedAt, checkedAt time.Time
}

// serverEntries returns Nova's listing of servers, or the last one if the session may reuse it and it is still right.
func serverEntries(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	return s.Share("Nova's servers", func() ([]rest.Attributes, error) {
		key := lastListingKey{s.ProjectID}
		value, _ := s.Remembered.LoadAndDelete(key)
		last, _ := value.(lastListing)
		now := time.Now()
		if now.Sub(last.listedAt) >= s.ReuseFor || last.check(ctx, s) != nil {
			servers, err := s.FreshEntries(ctx, serverListing(nil), "servers")
			if err != nil {
				return nil, err
			}
			last = lastListing{servers: servers, listedAt: now}
		}
		if s.ReuseFor > 0 {
			last.checkedAt = now
			s.Remembered.Store(key, last)
		}
		return last.servers, nil
	})
}

// check returns an error unless the servers are known to be as they were.
func (l lastListing) check(ctx context.Context, s *rest.Session) error {
	byTags := map[string][]string{}
	for _, a := range l.servers {
		if serverState(a) == resource.Busy || checkWholeServer(a) != nil {
			return errChanged
		}
		tags := strings.Join(slices.Sorted(slices.Values(rest.Get[[]string](a, "tags"))), ",") // a tag cannot hold a comma
		byTags[tags] = append(byTags[tags], a.Text("id"))
	}
	if len(byTags) > maxTagSets {
		return errChanged
	}
	var group errgroup.Group
	group.Go(func() error { return l.checkRows(ctx, s) })
	group.Go(func() error { return l.checkVolumes(ctx, s) })
	for tags, ids := range byTags {
		group.Go(func() error { return checkTagged(ctx, s, tags, ids) })
	}
	return group.Wait()
}

// checkRows compares the servers that Nova has written to since the last check.
func (l lastListing) checkRows(ctx context.Context, s *rest.Session) error {
	since := l.checkedAt.Add(-clockMargin).UTC().Format(time.RFC3339)
	changed, err := s.FreshEntries(ctx, serverListing(url.Values{"changes-since": {since}}), "servers")
	if err != nil {
		return err
	}
	known := rest.ByID(l.servers)
	for _, now := range changed {
		was := known[now.Text("id")]
		longGone := was == nil && now.Text("status") == "DELETED"
		if !longGone && !maps.EqualFunc(was, now, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			return errChanged
		}
	}
	return nil
}

// checkTagged makes sure that some servers are still listed, and still have all of some tags.
func checkTagged(ctx context.Context, s *rest.Session, tags string, ids []string) error {
	request := client.Request{Service: client.Compute, Path: "servers", Prefer: serverView}
	if tags != "" {
		request.Query = url.Values{"tags": {tags}}
	}
	entries, err := s.FreshEntries(ctx, request, "servers")
	if err != nil {
		return err
	}
	listed := rest.ByID(entries)
	if slices.ContainsFunc(ids, func(id string) bool { return listed[id] == nil }) {
		return errChanged
	}
	return nil
}

// checkVolumes compares each server's volumes with those that Cinder shows on it.
func (l lastListing) checkVolumes(ctx context.Context, s *rest.Session) error {
	volumes, err := volumesByID(ctx, s)
	if err != nil && !errors.Is(err, client.ErrNoService) {
		return err
	}
	inCinder := map[string]map[string]bool{}
	for id, volume := range volumes {
		for _, attachment := range rest.Get[[]rest.Attributes](volume, "attachments") {
			server := attachment.Text("server_id")
			if inCinder[server] == nil {
				inCinder[server] = map[string]bool{}
			}
			inCinder[server][id] = true
		}
	}
	for _, a := range l.servers {
		inNova := map[string]bool{}
		for _, volume := range attachedVolumes(a) {
			inNova[volume.ID] = true
		}
		if !maps.Equal(inNova, inCinder[a.Text("id")]) {
			return errChanged
		}
	}
	return nil
}
