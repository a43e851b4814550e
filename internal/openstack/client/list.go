package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	maxPages    = 20000
	maxListings = 3
)

var errMiscounted = errors.New("its pages hold only")

// List returns the items under key on all pages, each once, or an error. It never returns a part of a listing.
func (c *Client) List(ctx context.Context, req Request, key string) ([]json.RawMessage, error) {
	for listings := 1; ; listings++ {
		items, pages, err := c.list(ctx, req, key)
		// A service counts apart from listing, so an object that is made between the two looks like one that is missing.
		if errors.Is(err, errMiscounted) && listings < maxListings {
			c.notifyRetry(RetryOf(err, listings, 0))
			continue
		}
		if err == nil || pages == 1 {
			return items, err
		}
		// The object that marks the page may have been deleted since the last one.
		markerGone := IsNotFound(err) || Status(err) == http.StatusBadRequest
		if !markerGone || listings == maxListings {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			// The cause is not wrapped, so that a later page's 404 cannot pass for an absent collection.
			return nil, resource.Errorf(resource.Transient, "the listing of %s is incomplete at page %d: %s", req.Path, pages, err.Error())
		}
		c.notifyRetry(RetryOf(err, listings, 0))
	}
}

// list also returns the number of the page that it ended on.
func (c *Client) list(ctx context.Context, req Request, key string) ([]json.RawMessage, int, error) {
	items := []json.RawMessage{}
	asked := map[string]bool{}
	var session *Session
	for number := 1; ; number++ {
		if asked[req.Query.Encode()] || number > maxPages {
			return nil, number, fmt.Errorf("%s's pages never end", req.Service.Title())
		}
		asked[req.Query.Encode()] = true
		var p page
		k := &call{Request: req, session: session, read: func(r reply) (err error) {
			p, err = readPage(r, key)
			return err
		}}
		if err := c.run(ctx, k); err != nil {
			return nil, number, err
		}
		items = append(items, p.items...)
		session = k.session
		if p.next == nil {
			if number > 1 {
				items = distinct(items)
			}
			if p.total > len(items) {
				return nil, number, resource.Errorf(resource.Transient, "%s counts %d %s, but %w %d", req.Service.Title(), p.total, key, errMiscounted, len(items))
			}
			return items, number, nil
		}
		// The filters stay, even if the link leaves them out.
		query := url.Values{}
		maps.Copy(query, req.Query)
		maps.Copy(query, p.next)
		req.Query = query
	}
}

// distinct drops an object that is on two pages, which would otherwise look like a duplicate to delete.
func distinct(items []json.RawMessage) []json.RawMessage {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item json.RawMessage) bool {
		id := rawjson.Member(item, "id")
		if id == nil {
			id = item
		}
		repeated := seen[string(id)]
		seen[string(id)] = true
		return repeated
	})
}
