package rest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Service holds the habits that all collections of one OpenStack service share.
type Service struct {
	Type client.Service
	// Foreign reports whether an object belongs to another project than the session's.
	Foreign func(s *Session, a Attributes) bool
	// Status is the attribute with an object's status, and Deleted lists those of an object that is only remembered.
	Status  string
	Deleted []string
	// Marker is where objects carry the ownership marker, unless their collection says otherwise.
	Marker *Carrier
	// Selects says that a listing can be narrowed to some attributes and some IDs, and must be narrowed to the project for an admin.
	Selects bool
	// Bulk says that one call can make several objects.
	Bulk bool
	// TagsApart says that tags are written by a call of their own.
	TagsApart bool
	// CheckEmpty, if set, may fail a whole listing that has nothing of the project's, as one that hides objects would look the same.
	CheckEmpty func(ctx context.Context, s *Session) error
}

// Collection is the driver of any REST collection whose spec is S. Fields with an `api` tag need no code.
type Collection[S any] struct {
	Service Service
	// Path is the collection's. One is the key around one object in a body, if there is any, and Many the key around a listing.
	// Many is One with an "s", unless it is given.
	Path, One, Many string
	// Detail says that whole objects are listed at Path/detail.
	Detail bool
	// Prefer is the microversion that reads ask for, and Version the one that writes need.
	Prefer, Version string
	// Query narrows a listing.
	Query func(s *Session) url.Values
	// ListFor changes a listing's request to be for another project, or for all if it is given none. It is for a service that
	// takes one project at a time.
	ListFor func(r *client.Request, project string)
	// Header is sent with every call.
	Header map[string]string
	// Shared says that other projects' objects can be looked up, so that an admin's listing is not narrowed to the project.
	Shared bool
	// Extension is one that the collection needs, and Role one that a member may need. Without it the collection is unavailable.
	Extension, Role string
	// States says what each status means. Any other is Stalled. With no States, every object is Ready.
	States map[resource.State][]string
	// Async says that the reply to a write tells too little, so that the object is read again.
	Async  bool
	Marker *Carrier

	// Extra lists the attributes that Read, or another kind, uses besides those of the tags.
	Extra []string
	// Unsupported lists the attributes that matter, and for which the spec has no field. `export` tells of those that are set.
	Unsupported []string
	// Watch lists the settings that can stop or divert traffic.
	Watch []Watch
	// Read and Write map what the tags cannot. ReadMore follows Read, and may send further requests.
	Read     func(a Attributes, spec *S, o *resource.Object)
	ReadMore func(ctx context.Context, s *Session, a Attributes, o *resource.Object) error
	Write    func(w resource.Write, spec *S, body map[string]any)
}

// Define returns the kind of the collection's objects. The collection does whatever the given driver leaves out.
func (c Collection[S]) Define(def resource.Def[*S], d Driver) Kind {
	if d.List == nil {
		d.List = c.List
	}
	if d.Get == nil {
		d.Get = c.Get
	}
	if d.Create == nil {
		d.Create = c.Create
	}
	if d.Update == nil {
		d.Update = c.Update
	}
	if d.Delete == nil {
		d.Delete = c.Delete
	}
	if c.Service.Selects {
		d.Poll = c.poll
	}
	if c.Service.Bulk {
		d.CreateAll = c.createAll
	}
	def.Settings = append(def.Settings, WatchedNames(c.Watch)...)
	return Define(c.Service.Type, def, d)
}

// At returns the path of one object.
func (c Collection[S]) At(id string) string { return c.Path + "/" + url.PathEscape(id) }

func (c Collection[S]) many() string { return cmp.Or(c.Many, c.One+"s") }

// Request returns a request with a body that is wrapped as the collection's objects are. A nil body is none.
func (c Collection[S]) Request(method, path string, body map[string]any) client.Request {
	r := client.Request{Service: c.Service.Type, Method: method, Path: path, Header: c.Header}
	if body == nil {
		r.Prefer = c.Prefer
		return r
	}
	r.Body, r.Version = body, c.Version
	if c.One != "" {
		r.Body = map[string]any{c.One: body}
	}
	return r
}

