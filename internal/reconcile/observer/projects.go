package observer

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// WithProjects returns base with the listings of projects, where Complete would read those. They decide what else is listed.
func (o Observer) WithProjects(ctx context.Context, base *resource.Snapshot, desired []*resource.Resource, records resource.Records, also ...resource.Scope) *resource.Snapshot {
	isProject := func(kind *resource.Kind) bool { return kind.Name == resource.ProjectKind }
	return o.list(ctx, base, isProject, desired, records, also)
}

// Widened returns base with more projects in a cloud's reach, and without the listings that did not cover them.
func (o Observer) Widened(base *resource.Snapshot, cloud string, projects []string) *resource.Snapshot {
	login := base.Projects[cloud]
	reach := slices.Concat(base.Reach[cloud], projects)
	reach = slices.DeleteFunc(reach, func(id string) bool { return id == login.ID })
	slices.Sort(reach)
	reach = slices.Compact(reach)
	if len(reach) == len(base.Reach[cloud]) {
		return base
	}
	s := new(*base)
	s.Reach = map[string][]string{}
	maps.Copy(s.Reach, base.Reach)
	s.Reach[cloud] = reach
	if login.ID == "" { // the login was refused, and every listing says so
		return s
	}
	s.Listings = maps.Clone(base.Listings)
	maps.DeleteFunc(s.Listings, func(scope resource.Scope, _ resource.Listing) bool {
		return scope.Cloud == cloud && scope.Kind != resource.ProjectKind
	})
	return s
}

// CloudsOf returns the clouds, each with the reach and the reuse of a snapshot, and told of all the logins there.
func (o Observer) CloudsOf(snapshot *resource.Snapshot) map[string]resource.Cloud {
	clouds := maps.Clone(o.Clouds)
	var users []string
	for _, login := range snapshot.Projects {
		users = append(users, login.UserID)
	}
	for name, cloud := range clouds {
		if guard, ok := cloud.(resource.LoginGuard); ok {
			cloud = guard.Sparing(users)
			clouds[name] = cloud
		}
		if reuser, ok := cloud.(resource.Reuser); ok {
			cloud = reuser.Reusing(snapshot.ReuseFor)
			clouds[name] = cloud
		}
		if reacher, ok := cloud.(resource.Reacher); ok {
			clouds[name] = reacher.Reaching(snapshot.Reach[name])
		}
	}
	return clouds
}

var errNoLongerAdmin = errors.New("the state names other projects, whose objects only an admin can see; give the credentials the role admin again")

// failUnreached fails the listings that must cover other projects, if the credentials cannot see into those.
func (o Observer) failUnreached(s *resource.Snapshot) {
	for scope := range s.Listings {
		login := s.Projects[scope.Cloud]
		if len(s.Reach[scope.Cloud]) > 0 && login.ID != "" && !login.Admin && o.Kinds.Kind(scope.Kind).TakesProject() {
			s.Listings[scope] = resource.Listing{Err: errNoLongerAdmin}
		}
	}
}
