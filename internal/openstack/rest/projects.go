package rest

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// reach holds the IDs of the other projects that a cloud's listings cover.
type reach struct {
	mu       sync.Mutex
	projects []string
}

// sorted returns the IDs, which the caller must not change.
func (r *reach) sorted() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.projects
}

// addProjectsOf brings the projects of some creates into reach, as one of them may have been made since the last listing.
func (r *reach) addProjectsOf(writes []resource.Write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range writes {
		project := resource.ProjectOf(w.Spec)
		if project == nil {
			continue
		}
		if i, found := slices.BinarySearch(r.projects, project.ID); !found {
			r.projects = slices.Insert(slices.Clone(r.projects), i, project.ID)
		}
	}
}

var _ resource.Reacher = (*Cloud)(nil)

// Reaching implements resource.Reacher.
func (c *Cloud) Reaching(projects []string) resource.Cloud {
	wider := *c
	wider.reach = &reach{projects: slices.Sorted(slices.Values(projects))}
	return &wider
}

// Reaches reports whether a project is one of the others that the session's listings cover.
func (s *Session) Reaches(project string) bool {
	_, found := slices.BinarySearch(s.Projects, project)
	return found
}

// Place says of an object whose spec is resource.Placeable which project it is in, and what follows from that. Shared says that
// other projects can use it.
//
// An object that an admin makes for another project has the admin's project as the stamp in its marker. So a team and the cloud's
// operator can both call their installation "prod": each takes the other's marker for that of another owner.
func (s *Session) Place(o *resource.Object, project string, shared bool) {
	stamp := ""
	switch {
	case project == s.ProjectID:
	case s.Reaches(project):
		o.Project, o.Foreign = project, false
		resource.SetProject(o.Spec, resource.ByID(project))
		stamp = resource.ShortHash(s.ProjectID)
	default:
		return
	}
	o.Private = !shared
	if o.Marker != nil && o.Marker.Version <= resource.MarkerVersion && o.Marker.Stamp != stamp {
		o.Marker.Owner += " (in another project)"
	}
}

// stampedForProject returns the marker that a write must carry, as Place expects it.
func (s *Session) stampedForProject(w resource.Write) *resource.Marker {
	if resource.ProjectOf(w.Spec) == nil {
		return w.Marker
	}
	return Stamped(w.Marker, s.ProjectID)
}

// EntriesInReach lists the entries of the session's project and of those in its reach, from a service whose filter project_id takes
// several values. That costs one request for each MaxFilterIDs projects.
func (s *Session) EntriesInReach(ctx context.Context, r client.Request, key string) (entries []Attributes, err error) {
	groups := slices.Collect(slices.Chunk(s.Projects, MaxFilterIDs))
	if len(groups) == 0 {
		groups = [][]string{nil}
	}
	query := r.Query
	for i, group := range groups {
		// Neutron gives the first project in the filter its default security group, and a listing must not write to another's.
		r.Query = url.Values{"project_id": slices.Concat([]string{s.ProjectID}, group)}
		maps.Copy(r.Query, query)
		found, err := s.IdentifiedEntries(ctx, r, key)
		if err != nil {
			return nil, err
		}
		for _, a := range found {
			if i == 0 || a.Text("project_id") != s.ProjectID {
				entries = append(entries, a)
			}
		}
	}
	return entries, nil
}

// maxListedApart is the most projects that get a request each. Beyond it, one listing of the whole cloud is likely to cost less.
const maxListedApart = 4

// withOtherProjects adds to the session's own entries those of the projects in its reach; see Collection.ListFor.
func (s *Session) withOtherProjects(ctx context.Context, own []Attributes, r client.Request, key string, listFor func(*client.Request, string)) ([]Attributes, error) {
	if !s.Admin || len(s.Projects) == 0 {
		return own, nil
	}
	projects := s.Projects
	if len(projects) > maxListedApart {
		projects = []string{""}
	}
	all, listed := slices.Clone(own), ByID(own)
	for _, project := range projects {
		request := r
		request.Query, request.Header = maps.Clone(r.Query), maps.Clone(r.Header)
		listFor(&request, project)
		name := fmt.Sprint(r.Service, " ", r.Path, "?", request.Query.Encode(), " for ", project)
		found, err := s.Share(name, func() ([]Attributes, error) { return s.FreshEntries(ctx, request, key) })
		if err == nil {
			err = checkIDs(found, r.Service, key)
		}
		if err != nil {
			return nil, err
		}
		for _, a := range found {
			if s.Reaches(a.Text("project_id")) && listed[a.Text("id")] == nil {
				listed[a.Text("id")] = a
				all = append(all, a)
			}
		}
	}
	return all, nil
}
