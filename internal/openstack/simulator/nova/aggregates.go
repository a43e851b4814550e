package nova

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const (
	aggregates = "aggregates"
	zoneKey    = "availability_zone"
)

func (s *Service) hosts() (hosts []string) {
	for i := range s.Options.Hosts {
		hosts = append(hosts, "compute-"+strconv.Itoa(i))
	}
	return hosts
}

func (s *Service) serversOn(host any) []*core.Record {
	return core.Filter(s.All("servers"), func(r *core.Record) bool { return r.Fields["OS-EXT-SRV-ATTR:host"] == host })
}

// hostRoutes serve what an admin can learn of the compute hosts.
func (s *Service) hostRoutes() {
	s.On("GET /os-services", func(q *core.Call) (int, any) {
		q.NeedsAdmin("os_compute_api:os-services:list")
		return 200, object{"services": attr.Each(s.hosts(), func(host string) object { return object{"binary": "nova-compute", "host": host} })}
	})
	s.On("GET /os-hypervisors/detail", func(q *core.Call) (int, any) {
		q.NeedsAdmin("os_compute_api:os-hypervisors:list-detail")
		return 200, object{"hypervisors": attr.Each(s.hosts(), func(host string) object {
			hypervisor := object{"id": host, "hypervisor_hostname": host + ".example", "service": object{"host": host}}
			if servers := s.serversOn(host); q.Flag("with_servers") && len(servers) > 0 {
				hypervisor["servers"] = attr.Each(servers, func(r *core.Record) object { return object{"uuid": r.ID} })
			}
			return hypervisor
		})}
	})
}

// aggregateRoutes serve host aggregates. The scheduler does not look at them.
func (s *Service) aggregateRoutes() {
	s.NewTable(aggregates, core.Census{Exemption: "an aggregate belongs to no project"})
	on := func(pattern, rule string, handle func(q *core.Call) any) {
		s.On(pattern, func(q *core.Call) (int, any) {
			q.NeedsAdmin("os_compute_api:os-aggregates:" + rule)
			return 200, handle(q)
		})
	}
	find := func(q *core.Call) *core.Record {
		return s.Find(q, aggregates, q.Args[0], 404, "Aggregate %v could not be found.")
	}
	on("GET /os-aggregates", "index", func(*core.Call) any { return object{aggregates: attr.Each(s.All(aggregates), aggregateView)} })
	on("GET /os-aggregates/*", "show", func(q *core.Call) any { return object{"aggregate": aggregateView(find(q))} })
	on("POST /os-aggregates", "create", func(q *core.Call) any {
		r := s.Draft(aggregates, s.Admin.ID, object{
			"id": strconv.Itoa(s.Serial + 1), "hosts": []any{}, "metadata": object{}, "created_at": attr.Now(attr.BareMicros),
		})
		in := q.Wrapped("aggregate")
		novastyle.CheckField("name", in["name"], printableName())
		s.editAggregate(r, in)
		view := aggregateView(r.Save())
		delete(view, "hosts")
		delete(view, "metadata")
		return object{"aggregate": view}
	})
	on("PUT /os-aggregates/*", "update", func(q *core.Call) any {
		s.editAggregate(find(q), q.Wrapped("aggregate"))
		return object{"aggregate": aggregateView(find(q))}
	})
	on("POST /os-aggregates/*/action", "action", func(q *core.Call) any {
		r, in := find(q), q.JSON()
		switch {
		case in["add_host"] != nil:
			s.addHost(r, attr.Obj(in["add_host"])["host"])
		case in["remove_host"] != nil:
			s.removeHost(r, attr.Obj(in["remove_host"])["host"])
		default:
			s.setAggregateMetadata(r, attr.Obj(q.Wrapped("set_metadata")["metadata"]))
		}
		return object{"aggregate": aggregateView(r)}
	})
	on("DELETE /os-aggregates/*", "delete", func(q *core.Call) any {
		r := find(q)
		if len(hostsOf(r)) > 0 {
			core.Reject(400, "Cannot remove host from aggregate %s. Reason: Host aggregate is not empty.", r.ID)
		}
		r.Remove()
		return nil
	})
}

