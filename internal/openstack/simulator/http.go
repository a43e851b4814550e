package simulator

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	logLimit     = 100_000 // requests
	logBodyLimit = 1 << 20 // bytes
)

// interceptor is what stands between the clients and the services.
type interceptor struct {
	mu   sync.Mutex
	hook func(*Request, func() *Reply) *Reply
	log  []Request
}

// SetHook has hook answer every request; forward gives the cloud's own answer, and a nil reply drops the connection.
// Hooks run concurrently, and outside the cloud's lock. A nil hook restores plain forwarding.
func (c *Cloud) SetHook(hook func(r *Request, forward func() *Reply) *Reply) {
	c.interceptor.mu.Lock()
	defer c.interceptor.mu.Unlock()
	c.interceptor.hook = hook
}

// Hook returns what SetHook was last given, so that another hook can be laid over it.
func (c *Cloud) Hook() func(r *Request, forward func() *Reply) *Reply {
	c.interceptor.mu.Lock()
	defer c.interceptor.mu.Unlock()
	return c.interceptor.hook
}

// Requests are those that arrived over HTTP since the last reset, oldest first. The log keeps the newest 100,000, and
// no body over 1 MiB.
func (c *Cloud) Requests() []Request {
	c.interceptor.mu.Lock()
	defer c.interceptor.mu.Unlock()
	return slices.Clone(c.interceptor.log)
}

// ResetRequests empties the log.
func (c *Cloud) ResetRequests() {
	c.interceptor.mu.Lock()
	defer c.interceptor.mu.Unlock()
	c.interceptor.log = nil
}

func (t *interceptor) record(r Request) {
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

	c.interceptor.mu.Lock()
	hook := c.interceptor.hook
	if !c.state.Options.NoRequestLog {
		c.interceptor.record(*r)
	}
	c.interceptor.mu.Unlock()

	time.Sleep(c.state.Options.Latency)
	forward := func() *Reply {
		defer c.state.Lock()()
		return c.state.Answer(r, nil)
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
