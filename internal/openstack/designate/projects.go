package designate

import (
	"fmt"
	"maps"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Designate shows even an admin only the token's project. A header makes a call for another project, or for all.

// headerFor returns the header for a project, or for all if it is given none.
func headerFor(project string) map[string]string {
	if project == "" {
		return map[string]string{"X-Auth-All-Projects": "true"}
	}
	return map[string]string{"X-Auth-Sudo-Project-ID": project}
}

func listFor(r *client.Request, project string) {
	header := headerFor(project)
	maps.Copy(header, r.Header)
	r.Header = header
}

// inProjectOf returns a collection whose calls are made for the project of a spec.
func inProjectOf[S any](c rest.Collection[S], spec any) rest.Collection[S] {
	if project := resource.ProjectOf(spec); project != nil {
		c.Header = headerFor(project.ID)
	}
	return c
}

// anywhere returns a collection that finds an ID in any project that the session reaches.
func anywhere[S any](c rest.Collection[S], s *rest.Session) rest.Collection[S] {
	if s.Admin && len(s.Projects) > 0 {
		c.Header = headerFor("")
	}
	return c
}

// checkProject refuses a record that is not in the project of its zone, unless the zone is shared.
func (r *DNSRecord) checkProject(change resource.Change[*DNSRecord], view resource.View) error {
	zone := r.Zone.Object
	if r.Zone.ID != "" {
		zone, _ = view.Target("DNSZone", resource.ByID(r.Zone.ID))
	} else if r.Zone.Key.Cloud != change.Key.Cloud {
		return nil // another entry's projects are named from that one's point of view
	}
	if zone == nil || r.Zone.ID != "" && !zone.Private || isSameProject(r.Project, resource.ProjectOf(zone.Spec)) {
		return nil
	}
	return fmt.Errorf("zone %s is in another project than the record; give both the same project", r.Zone)
}

// isSameProject compares two resolved references, of which one to a project that is yet to be made has only a key.
func isSameProject(a, b *resource.Ref) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID == b.ID && (a.ID != "" || a.Key == b.Key)
}
