// Package designate has the kinds of OpenStack's DNS service, each in a file with its spec, its definition and its driver.
//
// Designate stores names and values as they were sent, and compares names in any case. So desired and observed specs are both
// put into one form here, by names.go, values.go and text.go.
package designate

import (
	"net/url"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// service holds the habits of Designate's collections.
func service() rest.Service {
	return rest.Service{Type: client.DNS, Foreign: isForeign, Status: "status", Deleted: []string{"DELETED"}, Marker: rest.InDescription()}
}

func isForeign(s *rest.Session, a rest.Attributes) bool {
	return s.IsOtherProject(a.Text("project_id"))
}

// largestPages asks for pages as large as the cloud allows, which is usually 1,000 entries in place of 20.
func largestPages(*rest.Session) url.Values { return url.Values{"limit": {"max"}} }

// states leaves ERROR to count as stalled: it says that a name server has not taken a change, and Designate goes on trying.
func states() map[resource.State][]string {
	return map[resource.State][]string{resource.Ready: {"ACTIVE"}, resource.Busy: {"PENDING"}}
}