func hostsOf(aggregate *core.Record) []any { return attr.List(aggregate.Fields["hosts"]) }

func zoneOf(aggregate *core.Record) any { return attr.Obj(aggregate.Fields["metadata"])[zoneKey] }

// aggregateView has a number for an ID, unlike every other object.
func aggregateView(r *core.Record) object {
	id, _ := strconv.Atoi(r.ID)
	return attr.Merged(r.Fields, object{"id": id, zoneKey: zoneOf(r)})
}

func (s *Service) editAggregate(r *core.Record, in object) {
	if attr.Has(in, "name") {
		novastyle.CheckField("name", in["name"], printableName())
		taken := func(other *core.Record) bool {
			return other != r && strings.EqualFold(other.Str("name"), attr.Str(in["name"]))
		}
		if slices.ContainsFunc(s.All(aggregates), taken) {
			core.Reject(409, "Aggregate %s already exists.", in["name"])
		}
		r.Fields["name"] = in["name"]
	}
	s.setAggregateMetadata(r, attr.Pick(in, zoneKey))
}

// setAggregateMetadata removes the entries that are null.
func (s *Service) setAggregateMetadata(r *core.Record, changes object) {
	for key := range changes {
		novastyle.CheckField("metadata", key, schema.Matches(`^[a-zA-Z0-9_:. -]{1,255}$`))
	}
	if zone, changed := changes[zoneKey]; changed && zone != zoneOf(r) {
		if attr.Str(zone) == "" {
			core.Reject(400, "Cannot update aggregate %s. Reason: Aggregate %s does not support empty named availability zone.", r.ID, r.Str("name"))
		}
		for _, host := range hostsOf(r) {
			s.checkOneZone(r, host, zone, 400)
			if len(s.serversOn(host)) > 0 {
				core.Reject(400, "Cannot update aggregate %s. Reason: One or more hosts contain instances in this zone.", r.ID)
			}
		}
	}
	metadata := attr.Merged(attr.Obj(r.Fields["metadata"]), changes)
	maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == nil })
	r.Fields["metadata"] = metadata
}

// zoneElsewhere returns the zone that other aggregates put a host in, or nil.
func (s *Service) zoneElsewhere(r *core.Record, host any) any {
	for _, other := range s.All(aggregates) {
		if other != r && zoneOf(other) != nil && slices.Contains(hostsOf(other), host) {
			return zoneOf(other)
		}
	}
	return nil
}

func (s *Service) checkOneZone(r *core.Record, host, zone any, status int) {
	if other := s.zoneElsewhere(r, host); zone != nil && other != nil && other != zone {
		core.Reject(status, "Cannot update aggregate %s. Reason: One or more hosts already in availability zone(s) ['%s'].", r.ID, other)
	}
}

// checkServersStay refuses a host that would take its servers to another zone by joining or leaving an aggregate.
func (s *Service) checkServersStay(r *core.Record, host any) {
	if servers := len(s.serversOn(host)); servers > 0 && zoneOf(r) != nil && s.zoneElsewhere(r, host) != zoneOf(r) {
		core.Reject(409, "The availability zone of the host would change, but the host already has %d instance(s).", servers)
	}
}

func (s *Service) addHost(r *core.Record, host any) {
	if !slices.Contains(s.hosts(), attr.Str(host)) {
		core.Reject(404, "Compute host %v could not be found.", host)
	}
	if slices.Contains(hostsOf(r), host) {
		core.Reject(409, "Aggregate %s already has host %s.", r.ID, host)
	}
	s.checkOneZone(r, host, zoneOf(r), 409)
	s.checkServersStay(r, host)
	r.Fields["hosts"] = append(hostsOf(r), host)
}

func (s *Service) removeHost(r *core.Record, host any) {
	if !slices.Contains(hostsOf(r), host) {
		core.Reject(404, "Cannot remove host %v in aggregate %s", host, r.ID)
	}
	s.checkServersStay(r, host)
	r.Fields["hosts"] = slices.DeleteFunc(slices.Clone(hostsOf(r)), func(other any) bool { return other == host })
}
