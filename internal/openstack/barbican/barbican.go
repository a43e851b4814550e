// Package barbican has the kinds of OpenStack's key manager. It writes secrets, and never reads one's payload.
package barbican

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// collection is one of Barbican's. Its entries have no "id", but a URL that ends with it.
type collection struct {
	path, urlAttribute string
}

func secrets() collection    { return collection{"secrets", "secret_ref"} }
func containers() collection { return collection{"containers", "container_ref"} }

// IDOf returns the ID in the URL by which other services name a secret or a container. An empty URL has none.
func IDOf(reference string) string {
	if reference == "" {
		return ""
	}
	return path.Base(reference)
}

func request(method, path string, body any) client.Request {
	return client.Request{Service: client.KeyManager, Method: method, Path: path, Body: body}
}

func (c collection) at(id string) string { return c.path + "/" + url.PathEscape(id) }

// list asks for the largest page that Barbican gives by default. Its own choice is ten entries.
func (c collection) list(ctx context.Context, s *rest.Session, query url.Values) ([]rest.Attributes, error) {
	r := request(http.MethodGet, c.path, nil)
	r.Query = query
	r.Query.Set("limit", "100")
	entries, err := s.Entries(ctx, r, c.path)
	for _, a := range entries {
		if a.Text(c.urlAttribute) == "" {
			return nil, resource.Errorf(resource.Transient, "an entry in Barbican's listing of %s has no %s", c.path, c.urlAttribute)
		}
	}
	return entries, explainRefusal(err)
}

// call sends a request whose reply names one entry.
func (c collection) call(ctx context.Context, s *rest.Session, r client.Request) (rest.Attributes, error) {
	var reply rest.Attributes
	if err := s.Do(ctx, r, &reply); err != nil {
		return nil, err
	}
	if reply.Text(c.urlAttribute) != "" {
		return reply, nil
	}
	class := resource.Uncertain
	if r.Method == http.MethodGet {
		class = resource.Transient
	}
	return nil, resource.Errorf(class, "Barbican answered %s %s without a %s", r.Method, r.Path, c.urlAttribute)
}

func (c collection) get(ctx context.Context, s *rest.Session, id string) (rest.Attributes, error) {
	return c.call(ctx, s, request(http.MethodGet, c.at(id), nil))
}

// explainRefusal names the role that Barbican's older policy asks of members.
func explainRefusal(err error) error {
	if client.Status(err) == http.StatusForbidden {
		return client.Restricted(fmt.Errorf("%w; the user may need the role creator", resource.AsClause(err)))
	}
	return err
}
