// Package cinder simulates volumes, their snapshots, their backups and their types.
package cinder

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "volume"

// VolumeNotFound is the message for a missing volume. It takes the ID.
const VolumeNotFound = "Volume %v could not be found."

// Service is Cinder. Nova makes volumes, and changes their status when it attaches them.
type Service struct {
	*core.Service
	glance *glance.Service
}

// Register adds Cinder to the cloud.
func Register(c *core.Cloud, images *glance.Service) *Service {
	s := &Service{glance: images, Service: c.Register(&core.Service{
		Name: Name, CatalogType: "volumev3", Endpoint: "/v3/{project}", Prefix: "/v3/{project}",
		ErrorBody: novastyle.ErrorBody, Major: 3, MaxMinor: 70,
	})}
	s.CheckText = func(q *core.Call) {
		if core.HoldsFourBytes(attr.Obj(q.PeekJSON()["volume_type"])["description"]) {
			core.Reject(400, "Invalid input for field/attribute description. It must be printable characters.")
		}
		s.RefuseUnstorable(q)
	}
	s.Versions = func(q *core.Call) (int, any) {
		version := attr.Merged(core.VersionEntry(q, "v3.0", "/v3/"), object{"min_version": "3.0", "version": "3.70"})
		return map[bool]int{true: 300, false: 200}[q.Path == "/"], object{"versions": []any{version}}
	}
	for _, name := range []string{"volumes", "snapshots"} {
		t := s.NewTable(name, core.Census{Path: name, Key: name}, "volume_id")
		t.Touch = func(r *core.Record) { r.Fields["updated_at"] = attr.Now(attr.BareMicros) }
		t.Keys = func(r *core.Record) []core.Key { return []core.Key{{Name: "type", Value: attr.Str(r.Hidden["type"])}} }
	}
	s.volumeRoutes()
	s.snapshotRoutes()
	s.backupRoutes()
	s.volumeTypeRoutes()
	s.quotaRoutes()
	novastyle.LimitRoutes(s.Service, s.zones, func(project string) object {
		return object{
			"maxTotalVolumes": s.Quota(project, "volumes"), "totalVolumesUsed": s.Count("volumes", "project", project),
			"maxTotalSnapshots": s.Quota(project, "snapshots"), "totalSnapshotsUsed": s.Count("snapshots", "project", project),
			"maxTotalVolumeGigabytes": s.Quota(project, "gigabytes"), "totalGigabytesUsed": s.gigabytesUsed(project),
		}
	})
	return s
}

func (s *Service) zones() []string { return novastyle.Zones(s.Has(HasThreeZones)) }

// list gives the caller's volumes or snapshots.
func (s *Service) list(q *core.Call, collection string) []*core.Record {
	records := core.FilterBy(q, s.Where(collection, "project", q.ListedProject()), "name", "status", "volume_id")
	return core.AfterMarker(q, records, s.Get(collection, q.Query.Get("marker")), core.NewestFirst, 404)
}

func (s *Service) gigabytesUsed(project string) (total int) {
	for _, name := range []string{"volumes", "snapshots"} {
		for r := range s.Unsorted(name, "project", project) {
			total += attr.Int(r.Fields["size"])
		}
	}
	return total
}

// checkVolumeQuota refuses more gigabytes, and one more of the collection if one is named.
func (s *Service) checkVolumeQuota(project, collection string, gigabytes int) {
	if limit := s.Quota(project, "gigabytes"); limit >= 0 && s.gigabytesUsed(project)+gigabytes > limit {
		core.Reject(413, "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota. Requested %dG, quota is %dG and %dG has been consumed.", gigabytes, limit, s.gigabytesUsed(project))
	}
	if collection != "" && s.AtQuota(project, collection, collection) {
		core.Reject(413, "VolumeLimitExceeded: Maximum number of %s allowed (%d) exceeded for quota '%[1]s'.", collection, s.Quota(project, collection))
	}
}

// transition puts a volume or a snapshot in a status, and later makes the changes unless something else has happened to it.
func (s *Service) transition(r *core.Record, status string, then object) {
	r.Set(object{"status": status})
	s.After(s.Options.ChangeTime, r, func() {
		if status == "deleting" {
			r.Remove()
		} else if r.Fields["status"] == status {
			r.Set(then)
		}
	})
}
