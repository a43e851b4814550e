// Package designate simulates DNS zones and their records.
package designate

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "dns"

// LinksToInnerHost makes redirects name the host behind the proxy, as a Designate does whose api_base_uri was never set.
const LinksToInnerHost core.Habit = "Designate links to the host behind its proxy"

const (
	defaultPage    = 20
	maxDescription = 160
	timeLayout     = "2006-01-02T15:04:05.000000"
)

// Service is Designate.
type Service struct{ *core.Service }

// Register adds Designate to the cloud.
func Register(c *core.Cloud) *Service {
	s := &Service{c.Register(&core.Service{Name: Name, CatalogType: "dns", Prefix: "/v2", ErrorBody: errorBody})}
	s.Versions = func(q *core.Call) (int, any) {
		return 200, object{"versions": []any{core.VersionEntry(q, "v2", "/v2")}}
	}
	s.addZones()
	s.addRecordSets()
	s.addReverseRecords()
	s.quotaRoutes()
	return s
}

// schemaFault is the kind of a refusal that Designate words as a list of errors, with no message of its own.
const schemaFault = "schema"

func errorBody(r *core.Refusal) any {
	if r.Kind == schemaFault {
		return object{"code": r.Status, "type": "invalid_object", "errors": object{"errors": []any{object{"message": r.Message}}}}
	}
	return object{"code": r.Status, "type": r.Kind, "message": r.Message}
}

func invalid(format string, args ...any) {
	core.Refuse(400, "invalid_object", "Provided object is not valid. Got a ValueError error with message "+format, args...)
}

const labelPattern = `[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?\.`

var (
	domainName = regexp.MustCompile(`^(` + labelPattern + `)+$`)
	hostName   = regexp.MustCompile(`^(\*\.)?(` + labelPattern + `)+$`)
)

// input returns a call's body, which may have only these keys.
func input(q *core.Call, title string, keys ...string) object {
	in := q.JSON()
	for _, key := range slices.Sorted(maps.Keys(in)) {
		if !slices.Contains(keys, key) {
			core.Refuse(400, "invalid_object", "Provided object does not match schema. Keys ['%s'] are not valid for %s", key, title)
		}
	}
	if utf8.RuneCountInString(attr.Str(in["description"])) > maxDescription {
		invalid("Value too long for description")
	}
	if ttl := attr.Int(in["ttl"]); ttl < 0 || ttl > 1<<31-1 {
		invalid("Value must be between 0 and 2147483647 for field ttl")
	}
	return in
}

// begin leaves an object pending until the name servers have the change.
func (s *Service) begin(r *core.Record, action string) {
	version := attr.Int(r.Fields["version"]) + 1
	r.Set(object{"status": "PENDING", "action": action, "version": version})
	s.After(s.Options.ChangeTime, r, func() {
		if attr.Int(r.Fields["version"]) == version {
			r.Set(object{"status": "ACTIVE", "action": "NONE"})
		}
	})
}

// listing is one page of records, which are in the order of their creation. Without a limit, a page has 20.
func (s *Service) listing(q *core.Call, key, collection string, records []*core.Record) (int, any) {
	limit := min(defaultPage, s.Options.PageSize)
	switch asked := q.Query.Get("limit"); asked {
	case "":
	case "max":
		limit = s.Options.PageSize
	default:
		limit, _ = strconv.Atoi(asked)
		if limit < 1 {
			core.Refuse(400, "invalid_limit", "limit should be an integer between 1 and %d", s.Options.PageSize)
		}
	}
	records = core.FilterBy(q, records, "name", "type")
	total := len(records)
	records = core.AfterMarker(q, records, s.Get(collection, q.Query.Get("marker")), core.OldestFirst, 400)
	links := object{"self": q.Root + q.Path}
	if len(records) >= limit {
		records = records[:limit]
		query := maps.Clone(q.Query)
		query.Set("marker", records[limit-1].ID)
		links["next"] = q.Root + q.Path + "?" + query.Encode()
	}
	metadata := object{"total_count": total}
	if collection == recordSets && q.Header.Get("OpenStack-DNS-Hide-Counts") == "true" {
		metadata = object{}
	}
	return 200, object{key: attr.Each(records, view), "links": links, "metadata": metadata}
}

func view(r *core.Record) object { return maps.Clone(r.Fields) }
