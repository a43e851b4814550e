package keystone

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	services  = "services"
	endpoints = "endpoints"
)

// serviceRoutes adds the catalog's entries. The simulated services are among them, but changing one does not change a token.
func (s *service) serviceRoutes() {
	s.add(&collection{
		name: services, singular: "service", filters: []string{"name", "type"}, defaults: object{"enabled": true},
		create: func(r *core.Record) {
			if r.Str("type") == "" {
				core.Reject(400, "Invalid input for field/attribute service. 'type' is a required property")
			}
		},
		delete: func(r *core.Record) {
			for _, endpoint := range s.Where(endpoints, "service_id", r.ID) {
				endpoint.Remove()
			}
		},
	})
	s.add(&collection{
		name: endpoints, singular: "endpoint", filters: []string{"service_id", "interface", "region_id"},
		defaults: object{"enabled": true, "region_id": nil},
		create:   func(r *core.Record) { s.checkEndpoint(r.Fields) },
		update:   func(r *core.Record, in object) { s.checkEndpoint(attr.Merged(r.Fields, in)) },
	})
}

// ListServices gives each simulated service its entry and its public endpoint. It needs the cloud's address.
func ListServices(c *core.Cloud) {
	keystone := c.Services[Name]
	if keystone == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.Services)) {
		listed := c.Services[name]
		keystone.Draft(services, "", object{"id": name, "name": listed.CatalogType, "type": listed.CatalogType, "enabled": true}).Save()
		keystone.Draft(endpoints, "", object{
			"id": name + "-public", "service_id": name, "interface": "public", "region_id": "RegionOne", "enabled": true,
			"url": c.URL + "/" + name + strings.ReplaceAll(listed.Endpoint, "{project}", "%(project_id)s"),
		}).Save()
	}
}

var endpointURL = regexp.MustCompile(`^[a-zA-Z0-9+.-]+:.+`)

func (s *service) checkEndpoint(fields object) {
	switch {
	case !slices.Contains([]string{"public", "internal", "admin"}, attr.Str(fields["interface"])):
		core.Reject(400, "Invalid input for field/attribute interface.")
	case !endpointURL.MatchString(attr.Str(fields["url"])) || len(attr.Str(fields["url"])) > 225:
		core.Reject(400, "Invalid input for field/attribute url.")
	case s.Get(services, fields["service_id"]) == nil:
		core.Reject(400, "Expecting to find endpoint service_id in service table.")
	case fields["region_id"] != nil && fields["region_id"] != "RegionOne":
		core.Reject(400, "Expecting to find endpoint region_id in region table.")
	}
}
