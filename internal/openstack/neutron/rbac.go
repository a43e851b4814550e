package neutron

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron shares objects of several kinds through one collection of RBAC policies. This file reads and writes that collection,
// and sharing.go has a kind of part for each kind of object.

const rbacExtension = "rbac-policies"

func rbacPolicies() rest.Collection[rest.Grant] {
	return rest.Collection[rest.Grant]{
		Service: rest.Service{Type: client.Network, Foreign: isForeign},
		Path:    "rbac-policies", One: "rbac_policy", Many: "rbac_policies", Extension: rbacExtension,
	}
}

func accessIn(policy rest.Attributes) rest.Access {
	project := resource.Ref{ID: policy.Text("target_tenant")}
	return rest.Access{Parent: policy.Text("object_id"), Grant: rest.Grant{Project: project, Action: policy.Text("action")}}
}

func accessAmong(policies []rest.Attributes, parents []string) (list []rest.Access) {
	for _, policy := range policies {
		if a := accessIn(policy); slices.Contains(parents, a.Parent) {
			list = append(list, a)
		}
	}
	return list
}

// readAllPolicies uses the one listing that every kind shares.
func readAllPolicies(ctx context.Context, s *rest.Session, parents []string) ([]rest.Access, error) {
	policies, err := rbacPolicies().Entries(ctx, s, nil)
	return accessAmong(policies, parents), err
}

func policiesOf(ctx context.Context, s *rest.Session, id string) ([]rest.Attributes, error) {
	return rbacPolicies().Entries(ctx, s, url.Values{"object_id": {id}})
}

// readSomePolicies spares an admin the whole cloud's policies after each write.
func readSomePolicies(ctx context.Context, s *rest.Session, parents []string) ([]rest.Access, error) {
	return rest.ForEachParent(parents, func(parent string) ([]rest.Access, error) {
		policies, err := policiesOf(ctx, s, parent)
		return accessAmong(policies, []string{parent}), err
	})
}

func policyRequest(objectType string, a rest.Access) client.Request {
	policy := map[string]any{"object_type": objectType, "object_id": a.Parent, "action": a.Action, "target_tenant": a.Project.ID}
	return rbacPolicies().Request(http.MethodPost, rbacPolicies().Path, policy)
}

// rbacType is what differs between the kinds of objects that can be shared.
type rbacType struct {
	// name is Neutron's object_type.
	name string
	// users are the collections whose objects can keep a policy from being deleted.
	users []string
}

func (t rbacType) add(ctx context.Context, s *rest.Session, a rest.Access) error {
	err := s.Do(ctx, policyRequest(t.name, a), nil)
	if says(err, "DuplicateRbacPolicy") && !s.Admin {
		return fmt.Errorf("%w; if an admin made that policy, Neutron hides it from members, so ask for it to be deleted", resource.AsClause(err))
	}
	return err
}

func (t rbacType) remove(ctx context.Context, s *rest.Session, a rest.Access) error {
	policies, err := policiesOf(ctx, s, a.Parent)
	i := slices.IndexFunc(policies, func(policy rest.Attributes) bool { return accessIn(policy).ID() == a.ID() })
	if err != nil || i < 0 {
		return err
	}
	err = rbacPolicies().Send(ctx, s, http.MethodDelete, rbacPolicies().At(policies[i].Text("id")), nil)
	switch {
	case !says(err, "RbacPolicyInUse"):
		return err
	case a.Project.ID == rest.EveryProject:
		return resource.Errorf(resource.Waiting, "it stays open while a project that has no entry uses it; add that project to sharedWith: %w", err)
	}
	return resource.Errorf(resource.Waiting, "the project %s still uses it%s, and keeps its access until it stops", a.Project.ID, t.describeUsers(ctx, s, a))
}

// maxUsersShown is the most objects that a message names.
const maxUsersShown = 5

// describeUsers names the objects of the grant's project that refer to what is shared, as far as the credentials are shown them.
func (t rbacType) describeUsers(ctx context.Context, s *rest.Session, a rest.Access) string {
	collections := t.users
	if a.Action == rest.AsExternal {
		collections = []string{"routers"}
	}
	var users []string
	for _, path := range collections {
		r := client.Request{Service: client.Network, Path: path, Query: url.Values{"project_id": {a.Project.ID}}}
		entries, _ := s.Entries(ctx, r, strings.ReplaceAll(path, "-", "_")) // the refusal is the news, with or without names
		for _, entry := range entries {
			if mentions(entry, a.Parent) {
				what := strings.ReplaceAll(strings.TrimSuffix(path, "s"), "-", " ")
				users = append(users, what+" "+cmp.Or(entry.Text("name"), entry.Text("id")))
			}
		}
	}
	slices.Sort(users)
	switch {
	case len(users) == 0:
		return ""
	case len(users) > maxUsersShown:
		users = append(users[:maxUsersShown], "and more")
	}
	return " (" + strings.Join(users, ", ") + ")"
}

func mentions(entry rest.Attributes, id string) bool {
	for _, value := range entry {
		if bytes.Contains(value, []byte(id)) {
			return true
		}
	}
	return false
}

// readNetworkAccess gives the RBAC policies that open a network to single projects, under keys such as "access_as_shared/ID".
// Those for every project are the fields shared and external, which the manifest decides.
func readNetworkAccess(ctx context.Context, s *rest.Session, old resource.Write) (map[string]string, error) {
	has, err := s.HasExtension(ctx, rbacExtension)
	if err != nil || !has {
		return nil, err
	}
	list, err := readSomePolicies(ctx, s, []string{old.Object.ID})
	if err != nil {
		return nil, err
	}
	entries := map[string]string{}
	for _, a := range list {
		if a.Project.ID != rest.EveryProject {
			entries[a.Key()] = ""
		}
	}
	return entries, nil
}

func grantNetworkAccess(ctx context.Context, s *rest.Session, replacement *resource.Object, entries map[string]string) error {
	for _, key := range rest.NamesUnder(entries, "") {
		action, project, _ := strings.Cut(key, "/")
		a := rest.Access{Parent: replacement.ID, Grant: rest.Grant{Project: resource.Ref{ID: project}, Action: action}}
		if err := rest.SendGrant(ctx, s, policyRequest("network", a)); err != nil {
			return err
		}
	}
	return nil
}
