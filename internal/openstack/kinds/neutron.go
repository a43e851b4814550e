package kinds

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

var errNoExtension = errors.New("this cloud's Neutron lacks the extension")

// neutron is the driver of a Neutron collection whose spec is S. Fields with an `api` tag need no code.
type neutron[S any] struct {
	// path is the collection's, and one is the key of a single object in a body. The key of many has an "s" more.
	path, one string
	// extension is one that the collection needs.
	extension string
	// extra lists the attributes that read, or the kind's parts, use besides those of the tags.
	extra []string
	// beyond lists the attributes that matter, and for which the spec has no field.
	beyond []string
	// shared says that other projects' objects can be looked up, so that the kind narrows an admin's listing itself.
	shared bool
	// read and write map what the tags cannot.
	read  func(a attributes, spec *S, o *resource.Object)
	write func(w resource.Write, spec *S, body map[string]any)
}

func neutronCall(ctx context.Context, s *session, method, path string, body, out any) error {
	return s.Do(ctx, client.Request{Service: client.Network, Method: method, Path: path, Body: body}, out)
}

func (d neutron[S]) at(id string) string { return d.path + "/" + url.PathEscape(id) }

// entries lists the collection, narrowed by a filter if one is given.
func (d neutron[S]) entries(ctx context.Context, s *session, filter url.Values) ([]attributes, error) {
	query := url.Values{"fields": append([]string{"id", "name", "description", "tags", "project_id", "tenant_id", "created_at", "status"}, slices.Concat(d.extra, d.beyond)...)}
	for _, f := range resource.FieldsOf(reflect.TypeFor[S]()) {
		if name := apiName(reflect.TypeFor[S](), f); name != "" {
			query.Add("fields", name)
		}
	}
	for name, values := range filter {
		query[name] = values
	}
	if s.Admin && !d.shared {
		query.Set("project_id", s.ProjectID)
	}
	entries, err := listIdentified(ctx, s, client.Request{Service: client.Network, Path: d.path, Query: query}, d.one+"s")
	if client.Status(err) == http.StatusNotFound && d.extension != "" {
		if has, askErr := s.HasExtension(ctx, d.extension); askErr == nil && !has {
			return nil, fmt.Errorf("%w %q", errNoExtension, d.extension)
		}
	}
	return entries, err
}

// entry reads one object with all its attributes.
func (d neutron[S]) entry(ctx context.Context, s *session, id string) (attributes, error) {
	return single(ctx, s, client.Request{Service: client.Network, Method: http.MethodGet, Path: d.at(id)}, d.one)
}

// foreignTo reports whether an object belongs to another project than the session's.
func foreignTo(s *session, a attributes) bool {
	return a.text("project_id") != s.ProjectID && a.text("tenant_id") != s.ProjectID
}

func (d neutron[S]) object(s *session, a attributes) *resource.Object {
	spec := new(S)
	a.decode(spec)
	o := &resource.Object{ID: a.text("id"), Name: a.text("name"), Spec: spec, Created: a.time("created_at"), Status: a.text("status")}
	o.Foreign, o.Beyond = foreignTo(s, a), a.inUse(d.beyond...)
	o.Unusual = a.unusual(watches(reflect.TypeFor[S]().Name()))
	readMeta(a, spec, o)
	if d.read != nil {
		d.read(a, spec, o)
	}
	return o
}

func (d neutron[S]) objects(s *session, entries []attributes) []*resource.Object {
	objects := make([]*resource.Object, len(entries))
	for i, a := range entries {
		objects[i] = d.object(s, a)
	}
	return objects
}

func (d neutron[S]) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := d.entries(ctx, s, nil)
	return d.objects(s, entries), err
}

// maxFilterIDs keeps a listing's URL under the 8 KiB that proxies allow.
const maxFilterIDs = 100

func (d neutron[S]) poll(ctx context.Context, s *session, ids []string) ([]*resource.Object, error) {
	if len(ids) > maxFilterIDs {
		return d.list(ctx, s)
	}
	entries, err := d.entries(ctx, s, url.Values{"id": ids})
	return d.objects(s, entries), err
}

// call sends a request whose reply is one object of the collection.
func (d neutron[S]) call(ctx context.Context, s *session, method, path string, body any) (*resource.Object, error) {
	a, err := single(ctx, s, client.Request{Service: client.Network, Method: method, Path: path, Body: body}, d.one)
	if err != nil {
		return nil, err
	}
	return d.object(s, a), nil
}

func (d neutron[S]) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	return d.call(ctx, s, http.MethodGet, d.at(id), nil)
}

func (d neutron[S]) body(w resource.Write) map[string]any {
	attrs := body(w)
	writeMeta(w, attrs)
	if d.write != nil {
		d.write(w, w.Spec.(*S), attrs)
	}
	return attrs
}

// create sends no tags, as many clouds refuse them there. The executor sees that they differ, and calls update.
func (d neutron[S]) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	return d.call(ctx, s, http.MethodPost, d.path, map[string]any{d.one: d.body(w)})
}

func (d neutron[S]) createAll(ctx context.Context, s *session, writes []resource.Write) ([]*resource.Object, error) {
	bodies := make([]map[string]any, len(writes))
	for i, w := range writes {
		bodies[i] = d.body(w)
	}
	var reply attributes
	if err := neutronCall(ctx, s, http.MethodPost, d.path, map[string]any{d.one + "s": bodies}, &reply); err != nil {
		return nil, err
	}
	made := attribute[[]attributes](reply, d.one+"s")
	if len(made) != len(writes) {
		return nil, resource.Errorf(resource.Uncertain, "Neutron answered a request for %d %s with %d", len(writes), d.path, len(made))
	}
	return d.objects(s, made), nil
}

// update sends the marker last, so that it never says that a spec was applied before it is.
func (d neutron[S]) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	if changes(w, "tags") {
		if err := resource.CheckTags(metaOf(w.Spec).Tags); err != nil { // someone else may have added the other
			return nil, err
		}
		tags := map[string]any{"tags": append([]string{}, metaOf(w.Spec).Tags...)}
		if err := neutronCall(ctx, s, http.MethodPut, d.at(w.Object.ID)+"/tags", tags, nil); err != nil {
			return nil, err
		}
	}
	if attrs := d.body(w); len(attrs) > 0 {
		return d.call(ctx, s, http.MethodPut, d.at(w.Object.ID), map[string]any{d.one: attrs})
	}
	return nil, nil
}

func (d neutron[S]) delete(ctx context.Context, s *session, o *resource.Object) error {
	return neutronCall(ctx, s, http.MethodDelete, d.at(o.ID), nil, nil)
}

// omitDefaults takes out of a create's body the attributes that have these values. Members may not send some even
// then, and a cloud that lacks an attribute's extension refuses it.
func omitDefaults(w resource.Write, body, defaults map[string]any) {
	for name, value := range defaults {
		if w.Object == nil && reflect.DeepEqual(body[name], value) {
			delete(body, name)
		}
	}
}

// neutronSays reports whether Neutron refused a call with an error of that type, or with that phrase in its message.
func neutronSays(err error, phrase string) bool {
	e, ok := errors.AsType[*client.Error](err)
	return ok && (e.Type == phrase || strings.Contains(e.Message, phrase))
}

// neutronKind completes the definition of a kind whose spec is S.
func neutronKind[S any](k resource.Kind, d driver) kind {
	k.Spec, k.Service = reflect.TypeFor[S](), string(client.Network)
	k.Name = k.Spec.Name()
	return kind{k, d}
}
