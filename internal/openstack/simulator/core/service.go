package core

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// Service is one API: where it lives, how it words errors, its routes and its collections.
type Service struct {
	*Cloud
	Store
	Name          string
	CatalogType   string
	Endpoint      string // the catalog's path
	Prefix        string // of every route; in both, {project} stands for the project's ID
	PrefixAlias   string // an older spelling of Prefix, if one still works
	Versions      Handler
	ErrorBody     func(*Refusal) any
	AnonymousPOST bool // a POST needs no token
	// ReadRules names, by collection, the policy that refuses a read under NeedsReader.
	ReadRules map[string]string
	// CheckText runs before each handler. It is RefuseUnstorable by default.
	CheckText func(*Call)

	// Microversions, for services that have them.
	Major, MinMinor, MaxMinor int

	routes []route
}

// Register adds a service. One that the cloud lacks keeps its collections, and answers no request.
func (c *Cloud) Register(s *Service) *Service {
	s.Cloud = c
	s.Store = Store{}
	if s.CheckText == nil {
		s.CheckText = c.RefuseUnstorable
	}
	if !c.Lacks(s.Name) && !c.Lacks(s.CatalogType) {
		c.Services[s.Name] = s
	}
	return s
}

// Handler answers a call. The body is sent as JSON, unless it is nil.
type Handler func(q *Call) (status int, body any)

type route struct {
	method   string
	segments []string
	handle   Handler
}

// On adds a route such as "PUT /routers/*/tags", where each star is an argument of the call.
func (s *Service) On(pattern string, handle Handler) {
	method, path, _ := strings.Cut(pattern, " /")
	s.routes = append(s.routes, route{method, strings.Split(path, "/"), handle})
}

func (r route) match(segments []string) (args []string, ok bool) {
	if len(segments) != len(r.segments) {
		return nil, false
	}
	for i, want := range r.segments {
		if want == "*" {
			args = append(args, segments[i])
		} else if want != segments[i] {
			return nil, false
		}
	}
	return args, true
}

// Answer serves a request as the given project's user or, given none, as its token's.
func (c *Cloud) Answer(r *Request, as *Project) *Reply {
	s := c.Services[r.Service]
	if s == nil {
		return &Reply{404, http.Header{"Content-Type": {"text/html"}}, []byte("<h1>Not Found</h1>")}
	}
	q := &Call{Request: r, Caller: as, Root: c.URL + "/" + r.Service, ReplyHeader: http.Header{}}
	q.ReplyHeader.Set("X-Openstack-Request-Id", "req-"+attr.NewID())
	reply := &Reply{Header: q.ReplyHeader}
	var body any
	if refused := Catch(func() { reply.Status, body = c.dispatch(s, q) }); refused != nil {
		reply.Status, body = refused.Status, s.ErrorBody(refused)
		if refused.Status == 401 { // from the middleware that all services share
			body = KeystoneError(refused)
		}
	}
	if body != nil {
		reply.Body = attr.Encode(body)
	}
	return reply
}

func (c *Cloud) dispatch(s *Service, q *Call) (int, any) {
	path := strings.TrimSuffix(q.Path, "/")
	root, _, _ := strings.Cut(s.Prefix, "/{")
	if q.Method == http.MethodGet && (path == "" || path == root) {
		return s.Versions(q)
	}
	if q.Caller == nil && (!s.AnonymousPOST || q.Method != http.MethodPost) {
		token := c.ValidToken(q.Header.Get("X-Auth-Token"))
		if token == nil || !token.Scoped {
			Unauthorized()
		}
		q.Caller = token.Project
		s.checkAccess(q)
	}
	if s.MaxMinor > 0 {
		s.negotiate(q)
	}
	prefix := s.Prefix
	if q.Caller != nil {
		prefix = q.Caller.Expand(prefix)
	}
	if s.PrefixAlias != "" {
		path = strings.Replace(path, s.PrefixAlias+"/", prefix+"/", 1)
	}
	if rest, ok := strings.CutPrefix(path, prefix+"/"); ok {
		segments, known := strings.Split(rest, "/"), false
		for _, r := range s.routes {
			q.Args, ok = r.match(segments)
			if ok && r.method == q.Method {
				s.CheckText(q)
				return r.handle(q)
			}
			known = known || ok
		}
		if known {
			Refuse(405, "HTTPMethodNotAllowed", "The method %s is not allowed for this resource.", q.Method)
		}
	}
	panic(&Refusal{Status: 404, Kind: "HTTPNotFound", Message: "The resource could not be found."})
}

// negotiate picks the call's microversion.
func (s *Service) negotiate(q *Call) {
	asked := strings.TrimPrefix(q.Header.Get("OpenStack-API-Version"), s.Name+" ")
	switch asked {
	case "":
		q.Minor = s.MinMinor
	case "latest":
		q.Minor = s.MaxMinor
	default:
		var major int
		if _, err := fmt.Sscanf(asked, "%d.%d", &major, &q.Minor); err != nil {
			Reject(400, "API Version String %s is of invalid format. Must be of format MajorNum.MinorNum.", asked)
		}
		if major != s.Major || q.Minor < s.MinMinor || q.Minor > s.MaxMinor {
			Reject(406, "Version %s is not supported by the API. Minimum is %d.%d and maximum is %[2]d.%[4]d.", asked, s.Major, s.MinMinor, s.MaxMinor)
		}
	}
	q.ReplyHeader.Set("OpenStack-API-Version", fmt.Sprintf("%s %d.%d", s.Name, s.Major, q.Minor))
}

// VersionEntry is an item of a version document.
func VersionEntry(q *Call, id, path string) object {
	return object{"id": id, "status": "CURRENT", "links": []any{object{"rel": "self", "href": q.Root + path}}}
}
