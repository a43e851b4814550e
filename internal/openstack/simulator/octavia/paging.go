package octavia

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// NoPageLimit is an Octavia whose pagination_max_limit is -1. Every page that is not empty links to a next one, with a
// limit of "None" that Octavia itself refuses.
const NoPageLimit core.Habit = "octavia has no page limit"

// listing always has links, even if they are none.
func (s *service) listing(q *core.Call, key string, records []*core.Record, view func(*core.Record) object) object {
	if q.Query.Get("limit") == "None" {
		core.Reject(400, "Supplied pagination limit 'None' is not valid.")
	}
	if !s.Has(NoPageLimit) || len(records) == 0 {
		return attr.Merged(object{key + "_links": []any{}}, s.Listing(q, key, records, view))
	}
	next := q.Root + q.Path + "?limit=None&marker=" + records[len(records)-1].ID
	return object{key: attr.Each(records, view), key + "_links": []any{object{"rel": "next", "href": next}}}
}
