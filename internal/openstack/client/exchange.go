package client

import (
	"context"
	"net/http"
)

// Reply is a successful answer as it came, for an API that speaks in headers and statuses, as Swift does.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Repeated says that an earlier attempt at this write may have taken effect.
	Repeated bool
}

// Exchange is Do for a reply that is no JSON object. An error of read says that the reply is not the service's, and counts
// as a failed attempt.
func (c *Client) Exchange(ctx context.Context, req Request, read func(Reply) error) error {
	k := &call{Request: req}
	k.read = func(r reply) error {
		return read(Reply{Status: r.status, Header: r.header, Body: r.body, Repeated: k.uncertain != nil})
	}
	return c.run(ctx, k)
}

// Describe reads what a service says of itself at a path beside its versions, such as Swift's "info".
func (c *Client) Describe(ctx context.Context, service Service, path string, out any) error {
	read := func(r reply) error { return decode(r, out) }
	return c.run(ctx, &call{Request: Request{Service: service, Path: path}, discovery: true, read: read})
}

// URL returns the address of a path, which is as in a Request.
func (c *Client) URL(ctx context.Context, service Service, path string) (string, error) {
	l, err := c.login(ctx)
	if err != nil {
		return "", err
	}
	e := l.endpoints[service]
	return e.versioned + path, e.err
}
