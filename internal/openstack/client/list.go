package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	maxPages    = 20000
	maxListings = 3
)

// List returns the items under key on all pages, each once, or an error. It never returns a part of a listing.
func (c *Client) List(ctx context.Context, req Request, key string) ([]json.RawMessage, error) {
	for listings := 1; ; listings++ {
		items, pages, err := c.list(ctx, req, key)
		if err == nil || pages == 1 {
			return items, err
		}
		// The object that marks the page may have been deleted since the last one.
		if markerGone := IsNotFound(err) || Status(err) == http.StatusBadRequest; !markerGone || listings == maxListings {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			// The cause is not wrapped, so that a later page's 404 cannot pass for an absent collection.
			return nil, resource.Errorf(resource.Transient, "the listing of %s is incomplete at page %d: %s", req.Path, pages, err.Error())
		}
		c.announce(RetryOf(err, listings, 0))
	}
}

// list also returns the number of the page that it ended on.
func (c *Client) list(ctx context.Context, req Request, key string) ([]json.RawMessage, int, error) {
	items, asked := []json.RawMessage{}, map[string]bool{}
	var session *Session
	for number := 1; ; number++ {
		if asked[req.Query.Encode()] || number > maxPages {
			return nil, number, fmt.Errorf("%s's pages never end", req.Service.Title())
		}
		asked[req.Query.Encode()] = true
		var p page
		k := &call{Request: req, session: session, accept: func(r reply) (err error) {
			p, err = readPage(r, key)
			return err
		}}
		if err := c.run(ctx, k); err != nil {
			return nil, number, err
		}
		items, session = append(items, p.items...), k.session
		if p.next == nil {
			if number > 1 {
				items = distinct(items)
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

type page struct {
	items []json.RawMessage
	next  url.Values // nil on the last page
}

func readPage(r reply, key string) (p page, err error) {
	var fields map[string]json.RawMessage
	if json.Valid(r.body) {
		fields = rawjson.Object(r.body)
	}
	if len(fields) == 0 {
		if err := decode(r, &fields); err != nil { // it says what the reply is instead
			return p, err
		}
	}
	if p.items = rawjson.Array(fields[key]); p.items == nil {
		return p, fmt.Errorf("the reply has no list of %s", key)
	}
	for _, item := range p.items {
		if item[0] != '{' {
			return p, fmt.Errorf("one of the %s in the reply is not an object", key)
		}
	}
	if string(fields["truncated"]) == "true" {
		return p, errors.New("the service cut the listing short")
	}
	link, ok := nextLink(fields)
	if ok && link == "" {
		return p, nil
	}
	// Only the query is taken: the link often names a host behind the proxy, and the token must not follow it.
	_, query, _ := strings.Cut(link, "?")
	if p.next, err = url.ParseQuery(query); err != nil || len(p.next) == 0 {
		return p, errors.New("the link to the next page cannot be read")
	}
	return p, nil
}

// nextLink reports false if the links cannot be read.
func nextLink(fields map[string]json.RawMessage) (next string, ok bool) {
	for name, raw := range fields {
		switch {
		case name == "next":
			if json.Unmarshal(raw, &next) != nil {
				return "", false
			}
		case strings.HasSuffix(name, "_links"): // Not always the key's: volume_types has volume_type_links.
			var links []struct{ Rel, Href string }
			if json.Unmarshal(raw, &links) != nil {
				return "", false
			}
			for _, link := range links {
				if link.Rel == "next" {
					return link.Href, link.Href != ""
				}
			}
		}
	}
	return next, true
}

// distinct drops an object that is on two pages, which would otherwise look like a duplicate to delete.
func distinct(items []json.RawMessage) []json.RawMessage {
	seen, kept := map[string]bool{}, items[:0]
	for _, item := range items {
		id := rawjson.Member(item, "id")
		if id == nil {
			id = item
		}
		if !seen[string(id)] {
			seen[string(id)], kept = true, append(kept, item)
		}
	}
	return kept
}
