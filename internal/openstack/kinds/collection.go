package kinds

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

func novaRequest(method, path string, body any) client.Request {
	return client.Request{Service: client.Compute, Method: method, Path: path, Body: body}
}

func cinderRequest(method, path string, body any) client.Request {
	return client.Request{Service: client.Volume, Method: method, Path: path, Body: body}
}

// listIdentified is session.list for a collection whose entries must all have IDs.
func listIdentified(ctx context.Context, s *session, r client.Request, key string) ([]attributes, error) {
	entries, err := s.list(ctx, r, key)
	if err == nil && slices.ContainsFunc(entries, func(a attributes) bool { return a.text("id") == "" }) {
		return nil, resource.Errorf(resource.Transient, "an entry in %s's listing of %s has no ID", r.Service.Title(), key)
	}
	return entries, err
}

func byID(entries []attributes) map[string]attributes {
	index := make(map[string]attributes, len(entries))
	for _, a := range entries {
		index[a.text("id")] = a
	}
	return index
}

// objectWithID returns the object with that ID, or nil.
func objectWithID(objects []*resource.Object, id string) *resource.Object {
	if i := slices.IndexFunc(objects, func(o *resource.Object) bool { return o.ID == id }); i >= 0 {
		return objects[i]
	}
	return nil
}

func eachObject(s *session, entries []attributes, read func(*session, attributes) *resource.Object) []*resource.Object {
	objects := make([]*resource.Object, len(entries))
	for i, a := range entries {
		objects[i] = read(s, a)
	}
	return objects
}

// single sends a request whose reply holds one object under key. A reply without it says nothing of the object.
func single(ctx context.Context, s *session, r client.Request, key string) (attributes, error) {
	var reply attributes
	if err := s.Do(ctx, r, &reply); err != nil {
		return nil, err
	}
	a := attribute[attributes](reply, key)
	if len(a) > 0 {
		return a, nil
	}
	class := resource.Uncertain
	if r.Method == http.MethodGet {
		class = resource.Transient
	}
	return nil, resource.Errorf(class, "the %s service answered %s %s without the %s", r.Service, r.Method, r.Path, key)
}

func oneObject(ctx context.Context, s *session, r client.Request, key string, read func(*session, attributes) *resource.Object) (*resource.Object, error) {
	a, err := single(ctx, s, r, key)
	if err != nil {
		return nil, err
	}
	return read(s, a), nil
}

// justCreated stands for an object whose create gives too little of it, so that it is read again.
func justCreated(reply attributes, w resource.Write, err error) (*resource.Object, error) {
	if err != nil {
		return nil, err
	}
	if reply.text("id") == "" {
		return nil, resource.Errorf(resource.Uncertain, "the reply to the create has no ID")
	}
	return &resource.Object{ID: reply.text("id"), Spec: resource.Clone(w.Spec), Marker: w.Marker, State: resource.Busy}, nil
}

// isOthers reports whether an object's project, which not every API shows, is another than the token's.
func isOthers(s *session, project string) bool { return project != "" && project != s.ProjectID }

// neverUpdated is part of the drivers of kinds that have no field to change and no marker to write.
type neverUpdated struct{}

func (neverUpdated) update(_ context.Context, _ *session, w resource.Write) (*resource.Object, error) {
	if len(w.Fields) > 0 {
		return nil, errors.New("OpenStack cannot change it in place")
	}
	return w.Object, nil
}

// readOnly is part of the drivers of ReadOnly kinds, which the planner never writes.
type readOnly struct{ neverUpdated }

var errReadOnly = errors.New("objects of this kind are only read")

func (readOnly) create(context.Context, *session, resource.Write) (*resource.Object, error) {
	return nil, errReadOnly
}

func (readOnly) delete(context.Context, *session, *resource.Object) error { return errReadOnly }
