// Package octavia has the kinds of OpenStack's load balancer service.
package octavia

import (
	"net/url"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// collection returns one of Octavia's collections, given the key of a single object in a body. A listing is narrowed to the
// project, since an admin or an auditor would see every project's.
func collection[S any](one string, watch ...rest.Watch) rest.Collection[S] {
	return rest.Collection[S]{
		Service: rest.Service{
			Type: client.LoadBalancer, Status: "provisioning_status", Deleted: []string{"DELETED"},
			Foreign: isForeign,
		},
		Path: "lbaas/" + one + "s", One: one, Async: true, Watch: watch,
		Query:   func(s *rest.Session) url.Values { return url.Values{"project_id": {s.ProjectID}} },
		ListFor: listFor,
		States: map[resource.State][]string{
			resource.Ready: {"ACTIVE"}, resource.Busy: {"PENDING_CREATE", "PENDING_UPDATE", "PENDING_DELETE"}, resource.Failed: {"ERROR"},
		},
		Unsupported: []string{"vip_qos_policy_id", "additional_vips"},
	}
}

func isForeign(s *rest.Session, a rest.Attributes) bool {
	return a.Text("project_id") != s.ProjectID && !s.Reaches(a.Text("project_id"))
}

// listFor is for one project or for all, since Octavia fails on a filter with several.
func listFor(r *client.Request, project string) {
	r.Query.Del("project_id")
	if project != "" {
		r.Query.Set("project_id", project)
	}
}

func request(method, path string, body any) client.Request {
	return client.Request{Service: client.LoadBalancer, Method: method, Path: path, Body: body}
}

func isPending(a rest.Attributes) bool {
	return strings.HasPrefix(a.Text("provisioning_status"), "PENDING_")
}

// parentID is the first ID in one of the lists by which an object names what it belongs to, such as "pools".
func parentID(a rest.Attributes, list string) string {
	for _, parent := range rest.Get[[]rest.Attributes](a, list) {
		return parent.Text("id")
	}
	return ""
}
