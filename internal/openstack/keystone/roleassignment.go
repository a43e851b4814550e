package keystone

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Grant says who has which role. It is an entry of a project's roles.
type Grant struct {
	Role      resource.Ref  `json:"role" ref:"Role" spec:"required,immutable" doc:"The role, such as member."`
	User      *resource.Ref `json:"user" ref:"User,loose" spec:"immutable" doc:"The user who has it. Give this or group."`
	Group     *resource.Ref `json:"group" ref:"Group,loose" spec:"immutable" doc:"The group whose members have it."`
	Inherited bool          `json:"inherited" spec:"always,immutable" doc:"Whether it holds in all the projects below, and not here."`
}

// RoleAssignment is the spec of one role that a user or a group has in one place. Its ID is its path in Keystone.
type RoleAssignment struct {
	Grant
	Project *resource.Ref `json:"project" ref:"Project,parent,dies" spec:"immutable" doc:"The project that it is for. Give this, domain or system."`
	Domain  *resource.Ref `json:"domain" ref:"Domain,parent,dies" spec:"immutable" doc:"The domain that it is for."`
	System  bool          `json:"system" spec:"always,immutable" doc:"Whether it is for the deployment as a whole."`
}

// RoleAssignmentKind defines RoleAssignment.
func RoleAssignmentKind() rest.Kind {
	return rest.Define(client.Identity, resource.Def[*RoleAssignment]{
		Doc: "A role that a user or a group has on a project, a domain or the system. Only admins can give one. " +
			"For a project with a manifest here, its roles field is shorter.",
		Ownership: resource.Part, PartOf: "roles", OnDemand: true, CloudWide: true, Contained: true,
		ListedBeside: []string{"User", "Group", "Role"}, // so that a plan can name those of a role that it takes away
		Duration:     time.Second,
		ListedWithin: "project", // Find then gets the recorded ones that the listing lacks
		Outputs:      func(a *RoleAssignment) resource.Values { return idOnceKnown(a, a.path()) },
		Leaves: func(_ *RoleAssignment, parent any) bool {
			project, desired := parent.(*Project)
			return !desired || project.Roles == nil
		},
		Preflight: (*RoleAssignment).preflight,
		Summary:   (*RoleAssignment).summary,
		Export:    (*RoleAssignment).export,
	}, rest.Driver{
		List: listAssignments, Find: findSystemAssignments, Get: getAssignment,
		Create: createAssignment, Delete: deleteUnlessOwn(func(id string) string { return id }),
	})
}

var (
	_ resource.Validator = (*Grant)(nil)
	_ resource.Validator = (*RoleAssignment)(nil)
)

// Validate implements resource.Validator.
func (g *Grant) Validate(errs *resource.FieldErrors) {
	if (g.User == nil) == (g.Group == nil) {
		errs.Add("", "a role is for one user or one group; give either user or group")
	}
}

// Validate implements resource.Validator.
func (a *RoleAssignment) Validate(errs *resource.FieldErrors) {
	a.Grant.Validate(errs)
	switch {
	case a.Project != nil && a.Domain != nil, a.System == (a.Project != nil || a.Domain != nil):
		errs.Add("", "a role assignment is for one place; give one of project, domain and system: true")
	case a.System && a.Inherited:
		errs.Add("inherited", "no project inherits from the system; give a domain or a project, or take inherited out")
	}
}

// roleParts returns the assignments that a project's roles stand for.
func (p *Project) roleParts(r *resource.Resource) (parts []*resource.Resource) {
	for _, grant := range p.Roles {
		parts = append(parts, r.Part("RoleAssignment", ":"+grant.words(), &RoleAssignment{Grant: resource.Clone(grant), Project: new(r.Ref())}))
	}
	return parts
}

func (g *Grant) words() string {
	role := partName(&g.Role)
	if g.Inherited {
		role = "inherited " + role
	}
	if g.User != nil {
		return role + " for user " + partName(g.User)
	}
	return role + " for group " + partName(g.Group)
}

func (a *RoleAssignment) summary() string {
	switch {
	case a.Project != nil:
		return a.words() + " on project " + partName(a.Project)
	case a.Domain != nil:
		return a.words() + " on domain " + partName(a.Domain)
	}
	return a.words() + " on the system"
}

// preflight keeps the role that this one is to succeed from going, if Keystone would refuse this one.
func (a *RoleAssignment) preflight(_ resource.Change[*RoleAssignment], _ resource.View) error {
	role := resource.SpecOf[Role](&a.Role)
	if role == nil || role.Domain == nil {
		return nil
	}
	project := resource.SpecOf[Project](a.Project)
	if a.System || project != nil && project.domainID() != "" && role.domainID() != "" && project.domainID() != role.domainID() {
		return errors.New("the role " + partName(&a.Role) + " is one domain's own, and cannot be given outside it; choose another")
	}
	return nil
}

// export writes a project's into its roles. Any other gets a manifest if its domain, its user or its group has one.
func (a *RoleAssignment) export(d resource.Drafts, o *resource.Object) error {
	drafted := func(kind string, ref *resource.Ref) bool { return d.Draft(d.Object(kind, idOf(ref))) != nil }
	switch {
	case drafted("Project", a.Project):
		project := resource.DraftOf[Project](d, *a.Project)
		project.Roles = append(project.Roles, resource.Clone(a.Grant))
	case drafted("Domain", a.Domain), drafted("User", a.User), drafted("Group", a.Group):
		d.Add(o, "RoleAssignment", "", resource.Clone(a))
	}
	return nil
}

const (
	assignmentsPath = "role_assignments"
	inheritedPrefix = "OS-INHERIT/"
)

