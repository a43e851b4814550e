package quota

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Set is a project's limits in one service. A desired one has those that the manifest states, and an observed one has all.
type Set struct {
	Project       resource.Ref   `json:"project" ref:"Project,parent,dies" spec:"required,immutable" doc:"The project."`
	Limits        map[string]int `json:"limits" doc:"The limits, by their names in a manifest."`
	AllowBelowUse bool           `json:"allowBelowUse" spec:"local" doc:"Set a limit even if the project already uses more."`

	// defaults are the cloud's. Only a listing gives them.
	defaults map[string]int
	// restored holds the values for the limits that the manifest has stopped stating.
	restored map[string]int
}

// spec is that of any service's part.
type spec interface{ set() *Set }

func (s *Set) set() *Set { return s }

// setOf returns the Set in a part's spec.
func setOf(partSpec any) *Set { return partSpec.(spec).set() }

// keeper is a service that keeps limits. Their names are as in Set.Limits.
type keeper interface {
	// part gives the service, and the type of its part's spec.
	part() (client.Service, reflect.Type)
	// stated returns the service's limits in a quota, and state adds one to it.
	stated(q *Quota) map[string]int
	state(q *Quota, name string, value int)
	// checkUnshown says why a limit that the service does not show cannot be set. It passes one that another manifest will bring.
	checkUnshown(name string, view resource.View) error
	// driver needs ListUnder, Poll and Update. The last also serves for a project whose limits have not been read.
	driver() rest.Driver
}

// define returns the kind of a service's part, whose spec is S.
func define[S any](k keeper) rest.Kind {
	api, _ := k.part()
	d := k.driver()
	poll := d.Poll
	d = rest.ByParent(d, allProjects)
	d.Poll, d.Create, d.Delete = poll, d.Update, refuseDelete
	d.Get = func(ctx context.Context, s *rest.Session, project string) (*resource.Object, error) {
		parts, err := poll(ctx, s, []string{project})
		return rest.WithID(parts, project), err
	}
	return rest.Define(api, resource.Def[*S]{
		Doc:       "A project's limits in " + api.Title() + ".",
		Ownership: resource.Part, Internal: true, PartOf: Field, Permanent: true, OnDemand: true, CloudWide: true, Contained: true,
		Duration: time.Second,
		Prepare:  []func(*resource.Estate){func(e *resource.Estate) { restoreDropped(k, e) }},
		Implies: func(want, have *S, _ []string) *S {
			whole := *want
			setOf(&whole).Limits = setOf(want).over(setOf(have))
			return &whole
		},
		Preflight: func(want *S, change resource.Change[*S], view resource.View) error {
			return preflight(k, setOf(want), change.Object, view)
		},
		Summary: func(part *S) string { return summary(k, setOf(part)) },
		Export: func(part *S, drafts resource.Drafts, _ *resource.Object) error {
			export(k, setOf(part), drafts)
			return nil
		},
	}, d)
}

// allProjects returns the IDs of the projects whose limits these credentials can manage.
func allProjects(ctx context.Context, s *rest.Session) (ids []string, err error) {
	if !s.Admin {
		return nil, nil
	}
	entries, err := s.IdentifiedEntries(ctx, client.Request{Service: client.Identity, Path: "projects"}, "projects")
	for _, a := range entries {
		ids = append(ids, a.Text("id"))
	}
	return ids, err
}

func refuseDelete(context.Context, *rest.Session, *resource.Object) error {
	return errors.New("a project's limits go only with the project")
}

func newSpec(k keeper, set Set) (kind string, partSpec any) {
	_, t := k.part()
	partSpec = reflect.New(t).Interface()
	*setOf(partSpec) = set
	return t.Name(), partSpec
}

// newPart returns a project's desired part.
func newPart(k keeper, project *resource.Resource, limits map[string]int, allowBelowUse bool) *resource.Resource {
	kind, partSpec := newSpec(k, Set{Project: project.Ref(), Limits: limits, AllowBelowUse: allowBelowUse})
	return project.Part(kind, "", partSpec)
}

// observed returns the object of a project's part, which has the project's ID.
func observed(k keeper, project string, limits, defaults map[string]int) *resource.Object {
	_, partSpec := newSpec(k, Set{Project: resource.Ref{ID: project}, Limits: limits, defaults: defaults})
	return &resource.Object{ID: project, Spec: partSpec}
}

// title is what messages call the part: "compute quota".
func title(k keeper) string {
	_, t := k.part()
	return resource.Lower(t.Name())
}

// changesOf returns the limits that a write must send, which for a new project are all that are stated.
func changesOf(w resource.Write) map[string]int {
	if w.Object == nil {
		return setOf(w.Spec).Limits
	}
	return without(setOf(w.Spec).Limits, setOf(w.Object.Spec).Limits)
}

// without returns the limits that the others lack, or have with another value.
func without(limits, others map[string]int) map[string]int {
	left := maps.Clone(limits)
	maps.DeleteFunc(left, func(name string, value int) bool {
		other, has := others[name]
		return has && other == value
	})
	return left
}

// over returns all the limits that the project is to have. Those that Git has never stated stay as they are.
func (s *Set) over(have *Set) map[string]int {
	limits := map[string]int{}
	maps.Copy(limits, have.Limits)
	maps.Copy(limits, s.restored)
	maps.Copy(limits, s.Limits)
	return limits
}

// own returns the limits that differ from the cloud's defaults, as far as those are known.
func (s *Set) own() map[string]int { return without(s.Limits, s.defaults) }

func preflight(k keeper, want *Set, have *resource.Object, view resource.View) error {
	if have == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(want.Limits)) {
		if _, shown := setOf(have.Spec).Limits[name]; shown {
			continue
		}
		if err := k.checkUnshown(name, view); err != nil {
			return err
		}
	}
	return nil
}

// summary names the limits that are the project's own.
func summary(k keeper, set *Set) string {
	var limits []string
	own := set.own()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		limits = append(limits, fmt.Sprintf("%s %d", name, own[name]))
	}
	return strings.TrimSuffix(title(k)+": "+strings.Join(limits, ", "), ": ")
}

// export states the limits that are the project's own in its draft.
func export(k keeper, set *Set, drafts resource.Drafts) {
	project := drafts.Draft(drafts.Object(resource.ProjectKind, set.Project.ID))
	own := set.own()
	if project == nil || len(own) == 0 {
		return
	}
	field := quotaField(project.Spec)
	if field.IsNil() {
		field.Set(reflect.ValueOf(&Quota{}))
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		k.state(field.Interface().(*Quota), name, own[name])
	}
}
