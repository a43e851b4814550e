// Package heat simulates stacks that exist. It runs no template: a stack is made by adopting objects, as Heat can do it too,
// and is then only read.
package heat

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "orchestration"

// Service is Heat.
type Service struct{ *core.Service }

// Register adds Heat to the cloud.
func Register(c *core.Cloud) {
	s := &Service{c.Register(&core.Service{Name: Name, CatalogType: "orchestration", Endpoint: "/v1/{project}", Prefix: "/v1/{project}"})}
	s.ErrorBody = func(r *core.Refusal) any {
		return object{"code": r.Status, "title": http.StatusText(r.Status), "error": object{"type": r.Kind, "message": r.Message}}
	}
	s.Versions = func(q *core.Call) (int, any) {
		return 300, object{"versions": []any{core.VersionEntry(q, "v1.0", "/v1/")}}
	}
	s.NewTable("stacks", core.Census{Exemption: "the program makes no stacks"})
	s.On("GET /stacks", s.list)
	s.On("POST /stacks", s.create)
	for _, document := range []string{"template", "environment"} {
		s.On("GET /stacks/*/*/"+document, func(q *core.Call) (int, any) { return 200, s.find(q).Hidden[document] })
	}
	s.On("GET /stacks/*/*/resources", s.resources)
}

// list shows an administrator the stacks of all projects.
func (s *Service) list(q *core.Call) (int, any) {
	stacks := []object{}
	for _, r := range s.All("stacks") {
		isOther := func(filter, value string) bool { return q.Query.Has(filter) && q.Query.Get(filter) != value }
		isHidden := !q.Owns(r) || r.Str("parent") != "" && !q.Flag("show_nested")
		if isHidden || isOther("id", r.ID) || isOther("name", r.Str("stack_name")) || isOther("tenant", r.Project) {
			continue
		}
		view := maps.Clone(r.Fields)
		if q.IsAdmin() {
			view["project"] = r.Project
		}
		stacks = append(stacks, view)
	}
	return 200, object{"stacks": stacks}
}

func (s *Service) create(q *core.Call) (int, any) {
	body := q.JSON()
	name, data := attr.Str(body["stack_name"]), attr.Obj(body["adopt_stack_data"])
	if name == "" || data == nil {
		core.Refuse(400, "StackValidationFailed", "The simulator needs stack_name and adopt_stack_data.")
	}
	for _, r := range s.Where("stacks", "project", q.Caller.ID) {
		if r.Str("stack_name") == name {
			core.Refuse(409, "StackExists", "The Stack (%s) already exists.", name)
		}
	}
	return 201, object{"stack": object{"id": s.adopt(q, name, nil, data).ID}}
}

// adopt stores a stack from the data that abandoning one gives. A resource that has resources itself is a nested stack.
// Beyond Heat's data, a resource may have required_by, which Heat would work out from the template.
func (s *Service) adopt(q *core.Call, name string, parent any, data object) *core.Record {
	status := func(of object) string {
		return cmp.Or(attr.Str(of["action"]), "CREATE") + "_" + cmp.Or(attr.Str(of["status"]), "COMPLETE")
	}
	stack := s.Draft("stacks", q.Caller.ID, object{"stack_name": name, "stack_status": status(data), "parent": parent})
	resources, definitions := []any{}, attr.Obj(data["resources"])
	for _, key := range slices.Sorted(maps.Keys(definitions)) {
		given := attr.Obj(definitions[key])
		resource := object{
			"resource_name": key, "resource_type": given["type"], "physical_resource_id": attr.Str(given["resource_id"]),
			"resource_status": status(given), "required_by": append([]any{}, attr.List(given["required_by"])...),
		}
		if given["resources"] != nil {
			resource["physical_resource_id"] = s.adopt(q, name+"-"+key, stack.ID, given).ID
		}
		resources = append(resources, resource)
	}
	stack.Hidden["resources"] = resources
	stack.Hidden["template"] = attr.Merged(object{"heat_template_version": "2021-04-16"}, attr.Obj(data["template"]))
	stack.Hidden["environment"] = attr.Merged(object{"resource_registry": object{"resources": object{}}}, attr.Obj(data["environment"]))
	stack.Save()
	return stack
}

func (s *Service) find(q *core.Call) *core.Record {
	r := s.Get("stacks", q.Args[1])
	if !q.Sees(r) || r.Str("stack_name") != q.Args[0] {
		core.Refuse(404, "EntityNotFound", "The Stack (%s) could not be found.", q.Args[0])
	}
	return r
}

func (s *Service) resources(q *core.Call) (int, any) {
	link := func(rel string, stack *core.Record) object {
		return object{"rel": rel, "href": q.Root + "/v1/" + stack.Project + "/stacks/" + url.PathEscape(stack.Str("stack_name")) + "/" + stack.ID}
	}
	stack, views := s.find(q), []object{}
	for _, resource := range attr.List(stack.Hidden["resources"]) {
		links := []object{link("stack", stack)}
		if nested := s.Get("stacks", attr.Str(attr.Obj(resource)["physical_resource_id"])); nested != nil {
			links = append(links, link("nested", nested))
		}
		views = append(views, attr.Merged(attr.Obj(resource), object{"links": links}))
	}
	return 200, object{"resources": views}
}
