package swift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	versioningHeader = "X-Versions-Enabled"
	entryPrefix      = "X-Container-Meta-"
	longest          = 256 // bytes of a name, or of an entry's value
)

// find gives the container that a call names, or nil.
func (s *Service) find(q *core.Call) *core.Record {
	checkAccount(q)
	for r := range s.Unsorted("containers", "name", q.Args[1]) {
		if r.Project == q.Caller.ID {
			return r
		}
	}
	return nil
}

func (s *Service) container(q *core.Call) *core.Record {
	r := s.find(q)
	if r == nil {
		core.Reject(404, "The resource could not be found.")
	}
	return r
}

func (s *Service) containerRoutes() {
	s.On("PUT /v1/*/*", s.putContainer)
	s.On("POST /v1/*/*", func(q *core.Call) (int, any) {
		r := s.container(q)
		r.Set(object{"headers": s.withSettings(q, attr.Obj(r.Fields["headers"]))})
		return 204, nil
	})
	s.On("HEAD /v1/*/*", func(q *core.Call) (int, any) {
		describe(q, s.container(q))
		return 204, nil
	})
	s.On("GET /v1/*/*", func(q *core.Call) (int, any) {
		r := s.container(q)
		describe(q, r)
		names := slices.Sorted(maps.Keys(attr.Obj(r.Hidden["objects"])))
		if q.Query.Has("versions") {
			names = slices.Sorted(maps.Keys(attr.Merged(attr.Obj(r.Hidden["objects"]), attr.Obj(r.Hidden["versioned"]))))
		}
		return 200, attr.Each(names, func(name string) object { return object{"name": name} })
	})
	s.On("DELETE /v1/*/*", func(q *core.Call) (int, any) {
		r := s.container(q)
		if len(attr.Obj(r.Hidden["versioned"])) > 0 {
			core.Reject(409, "Delete all versions before deleting container.")
		}
		if len(attr.Obj(r.Hidden["objects"])) > 0 {
			core.Reject(409, "There was a conflict when trying to complete your request.")
		}
		r.Remove()
		return 204, nil
	})
}

// putContainer succeeds for one that exists too, and then changes it.
func (s *Service) putContainer(q *core.Call) (int, any) {
	r := s.find(q)
	if len(q.Args[1]) > longest {
		core.Reject(400, "Container name length of %d longer than %d", len(q.Args[1]), longest)
	}
	if policy := cmp.Or(q.Header.Get("X-Storage-Policy"), defaultPolicy); !strings.EqualFold(policy, defaultPolicy) {
		core.Reject(400, "Invalid X-Storage-Policy '%s'", policy)
	}
	if r != nil {
		r.Set(object{"headers": s.withSettings(q, attr.Obj(r.Fields["headers"]))})
		return 202, nil
	}
	now := time.Now()
	headers := object{"X-Storage-Policy": defaultPolicy, "X-Timestamp": fmt.Sprintf("%d.%05d", now.Unix(), now.Nanosecond()/10_000)}
	s.Draft("containers", q.Caller.ID, object{"name": q.Args[1], "headers": s.withSettings(q, headers)}).Save()
	return 201, nil
}

// withSettings returns a container's headers as a call leaves them. Those that Swift does not know are dropped in silence.
func (s *Service) withSettings(q *core.Call, stored object) object {
	headers := attr.Merged(stored)
	for name := range q.Header {
		value := q.Header.Get(name)
		if rest, removes := strings.CutPrefix(name, "X-Remove-"); removes {
			name, value = "X-"+rest, ""
		}
		switch {
		case name == versioningHeader && !s.Lacks(Versioning):
			value = map[bool]string{true: "True", false: "False"}[strings.EqualFold(value, "true")]
		case name == "X-Container-Read", name == "X-Container-Write":
			checkACL(name, value)
		case strings.HasPrefix(name, entryPrefix):
			s.checkEntry(name, value)
		default:
			continue
		}
		headers[name] = value
		if value == "" {
			delete(headers, name)
		}
	}
	return headers
}

func checkACL(name, acl string) {
	for entry := range strings.SplitSeq(acl, ",") {
		designator, _, hasColon := strings.Cut(entry, ":")
		switch {
		case !hasColon || !strings.HasPrefix(designator, "."):
		case designator != ".r":
			core.Reject(400, "Unknown designator '%s' in ACL: '%s'", designator, entry)
		case name == "X-Container-Write":
			core.Reject(400, "Referrers not allowed in write ACL: '%s'", entry)
		}
	}
}

func (s *Service) checkEntry(name, value string) {
	if len(value) > longest {
		core.Reject(400, "Metadata value longer than %d: %s", longest, name)
	}
	isQuota := name == entryPrefix+"Quota-Bytes" || name == entryPrefix+"Quota-Count"
	if isQuota && !s.Lacks(Quotas) && strings.Trim(value, "0123456789") != "" {
		core.Reject(400, "Invalid quota.")
	}
}

func describe(q *core.Call, r *core.Record) {
	for name, value := range attr.Obj(r.Fields["headers"]) {
		q.ReplyHeader.Set(name, attr.Str(value))
	}
	q.ReplyHeader.Set("X-Container-Object-Count", strconv.Itoa(len(attr.Obj(r.Hidden["objects"]))))
	q.ReplyHeader.Set("X-Container-Bytes-Used", "0")
}

// objectRoutes keep the names of a container's objects, and under "versioned" the ID of the one version that each may have.
func (s *Service) objectRoutes() {
	s.On("PUT /v1/*/*/*", func(q *core.Call) (int, any) {
		r, name := s.container(q), q.Args[2]
		headers, objects := attr.Obj(r.Fields["headers"]), attr.Merged(attr.Obj(r.Hidden["objects"]), object{name: true})
		most, err := strconv.Atoi(attr.Str(headers[entryPrefix+"Quota-Count"]))
		if err == nil && !s.Lacks(Quotas) && len(objects) > most {
			core.Reject(413, "Upload exceeds quota.")
		}
		r.Hidden["objects"] = objects
		if headers[versioningHeader] == "True" {
			version := attr.NewHexID()
			r.Hidden["versioned"] = attr.Merged(attr.Obj(r.Hidden["versioned"]), object{name: version})
			q.ReplyHeader.Set("X-Object-Version-Id", version)
		}
		return 201, nil
	})
	s.On("DELETE /v1/*/*/*", func(q *core.Call) (int, any) {
		r, name := s.container(q), q.Args[2]
		delete(attr.Obj(r.Hidden["objects"]), name)
		if attr.Obj(r.Hidden["versioned"])[name] == q.Query.Get("version-id") {
			delete(attr.Obj(r.Hidden["versioned"]), name)
		}
		return 204, nil
	})
}
