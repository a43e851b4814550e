// Package barbican simulates secrets, their metadata, and containers.
package barbican

import (
	"maps"
	"net/http"
	"path"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "key-manager"

// The sizes of a page.
const defaultLimit, maxLimit = 10, 100

// Service is Barbican.
type Service struct{ *core.Service }

// Register adds Barbican to the cloud.
func Register(c *core.Cloud) *Service {
	s := &Service{c.Register(&core.Service{Name: Name, CatalogType: "key-manager", Prefix: "/v1"})}
	s.ErrorBody = func(r *core.Refusal) any {
		return object{"code": r.Status, "title": http.StatusText(r.Status), "description": r.Message}
	}
	s.Versions = func(q *core.Call) (int, any) {
		return 300, object{"versions": object{"values": []any{attr.Merged(core.VersionEntry(q, "v1", "/v1/"), object{"status": "stable"})}}}
	}
	s.addSecrets()
	s.addContainers()
	return s
}

// collection is secrets or containers. Their entries show a URL in place of an ID.
type collection struct {
	*Service
	table, path, urlField, title string
}

// serve adds the table, and the routes that list, read and delete.
func (c collection) serve(filters ...string) {
	t := c.NewTable(c.table, core.Census{Path: c.path + "?limit=100", Key: c.path})
	t.View = func(r *core.Record) object {
		view := attr.Merged(r.Fields, object{c.urlField: c.url(r)})
		delete(view, "id")
		return view
	}
	c.On("GET /"+c.path, func(q *core.Call) (int, any) {
		return 200, c.page(q, core.FilterBy(q, c.Where(c.table, "project", q.Caller.ID), filters...))
	})
	c.On("GET /"+c.path+"/*", func(q *core.Call) (int, any) { return 200, t.View(c.find(q, q.Args[0])) })
	c.On("DELETE /"+c.path+"/*", func(q *core.Call) (int, any) {
		c.find(q, q.Args[0]).Remove()
		return 204, nil
	})
}

func (c collection) url(r *core.Record) string {
	return c.URL + "/" + Name + "/v1/" + c.path + "/" + r.ID
}

// find does not hide that another project's entry exists.
func (c collection) find(q *core.Call, id string) *core.Record {
	r := c.Get(c.table, id)
	if r == nil {
		core.Reject(404, "%s not found.", c.title)
	}
	if !q.Owns(r) {
		core.Reject(403, "%s retrieval attempt not allowed - please review your user/project privileges", c.title)
	}
	return r
}

// named returns the entry that a URL names, if it is the project's.
func (c collection) named(project, url string) *core.Record {
	if r := c.Get(c.table, path.Base(url)); r != nil && r.Project == project && path.Base(path.Dir(url)) == c.path {
		return r
	}
	return nil
}

func (c collection) store(q *core.Call, fields, hidden object) (int, any) {
	now := attr.Now(attr.BareSeconds)
	r := c.Draft(c.table, q.Caller.ID, attr.Merged(fields, object{"status": "ACTIVE", "created": now, "updated": now}))
	r.Hidden = hidden
	return 201, object{c.urlField: c.url(r.Save())}
}

// page cuts by offset, and takes any number that makes no sense for one that does.
func (c collection) page(q *core.Call, records []*core.Record) object {
	offset, _ := strconv.Atoi(q.Query.Get("offset"))
	limit, err := strconv.Atoi(q.Query.Get("limit"))
	if err != nil {
		limit = defaultLimit
	}
	offset = min(max(offset, 0), len(records))
	limit = min(max(limit, 1), maxLimit, c.Options.PageSize)
	end := min(offset+limit, len(records))
	body := object{c.path: attr.Each(records[offset:end], c.Store[c.table].View), "total": len(records)}
	if end < len(records) {
		query := maps.Clone(q.Query)
		query.Set("offset", strconv.Itoa(end))
		query.Set("limit", strconv.Itoa(limit))
		body["next"] = q.Root + q.Path + "?" + query.Encode()
	}
	return body
}
