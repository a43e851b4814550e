package quota

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// UnifiedLimit is a limit that Keystone keeps for another service.
type UnifiedLimit struct {
	Service  string `json:"service" spec:"required,fromgit" max:"255" doc:"The service's type in the catalog, such as compute or image."`
	Resource string `json:"resource" spec:"required,fromgit" max:"255" doc:"The name under which its default is registered, such as servers or class:VCPU."`
	Limit    *int   `json:"limit" spec:"required" min:"-1" doc:"The project's limit, or -1 for none."`
}

// name is the limit's in a Set.
func (l UnifiedLimit) name() string { return unifiedName(l.Service, l.Resource) }

func unifiedName(serviceType, resourceName string) string { return serviceType + "/" + resourceName }

// UnifiedQuota is the spec of a project's limits in Keystone. Every registered limit is one of them, and is also its default.
type UnifiedQuota struct{ Set }

// UnifiedKind defines UnifiedQuota.
func UnifiedKind() rest.Kind { return define[UnifiedQuota](keystone{}) }

// keystone is the keeper of unified limits. It shows a token for a project that project's limits alone, whatever its roles,
// so they are read and written with a token for the system.
type keystone struct{}

func (keystone) part() (client.Service, reflect.Type) {
	return client.Identity, reflect.TypeFor[UnifiedQuota]()
}

func (k keystone) driver() rest.Driver {
	return rest.Driver{ListUnder: k.listUnder, Poll: k.listUnder, Update: k.write}
}

func (keystone) stated(q *Quota) map[string]int {
	limits := map[string]int{}
	for _, limit := range q.Unified {
		limits[limit.name()] = *limit.Limit
	}
	return limits
}

func (keystone) state(q *Quota, name string, value int) {
	serviceType, resourceName, _ := strings.Cut(name, "/")
	q.Unified = append(q.Unified, UnifiedLimit{Service: serviceType, Resource: resourceName, Limit: &value})
}

func (keystone) checkUnshown(name string, view resource.View) error {
	registers := func(r *resource.Resource) bool {
		return unifiedName(r.Spec.(*RegisteredLimit).Service, nameOf(r)) == name
	}
	if slices.ContainsFunc(view.Resources("RegisteredLimit"), registers) {
		return nil
	}
	return unregistered(name)
}

func unregistered(name string) error {
	serviceType, resourceName, _ := strings.Cut(name, "/")
	return fmt.Errorf("quota.unified: no limit %q is registered for the service %s in this region; correct the entry, or add a RegisteredLimit",
		resourceName, serviceType)
}

// regional returns the entries of one of Keystone's listings of limits that are for the login's region, by their names in a Set.
// It has one such map for each project_id, which registered limits lack.
func regional(ctx context.Context, s *rest.Session, r client.Request) (map[string]map[string]rest.Attributes, error) {
	entries, err := s.IdentifiedEntries(ctx, r, r.Path)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	types, err := serviceTypes(ctx, s)
	byProject := map[string]map[string]rest.Attributes{}
	for _, a := range entries {
		project := a.Text("project_id")
		if a.Text("region_id") != s.Region {
			continue
		}
		if byProject[project] == nil {
			byProject[project] = map[string]rest.Attributes{}
		}
		byProject[project][unifiedName(types[a.Text("service_id")], a.Text("resource_name"))] = a
	}
	return byProject, err
}

// serviceTypes returns the type of each service in Keystone, by its ID.
func serviceTypes(ctx context.Context, s *rest.Session) (map[string]string, error) {
	entries, err := s.IdentifiedEntries(ctx, client.Request{Service: client.Identity, Path: "services"}, "services")
	types := map[string]string{}
	for _, a := range entries {
		types[a.Text("id")] = a.Text("type")
	}
	return types, err
}

// read returns the registered limits, and the limits of at least the given projects.
func (keystone) read(ctx context.Context, s *rest.Session, projects []string,
) (registered map[string]rest.Attributes, own map[string]map[string]rest.Attributes, err error) {
	defaults, err := regional(ctx, s, client.Request{Service: client.Identity, Path: "registered_limits"})
	if err != nil || len(defaults) == 0 {
		return nil, nil, err // no project can have a limit that is not registered
	}
	r := client.Request{Service: client.Identity, Path: "limits", AsSystem: true}
	if len(projects) == 1 {
		r.Query = url.Values{"project_id": projects}
	}
	own, err = regional(ctx, s, r)
	return defaults[""], own, err
}

func (k keystone) listUnder(ctx context.Context, s *rest.Session, projects []string) (objects []*resource.Object, err error) {
	if len(projects) == 0 {
		return nil, nil
	}
	registered, own, err := k.read(ctx, s, projects)
	if err != nil {
		return nil, err
	}
	defaults := map[string]int{}
	for name, a := range registered {
		defaults[name] = rest.Get[int](a, "default_limit")
	}
	for _, project := range projects {
		limits := maps.Clone(defaults)
		for name, a := range own[project] {
			limits[name] = rest.Get[int](a, "resource_limit")
		}
		objects = append(objects, observed(k, project, limits, defaults))
	}
	return objects, nil
}

// write sets the limits that are registered, and then waits for the others, which a RegisteredLimit may be about to bring.
func (k keystone) write(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	project := setOf(w.Spec).Project.ID
	registered, own, err := k.read(ctx, s, []string{project})
	if err != nil {
		return nil, err
	}
	var waits error
	changes := changesOf(w)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if registered[name] == nil {
			waits = resource.Errorf(resource.Waiting, "%w", unregistered(name))
			continue
		}
		if err := setUnified(ctx, s, project, changes[name], registered[name], own[project][name]); err != nil {
			return nil, err
		}
	}
	if waits != nil {
		return nil, waits
	}
	o := observed(k, project, nil, nil)
	o.State = resource.Busy // so that it is read again
	return o, nil
}

// setUnified gives a project a limit of its own only for a value other than the default, since Keystone refuses every change to a
// registered limit for as long as a project has one. own is the project's present limit, or nil.
func setUnified(ctx context.Context, s *rest.Session, project string, value int, registered, own rest.Attributes) error {
	send := func(method, path string, body any) error {
		return s.Do(ctx, client.Request{Service: client.Identity, Method: method, Path: path, Body: body, AsSystem: true}, nil)
	}
	isDefault := value == rest.Get[int](registered, "default_limit")
	if own != nil {
		path := "limits/" + url.PathEscape(own.Text("id"))
		if !isDefault && value != 0 { // Keystone accepts a change to 0, and ignores it
			return send(http.MethodPatch, path, map[string]any{"limit": map[string]int{"resource_limit": value}})
		}
		if err := send(http.MethodDelete, path, nil); err != nil {
			return err
		}
	}
	if isDefault {
		return nil
	}
	limit := map[string]any{"project_id": project, "resource_limit": value}
	for _, name := range []string{"service_id", "region_id", "resource_name"} {
		limit[name] = registered[name]
	}
	return send(http.MethodPost, "limits", map[string]any{"limits": []any{limit}})
}
