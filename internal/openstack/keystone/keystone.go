// Package keystone has the kinds of OpenStack's identity service.
package keystone

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// service holds the habits of the collections that belong to the whole cloud.
func service() rest.Service {
	return rest.Service{
		Type: client.Identity, Marker: rest.InGlobalDescription(),
		Foreign: func(s *rest.Session, _ rest.Attributes) bool { return !s.Admin },
	}
}

// patch returns a collection's Update. Keystone takes a PATCH where the other services take a PUT.
func patch[S any](c rest.Collection[S]) func(context.Context, *rest.Session, resource.Write) (*resource.Object, error) {
	return func(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
		body := c.Body(s, w)
		if len(body) == 0 {
			return nil, nil
		}
		return c.Call(ctx, s, c.Request(http.MethodPatch, c.At(w.Object.ID), body))
	}
}

// needsAdmin refuses a member's manifest of a kind that only an admin can write.
func needsAdmin(view resource.View, kind string) error {
	if view.Project().Admin {
		return nil
	}
	return fmt.Errorf("only an admin can manage %s, and these credentials lack the role admin; "+
		"use an admin's, or look it up with existing", resource.WithArticle(resource.Lower(kind)))
}

// holdsName is the claim to a name that is unique within some scope. Keystone compares names in any case.
func holdsName(name *string, scope ...resource.Ref) []resource.Link {
	if name == nil {
		return nil
	}
	return []resource.Link{resource.Holds("name", append(scope, resource.Literal(strings.ToLower(*name)))...)}
}
