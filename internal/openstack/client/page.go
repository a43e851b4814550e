package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/osgitops/osgitops/internal/openstack/rawjson"
)

// page is one reply of a listing.
type page struct {
	items []json.RawMessage
	next  url.Values // nil on the last page
	total int        // of all pages, or 0 if the service does not say
}

var errNextLink = errors.New("the link to the next page cannot be read")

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
	p.items = rawjson.Array(fields[key])
	if p.items == nil {
		return p, fmt.Errorf("the reply has no list of %s", key)
	}
	for _, item := range p.items {
		if item[0] != '{' {
			return p, fmt.Errorf("one of the %s in the reply is not an object", key)
		}
	}
	delete(fields, key)
	if string(fields["truncated"]) == "true" {
		return p, errors.New("the service cut the listing short")
	}
	link, err := nextLink(fields)
	if err != nil {
		return p, err
	}
	if link == "" {
		p.total, err = checkLastPage(fields, r.header.Values("Link"))
		return p, err
	}
	// Only the query is taken: the link often names a host behind the proxy, and the token must not follow it.
	_, query, _ := strings.Cut(link, "?")
	p.next, err = url.ParseQuery(query)
	dropUnusableLimit(p.next)
	if err != nil || len(p.next) == 0 {
		return p, errNextLink
	}
	return p, nil
}

// dropUnusableLimit takes out a limit that is no page size. An Octavia with no page limit links to "limit=None", and refuses
// that link. The rest of it is still followed, since only a page with no link shows that the listing is whole.
func dropUnusableLimit(query url.Values) {
	size, err := strconv.Atoi(query.Get("limit"))
	if err != nil || size < 1 {
		query.Del("limit")
	}
}

// nextLink returns the link to the next page, or "" if there is none. It knows three forms:
//
//	"next": "…"                                    Glance
//	"ports_links": [{"rel": "next", "href": "…"}]  Neutron, Nova, Cinder, Octavia
//	"links": {"next": "…"}                         Keystone, Designate
func nextLink(fields map[string]json.RawMessage) (link string, err error) {
	for name, raw := range fields {
		var found struct{ Next string }
		switch {
		case name == "next":
			err = json.Unmarshal(raw, &found.Next)
		case name == "links" && raw[0] == '{':
			err = json.Unmarshal(raw, &found)
		case name == "links", strings.HasSuffix(name, "_links"): // Not always the key's: volume_types has volume_type_links.
			var links []struct{ Rel, Href string }
			err = json.Unmarshal(raw, &links)
			for _, l := range links {
				if l.Rel == "next" {
					found.Next = l.Href
				}
			}
		}
		if err != nil {
			return "", errNextLink
		}
		link = cmp.Or(link, found.Next)
	}
	return link, nil
}

var (
	pagingField = regexp.MustCompile(`(?i)next|more|cursor|continu|truncated|^marker$|page_?token`)
	totalField  = regexp.MustCompile(`(?i)^(count|total|total_?count)$`)
	nextHeader  = regexp.MustCompile(`(?i)rel="?next`)
)

// checkLastPage looks at a page with no next link for signs of paging in another form, such as "page_info":
// {"next_marker": "…"}. Taking that for the last page would make the remaining objects look deleted.
// Other unknown fields pass, because clouds add their own. It also returns the total that the page states, or 0.
func checkLastPage(fields map[string]json.RawMessage, linkHeaders []string) (total int, err error) {
	unknown := nextHeader.MatchString(strings.Join(linkHeaders, ","))
	var visit func(name string, value gjson.Result, depth int)
	visit = func(name string, value gjson.Result, depth int) {
		empty := value.String() == "" || value.Raw == "false" || value.Raw == "0" || value.Raw == "{}" || value.Raw == "[]"
		switch {
		case empty:
		case pagingField.MatchString(name), value.Str == "next":
			unknown = true
		case totalField.MatchString(name):
			total = max(total, int(value.Int()))
		case value.Type == gjson.JSON && depth < 3:
			value.ForEach(func(key, child gjson.Result) bool {
				visit(key.Str, child, depth+1)
				return true
			})
		}
	}
	for name, raw := range fields {
		visit(name, gjson.ParseBytes(raw), 0)
	}
	if unknown {
		return 0, errors.New("the reply seems to have a next page, in a form that osgitops does not know; report it, with the cloud's name")
	}
	return total, nil
}
