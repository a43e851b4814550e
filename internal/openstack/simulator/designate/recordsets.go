package designate

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const recordSets = "dns_recordsets"

func (s *Service) addRecordSets() {
	// The project that sets the first PTR record of a range gets the SOA and NS records of its zone for good.
	name := func(set object) (string, bool) { return attr.Str(set["name"]), set["name"] != set["zone_name"] }
	s.NewTable(recordSets, core.Census{Path: "recordsets?limit=max", Key: "recordsets", Name: name}, "zone_id")
	s.On("GET /recordsets", func(q *core.Call) (int, any) {
		return s.listing(q, "recordsets", recordSets, s.visible(q, recordSets))
	})
	s.On("GET /recordsets/*", s.redirectToRecordSet)
	s.On("GET /zones/*/recordsets", func(q *core.Call) (int, any) {
		return s.listing(q, "recordsets", recordSets, s.Where(recordSets, "zone_id", s.zone(q).ID))
	})
	s.On("GET /zones/*/recordsets/*", func(q *core.Call) (int, any) { return 200, view(s.recordSet(q)) })
	s.On("POST /zones/*/recordsets", s.createRecordSet)
	s.On("PUT /zones/*/recordsets/*", s.updateRecordSet)
	s.On("DELETE /zones/*/recordsets/*", s.deleteRecordSet)
}

func refuseMissingRecordSet() { core.Refuse(404, "recordset_not_found", "Could not find RecordSet") }

// recordSet is the one that the call's path names under its zone.
func (s *Service) recordSet(q *core.Call) *core.Record {
	set := s.Get(recordSets, q.Args[1])
	if set == nil || set.Str("zone_id") != s.zone(q).ID {
		refuseMissingRecordSet()
	}
	return set
}

func (s *Service) redirectToRecordSet(q *core.Call) (int, any) {
	set := s.Get(recordSets, q.Args[0])
	if set == nil || !sees(q, set) {
		refuseMissingRecordSet()
	}
	root := q.Root
	if s.Has(LinksToInnerHost) {
		root = "http://designate.invalid:9001"
	}
	q.ReplyHeader.Set("Location", root+"/v2/zones/"+set.Str("zone_id")+"/recordsets/"+set.ID)
	return 301, nil
}

// store adds a record set as it is: Designate changes neither the case of a name nor the spelling of a value.
func (s *Service) store(zone *core.Record, fields object) *core.Record {
	return s.Draft(recordSets, zone.Project, attr.Merged(object{"description": nil, "ttl": nil, "records": []any{}}, fields, object{
		"zone_id": zone.ID, "zone_name": zone.Str("name"), "project_id": zone.Project,
		"status": "ACTIVE", "action": "NONE", "created_at": attr.Now(timeLayout),
	})).Save()
}

func (s *Service) createRecordSet(q *core.Call) (int, any) {
	zone := s.writableZone(q)
	in := input(q, "recordset", "name", "type", "records", "description", "ttl")
	return 202, view(s.add(zone, in))
}

func (s *Service) add(zone *core.Record, in object) *core.Record {
	name, recordType := attr.Str(in["name"]), attr.Str(in["type"])
	if !hostName.MatchString(name) || recordType == "SRV" && !serviceName.MatchString(name) {
		invalid("Host name %s is invalid", name)
	}
	checkValues(recordType, attr.List(in["records"]))
	s.checkPlace(zone, name, recordType)
	set := s.store(zone, in)
	s.begin(set, "CREATE")
	s.begin(zone, "UPDATE")
	return set
}

func (s *Service) checkPlace(zone *core.Record, name, recordType string) {
	misplaced := func(why string) { core.Refuse(400, "invalid_recordset_location", "%s", why) }
	zoneName := zone.Str("name")
	if name != zoneName && !strings.HasSuffix(name, "."+zoneName) { // this comparison alone minds the case
		misplaced("RecordSet is not contained within it's parent zone")
	}
	if recordType == "CNAME" && name == zoneName {
		misplaced("CNAME recordsets may not be created at the zone apex")
	}
	for set := range s.Unsorted(recordSets, "zone_id", zone.ID) {
		switch {
		case !strings.EqualFold(set.Str("name"), name):
		case recordType == "CNAME" || set.Str("type") == "CNAME":
			misplaced("CNAME recordsets may not share a name with any other records")
		case set.Str("type") == recordType:
			core.Refuse(409, "duplicate_recordset", "Duplicate RecordSet")
		}
	}
	s.checkChildZones(zone, name)
}

func (s *Service) checkChildZones(zone *core.Record, name string) {
	for child := range s.Unsorted(zones, "project", zone.Project) {
		if childName := child.Str("name"); isBelow(childName, zone.Str("name")) && (name == childName || isBelow(name, childName)) {
			core.Refuse(400, "invalid_recordset_location", "RecordSet belongs in a child zone: %s", childName)
		}
	}
}

// writableRecordSet refuses the records that belong to the zone itself.
func (s *Service) writableRecordSet(q *core.Call, verb string) (zone, set *core.Record) {
	set = s.recordSet(q)
	zone = s.writableZone(q)
	if set.Str("type") == "SOA" || set.Str("type") == "NS" && set.Str("name") == zone.Str("name") {
		core.Refuse(400, "bad_request", "Managed records may not be %s", verb)
	}
	return zone, set
}

func (s *Service) updateRecordSet(q *core.Call) (int, any) {
	zone, set := s.writableRecordSet(q, "updated")
	in := input(q, "recordset", "records", "description", "ttl")
	checkValues(set.Str("type"), attr.List(in["records"]))
	s.checkChildZones(zone, set.Str("name"))
	set.Set(in)
	s.begin(set, "UPDATE")
	s.begin(zone, "UPDATE")
	return 202, view(set)
}

// deleteRecordSet removes it at once. Only the zone stays pending.
func (s *Service) deleteRecordSet(q *core.Call) (int, any) {
	zone, set := s.writableRecordSet(q, "deleted")
	set.Remove()
	s.begin(zone, "UPDATE")
	return 202, attr.Merged(set.Fields, object{"status": "PENDING", "action": "DELETE"})
}
