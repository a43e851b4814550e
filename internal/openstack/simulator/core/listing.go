package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// OldestFirst and NewestFirst are orders of records.
func OldestFirst(a, b *Record) int { return cmp.Compare(a.Serial, b.Serial) }
func NewestFirst(a, b *Record) int { return OldestFirst(b, a) }

// Filter keeps the wanted records. It reuses the slice.
func Filter(records []*Record, wanted func(*Record) bool) []*Record {
	return slices.DeleteFunc(records, func(r *Record) bool { return !wanted(r) })
}

// FilterBy keeps the records whose named fields have one of the values that the query gives for them.
func FilterBy(q *Call, records []*Record, names ...string) []*Record {
	for _, name := range names {
		if wanted := q.Query[name]; len(wanted) > 0 {
			records = Filter(records, func(r *Record) bool {
				return slices.ContainsFunc(wanted, func(text string) bool { return equalsText(text, r.Fields[name]) })
			})
		}
	}
	return records
}

func equalsText(text string, v any) bool {
	switch v := v.(type) {
	case string:
		return text == v
	case bool:
		return strings.EqualFold(text, strconv.FormatBool(v))
	default:
		return v != nil && text == fmt.Sprint(v)
	}
}

// AfterMarker drops the records up to the query's marker, which is refused with this status if it names nothing.
func AfterMarker(q *Call, records []*Record, marked *Record, order func(a, b *Record) int, status int) []*Record {
	if marker := q.Query.Get("marker"); marker != "" && marked == nil {
		Reject(status, "marker [%s] not found", marker)
	}
	records = Filter(records, func(r *Record) bool { return marked == nil || order(marked, r) < 0 })
	slices.SortFunc(records, order)
	return records
}

// Page cuts one page from records, which are in the listing's order, and gives the query for the next if there is one.
func (c *Cloud) Page(q *Call, records []*Record) (page []*Record, next string) {
	limit := c.Options.PageSize
	if text := q.Query.Get("limit"); text != "" {
		asked, err := strconv.Atoi(text)
		if err != nil || asked < 0 {
			Refuse(400, "BadRequest", "Limit must be an integer 0 or greater and not '%s'", text)
		}
		if asked > 0 {
			limit = min(limit, asked)
		}
	}
	// As in the real services, a full page has a link even when it is the last.
	if len(records) < limit {
		return records, ""
	}
	query := maps.Clone(q.Query)
	query.Set("limit", strconv.Itoa(limit))
	last := records[limit-1]
	query.Set("marker", last.Str(last.Table.MarkerField))
	return records[:limit], q.Path + "?" + query.Encode()
}

// Listing is one page of records under key, with the link to the next.
func (c *Cloud) Listing(q *Call, key string, records []*Record, view func(*Record) object) object {
	page, next := c.Page(q, records)
	body := object{key: attr.Each(page, view)}
	if next != "" {
		body[key+"_links"] = []any{object{"rel": "next", "href": q.Root + next}}
	}
	return body
}