// Entries lists the collection as the API gives it. A filter may be nil.
func (c Collection[S]) Entries(ctx context.Context, s *Session, filter url.Values) ([]Attributes, error) {
	r := c.Request(http.MethodGet, c.Path, nil)
	if c.Detail {
		r.Path += "/detail"
	}
	r.Query = c.query(s)
	maps.Copy(r.Query, filter)
	list := s.IdentifiedEntries
	if c.Service.Selects && s.Admin && !c.Shared {
		list = s.EntriesInReach
	}
	entries, err := list(ctx, r, c.many())
	if err == nil && c.ListFor != nil {
		entries, err = s.withOtherProjects(ctx, entries, r, c.many(), c.ListFor)
	}
	if err != nil {
		return nil, c.explainRefusal(ctx, s, err)
	}
	own := func(a Attributes) bool { return !c.Service.Foreign(s, a) }
	if c.Service.CheckEmpty != nil && len(filter) == 0 && !slices.ContainsFunc(entries, own) {
		err = c.Service.CheckEmpty(ctx, s)
	}
	return entries, err
}

func (c Collection[S]) query(s *Session) url.Values {
	query := url.Values{}
	if c.Query != nil {
		maps.Copy(query, c.Query(s))
	}
	if !c.Service.Selects {
		return query
	}
	common := []string{"id", "name", "description", "tags", "project_id", "tenant_id", "created_at", "status"}
	query["fields"] = slices.Concat(common, c.Extra, c.Unsupported, apiNames(reflect.TypeFor[S]()))
	return query
}

// Entry reads one object as the API gives it.
func (c Collection[S]) Entry(ctx context.Context, s *Session, id string) (Attributes, error) {
	return s.One(ctx, c.Request(http.MethodGet, c.At(id), nil), c.One)
}

// Object decodes an entry with no further request. It returns nil for one that is only remembered as deleted.
func (c Collection[S]) Object(s *Session, a Attributes) *resource.Object {
	status := a.Text(c.Service.Status)
	if slices.Contains(c.Service.Deleted, status) {
		return nil
	}
	spec := new(S)
	a.Decode(spec)
	o := &resource.Object{
		ID: a.Text("id"), Name: a.Text("name"), Spec: spec, Created: a.Time("created_at"), Foreign: c.Service.Foreign(s, a),
		State: c.state(status), Status: status, Unsupported: a.InUse(c.Unsupported...), Unusual: a.Unusual(c.Watch),
	}
	if carrier := c.carrier(); carrier != nil {
		carrier.read(s, a, o)
	}
	if _, ok := o.Spec.(resource.Placeable); ok {
		s.Place(o, cmp.Or(a.Text("project_id"), a.Text("tenant_id")), len(a.InUse("shared", "router:external")) > 0)
	}
	if c.Read != nil {
		c.Read(a, spec, o)
	}
	return o
}

func (c Collection[S]) carrier() *Carrier { return cmp.Or(c.Marker, c.Service.Marker) }

func (c Collection[S]) state(status string) resource.State {
	if c.States == nil {
		return resource.Ready
	}
	for state, statuses := range c.States {
		if slices.Contains(statuses, status) {
			return state
		}
	}
	return resource.Stalled
}

