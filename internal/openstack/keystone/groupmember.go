package keystone

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// GroupMember is the spec of one user's place in a group. Its ID is "group/user".
type GroupMember struct {
	Group resource.Ref `json:"group" ref:"Group,parent,dies" spec:"required,immutable" doc:"The group."`
	User  resource.Ref `json:"user" ref:"User,loose" spec:"required,immutable" doc:"The user."`
}

// GroupMemberKind defines GroupMember. Keystone has no listing of them, so they are read by their groups.
func GroupMemberKind() rest.Kind {
	return rest.Define(client.Identity, resource.Def[*GroupMember]{
		Doc:       "One of a group's members.",
		Ownership: resource.Part, Internal: true, PartOf: "members", OnDemand: true, CloudWide: true, Contained: true,
		Outputs:  func(m *GroupMember) resource.Values { return idOnceKnown(m, resource.PartID(m.Group.ID, m.User.ID)) },
		Duration: time.Second,
		Leaves: func(_ *GroupMember, parent any) bool {
			group, desired := parent.(*Group)
			return !desired || group.Members == nil
		},
		Summary: func(m *GroupMember) string { return "member " + partName(&m.User) },
		Export: func(m *GroupMember, d resource.Drafts, _ *resource.Object) error {
			if group := resource.DraftOf[Group](d, m.Group); group != nil {
				group.Members = append(group.Members, m.User)
			}
			return nil
		},
	}, rest.ByParent(
		rest.Driver{ListUnder: listMembers, Create: createMember, Delete: deleteUnlessOwn(memberPath)},
		rest.OwnIDs[Group](directory[Group]{groups()}.list, nil),
	))
}

func memberPath(id string) string {
	group, user := resource.SplitPartID(id)
	return groups().At(group) + "/" + users().At(user)
}

func member(s *rest.Session, group, user string) *resource.Object {
	o := &resource.Object{ID: resource.PartID(group, user), Spec: &GroupMember{Group: resource.Ref{ID: group}, User: resource.Ref{ID: user}}}
	if isOwnUser(s, user) {
		o.Occupied = "that member is " + ownUser + ", from whom it takes no role; list the user in members, or take them out by hand"
	}
	return o
}

// listMembers asks each of the groups whose members one request for all cannot show. One that is gone has none.
func listMembers(ctx context.Context, s *rest.Session, groupIDs []string) ([]*resource.Object, error) {
	known := map[string][]string{}
	if len(groupIDs) >= minGroupsForBatch {
		known = membersWithRoles(ctx, s)
	}
	return rest.ForEachParent(groupIDs, func(group string) (members []*resource.Object, err error) {
		userIDs := known[group]
		if userIDs == nil {
			entries, err := s.IdentifiedEntries(ctx, identityRequest(http.MethodGet, groups().At(group)+"/users"), "users")
			if err != nil && !client.IsNotFound(err) {
				return nil, err
			}
			for _, a := range entries {
				userIDs = append(userIDs, a.Text("id"))
			}
		}
		for _, user := range resource.WithoutRepeats(userIDs) {
			members = append(members, member(s, group, user))
		}
		return members, nil
	})
}

// minGroupsForBatch is the number of groups from which one costly request is better than a cheap one for each.
const minGroupsForBatch = 40

// membersWithRoles returns the members of every group in the cloud that has a role on some project or domain. Keystone expands
// each such role to all the members, and names the membership in a link. If that fails, as it does while any LDAP server is
// down, each group is asked instead.
func membersWithRoles(ctx context.Context, s *rest.Session) map[string][]string {
	r := identityRequest(http.MethodGet, assignmentsPath)
	r.Query = url.Values{"effective": {"true"}}
	members := map[string][]string{}
	entries, err := s.Entries(ctx, r, assignmentsPath)
	if err != nil {
		return members
	}
	for _, a := range entries {
		link := strings.Split(rest.Get[rest.Attributes](a, "links").Text("membership"), "/")
		if end := link[max(0, len(link)-4):]; len(end) == 4 && end[0] == "groups" && end[2] == "users" {
			members[end[1]] = append(members[end[1]], idUnder(a, "user"))
		}
	}
	return members
}

func createMember(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	m := w.Spec.(*GroupMember)
	o := member(s, m.Group.ID, m.User.ID)
	return o, s.Do(ctx, identityRequest(http.MethodPut, memberPath(o.ID)), nil)
}
