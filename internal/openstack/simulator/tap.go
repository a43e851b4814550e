package simulator

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	logLimit     = 100_000 // requests
	logBodyLimit = 1 << 20 // bytes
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
	return r.Service != Identity && r.Method != http.MethodGet && r.Method != http.MethodHead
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

// tap is what stands between the clients and the services.
type tap struct {
	mu   sync.Mutex
	hook func(*Request, func() *Reply) *Reply
	log  []Request
}

// SetHook has hook answer every request; forward gives the cloud's own answer, and a nil reply drops the connection.
// Hooks run concurrently, and outside the cloud's lock. A nil hook restores plain forwarding.
func (c *Cloud) SetHook(hook func(r *Request, forward func() *Reply) *Reply) {
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	c.tap.hook = hook
}

// Requests are those that arrived over HTTP since the last reset, oldest first. The log keeps the newest 100,000, and
// no body over 1 MiB.
func (c *Cloud) Requests() []Request {
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	return slices.Clone(c.tap.log)
}

// ResetRequests empties the log.
func (c *Cloud) ResetRequests() {
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	c.tap.log = nil
}

func (t *tap) note(r Request) {
	r.Query, r.Header = maps.Clone(r.Query), r.Header.Clone()
	if len(r.Body) > logBodyLimit {
		r.Body = nil
	}
	if len(t.log) == logLimit {
		t.log = t.log[1:]
	}
	t.log = append(t.log, r)
}

// ServeHTTP answers for every service, each under its own name.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	body, err := io.ReadAll(in.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	name, path, _ := strings.Cut(strings.TrimPrefix(in.URL.Path, "/"), "/")
	r := &Request{Service: name, Method: in.Method, Path: "/" + path, Query: in.URL.Query(), Header: in.Header, Body: body}

	c.tap.mu.Lock()
	hook := c.tap.hook
	if !c.options.NoRequestLog {
		c.tap.note(*r)
	}
	c.tap.mu.Unlock()

	if c.options.Latency > 0 {
		select {
		case <-time.After(c.options.Latency):
		case <-c.closed:
			panic(http.ErrAbortHandler)
		}
	}
	forward := func() *Reply {
		defer c.lock()()
		return c.answer(r, nil)
	}
	if hook == nil {
		hook = func(_ *Request, forward func() *Reply) *Reply { return forward() }
	}
	reply := hook(r, forward)
	if reply == nil {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // a client that has gone is no concern of the cloud's
}
