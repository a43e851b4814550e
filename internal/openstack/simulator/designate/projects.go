package designate

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// projectOf is the project that a call is made for, which an admin can name in a header.
func projectOf(q *core.Call) string {
	other := q.Header.Get("X-Auth-Sudo-Project-Id")
	if other == "" {
		return q.Caller.ID
	}
	q.NeedsAdmin("use_sudo")
	return other
}

func isForAllProjects(q *core.Call) bool {
	if q.Header.Get("X-Auth-All-Projects") != "true" {
		return false
	}
	q.NeedsAdmin("all_tenants")
	return true
}

func sees(q *core.Call, r *core.Record) bool { return isForAllProjects(q) || r.Project == projectOf(q) }

// visible returns the records of a collection that a call is shown.
func (s *Service) visible(q *core.Call, collection string) []*core.Record {
	if isForAllProjects(q) {
		return s.All(collection)
	}
	return s.Where(collection, "project", projectOf(q))
}
