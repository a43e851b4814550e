package quota

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// noProject is an ID that Keystone never gives out.
const noProject = "00000000000000000000000000000000"

// values are limits under a service's own names.
type values = map[string]int

// listUnder reads the limits of some projects, and the cloud's defaults. With none, it only tells whether the cloud has the service.
func (s service) listUnder(ctx context.Context, session *rest.Session, projects []string) ([]*resource.Object, error) {
	if len(projects) == 0 {
		_, err := session.URL(ctx, s.api, s.path)
		return nil, err
	}
	defaults, err := s.readDefaults(ctx, session)
	if err != nil {
		return nil, err
	}
	var listed map[string]values
	if s.listed {
		listed, err = s.readListing(ctx, session, projects, defaults)
		if err != nil {
			return nil, err
		}
	}
	return s.readEach(ctx, session, projects, listed, defaults)
}

func (s service) poll(ctx context.Context, session *rest.Session, projects []string) ([]*resource.Object, error) {
	return s.readEach(ctx, session, projects, nil, nil)
}

// readDefaults asks Designate, which has no call for them, about a project that does not exist.
func (s service) readDefaults(ctx context.Context, session *rest.Session) (values, error) {
	if s.defaults == "" {
		return s.call(ctx, session, s.request(http.MethodGet, noProject))
	}
	r := s.request(http.MethodGet, session.ProjectID)
	r.Path += "/" + s.defaults
	return s.call(ctx, session, r)
}

// readListing returns the limits of those projects that one request tells of. It takes a single page, since Octavia fails on its
// own link to the next one. A project that a whole listing lacks has the defaults.
func (s service) readListing(ctx context.Context, session *rest.Session, projects []string, defaults values) (map[string]values, error) {
	var reply rest.Attributes
	if err := session.Do(ctx, client.Request{Service: s.api, Path: s.path}, &reply); err != nil {
		return nil, err
	}
	if rawjson.Array(reply["quotas"]) == nil {
		return nil, resource.Errorf(resource.Transient, "%s answered GET %s without a list of quotas", s.api.Title(), s.path)
	}
	listed := map[string]values{}
	if len(reply.InUse("quotas_links")) == 0 {
		for _, project := range projects {
			listed[project] = defaults
		}
	}
	for _, entry := range rest.Get[[]rest.Attributes](reply, "quotas") {
		if entry.Text("project_id") == "" {
			return nil, resource.Errorf(resource.Transient, "an entry in %s's listing of quotas has no project", s.api.Title())
		}
		limits := maps.Clone(defaults) // Octavia lists a limit that the project does not set as null
		maps.Copy(limits, numbers(entry))
		listed[entry.Text("project_id")] = limits
	}
	return listed, nil
}

// readEach returns the projects' parts, and reads those that are not listed side by side.
func (s service) readEach(ctx context.Context, session *rest.Session, projects []string, listed map[string]values, defaults values,
) ([]*resource.Object, error) {
	return rest.ForEachParent(projects, func(project string) ([]*resource.Object, error) {
		var err error
		limits := listed[project]
		if limits == nil {
			limits, err = s.call(ctx, session, s.request(http.MethodGet, project))
		}
		switch {
		case client.Status(err) == http.StatusBadRequest && strings.Contains(err.Error(), "is not a valid project"):
			return nil, nil // Nova has asked Keystone, which has lost it
		case err != nil:
			return nil, err
		}
		return []*resource.Object{s.object(project, limits, defaults)}, nil
	})
}

// call sends a request whose reply is a set of limits. A reply with none says nothing.
func (s service) call(ctx context.Context, session *rest.Session, r client.Request) (values, error) {
	var reply rest.Attributes
	if err := session.Do(ctx, r, &reply); err != nil {
		return nil, err
	}
	if s.key != "" {
		reply = rest.Get[rest.Attributes](reply, s.key)
	}
	limits := numbers(reply)
	if len(s.named(limits)) > 0 {
		return limits, nil
	}
	class := resource.Uncertain
	if r.Method == http.MethodGet {
		class = resource.Transient
	}
	return nil, resource.Errorf(class, "%s answered %s %s without any limits", s.api.Title(), r.Method, r.Path)
}

// numbers returns the attributes that are whole numbers. A service takes any negative one for no limit.
func numbers(a rest.Attributes) values {
	limits := values{}
	for name, raw := range a {
		var value *int
		if json.Unmarshal(raw, &value) == nil && value != nil {
			limits[name] = max(*value, -1)
		}
	}
	return limits
}

// named returns the limits that a manifest can state, under its names for them.
func (s service) named(limits values) map[string]int {
	manifestName := s.namer()
	named := make(map[string]int, len(limits))
	for apiName, value := range limits {
		if name := manifestName(apiName); name != "" {
			named[name] = value
		}
	}
	return named
}

// object is a project's part. The defaults may be nil.
func (s service) object(project string, limits, defaults values) *resource.Object {
	o := observed(s, project, s.named(limits), s.named(defaults))
	manifestName := s.namer()
	for _, apiName := range slices.Sorted(maps.Keys(defaults)) {
		if manifestName(apiName) == "" && limits[apiName] != defaults[apiName] {
			o.Unsupported = append(o.Unsupported, "limit "+apiName)
		}
	}
	return o
}
