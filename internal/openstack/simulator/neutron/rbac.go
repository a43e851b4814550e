package neutron

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const (
	asShared     = "access_as_shared"
	asExternal   = "access_as_external"
	everyProject = "*"
	// externalToSome is hidden in a network that a policy has made external, and that has no policy for every project.
	externalToSome = "external to some"
)

// rbacType is a kind of object that can be shared.
type rbacType struct {
	title string
	// users are the collections whose objects keep a policy from being deleted.
	users []string
}

func rbacTypes() map[string]rbacType {
	return map[string]rbacType{
		"network":        {"Network", []string{"ports"}},
		"qos_policy":     {"QosPolicy", []string{"networks", "ports", "routers", "floatingips"}},
		"security_group": {"SecurityGroup", []string{"ports"}},
		"address_group":  {"AddressGroup", []string{"security_group_rules"}},
		"address_scope":  {"AddressScope", []string{"subnetpools"}},
		"subnetpool":     {"SubnetPool", []string{"subnets"}},
	}
}

// policiesOf gives an object's policies. Those for every project are kept as its fields shared and router:external, if it has them.
func (s *Service) policiesOf(r *core.Record, objectType string) (policies []object) {
	for _, policy := range s.Where("rbac_policies", "object_id", r.ID) {
		policies = append(policies, policy.Fields)
	}
	for _, action := range []string{asShared, asExternal} {
		if isOpenToAll(r, action) {
			policies = append(policies, object{
				"id": action + "." + r.ID, "project_id": r.Project,
				"object_type": objectType, "object_id": r.ID, "action": action, "target_tenant": everyProject,
			})
		}
	}
	return policies
}

func isOpenToAll(r *core.Record, action string) bool {
	if action == asExternal {
		return r.Fields["router:external"] == true && r.Hidden[externalToSome] == nil
	}
	return r.Fields["shared"] == true
}

// allows reports whether a policy lets a project take an action on an object.
func (s *Service) allows(r *core.Record, action, project string) bool {
	if isOpenToAll(r, action) {
		return true
	}
	for policy := range s.Unsorted("rbac_policies", "object_id", r.ID) {
		if target := policy.Str("target_tenant"); policy.Str("action") == action && (target == project || target == everyProject) {
			return true
		}
	}
	return false
}

// IsSharedWith reports whether a project that does not own an object may use it.
func (s *Service) IsSharedWith(r *core.Record, project string) bool {
	return s.allows(r, asShared, project)
}

func (s *Service) rbacRoutes() {
	s.NewTable("rbac_policies", core.Census{Exemption: "a policy is deleted with its object"}, "object_id")
	if s.Lacks("rbac-policies") {
		return
	}
	s.On("GET /rbac-policies", func(q *core.Call) (int, any) {
		policies := s.visiblePolicies(q)
		if id := q.Query.Get("object_id"); id != "" {
			policies = slices.DeleteFunc(policies, func(policy object) bool { return policy["object_id"] != id })
		}
		return 200, object{"rbac_policies": policies}
	})
	s.On("POST /rbac-policies", func(q *core.Call) (int, any) {
		return 201, object{"rbac_policy": s.addPolicy(q, q.Wrapped("rbac_policy"))}
	})
	s.On("DELETE /rbac-policies/*", func(q *core.Call) (int, any) {
		policies := s.visiblePolicies(q)
		i := slices.IndexFunc(policies, func(policy object) bool { return policy["id"] == q.Args[0] })
		if i < 0 {
			core.Refuse(404, "RbacPolicyNotFound", "RBAC policy of type unknown with ID %s not found", q.Args[0])
		}
		s.deletePolicy(policies[i])
		return 204, nil
	})
}

// visiblePolicies gives a member only those that the project made.
func (s *Service) visiblePolicies(q *core.Call) []object {
	policies := []object{}
	for objectType, t := range rbacTypes() {
		for r := range s.Store[s.byTitle[t.title].name].Records() {
			policies = append(policies, s.policiesOf(r, objectType)...)
		}
	}
	slices.SortFunc(policies, func(a, b object) int { return strings.Compare(attr.Str(a["id"]), attr.Str(b["id"])) })
	return slices.DeleteFunc(policies, func(policy object) bool { return !q.IsAdmin() && policy["project_id"] != q.Caller.ID })
}