// Objects decodes entries in full, and leaves out those that are deleted.
func (c Collection[S]) Objects(ctx context.Context, s *Session, entries ...Attributes) ([]*resource.Object, error) {
	objects := make([]*resource.Object, 0, len(entries))
	for _, a := range entries {
		o := c.Object(s, a)
		if o == nil {
			continue
		}
		if c.ReadMore != nil {
			if err := c.ReadMore(ctx, s, a, o); err != nil {
				return nil, err
			}
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// List returns every object of the collection.
func (c Collection[S]) List(ctx context.Context, s *Session) ([]*resource.Object, error) {
	return c.filter(ctx, s, nil)
}

func (c Collection[S]) filter(ctx context.Context, s *Session, filter url.Values) ([]*resource.Object, error) {
	entries, err := c.Entries(ctx, s, filter)
	if err != nil {
		return nil, err
	}
	return c.Objects(ctx, s, entries...)
}

// MaxFilterIDs keeps a listing's URL under the 8 KiB that proxies allow.
const MaxFilterIDs = 100

func (c Collection[S]) poll(ctx context.Context, s *Session, ids []string) ([]*resource.Object, error) {
	if len(ids) > MaxFilterIDs {
		return c.List(ctx, s)
	}
	return c.filter(ctx, s, url.Values{"id": ids})
}

// Call sends a request whose reply is one object of the collection.
func (c Collection[S]) Call(ctx context.Context, s *Session, r client.Request) (*resource.Object, error) {
	a, err := s.One(ctx, r, c.One)
	if err != nil {
		return nil, err
	}
	objects, err := c.Objects(ctx, s, a)
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

// Get reads one object.
func (c Collection[S]) Get(ctx context.Context, s *Session, id string) (*resource.Object, error) {
	return c.Call(ctx, s, c.Request(http.MethodGet, c.At(id), nil))
}

// Body returns all the attributes that a write sends.
func (c Collection[S]) Body(s *Session, w resource.Write) map[string]any {
	body := Body(w)
	if project := resource.ProjectOf(w.Spec); project != nil && w.Object == nil {
		body["project_id"] = project.ID
	}
	w.Marker = s.stampedForProject(w)
	if carrier := c.carrier(); carrier != nil {
		carrier.write(s, w, body)
	}
	if c.Write != nil {
		c.Write(w, w.Spec.(*S), body)
	}
	return body
}

// Create makes an object. Where tags are written apart, the executor then sees that they differ, and calls Update.
func (c Collection[S]) Create(ctx context.Context, s *Session, w resource.Write) (*resource.Object, error) {
	return c.Post(ctx, s, w, c.Body(s, w))
}

// Post is Create with a body that the caller has built.
func (c Collection[S]) Post(ctx context.Context, s *Session, w resource.Write, body map[string]any) (*resource.Object, error) {
	r := c.Request(http.MethodPost, c.Path, body)
	if !c.Async {
		return c.Call(ctx, s, r)
	}
	reply, err := s.One(ctx, r, c.One)
	return JustCreated(reply, w, err)
}

// JustCreated stands for an object whose create gives too little of it, so that it is read again.
func JustCreated(reply Attributes, w resource.Write, err error) (*resource.Object, error) {
	if err != nil {
		return nil, err
	}
	if reply.Text("id") == "" {
		return nil, resource.Errorf(resource.Uncertain, "the reply to the create has no ID")
	}
	return &resource.Object{ID: reply.Text("id"), Spec: resource.Clone(w.Spec), Marker: w.Marker, State: resource.Busy}, nil
}

func (c Collection[S]) createAll(ctx context.Context, s *Session, writes []resource.Write) ([]*resource.Object, error) {
	bodies := make([]map[string]any, len(writes))
	for i, w := range writes {
		bodies[i] = c.Body(s, w)
	}
	var reply Attributes
	r := client.Request{Service: c.Service.Type, Method: http.MethodPost, Path: c.Path, Body: map[string]any{c.many(): bodies}}
	if err := s.Do(ctx, r, &reply); err != nil {
		return nil, err
	}
	made := Get[[]Attributes](reply, c.many())
	if len(made) != len(writes) {
		return nil, resource.Errorf(resource.Uncertain, "%s answered a request for %d %s with %d", c.Service.Type.Title(), len(writes), c.Path, len(made))
	}
	return c.Objects(ctx, s, made...)
}

// Update sends the marker last, so that it never says that a spec was applied before it is.
func (c Collection[S]) Update(ctx context.Context, s *Session, w resource.Write) (*resource.Object, error) {
	if c.Service.TagsApart && w.Changes("tags") {
		if err := c.putTags(ctx, s, w); err != nil {
			return nil, err
		}
	}
	return c.Put(ctx, s, w.Object.ID, c.Body(s, w))
}

func (c Collection[S]) putTags(ctx context.Context, s *Session, w resource.Write) error {
	tags := append([]string{}, metaOf(w.Spec).Tags...)
	if err := resource.CheckTags(tags); err != nil { // someone else may have added the other
		return err
	}
	return c.Send(ctx, s, http.MethodPut, c.At(w.Object.ID)+"/tags", map[string]any{"tags": tags})
}

// Put changes attributes, if there are any. It returns the changed object, or nil if that must be read again.
func (c Collection[S]) Put(ctx context.Context, s *Session, id string, body map[string]any) (*resource.Object, error) {
	r := c.Request(http.MethodPut, c.At(id), body)
	switch {
	case len(body) == 0:
		return nil, nil
	case c.Async:
		return nil, s.Do(ctx, r, nil)
	}
	return c.Call(ctx, s, r)
}

// Delete starts an object's deletion.
func (c Collection[S]) Delete(ctx context.Context, s *Session, o *resource.Object) error {
	return c.Send(ctx, s, http.MethodDelete, c.At(o.ID), nil)
}

// Send makes any other call to the collection's service, with the body as it is, and drops the reply.
func (c Collection[S]) Send(ctx context.Context, s *Session, method, path string, body any) error {
	return s.Do(ctx, client.Request{Service: c.Service.Type, Method: method, Path: path, Body: body, Header: c.Header}, nil)
}
