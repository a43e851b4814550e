// Package nova simulates servers, with their ports and volumes, and flavors, key pairs and server groups.
package nova

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/cinder"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "compute"

// Service is Nova.
type Service struct {
	*core.Service
	Faults     *Faults
	neutron    *neutron.Service
	glance     *glance.Service
	cinder     *cinder.Service
	tombstones []*core.Record // of deleted servers, oldest first
}

// Register adds Nova to the cloud, with three flavors.
func Register(c *core.Cloud, network *neutron.Service, images *glance.Service, volumes *cinder.Service) *Service {
	s := &Service{neutron: network, glance: images, cinder: volumes, Faults: &Faults{cloud: c, builds: map[string]string{}}}
	s.Service = c.Register(&core.Service{
		Name: Name, CatalogType: "compute", Endpoint: "/v2.1", Prefix: "/v2.1", ErrorBody: novastyle.ErrorBody,
		CheckText: s.checkText, MinMinor: 1, ReadRules: map[string]string{
			"servers": "os_compute_api:servers:detail", "os-server-groups": "os_compute_api:os-server-groups:index",
		},
	})
	if _, err := fmt.Sscanf(s.Options.NovaMicroversion, "%d.%d", &s.Major, &s.MaxMinor); err != nil {
		panic(fmt.Sprintf("simulator: NovaMicroversion %q is not like 2.60", s.Options.NovaMicroversion))
	}
	s.Versions = func(q *core.Call) (int, any) {
		version := attr.Merged(core.VersionEntry(q, "v2.1", "/v2.1/"), object{"min_version": "2.1", "version": s.Options.NovaMicroversion})
		if q.Path == "/" {
			return 200, object{"versions": []any{version}}
		}
		return 200, object{"version": version}
	}
	s.flavorRoutes()
	s.keypairRoutes()
	s.serverGroupRoutes()
	s.serverRoutes()
	s.attachmentRoutes()
	s.hostRoutes()
	s.aggregateRoutes()
	s.quotaRoutes()
	s.unifiedLimitRoutes()
	novastyle.LimitRoutes(s.Service, s.zones, func(project string) object {
		used := s.computeUsage(project)
		return object{
			"maxTotalInstances": s.shownLimit(project, "instances"), "totalInstancesUsed": used["instances"],
			"maxTotalCores": s.shownLimit(project, "cores"), "totalCoresUsed": used["cores"],
			"maxTotalRAMSize": s.shownLimit(project, "ram"), "totalRAMUsed": used["ram"],
			"maxServerGroups": s.shownLimit(project, "server_groups"), "totalServerGroupsUsed": s.Count("server_groups", "project", project),
			"maxServerGroupMembers": s.Quota(project, "server_group_members"), "maxTotalKeypairs": s.Quota(project, "key_pairs"),
			"maxServerMeta": maxServerMetadata,
		}
	})
	return s
}

func (s *Service) zones() []string { return novastyle.Zones(s.Has(HasThreeZones)) }

func printableName() schema.Check { return schema.Matches(`^[^\s\pC]([^\pC]{0,253}[^\s\pC])?$`) }

func (s *Service) computeUsage(project string) map[string]int {
	used := map[string]int{}
	for r := range s.Unsorted("servers", "project", project) {
		if r.Fields["status"] == softDeleted {
			continue
		}
		flavor := attr.Obj(r.Hidden["flavor"])
		used["instances"]++
		used["cores"] += attr.Int(flavor["vcpus"])
		used["ram"] += attr.Int(flavor["ram"])
	}
	return used
}

// checkComputeQuota refuses more instances, cores or ram than the project has left.
func (s *Service) checkComputeQuota(project, name string, more int) {
	limit := s.enforcedLimit(project, name)
	if more <= 0 || limit < 0 {
		return
	}
	if used := s.computeUsage(project)[name]; used+more > limit {
		if s.Has(HasUnifiedLimits) {
			core.Reject(403, "Project %s is over a limit for [Resource %s is over limit of %d due to current usage %d and delta %d]",
				project, unifiedNames()[name], limit, used, more)
		}
		core.Reject(403, "Quota exceeded for %s: Requested %d, but already used %d of %d %[1]s", name, more, used, limit)
	}
}

func (s *Service) checkText(q *core.Call) {
	body := q.PeekJSON()
	for _, key := range []string{"server", "flavor", "server_group"} {
		if core.HoldsFourBytes(attr.Pick(attr.Obj(body[key]), "name", "description")) {
			core.Reject(400, "Invalid input for field/attribute name or description. It must be printable characters.")
		}
	}
	if q.Method != http.MethodPost || !attr.Has(body, "server") { // a new server is accepted, and never built
		s.RefuseUnstorable(q)
	}
}

// Faults are what a test has arranged to go wrong with servers, by their names.
type Faults struct {
	cloud             *core.Cloud
	builds            map[string]string
	rebuilds          map[string]RebuildFault
	resizes, cellDown []string
}

// FailServer makes new servers of that name end in ERROR with this fault. An empty fault lets them boot again.
func (f *Faults) FailServer(name, fault string) {
	defer f.cloud.Lock()()
	f.builds[name] = fault
}

// FailResizes makes resizes of the servers with these names, and no others, fall back to the old flavor.
func (f *Faults) FailResizes(names ...string) {
	defer f.cloud.Lock()()
	f.resizes = slices.Clone(names)
}

// SetCellDown puts the servers with these names, and no others, in a cell that does not answer. Listings leave them out,
// or from microversion 2.69, when there is no filter and no paging, show stubs.
func (f *Faults) SetCellDown(names ...string) {
	defer f.cloud.Lock()()
	f.cellDown = slices.Clone(names)
}

func (s *Service) inDownCell(r *core.Record) bool {
	return slices.Contains(s.Faults.cellDown, r.Str("name"))
}
