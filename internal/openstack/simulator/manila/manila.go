// Package manila simulates file shares, their access rules and snapshots, and share networks.
package manila

import (
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "share"

// HasCephFS offers the protocol CEPHFS, whose rules come with a secret key.
const HasCephFS core.Habit = "Manila offers CephFS"

const zone = "nova"

// Service is Manila.
type Service struct {
	*core.Service
	neutron *neutron.Service
}

// Register adds Manila to the cloud.
func Register(c *core.Cloud, network *neutron.Service) *Service {
	s := &Service{neutron: network, Service: c.Register(&core.Service{
		Name: Name, CatalogType: "sharev2", Endpoint: "/v2", Prefix: "/v2", ErrorBody: novastyle.ErrorBody, Major: 2, MaxMinor: 89,
	})}
	s.Versions = func(q *core.Call) (int, any) {
		version := attr.Merged(core.VersionEntry(q, "v2.0", "/v2/"), object{"min_version": "2.0", "version": "2.89"})
		return 200, object{"versions": []any{version}}
	}
	s.NewTable("shares", core.Census{Path: "shares", Key: "shares"}, "share_network_id")
	s.NewTable("share_networks", core.Census{Path: "share-networks", Key: "share_networks"})
	s.NewTable("share_snapshots", core.Census{Exemption: "a snapshot keeps its share from being deleted"}, "share_id")
	s.NewTable("share_access_rules", core.Census{Exemption: "a rule is deleted with its share"}, "share_id")
	s.On("GET /types", func(*core.Call) (int, any) { return 200, object{"share_types": shareTypes()} })
	s.On("GET /os-availability-zone", func(*core.Call) (int, any) {
		return 200, object{"availability_zones": []any{object{"name": zone}}}
	})
	s.shareRoutes()
	s.accessRoutes()
	s.snapshotRoutes()
	s.networkRoutes()
	s.quotaRoutes()
	return s
}

// shareTypes are the lab's. The first is the default.
func shareTypes() []object {
	shareType := func(id, name, hasServers string) object {
		specs := object{"driver_handles_share_servers": hasServers}
		return object{"id": id, "name": name, "extra_specs": specs, "required_extra_specs": specs}
	}
	return []object{
		shareType("5a0e0000-0000-4000-8000-000000000001", "default", "False"),
		shareType("5a0e0000-0000-4000-8000-000000000002", "private-network", "True"),
	}
}

func findShareType(nameOrID string) object {
	i := slices.IndexFunc(shareTypes(), func(t object) bool { return nameOrID == "" || t["id"] == nameOrID || t["name"] == nameOrID })
	if i < 0 {
		core.Reject(404, "Share type not found.")
	}
	return shareTypes()[i]
}

// newestFirst gives the caller's records of a collection, from the query's offset on.
func (s *Service) newestFirst(q *core.Call, collection string) []*core.Record {
	records := s.Where(collection, "project", q.ListedProject())
	slices.Reverse(records)
	offset, _ := strconv.Atoi(q.Query.Get("offset"))
	return records[min(max(offset, 0), len(records)):]
}

// serveListing serves a collection both by names and in detail. Manila links to no further pages.
func (s *Service) serveListing(path, key string, list func(*core.Call) []*core.Record) {
	s.On("GET /"+path, func(q *core.Call) (int, any) {
		return 200, object{key: attr.Each(list(q), func(r *core.Record) object { return attr.Pick(r.Fields, "id", "name") })}
	})
	s.On("GET /"+path+"/detail", func(q *core.Call) (int, any) { return 200, object{key: attr.Each(list(q), fieldsOf)} })
}

func fieldsOf(r *core.Record) object { return r.Fields }
