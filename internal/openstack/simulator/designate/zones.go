package designate

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	zones      = "dns_zones"
	nameServer = "ns1.example.org."
)

func (s *Service) addZones() {
	s.NewTable(zones, core.Census{Path: "zones?limit=max", Key: "zones"})
	s.On("GET /zones", func(q *core.Call) (int, any) {
		return s.listing(q, "zones", zones, s.visible(q, zones))
	})
	s.On("GET /zones/*", func(q *core.Call) (int, any) { return 200, view(s.zone(q)) })
	s.On("POST /zones", s.createZone)
	s.On("PATCH /zones/*", s.updateZone)
	s.On("DELETE /zones/*", s.deleteZone)
}

// zone is the one that the call's path names. Without a header, even an admin sees only those of the token's project.
func (s *Service) zone(q *core.Call) *core.Record {
	zone := s.Get(zones, q.Args[0])
	if zone == nil || !sees(q, zone) {
		core.Refuse(404, "zone_not_found", "Could not find Zone")
	}
	return zone
}

func (s *Service) writableZone(q *core.Call) *core.Record {
	zone := s.zone(q)
	if zone.Str("action") == "DELETE" {
		core.Refuse(400, "bad_request", "Can not update a deleting zone")
	}
	return zone
}

// isBelow reports whether a name lies under another, in any case.
func isBelow(name, parent string) bool {
	return strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(parent))
}

func checkEmail(email any) {
	if text := attr.Str(email); strings.Count(text, "@") != 1 || !domainName.MatchString(strings.Replace(text, "@", ".", 1)+".") {
		invalid("Email %v is invalid", email)
	}
}

func (s *Service) createZone(q *core.Call) (int, any) {
	in := input(q, "zone", "name", "email", "description", "ttl", "attributes", "type")
	name := attr.Str(in["name"])
	if !domainName.MatchString(name) {
		invalid("Domain %s is invalid", name)
	}
	checkEmail(in["email"])
	s.checkZoneQuota(projectOf(q))
	if strings.Count(name, ".") < 2 {
		core.Refuse(400, "invalid_zone_name", "More than one label is required")
	}
	for _, other := range s.All(zones) {
		switch foreign := other.Project != projectOf(q); {
		case strings.EqualFold(other.Str("name"), name) && foreign:
			core.Refuse(409, "duplicate_zone", "Zone already exists, owned by a different tenant")
		case strings.EqualFold(other.Str("name"), name):
			core.Refuse(409, "duplicate_zone", "Duplicate Zone")
		case isBelow(name, other.Str("name")) && foreign:
			core.Refuse(403, "illegal_child", "Unable to create subzone in another tenants zone")
		case isBelow(other.Str("name"), name) && foreign:
			core.Refuse(403, "illegal_parent", "Unable to create zone because another tenant owns a subzone of the zone")
		}
	}
	defaults := object{"description": nil, "ttl": 3600, "attributes": object{}, "type": "PRIMARY", "masters": []any{}, "shared": false}
	zone := s.Draft(zones, projectOf(q), attr.Merged(defaults, in, object{"project_id": projectOf(q), "created_at": attr.Now(timeLayout)}))
	s.begin(zone, "CREATE")
	s.store(zone, object{"name": name, "type": "SOA", "records": []any{nameServer + " hostmaster." + name + " 1 3600 600 86400 3600"}})
	s.store(zone, object{"name": name, "type": "NS", "records": []any{nameServer}})
	return 202, view(zone)
}

func (s *Service) updateZone(q *core.Call) (int, any) {
	zone := s.writableZone(q)
	in := input(q, "zone", "email", "description", "ttl")
	if attr.Has(in, "email") {
		checkEmail(in["email"])
	}
	zone.Set(in)
	s.begin(zone, "UPDATE")
	return 202, view(zone)
}

// deleteZone takes all the zone's records along, and asks nothing.
func (s *Service) deleteZone(q *core.Call) (int, any) {
	zone := s.zone(q)
	for _, other := range s.All(zones) {
		if isBelow(other.Str("name"), zone.Str("name")) {
			core.Refuse(400, "zone_has_subzone", "Please delete any subzones before deleting this zone")
		}
	}
	zone.Set(object{"status": "PENDING", "action": "DELETE", "version": attr.Int(zone.Fields["version"]) + 1})
	s.After(s.Options.ChangeTime, zone, func() {
		for _, set := range s.Where(recordSets, "zone_id", zone.ID) {
			set.Remove()
		}
		zone.Remove()
	})
	return 202, view(zone)
}
