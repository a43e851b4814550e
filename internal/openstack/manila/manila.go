// Package manila has the kinds of OpenStack's shared file system service.
package manila

import (
	"context"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
)

// The microversion that writes need has share networks with subnets. The one that reads ask for shows the recycle bin.
const (
	neededVersion    = "2.51"
	preferredVersion = "2.69"
)

const zoneList = "share zone"

func service() rest.Service {
	return rest.Service{
		Type: client.Share, Status: "status",
		Foreign: func(s *rest.Session, a rest.Attributes) bool { return s.IsOtherProject(a.Text("project_id")) },
	}
}

// zones is the list of availability zones, at the path that it has without a microversion.
func zones() rest.ChoiceList {
	return rest.ChoiceList{Name: zoneList, Service: client.Share, Path: "os-availability-zone", Key: "availability_zones", Attribute: "name"}
}

// awaitGone waits until a listing has no entry that matches. It gives up after a minute or an error, since no caller depends on it.
func awaitGone(ctx context.Context, s *rest.Session, listing client.Request, key string, matches func(rest.Attributes) bool) {
	const timeout, interval = time.Minute, 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		entries, err := s.FreshEntries(ctx, listing, key)
		if err != nil || !slices.ContainsFunc(entries, matches) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}
