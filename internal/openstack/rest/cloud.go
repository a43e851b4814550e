package rest

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Cloud is a resource.Cloud that speaks to OpenStack.
type Cloud struct {
	client     *client.Client
	kinds      map[string]Kind
	choices    map[string]ChoiceList
	login      *atomic.Pointer[client.Session]
	reach      *reach
	spared     []string
	remembered *sync.Map
	reuseFor   time.Duration
}

// Connect returns the cloud behind a client. Login must be called before its other methods.
func Connect(api *client.Client, kinds []Kind) *Cloud {
	c := &Cloud{client: api, kinds: map[string]Kind{}, choices: map[string]ChoiceList{}, login: &atomic.Pointer[client.Session]{}, reach: &reach{}}
	c.remembered = &sync.Map{}
	for _, k := range kinds {
		c.kinds[k.Name] = k
		for _, list := range k.Driver.Choices {
			c.choices[list.Name] = list
		}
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
	return resource.Project{
		ID: login.ProjectID, Name: login.ProjectName, Site: login.Region, AuthURL: login.AuthURL,
		Admin: login.Admin, Service: login.ServiceRole, Restricted: login.Restricted,
		UserID: login.UserID, DomainID: login.DomainID, UserDomainID: login.UserDomainID,
	}, nil
}

// List implements resource.Cloud.
func (c *Cloud) List(ctx context.Context, kinds []string) map[string]resource.Listing {
	s, listings := c.session(), make([]resource.Listing, len(kinds))
	var group sync.WaitGroup
	for i, name := range kinds {
		group.Go(func() {
			objects, err := c.kinds[name].Driver.List(ctx, s)
			if err != nil {
				listings[i] = resource.Listing{Err: err, Unsupported: IsUnavailable(err), Withheld: isWithheld(err)}
				return
			}
			listings[i].Objects = c.finish(name, objects...)
		})
	}
	group.Wait()
	byKind := make(map[string]resource.Listing, len(kinds))
	for i, name := range kinds {
		byKind[name] = listings[i]
	}
	return byKind
}

var _ resource.Reuser = (*Cloud)(nil)

// Reusing implements resource.Reuser.
func (c *Cloud) Reusing(maxAge time.Duration) resource.Cloud {
	reusing := *c
	reusing.reuseFor = maxAge
	return &reusing
}

// Get implements resource.Cloud.
func (c *Cloud) Get(ctx context.Context, kind, id string) (*resource.Object, error) {
	o, err := c.kinds[kind].Driver.Get(ctx, c.session(), id)
	if client.IsNotFound(err) {
		return nil, nil
	}
	c.finish(kind, o)
	return o, err
}

var _ resource.Finder = (*Cloud)(nil)

// Find implements resource.Finder.
func (c *Cloud) Find(ctx context.Context, kind string, filters []*resource.Filter) ([]*resource.Object, error) {
	objects, err := c.kinds[kind].Driver.Find(ctx, c.session(), filters)
	return c.finish(kind, objects...), err
}

// Poll implements resource.Cloud.
func (c *Cloud) Poll(ctx context.Context, kind string, ids []string) (map[string]*resource.Object, error) {
	var objects []*resource.Object
	var err error
	switch driver := c.kinds[kind].Driver; {
	case len(ids) == 1:
		objects = make([]*resource.Object, 1)
		objects[0], err = c.Get(ctx, kind, ids[0])
	case driver.Poll != nil:
		objects, err = driver.Poll(ctx, c.session(), ids)
	default:
		objects, err = driver.List(ctx, c.session())
	}
	if err != nil {
		return nil, err
	}
	listed := make(map[string]*resource.Object, len(objects))
	for _, o := range objects {
		if o != nil {
			listed[o.ID] = o
		}
	}
	found := make(map[string]*resource.Object, len(ids))
	for _, id := range ids {
		if o := listed[id]; o != nil {
			found[id] = c.finish(kind, o)[0]
		}
	}
	return found, nil
}

// Create implements resource.Cloud.
func (c *Cloud) Create(ctx context.Context, kind string, writes []resource.Write) ([]*resource.Object, error) {
	c.reach.addProjectsOf(writes)
	if len(writes) > 1 {
		objects, err := c.kinds[kind].Driver.CreateAll(ctx, c.session(), writes)
		return c.finish(kind, objects...), err
	}
	o, err := c.kinds[kind].Driver.Create(ctx, c.session(), writes[0])
	if there := c.existingPart(ctx, kind, writes[0].Spec, err); there != nil {
		return []*resource.Object{there}, nil
	}
	if err != nil {
		return nil, err
	}
	return c.finish(kind, o), nil
}

// existingPart returns the part that a create was refused for being a duplicate of, or nil. That is no failure: a security
// group may come with the very rule that Git asks for.
func (c *Cloud) existingPart(ctx context.Context, kind string, spec any, refusal error) *resource.Object {
	k := c.kinds[kind]
	if k.Ownership != resource.Part || !AlreadyExists(refusal) && client.Status(refusal) != http.StatusBadRequest {
		return nil
	}
	objects, _ := k.Driver.List(ctx, c.session())
	return SamePart(spec, c.finish(kind, objects...))
}

// SamePart returns the object that is the part which a spec describes, or nil.
func SamePart(spec any, objects []*resource.Object) *resource.Object {
	k := resource.Kind{Spec: reflect.TypeOf(spec).Elem()}
	identity := k.Identity(spec)
	for _, o := range objects {
		if k.Identity(o.Spec) == identity {
			return o
		}
	}
	return nil
}

// Update implements resource.Cloud.
func (c *Cloud) Update(ctx context.Context, kind string, w resource.Write) (*resource.Object, error) {
	o, err := c.kinds[kind].Driver.Update(ctx, c.session(), w)
	c.finish(kind, o)
	return o, err
}

// Delete implements resource.Cloud.
func (c *Cloud) Delete(ctx context.Context, o *resource.Object) error {
	err := c.kinds[o.Kind].Driver.Delete(ctx, c.session(), o)
	if !client.IsNotFound(err) {
		return err
	}
	return nil
}

// Quotas implements resource.Cloud.
func (c *Cloud) Quotas(ctx context.Context, names ...string) (map[string]resource.Quota, error) {
	return c.client.Quotas(ctx, names...)
}

// ReadCarryover implements resource.Cloud.
func (c *Cloud) ReadCarryover(ctx context.Context, old resource.Write) (map[string]string, error) {
	read := c.kinds[old.Object.Kind].Driver.ReadCarryover
	if read == nil {
		return nil, nil
	}
	return read(ctx, c.session(), old)
}

// GrantCarryover implements resource.Cloud.
func (c *Cloud) GrantCarryover(ctx context.Context, replacement *resource.Object, entries map[string]string) error {
	grant := c.kinds[replacement.Kind].Driver.GrantCarryover
	if grant == nil {
		return nil
	}
	return grant(ctx, c.session(), replacement, entries)
}

// finish does for drivers what is the same for every kind.
func (c *Cloud) finish(kind string, objects ...*resource.Object) []*resource.Object {
	for _, o := range objects {
		if o == nil {
			continue
		}
		o.Kind = kind
		// The same owner name in another project is another owner, and a part is its parent's whatever its description says.
		if o.Foreign || c.kinds[kind].Ownership == resource.Part {
			o.Marker = nil
		}
		if o.Spec == nil {
			continue
		}
		resource.Normalize(o.Spec)
		outputs := c.kinds[kind].Outputs(o.Spec)
		delete(outputs, "id")
		if len(outputs) > 0 {
			maps.Copy(outputs, o.Outputs)
			o.Outputs = outputs
		}
	}
	return objects
}

func (c *Cloud) session() *Session {
	return &Session{
		Client: c.client, Session: *c.login.Load(), Projects: c.reach.sorted(), spared: c.spared, Remembered: c.remembered,
		ReuseFor: c.reuseFor, listings: map[string]func() ([]Attributes, error){},
	}
}
