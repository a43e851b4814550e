package keystone

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// osgitops takes nothing from a user that it is logged in with, in any of its clouds, since it could not give it back. Whatever
// that user rests on is Occupied, so no plan deletes it. This file finds what that is.

const ownUser = "the user that osgitops is logged in with"

func isOwnUser(s *rest.Session, id string) bool { return slices.Contains(s.OwnUsers(), id) }

// ownGroups returns the IDs of the groups that such a user is in. The user of another installation is not found, and is in none.
func ownGroups(ctx context.Context, s *rest.Session) (map[string]bool, error) {
	own := map[string]bool{}
	for _, user := range s.OwnUsers() {
		entries, err := s.Entries(ctx, identityRequest(http.MethodGet, users().At(user)+"/groups"), "groups")
		if err != nil && (user == s.UserID || !client.IsNotFound(err)) {
			return nil, err
		}
		for _, a := range entries {
			own[a.Text("id")] = true
		}
	}
	return own, nil
}

// ownRoles returns the IDs of the roles that such a user has anywhere: directly, through a group, or implied by another.
func ownRoles(ctx context.Context, s *rest.Session) (map[string]bool, error) {
	held := map[string]bool{}
	for _, user := range s.OwnUsers() {
		r := identityRequest(http.MethodGet, assignmentsPath)
		r.Query = url.Values{"effective": {"true"}, "user.id": {user}}
		entries, err := s.Entries(ctx, r, assignmentsPath)
		if err != nil && (user == s.UserID || !client.IsNotFound(err)) {
			return nil, err
		}
		for _, a := range entries {
			held[idUnder(a, "role")] = true
		}
	}
	return held, nil
}

// deleteUnlessOwn returns a Delete of the path that an object has. The object was read just before, so this also catches one that
// the user has come to rest on since the plan was made.
func deleteUnlessOwn(path func(id string) string) func(context.Context, *rest.Session, *resource.Object) error {
	return func(ctx context.Context, s *rest.Session, o *resource.Object) error {
		if o.Occupied != "" {
			return errors.New(o.Occupied)
		}
		return s.Do(ctx, identityRequest(http.MethodDelete, path(o.ID)), nil)
	}
}
