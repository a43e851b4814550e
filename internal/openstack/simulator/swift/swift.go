// Package swift simulates containers, and enough of their objects to fill one. An object has no content, and no slash in its name.
package swift

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "object-store"

// The middlewares that Options.Without can name.
const (
	Versioning = "object_versioning"
	Quotas     = "container_quotas"
)

const defaultPolicy = "Policy-0"

// AdminIsReseller lets the administrator list any project's containers, as the role ResellerAdmin does.
const AdminIsReseller core.Habit = "the admin is a reseller admin"

// Service is Swift.
type Service struct{ *core.Service }

// Register adds Swift to the cloud.
func Register(c *core.Cloud) *Service {
	s := &Service{c.Register(&core.Service{
		Name: Name, CatalogType: "object-store", Endpoint: "/v1/AUTH_{project}",
		ErrorBody: func(r *core.Refusal) any { return object{"message": r.Message} },
		Versions:  func(*core.Call) (int, any) { return 412, nil },
		CheckText: func(*core.Call) {}, // Swift stores every character
	})}
	s.NewTable("containers", core.Census{AtRoot: true}, "name")
	s.On("GET /info", s.info)
	s.On("GET /v1/*", s.listContainers)
	s.containerRoutes()
	s.objectRoutes()
	return s
}

func (s *Service) info(*core.Call) (int, any) {
	info := object{"swift": object{"policies": []any{object{"name": defaultPolicy, "default": true}}}}
	for _, middleware := range []string{Versioning, Quotas} {
		if !s.Lacks(middleware) {
			info[middleware] = object{}
		}
	}
	return 200, info
}

func checkAccount(q *core.Call) {
	if q.Args[0] != "AUTH_"+q.Caller.ID {
		core.Reject(403, "Access was denied to this resource.")
	}
}

// listContainers shows counts of 0, as a Swift does until its background daemons have run.
func (s *Service) listContainers(q *core.Call) (int, any) {
	if !q.IsAdmin() || !s.Has(AdminIsReseller) {
		checkAccount(q)
	}
	records := s.Where("containers", "project", strings.TrimPrefix(q.Args[0], "AUTH_"))
	q.ReplyHeader.Set("X-Account-Container-Count", strconv.Itoa(len(records)))
	records = core.Filter(records, func(r *core.Record) bool { return r.Str("name") > q.Query.Get("marker") })
	slices.SortFunc(records, func(a, b *core.Record) int { return cmp.Compare(a.Str("name"), b.Str("name")) })
	return 200, attr.Each(records[:min(len(records), s.Options.PageSize)], func(r *core.Record) object {
		return object{"name": r.Str("name"), "count": 0, "bytes": 0}
	})
}
