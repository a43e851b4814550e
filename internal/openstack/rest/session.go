package rest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/resource"
)

// Session serves one call of a Cloud. Kinds that read the same listing within it share one request.
type Session struct {
	*client.Client
	client.Session
	// Projects holds the sorted IDs of the other projects that listings cover: those that manifests or the state name.
	Projects []string
	spared   []string
	// Remembered outlives the session. A driver keeps in it, under keys of a type of its own, what it need not read in every pass.
	Remembered *sync.Map
	// ReuseFor is how old a remembered listing may be to serve again, if its service shows no change. It is zero but in an idle pass.
	ReuseFor time.Duration

	mu       sync.Mutex
	listings map[string]func() ([]Attributes, error)
}

// Entries returns every entry of a listing. The entries are shared, and must not be changed.
func (s *Session) Entries(ctx context.Context, r client.Request, key string) ([]Attributes, error) {
	return s.Share(string(r.Service)+" "+r.Path+"?"+r.Query.Encode(), func() ([]Attributes, error) { return s.FreshEntries(ctx, r, key) })
}

// Share calls read once for each name, however many kinds ask.
func (s *Session) Share(name string, read func() ([]Attributes, error)) ([]Attributes, error) {
	s.mu.Lock()
	if s.listings[name] == nil {
		s.listings[name] = sync.OnceValues(read)
	}
	read = s.listings[name]
	s.mu.Unlock()
	return read()
}

// FreshEntries is Entries with a request of its own.
func (s *Session) FreshEntries(ctx context.Context, r client.Request, key string) ([]Attributes, error) {
	raws, err := s.List(ctx, r, key)
	entries := make([]Attributes, len(raws))
	for i, raw := range raws {
		entries[i] = rawjson.Object(raw)
		if len(entries[i]) == 0 {
			return nil, resource.Errorf(resource.Transient, "entry %d in the listing of %s is not an object", i+1, key)
		}
	}
	return entries, err
}

// IdentifiedEntries is Entries for a listing whose entries must all have IDs.
func (s *Session) IdentifiedEntries(ctx context.Context, r client.Request, key string) ([]Attributes, error) {
	entries, err := s.Entries(ctx, r, key)
	if err == nil {
		err = checkIDs(entries, r.Service, key)
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func checkIDs(entries []Attributes, service client.Service, key string) error {
	if slices.ContainsFunc(entries, func(a Attributes) bool { return a.Text("id") == "" }) {
		return resource.Errorf(resource.Transient, "an entry in %s's listing of %s has no ID", service.Title(), key)
	}
	return nil
}

// One sends a request whose reply holds one object under key or, with no key, is one. Any other reply says nothing of the object.
func (s *Session) One(ctx context.Context, r client.Request, key string) (Attributes, error) {
	var reply Attributes
	if err := s.Do(ctx, r, &reply); err != nil {
		return nil, err
	}
	if key == "" && reply.Text("id") != "" {
		return reply, nil
	}
	if a := Get[Attributes](reply, key); len(a) > 0 {
		return a, nil
	}
	class := resource.Uncertain
	if r.Method == http.MethodGet {
		class = resource.Transient
	}
	return nil, resource.Errorf(class, "the %s service answered %s %s without the %s", r.Service, r.Method, r.Path, cmp.Or(key, "object"))
}

// IsOtherProject reports whether an object's project, which not every API shows, is another than the token's.
func (s *Session) IsOtherProject(project string) bool { return project != "" && project != s.ProjectID }

// ByID indexes entries by their IDs.
func ByID(entries []Attributes) map[string]Attributes {
	index := make(map[string]Attributes, len(entries))
	for _, a := range entries {
		index[a.Text("id")] = a
	}
	return index
}

// WithID returns the object with that ID, or nil.
func WithID(objects []*resource.Object, id string) *resource.Object {
	i := slices.IndexFunc(objects, func(o *resource.Object) bool { return o.ID == id })
	if i < 0 {
		return nil
	}
	return objects[i]
}

// ParentIDs returns the parents in IDs of the form "parent/child", each once.
func ParentIDs(ids []string) []string {
	parents := make([]string, len(ids))
	for i, id := range ids {
		parents[i], _, _ = strings.Cut(id, "/")
	}
	slices.Sort(parents)
	return slices.Compact(parents)
}

// AlreadyExists tells the 409 for something that exists from one that passes, such as that for a busy load balancer.
func AlreadyExists(err error) bool {
	return client.Status(err) == http.StatusConflict && resource.ClassOf(err) != resource.Transient
}
