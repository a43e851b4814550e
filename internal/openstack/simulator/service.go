package simulator

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// service is one API: where it lives, how it words errors, and its routes.
type service struct {
	name        string
	catalogType string
	endpoint    string // the catalog's path
	prefix      string // of every route; in both, {project} stands for the project's ID
	versions    func(q *call) (int, any)
	errorBody   func(*refusal) any
	routes      []route

	// Microversions, for services that have them.
	major, maxMinor int
}

type handler func(q *call) (status int, body any)

type route struct {
	method   string
	segments []string
	handle   handler
}

// on adds a route such as "PUT /routers/*/tags", where each star is an argument of the call.
func (s *service) on(pattern string, handle handler) {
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

// call is a request on its way through a service.
type call struct {
	*Request
	caller *project
	root   string // the URL that Path is below
	args   []string
	minor  int         // the microversion
	header http.Header // of the reply
}

func (q *call) isAdmin() bool { return q.caller.name == "admin" }

func (q *call) owns(r *record) bool { return q.isAdmin() || r.project == q.caller.id }

// decode parses the body into a value of the given shape.
func (q *call) decode(into any) {
	if err := json.Unmarshal(q.Body, into); err != nil {
		refuse(400, "MalformedRequestBody", "Malformed request body")
	}
}

func (q *call) json() (body object) {
	q.decode(&body)
	return body
}

// wrapped is the object under the body's key.
func (q *call) wrapped(key string) object {
	inner := obj(q.json()[key])
	if inner == nil {
		refuse(400, "HTTPBadRequest", "Unable to find '%s' in request body", key)
	}
	return inner
}

// refusal is an API error. Handlers raise it with refuse, before they change anything, and attempt catches it: nearly
// every line of a handler is a check, and returning errors would double their length.
type refusal struct {
	status  int
	kind    string // Neutron's exception type
	message string
}

func refuse(status int, kind, format string, args ...any) {
	panic(&refusal{status, kind, fmt.Sprintf(format, args...)})
}

// reject is refuse for the services whose errors have no type.
func reject(status int, format string, args ...any) { refuse(status, "", format, args...) }

func attempt(do func()) (refused *refusal) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case *refusal:
			refused = caught
		default:
			panic(caught)
		}
	}()
	do()
	return nil
}

// answer serves a request as the given project's user or, given none, as its token's.
func (c *Cloud) answer(r *Request, as *project) *Reply {
	s := c.services[r.Service]
	if s == nil {
		return &Reply{404, http.Header{"Content-Type": {"text/html"}}, []byte("<h1>Not Found</h1>")}
	}
	q := &call{Request: r, caller: as, root: c.URL(r.Service), header: http.Header{}}
	q.header.Set("X-Openstack-Request-Id", "req-"+newID())
	reply := &Reply{Header: q.header}
	var body any
	if refused := attempt(func() { reply.Status, body = c.dispatch(s, q) }); refused != nil {
		reply.Status, body = refused.status, s.errorBody(refused)
		if refused.status == 401 { // from the middleware that all services share
			body = keystoneError(refused)
		}
	}
	if body != nil {
		reply.Body = encode(body)
	}
	return reply
}

func (c *Cloud) dispatch(s *service, q *call) (int, any) {
	path := strings.TrimSuffix(q.Path, "/")
	if root, _, _ := strings.Cut(s.prefix, "/{"); q.Method == http.MethodGet && (path == "" || path == root) {
		return s.versions(q)
	}
	if q.caller == nil && (s.name != Identity || q.Method != http.MethodPost) {
		q.caller = c.authenticate(q.Header.Get("X-Auth-Token")).project
	}
	if s.maxMinor > 0 {
		s.negotiate(q)
	}
	prefix := s.prefix
	if q.caller != nil {
		prefix = q.caller.expand(prefix)
	}
	if s.name == LoadBalancer {
		path = strings.Replace(path, "/v2.0/", "/v2/", 1)
	}
	if rest, ok := strings.CutPrefix(path, prefix+"/"); ok {
		segments, known := strings.Split(rest, "/"), false
		for _, r := range s.routes {
			if q.args, ok = r.match(segments); ok && r.method == q.Method {
				c.checkStorable(q)
				return r.handle(q)
			}
			known = known || ok
		}
		if known {
			refuse(405, "HTTPMethodNotAllowed", "The method %s is not allowed for this resource.", q.Method)
		}
	}
	panic(&refusal{404, "HTTPNotFound", "The resource could not be found."})
}

// negotiate settles the call's microversion.
func (s *service) negotiate(q *call) {
	asked, ok := strings.CutPrefix(q.Header.Get("OpenStack-API-Version"), s.name+" ")
	if !ok {
		asked = ""
		if s.name == Compute {
			asked = q.Header.Get("X-OpenStack-Nova-API-Version")
		}
	}
	lowest := map[string]int{Compute: 1}[s.name]
	switch asked {
	case "":
		q.minor = lowest
	case "latest":
		q.minor = s.maxMinor
	default:
		var major int
		if _, err := fmt.Sscanf(asked, "%d.%d", &major, &q.minor); err != nil {
			reject(400, "API Version String %s is of invalid format. Must be of format MajorNum.MinorNum.", asked)
		}
		if major != s.major || q.minor < lowest || q.minor > s.maxMinor {
			reject(406, "Version %s is not supported by the API. Minimum is %d.%d and maximum is %[2]d.%[4]d.", asked, s.major, lowest, s.maxMinor)
		}
	}
	q.header.Set("OpenStack-API-Version", fmt.Sprintf("%s %d.%d", s.name, s.major, q.minor))
}

// page cuts one page from records, which are in the listing's order, and gives the query for the next if there is one.
func (c *Cloud) page(q *call, records []*record) (page []*record, next string) {
	limit := c.options.PageSize
	if text := q.Query.Get("limit"); text != "" {
		asked, err := strconv.Atoi(text)
		if err != nil || asked < 0 {
			refuse(400, "BadRequest", "Limit must be an integer 0 or greater and not '%s'", text)
		}
		if asked > 0 {
			limit = min(limit, asked)
		}
	}
	// As in the real services, a full page has a link even when it is the last.
	if len(records) < limit {
		return records, ""
	}
	query := cloneQuery(q.Query)
	query.Set("limit", strconv.Itoa(limit))
	query.Set("marker", records[limit-1].id)
	if last := records[limit-1]; last.table == c.tables["keypairs"] {
		query.Set("marker", last.str("name"))
	}
	return records[:limit], q.Path + "?" + query.Encode()
}

// listing is one page of records under key, with the link to the next.
func (c *Cloud) listing(q *call, key string, records []*record, view func(*record) object) (int, any) {
	page, next := c.page(q, records)
	body := object{key: each(page, view)}
	links := []any{}
	if next != "" {
		links = append(links, object{"rel": "next", "href": q.root + next})
	}
	if q.Service == Network && len(page) > 0 { // even on the first page, so a link is no sign of more
		links = append(links, object{"rel": "previous", "href": q.root + q.Path + "?page_reverse=True&marker=" + page[0].id})
	}
	if len(links) > 0 || q.Service == LoadBalancer {
		body[key+"_links"] = links
	}
	return 200, body
}

func versionEntry(q *call, id, path string) object {
	return object{"id": id, "status": "CURRENT", "links": []any{object{"rel": "self", "href": q.root + path}}}
}