// path is where Keystone makes and deletes it.
func (a *RoleAssignment) path() string {
	path := "system"
	switch {
	case a.Project != nil:
		path = projects().At(a.Project.ID)
	case a.Domain != nil:
		path = domains().At(a.Domain.ID)
	}
	path += "/" + a.actorPath() + "/" + roles().At(a.Role.ID)
	if a.Inherited {
		return inheritedPrefix + path + "/inherited_to_projects"
	}
	return path
}

func (g *Grant) actorPath() string {
	if g.User != nil {
		return users().At(g.User.ID)
	}
	return groups().At(idOf(g.Group))
}

func idUnder(a rest.Attributes, name string) string {
	return rest.Get[rest.Attributes](a, name).Text("id")
}

func readAssignment(entry rest.Attributes) (*RoleAssignment, error) {
	scope := rest.Get[rest.Attributes](entry, "scope")
	a := &RoleAssignment{
		Grant: Grant{
			Role: resource.Ref{ID: idUnder(entry, "role")}, Inherited: scope["OS-INHERIT:inherited_to"] != nil,
			User: resource.ByID(idUnder(entry, "user")), Group: resource.ByID(idUnder(entry, "group")),
		},
		Project: resource.ByID(idUnder(scope, "project")), Domain: resource.ByID(idUnder(scope, "domain")), System: scope["system"] != nil,
	}
	if !resource.Writable(a) {
		return nil, resource.Errorf(resource.Transient, "an entry in Keystone's listing of role assignments lacks its role, its actor or its scope")
	}
	return a, nil
}

// listAssignments reads those of the whole cloud, in one request: any of them keeps its role from being deleted.
func listAssignments(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if !s.Admin {
		return nil, errOnlyAdmins("see or give roles")
	}
	return assignments(ctx, s, nil)
}

func assignments(ctx context.Context, s *rest.Session, query url.Values) ([]*resource.Object, error) {
	r := identityRequest(http.MethodGet, assignmentsPath)
	r.Query = query
	entries, err := s.Entries(ctx, r, assignmentsPath)
	if err != nil {
		return nil, err
	}
	specs := make([]*RoleAssignment, len(entries))
	for i, entry := range entries {
		specs[i], err = readAssignment(entry)
		if err != nil {
			return nil, err
		}
	}
	return assignmentObjects(ctx, s, specs)
}

func assignmentObjects(ctx context.Context, s *rest.Session, specs []*RoleAssignment) ([]*resource.Object, error) {
	if len(specs) == 0 {
		return nil, nil
	}
	own, err := ownGroups(ctx, s)
	if err != nil {
		return nil, err
	}
	const advice = ", from whom it takes no role; state the role in Git, or take it away by hand"
	objects := make([]*resource.Object, len(specs))
	for i, a := range specs {
		objects[i] = &resource.Object{ID: a.path(), Spec: a}
		switch {
		case isOwnUser(s, idOf(a.User)):
			objects[i].Occupied = "the role belongs to " + ownUser + advice
		case own[idOf(a.Group)]:
			objects[i].Occupied = "the group has " + ownUser + advice
		}
	}
	return objects, nil
}

// getAssignment lists those of its user or group, since a request for the assignment itself has no reply that could be checked.
func getAssignment(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	_, user, _ := strings.Cut(id, "/users/")
	_, group, _ := strings.Cut(id, "/groups/")
	actor, _, _ := strings.Cut(cmp.Or(user, group), "/")
	actor, err := url.PathUnescape(actor)
	if err != nil {
		return nil, err
	}
	query := url.Values{"user.id": {actor}}
	if user == "" {
		query = url.Values{"group.id": {actor}}
	}
	read := assignments
	if strings.HasPrefix(id, systemPrefix) {
		read = systemAssignments
	}
	found, err := read(ctx, s, query)
	return rest.WithID(found, id), err
}

const systemPrefix = "system/"

// findSystemAssignments finds new ones on the system. Keystone caches its listing of assignments, and forgets to renew it for those.
func findSystemAssignments(ctx context.Context, s *rest.Session, filters []*resource.Filter) (found []*resource.Object, err error) {
	for _, f := range filters {
		if !strings.HasPrefix(f.ID, systemPrefix) {
			continue
		}
		o, err := getAssignment(ctx, s, f.ID)
		if err != nil && !client.IsNotFound(err) {
			return nil, err
		}
		if o != nil {
			found = append(found, o)
		}
	}
	return found, nil
}

// systemAssignments reads those of the user or the group in a query, past the cache.
func systemAssignments(ctx context.Context, s *rest.Session, query url.Values) ([]*resource.Object, error) {
	actor := Grant{User: resource.ByID(query.Get("user.id")), Group: resource.ByID(query.Get("group.id"))}
	entries, err := s.IdentifiedEntries(ctx, identityRequest(http.MethodGet, systemPrefix+actor.actorPath()+"/roles"), "roles")
	if err != nil {
		return nil, err
	}
	specs := make([]*RoleAssignment, len(entries))
	for i, role := range entries {
		specs[i] = &RoleAssignment{Grant: resource.Clone(actor), System: true}
		specs[i].Role.ID = role.Text("id")
	}
	return assignmentObjects(ctx, s, specs)
}

func createAssignment(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	a := resource.Clone(w.Spec.(*RoleAssignment))
	for _, at := range resource.AllRefs(a) {
		*at.Ref = resource.Ref{ID: at.Ref.ID}
	}
	return &resource.Object{ID: a.path(), Spec: a}, s.Do(ctx, identityRequest(http.MethodPut, a.path()), nil)
}
