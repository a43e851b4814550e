package kinds

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/resource"
)

// Cloud is a resource.Cloud that speaks to OpenStack.
type Cloud struct {
	client  *client.Client
	drivers map[string]driver
	login   atomic.Pointer[client.Session]
}

// Connect returns the cloud behind a client. Login must be called before its other methods.
func Connect(client *client.Client) *Cloud {
	c := &Cloud{client: client, drivers: map[string]driver{}}
	for _, k := range all() {
		c.drivers[k.Name] = k.driver
	}
	return c
}

// Login implements resource.Cloud.
func (c *Cloud) Login(ctx context.Context) (resource.Project, error) {
	login, err := c.client.Login(ctx)
	if err != nil {
		return resource.Project{}, err
	}
	c.login.Store(&login)
	return resource.Project{ID: login.ProjectID, Name: login.ProjectName, Site: login.Region, Admin: login.Admin}, nil
}

// List implements resource.Cloud.
func (c *Cloud) List(ctx context.Context, kinds []string) map[string]resource.Listing {
	s, listings := c.session(), make([]resource.Listing, len(kinds))
	var group sync.WaitGroup
	for i, name := range kinds {
		group.Go(func() {
			objects, err := c.drivers[name].list(ctx, s)
			if err != nil {
				listings[i] = resource.Listing{Err: err, Unsupported: unsupported(err)}
				return
			}
			listings[i].Objects = finish(name, objects...)
		})
	}
	group.Wait()
	byKind := make(map[string]resource.Listing, len(kinds))
	for i, name := range kinds {
		byKind[name] = listings[i]
	}
	return byKind
}

func unsupported(err error) bool {
	return errors.Is(err, client.ErrNoService) || errors.Is(err, errNoExtension) || errors.Is(err, errUndisclosed)
}

// Get implements resource.Cloud.
func (c *Cloud) Get(ctx context.Context, kind, id string) (*resource.Object, error) {
	o, err := c.drivers[kind].get(ctx, c.session(), id)
	if client.IsNotFound(err) {
		return nil, nil
	}
	finish(kind, o)
	return o, err
}

// Poll implements resource.Cloud.
func (c *Cloud) Poll(ctx context.Context, kind string, ids []string) (map[string]*resource.Object, error) {
	var objects []*resource.Object
	var err error
	if narrow, ok := c.drivers[kind].(pollDriver); len(ids) == 1 {
		objects = make([]*resource.Object, 1)
		objects[0], err = c.Get(ctx, kind, ids[0])
	} else if ok {
		objects, err = narrow.poll(ctx, c.session(), ids)
	} else {
		objects, err = c.drivers[kind].list(ctx, c.session())
	}
	if err != nil {
		return nil, err
	}
	byID, found := make(map[string]*resource.Object, len(objects)), make(map[string]*resource.Object, len(ids))
	for _, o := range objects {
		if o != nil {
			byID[o.ID] = o
		}
	}
	for _, id := range ids {
		if o := byID[id]; o != nil {
			found[id] = finish(kind, o)[0]
		}
	}
	return found, nil
}

// Create implements resource.Cloud.
func (c *Cloud) Create(ctx context.Context, kind string, writes []resource.Write) ([]*resource.Object, error) {
	if len(writes) > 1 {
		objects, err := c.drivers[kind].(bulkDriver).createAll(ctx, c.session(), writes)
		return finish(kind, objects...), err
	}
	o, err := c.drivers[kind].create(ctx, c.session(), writes[0])
	if err != nil {
		return nil, err
	}
	return finish(kind, o), nil
}

// Update implements resource.Cloud.
func (c *Cloud) Update(ctx context.Context, kind string, w resource.Write) (*resource.Object, error) {
	o, err := c.drivers[kind].update(ctx, c.session(), w)
	finish(kind, o)
	return o, err
}

// Delete implements resource.Cloud.
func (c *Cloud) Delete(ctx context.Context, o *resource.Object) error {
	if err := c.drivers[o.Kind].delete(ctx, c.session(), o); !client.IsNotFound(err) {
		return err
	}
	return nil
}

// Quotas implements resource.Cloud.
func (c *Cloud) Quotas(ctx context.Context) (map[string]resource.Quota, error) {
	return c.client.Quotas(ctx)
}

// finish does for drivers what is the same for every kind.
func finish(kind string, objects ...*resource.Object) []*resource.Object {
	for _, o := range objects {
		if o == nil {
			continue
		}
		o.Kind = kind
		if o.Foreign {
			o.Marker = nil // the same owner name in another project is another owner
		}
		resource.Normalize(o.Spec)
	}
	return objects
}

// session serves one call of a Cloud. Kinds that read the same listing within it share one request.
type session struct {
	*client.Client
	client.Session

	mu       sync.Mutex
	listings map[string]func() ([]attributes, error)
}

func (c *Cloud) session() *session {
	return &session{Client: c.client, Session: *c.login.Load(), listings: map[string]func() ([]attributes, error){}}
}

// list returns every entry of a listing. The entries are shared, and must not be changed.
func (s *session) list(ctx context.Context, r client.Request, key string) ([]attributes, error) {
	return s.share(string(r.Service)+" "+r.Path+"?"+r.Query.Encode(), func() ([]attributes, error) { return s.listAfresh(ctx, r, key) })
}

// share calls read once for each name, however many kinds ask.
func (s *session) share(name string, read func() ([]attributes, error)) ([]attributes, error) {
	s.mu.Lock()
	if s.listings[name] == nil {
		s.listings[name] = sync.OnceValues(read)
	}
	read = s.listings[name]
	s.mu.Unlock()
	return read()
}

func (s *session) listAfresh(ctx context.Context, r client.Request, key string) ([]attributes, error) {
	raws, err := s.List(ctx, r, key)
	entries := make([]attributes, len(raws))
	for i, raw := range raws {
		if entries[i] = rawjson.Object(raw); len(entries[i]) == 0 {
			return nil, resource.Errorf(resource.Transient, "entry %d in the listing of %s is not an object", i+1, key)
		}
	}
	return entries, err
}
