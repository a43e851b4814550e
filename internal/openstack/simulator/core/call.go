package core

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// Request is one call to a service. A hook may change it before it forwards it.
type Request struct {
	Service string
	Method  string
	Path    string // below the service's root, with the version and no query: /v2.0/networks
	Query   url.Values
	Header  http.Header
	Body    []byte
}

// Writes says whether the request may change the cloud. Logging in does not.
func (r Request) Writes() bool {
	return !strings.HasSuffix(r.Path, "/auth/tokens") && r.Method != http.MethodGet && r.Method != http.MethodHead
}

// String is the request on one line, without its body.
func (r Request) String() string {
	return strings.TrimSuffix(r.Method+" "+r.Service+" "+r.Path+"?"+r.Query.Encode(), "?")
}

// Reply is the answer to a request. Its content type is JSON unless Header says otherwise.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Call is a request on its way through a service.
type Call struct {
	*Request
	Caller      *Project
	Root        string // the URL that Path is below
	Args        []string
	Minor       int         // the microversion
	ReplyHeader http.Header // of the reply
}

// IsAdmin reports whether the caller is the administrator, or has been given that role.
func (q *Call) IsAdmin() bool {
	return q.Caller.Roles == nil && q.Caller.Name == "admin" || slices.Contains(q.Caller.Roles, "admin")
}

// Owns reports whether the record is the caller's. All are the administrator's.
func (q *Call) Owns(r *Record) bool { return q.IsAdmin() || r.Project == q.Caller.ID }

// Sees reports whether there is such a record, and the caller may read it.
func (q *Call) Sees(r *Record) bool {
	return r != nil && (q.Owns(r) || r.Table.Visible != nil && r.Table.Visible(q, r))
}

// Flag reports whether a query parameter is "true", in any case.
func (q *Call) Flag(name string) bool { return equalsText(q.Query.Get(name), true) }

// Decode parses the body into a value of the given shape.
func (q *Call) Decode(into any) {
	if err := json.Unmarshal(q.Body, into); err != nil {
		Refuse(400, "MalformedRequestBody", "Malformed request body")
	}
}

// JSON is the body as an object.
func (q *Call) JSON() (body object) {
	q.Decode(&body)
	return body
}

// PeekJSON is JSON, but nil for a body that does not parse.
func (q *Call) PeekJSON() (body object) {
	_ = json.Unmarshal(q.Body, &body) // the handler refuses it
	return body
}

// Wrapped is the object under the body's key.
func (q *Call) Wrapped(key string) object {
	inner := attr.Obj(q.JSON()[key])
	if inner == nil {
		Refuse(400, "HTTPBadRequest", "Unable to find '%s' in request body", key)
	}
	return inner
}

// NeedsAdmin refuses a member, and names the policy rule.
func (q *Call) NeedsAdmin(rule string) {
	if !q.IsAdmin() {
		Reject(403, "Policy doesn't allow %s to be performed.", rule)
	}
}

// NeedsMicroversion hides a route from older clients.
func (q *Call) NeedsMicroversion(minor int) {
	if q.Minor < minor {
		Reject(404, "The resource could not be found.")
	}
}

// Refusal is an API error. Handlers raise it with Refuse, before they change anything, and Catch recovers it: nearly
// every line of a handler is a check, and returning errors would double their length.
type Refusal struct {
	Status  int
	Kind    string // Neutron's exception type
	Message string
}

// Refuse ends the call with an error.
func Refuse(status int, kind, format string, args ...any) {
	panic(&Refusal{status, kind, fmt.Sprintf(format, args...)})
}

// Reject is Refuse for the services whose errors have no type.
func Reject(status int, format string, args ...any) { Refuse(status, "", format, args...) }

// Catch runs do, and gives the refusal that ended it, if any.
func Catch(do func()) (refused *Refusal) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case *Refusal:
			refused = caught
		default:
			panic(caught)
		}
	}()
	do()
	return nil
}

func isFourBytes(r rune) bool { return r > 0xFFFF }

// HoldsFourBytes reports whether a value has such a character in a key or a text that a database would store as it is.
func HoldsFourBytes(v any) bool {
	for key, value := range attr.Obj(v) {
		if strings.HasSuffix(key, ":scheduler_hints") || key == "binding:profile" { // both are stored as escaped JSON
			continue
		}
		if HoldsFourBytes(key) || HoldsFourBytes(value) {
			return true
		}
	}
	return strings.ContainsFunc(attr.Str(v), isFourBytes) || slices.ContainsFunc(attr.List(v), HoldsFourBytes)
}

// Unstorable reports whether the call's body holds a character that the cloud's databases cannot store.
func (c *Cloud) Unstorable(q *Call) bool {
	if c.Options.FourByteText || q.Method == http.MethodGet {
		return false
	}
	var body any
	return json.Unmarshal(q.Body, &body) == nil && HoldsFourBytes(body)
}

// RefuseUnstorable answers 500 to such a body, as most services do.
func (c *Cloud) RefuseUnstorable(q *Call) {
	if c.Unstorable(q) {
		Refuse(500, "HTTPInternalServerError", "Request Failed: internal server error while processing your request.")
	}
}