func (s *Service) addPolicy(q *core.Call, in object) object {
	objectType, action, target := attr.Str(in["object_type"]), attr.Str(in["action"]), attr.Str(in["target_tenant"])
	t, known := rbacTypes()[objectType]
	if !known {
		invalidInput("'%s' is not a valid RBAC object type", objectType)
	}
	checkInput(target, schema.Text(1, 255))
	if action != asShared && (action != asExternal || objectType != "network") {
		core.Refuse(400, "InvalidActionForType", "Invalid action '%s' for object type '%s'.", action, objectType)
	}
	if target == everyProject {
		needsAdmin(q, "create_rbac_policy:target_tenant")
	}
	r := s.find(q, t.title, in["object_id"])
	if !q.Owns(r) {
		invalidInput("Only admins can manipulate policies on objects they do not own")
	}
	for _, other := range s.policiesOf(r, objectType) {
		if other["action"] == action && other["target_tenant"] == target {
			core.Refuse(409, "DuplicateRbacPolicy", "An RBAC policy already exists with those values.")
		}
	}
	if scope := s.Get("address_scopes", r.Fields["address_scope_id"]); scope != nil && !s.IsSharedWith(scope, target) {
		core.Refuse(409, "RbacPolicyInitError", "Failed to create RBAC policy on object %s because target project doesn't have access to associated address scope.", r.ID)
	}
	in["project_id"] = q.Caller.ID
	switch {
	case target == everyProject && action == asExternal:
		delete(r.Hidden, externalToSome)
		r.Set(object{"router:external": true})
	case target == everyProject && attr.Has(r.Fields, "shared"):
		r.Set(object{"shared": true})
	default:
		if action == asExternal && r.Fields["router:external"] != true {
			r.Hidden[externalToSome] = true
			r.Set(object{"router:external": true})
		}
		return s.Draft("rbac_policies", q.Caller.ID, in).Save().Fields
	}
	return attr.Merged(in, object{"id": action + "." + r.ID})
}

func (s *Service) deletePolicy(policy object) {
	objectType, action := attr.Str(policy["object_type"]), attr.Str(policy["action"])
	t := rbacTypes()[objectType]
	r := s.Get(s.byTitle[t.title].name, policy["object_id"])
	left := slices.DeleteFunc(s.policiesOf(r, objectType), func(other object) bool { return other["id"] == policy["id"] || other["action"] != action })
	if action == asExternal {
		t.users = []string{"routers"}
	}
	for _, project := range s.projectsUsing(r, t.users) {
		covers := func(p object) bool { return p["target_tenant"] == project || p["target_tenant"] == everyProject }
		if covers(policy) && !slices.ContainsFunc(left, covers) {
			core.Refuse(409, "RbacPolicyInUse", "RBAC policy on object %s cannot be removed because other objects depend on it.", r.ID)
		}
	}
	switch stored := s.Get("rbac_policies", policy["id"]); {
	case stored != nil:
		stored.Remove()
	case action == asShared:
		r.Set(object{"shared": false})
	default:
		r.Hidden[externalToSome] = true
	}
	if action == asExternal && len(left) == 0 {
		r.Set(object{"router:external": false})
		s.dropPolicies(r, asExternal)
	}
}

// projectsUsing gives the other projects that have an object which refers to r.
func (s *Service) projectsUsing(r *core.Record, collections []string) (projects []string) {
	for _, collection := range collections {
		for user := range s.Store[collection].Records() {
			if user.Project != r.Project && user.Project != "" && strings.Contains(string(attr.Encode(user.Table.View(user))), r.ID) {
				projects = append(projects, user.Project)
			}
		}
	}
	return projects
}

// dropPolicies removes the stored policies of an object that have one of the actions.
func (s *Service) dropPolicies(r *core.Record, actions ...string) {
	for _, policy := range s.Where("rbac_policies", "object_id", r.ID) {
		if slices.Contains(actions, policy.Str("action")) {
			policy.Remove()
		}
	}
	delete(r.Hidden, externalToSome)
}

// hasOwnPolicy reports whether an object is shared with a project by name.
func (s *Service) hasOwnPolicy(r *core.Record, project string) bool {
	return slices.ContainsFunc(s.Where("rbac_policies", "object_id", r.ID), func(policy *core.Record) bool {
		return policy.Str("action") == asShared && policy.Str("target_tenant") == project
	})
}
