package designate

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// A floating IP's PTR record is a record set of its project, in a zone that the project cannot see. It outlives the floating IP.

const (
	region      = "RegionOne"
	reverseZone = "11111111-0000-4000-8000-000000000000"
)

func (s *Service) addReverseRecords() {
	s.On("GET /reverse/floatingips", func(q *core.Call) (int, any) {
		return 200, object{"floatingips": attr.Each(s.floatingIPs(q), s.viewReverse)}
	})
	s.On("GET /reverse/floatingips/*", func(q *core.Call) (int, any) { return 200, s.viewReverse(s.floatingIP(q)) })
	s.On("PATCH /reverse/floatingips/*", s.setReverse)
}

func (s *Service) floatingIPs(q *core.Call) []*core.Record {
	return s.Tables().Where("floatingips", "project", q.Caller.ID)
}

func (s *Service) floatingIP(q *core.Call) *core.Record {
	all := s.floatingIPs(q)
	i := slices.IndexFunc(all, func(address *core.Record) bool { return region+":"+address.ID == q.Args[0] })
	if i < 0 {
		core.Refuse(404, "not_found", "FloatingIP %s is not associated for project %q", q.Args[0], q.Caller.ID)
	}
	return all[i]
}

func reverseName(address *core.Record) string {
	parts := strings.Split(address.Str("floating_ip_address"), ".")
	slices.Reverse(parts)
	return strings.Join(parts, ".") + ".in-addr.arpa."
}

// reverseOf gives the project's record set for an address, or nil.
func (s *Service) reverseOf(address *core.Record) *core.Record {
	for set := range s.Unsorted(recordSets, "zone_id", reverseZone) {
		if set.Project == address.Project && set.Str("name") == reverseName(address) {
			return set
		}
	}
	return nil
}

func (s *Service) viewReverse(address *core.Record) object {
	entry := object{"id": region + ":" + address.ID, "address": address.Str("floating_ip_address"), "ptrdname": nil, "action": "NONE", "status": "INACTIVE"}
	if set := s.reverseOf(address); set != nil {
		return attr.Merged(entry, attr.Pick(set.Fields, "action", "status"), object{"ptrdname": attr.List(set.Fields["records"])[0]})
	}
	return entry
}

func (s *Service) setReverse(q *core.Call) (int, any) {
	name := input(q, "floatingip", "ptrdname", "description", "ttl")["ptrdname"]
	address := s.floatingIP(q)
	set := s.reverseOf(address)
	switch {
	case name == nil && (set == nil || set.Hidden["floating IP"] != address.ID):
		core.Refuse(404, "not_found", "No such FloatingIP %s", q.Args[0])
	case name == nil:
		set.Remove()
		return 202, nil
	case !domainName.MatchString(attr.Str(name)):
		invalid("Domain %v is invalid", name)
	case set == nil:
		zone := &core.Record{ID: reverseZone, Project: address.Project, Fields: object{"name": "in-addr.arpa."}}
		set = s.store(zone, object{"name": reverseName(address), "type": "PTR"})
	}
	set.Hidden["floating IP"] = address.ID
	set.Set(object{"records": []any{name}})
	s.begin(set, "UPDATE")
	return 202, s.viewReverse(address)
}
