package rest

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Four services keep a list of the projects that may use an object. Each entry is a part, so that one which is refused, or whose
// project is missing, holds up neither the object nor the other entries.

// Recipient is an entry of sharedWith.
type Recipient struct {
	Project resource.Ref `json:"project" ref:"Project" spec:"required" doc:"The project. Only an admin can look one up, so a member gives its ID, as in {existing: ID}."`
}

var _ resource.Validator = (*Recipient)(nil)

// Validate implements resource.Validator.
func (r *Recipient) Validate(errs *resource.FieldErrors) {
	ValidateRecipient(errs, "project", r.Project)
}

// EveryProject is what Neutron takes in place of a project's ID to open an object to all.
const EveryProject = "*"

var (
	usualProjectID = regexp.MustCompile(`^([0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	anyProjectID   = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

// ValidateRecipient refuses a reference that could stand for more than one project.
func ValidateRecipient(errs *resource.FieldErrors, path string, project resource.Ref) {
	switch filter := project.Existing; {
	case filter == nil:
	case filter.NameOrID == EveryProject || filter.ID == EveryProject:
		errs.Add(path, "an entry is for one project, and * is none; name each project")
	case filter.ID != "" && !anyProjectID.MatchString(filter.ID):
		errs.Add(path, "%q is not a project's ID; `openstack token issue` shows that to the project's members", filter.ID)
	}
}

// GivenID returns the ID in a lookup that says nothing else, or "".
func GivenID(ref resource.Ref) string {
	switch filter := ref.Existing; {
	case filter == nil || !ref.Key.IsZero():
	case usualProjectID.MatchString(filter.NameOrID):
		return filter.NameOrID
	case resource.Written(filter) == resource.Written(&resource.Filter{ID: filter.ID}):
		return filter.ID
	}
	return ""
}

// Grant is what the specs of all such parts embed. Each has one more field, which names its parent.
type Grant struct {
	Project resource.Ref `json:"project" ref:"Project,loose" spec:"required,immutable" doc:"The project that may use it."`
	Action  string       `json:"action" spec:"immutable" doc:"What Neutron lets that project do. Other services have only one way of use."`
}

func (g *Grant) grant() *Grant { return g }

// Key tells a grant from the others on its object, also among the entries of a carryover.
func (g Grant) Key() string {
	if g.Action == "" {
		return CarryoverProject + g.Project.ID
	}
	return g.Action + "/" + g.Project.ID
}

// Written returns the project of an observed grant as `export` writes it: by its ID, unless the credentials can look it up.
func (g Grant) Written(d resource.Drafts) resource.Ref {
	switch id := g.Project.ID; {
	case d.Object("Project", id) != nil:
		return resource.Ref{ID: id}
	case usualProjectID.MatchString(id):
		return resource.Ref{Existing: &resource.Filter{NameOrID: id}}
	default:
		return resource.Ref{Existing: &resource.Filter{ID: id}}
	}
}

type granter interface{ grant() *Grant }

// Access is a grant on the object with the ID Parent.
type Access struct {
	Parent string
	Grant
}

// ID is that of the part.
func (a Access) ID() string { return resource.PartID(a.Parent, a.Key()) }

func parentOf(spec any) *resource.Ref {
	k := resource.Kind{Spec: reflect.TypeOf(spec).Elem()}
	return k.ParentField().Of(reflect.ValueOf(spec)).Addr().Interface().(*resource.Ref)
}

// AccessOf returns what the spec of such a part says.
func AccessOf(spec any) Access { return Access{parentOf(spec).ID, *spec.(granter).grant()} }

func newAccessSpec[S any](parent resource.Ref, g Grant) *S {
	spec := new(S)
	*parentOf(spec) = parent
	*any(spec).(granter).grant() = g
	return spec
}

// AccessParts returns the parts of the kind S that give a resource's object to some projects. A project that is given by its ID is
// not looked up, since a member could not.
func AccessParts[S any](r *resource.Resource, grants []Grant) (parts []*resource.Resource) {
	seen := map[string]bool{}
	for _, g := range grants {
		suffix := ":" + g.Project.String()
		if id := GivenID(g.Project); id != "" {
			suffix, g.Project = ":"+id, resource.Ref{ID: id}
		} else if g.Project.Existing != nil {
			suffix += " (existing)" // a manifest may have the same name
		}
		suffix += g.manner()
		if !seen[suffix] {
			seen[suffix] = true
			parts = append(parts, r.Part(reflect.TypeFor[S]().Name(), suffix, newAccessSpec[S](r.Ref(), g)))
		}
	}
	return parts
}

// GrantsTo returns a grant for each project.
func GrantsTo(projects []resource.Ref) (grants []Grant) {
	for _, project := range projects {
		grants = append(grants, Grant{Project: project})
	}
	return grants
}

// GrantsOf returns a grant with the given action for each entry of sharedWith.
func GrantsOf(recipients []Recipient, action string) (grants []Grant) {
	for _, recipient := range recipients {
		grants = append(grants, Grant{Project: recipient.Project, Action: action})
	}
	return grants
}

// The actions of Neutron's grants.
const (
	AsShared   = "access_as_shared"
	AsExternal = "access_as_external"
)

func (g Grant) manner() string {
	if g.Action == AsExternal {
		return " as an external network"
	}
	return ""
}

func (g Grant) summary() string {
	if g.Project.ID == EveryProject {
		return "access for every project" + g.manner()
	}
	return "access for project " + g.Project.String() + g.manner()
}

// AccessList is the driver of the parts whose spec is S, which embeds Grant.
type AccessList[S any] struct {
	Service client.Service
	// Candidates are as in ByParent.
	Candidates func(ctx context.Context, s *Session) ([]string, error)
	// Read returns the grants on some objects. One that is gone, or that can have none, is no error.
	// Reread, if it is set, does the same more cheaply for the few objects that are being written.
	Read, Reread func(ctx context.Context, s *Session, parents []string) ([]Access, error)
	Add, Remove  func(ctx context.Context, s *Session, a Access) error
}

// Define returns the kind. It fills in what is the same for all such parts.
func (l AccessList[S]) Define(def resource.Def[*S]) Kind {
	def.Ownership, def.Internal, def.OnDemand = resource.Part, true, true
	def.Duration = time.Second / 2
	def.Summary = func(spec *S) string { return AccessOf(spec).summary() }
	def.Outputs = func(spec *S) resource.Values {
		if a := AccessOf(spec); a.Parent != "" && a.Project.ID != "" {
			return resource.Values{"id": a.ID()}
		}
		return nil
	}
	def.Prepare = []func(*resource.Estate){explainLookups[S]}
	own := def.Preflight
	def.Preflight = func(spec *S, change resource.Change[*S], view resource.View) error {
		err := checkProjectExists(AccessOf(spec).Project, view)
		if err == nil && own != nil {
			err = own(spec, change, view)
		}
		return err
	}
	few := l
	if l.Reread != nil {
		few.Read = l.Reread
	}
	d := Driver{ListUnder: l.list, Create: few.create, Delete: l.remove}
	d.Poll = func(ctx context.Context, s *Session, ids []string) ([]*resource.Object, error) {
		return few.list(ctx, s, ParentIDs(ids))
	}
	return Define(l.Service, def, ByParent(d, l.Candidates))
}

func (AccessList[S]) object(a Access) *resource.Object {
	spec := newAccessSpec[S](resource.Ref{ID: a.Parent}, Grant{Project: resource.Ref{ID: a.Project.ID}, Action: a.Action})
	return &resource.Object{ID: a.ID(), Spec: spec}
}

func (l AccessList[S]) list(ctx context.Context, s *Session, parents []string) (objects []*resource.Object, err error) {
	all, err := l.Read(ctx, s, parents)
	for _, a := range all {
		objects = append(objects, l.object(a))
	}
	return objects, err
}

// create reads the list after a conflict, which is what Nova also answers for a public flavor.
func (l AccessList[S]) create(ctx context.Context, s *Session, w resource.Write) (*resource.Object, error) {
	a := AccessOf(w.Spec)
	refusal := l.Add(ctx, s, a)
	if refusal == nil {
		return l.object(a), nil
	}
	if !AlreadyExists(refusal) {
		return nil, refusal
	}
	objects, err := l.list(ctx, s, []string{a.Parent})
	if o := WithID(objects, a.ID()); o != nil {
		return o, nil
	}
	return nil, cmp.Or(err, refusal)
}

func (l AccessList[S]) remove(ctx context.Context, s *Session, o *resource.Object) error {
	return l.Remove(ctx, s, AccessOf(o.Spec))
}

// ReadAccess is the Read of a service that has one listing for each object, with a project in the attribute of that name.
// hasNone tells the refusal for an object that can have no list.
func ReadAccess(request func(parent string) client.Request, key, name string, hasNone func(error) bool) func(context.Context, *Session, []string) ([]Access, error) {
	return func(ctx context.Context, s *Session, parents []string) ([]Access, error) {
		return ForEachParent(parents, func(parent string) (list []Access, err error) {
			entries := map[string]string{}
			err = ReadProjects(ctx, s, request(parent), key, name, entries)
			if hasNone(err) {
				return nil, nil
			}
			for _, project := range NamesUnder(entries, CarryoverProject) {
				list = append(list, Access{parent, Grant{Project: resource.Ref{ID: project}}})
			}
			return list, err
		})
	}
}

// checkProjectExists refuses an ID that an admin can see to be wrong. Of the services, only Nova would.
func checkProjectExists(project resource.Ref, view resource.View) error {
	if !view.Project().Admin || !project.Key.IsZero() || project.Existing != nil {
		return nil
	}
	found, err := view.Target("Project", &project)
	if err == nil && found == nil {
		return fmt.Errorf("the cloud has no project with the ID %s; correct the entry, or remove it", project.ID)
	}
	return err
}

// explainLookups tells a member what to write for another project. The lookup would only say that there is no such project.
func explainLookups[S any](e *resource.Estate) {
	for _, r := range e.Resources {
		spec, ok := r.Spec.(*S)
		if !ok {
			continue
		}
		project := AccessOf(spec).Project
		if project.Existing == nil {
			continue
		}
		view := e.View(r.Key.Cloud)
		if found, err := view.Target("Project", &project); found == nil && err == nil && !view.Project().Admin {
			e.Block(r.Key, fmt.Sprintf("only an admin can look up the project %s; give its ID, as in {existing: ID}", project))
		}
	}
}

// ValidateProjects checks the access list of a flavor or a volume type, which only a private one has.
func ValidateProjects(errs *resource.FieldErrors, projects []resource.Ref, isPublic *bool) {
	if projects != nil && !IsOff(isPublic) {
		errs.Add("projects", "projects keeps no one out unless it is private; add isPublic: false, or remove projects")
	}
	for i, project := range projects {
		ValidateRecipient(errs, resource.EntryPath("projects", i), project)
	}
}
