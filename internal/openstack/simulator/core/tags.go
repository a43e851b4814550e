package core

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// TagRoutes serves the tags of the objects at a path such as "/ports/*", as Neutron and Nova do. readable and writable
// find the object or refuse; store checks and saves its new tags.
func (s *Service) TagRoutes(path string, readable, writable func(*Call) *Record, store func(r *Record, tags any)) {
	write := func(status int, change func(q *Call, old []any) any) Handler {
		return func(q *Call) (int, any) {
			r := writable(q)
			store(r, change(q, attr.List(r.Fields["tags"])))
			if status != 200 {
				return status, nil
			}
			return status, attr.Pick(r.Fields, "tags")
		}
	}
	s.On("GET "+path+"/tags", func(q *Call) (int, any) { return 200, attr.Pick(readable(q).Fields, "tags") })
	s.On("PUT "+path+"/tags", write(200, func(q *Call, _ []any) any { return q.JSON()["tags"] }))
	s.On("DELETE "+path+"/tags", write(204, func(*Call, []any) any { return []any{} }))
	s.On("PUT "+path+"/tags/*", write(201, func(q *Call, old []any) any { return attr.SortedSet(append(slices.Clone(old), q.Args[1])) }))
	s.On("DELETE "+path+"/tags/*", write(204, func(q *Call, old []any) any { return WithoutTag(old, q.Args[1]) }))
}

// WithoutTag is a copy of the tags that lacks one, which they must have had.
func WithoutTag(tags []any, tag string) []any {
	if !slices.Contains(tags, any(tag)) {
		Refuse(404, "TagNotFound", "Tag %s could not be found.", tag)
	}
	return slices.DeleteFunc(slices.Clone(tags), func(old any) bool { return old == tag })
}
