package kinds

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// octaviaCollection is one of Octavia's collections, named by the key of a single object in a body.
type octaviaCollection string

const (
	octaviaBalancers octaviaCollection = "loadbalancer"
	octaviaListeners octaviaCollection = "listener"
	octaviaPools     octaviaCollection = "pool"
	octaviaMonitors  octaviaCollection = "healthmonitor"
	octaviaFlavors   octaviaCollection = "flavor"
)

func (c octaviaCollection) path() string        { return "lbaas/" + string(c) + "s" }
func (c octaviaCollection) at(id string) string { return c.path() + "/" + url.PathEscape(id) }

func octaviaRequest(method, path string, body any) client.Request {
	return client.Request{Service: client.LoadBalancer, Method: method, Path: path, Body: body}
}

func octaviaList(ctx context.Context, s *session, path, key string, query url.Values) ([]attributes, error) {
	return listIdentified(ctx, s, client.Request{Service: client.LoadBalancer, Path: path, Query: query}, key)
}

// entries lists what the project has of the collection. Without the filter, an admin or an auditor would see every project's.
func (c octaviaCollection) entries(ctx context.Context, s *session) ([]attributes, error) {
	if c != octaviaBalancers {
		if balancers, err := octaviaBalancers.entries(ctx, s); len(balancers) == 0 {
			return nil, err
		}
	}
	entries, err := octaviaList(ctx, s, c.path(), string(c)+"s", url.Values{"project_id": {s.ProjectID}})
	if c == octaviaBalancers && client.Status(err) == http.StatusForbidden {
		return nil, octaviaForbidden{err}
	}
	return entries, err
}

// octaviaForbidden counts as a cloud without Octavia. Its default policy shuts out members who lack a role of its own,
// and that must stop only the manifests that need it.
type octaviaForbidden struct{ error }

func (e octaviaForbidden) Error() string {
	return e.error.Error() + "; the user may need the role load-balancer_member"
}

func (octaviaForbidden) Is(target error) bool { return target == client.ErrNoService }

func (c octaviaCollection) entry(ctx context.Context, s *session, id string) (attributes, error) {
	return single(ctx, s, octaviaRequest(http.MethodGet, c.at(id), nil), string(c))
}

// post makes an object. It is busy until its balancer has taken the change in.
func (c octaviaCollection) post(ctx context.Context, s *session, attrs map[string]any) (*resource.Object, error) {
	a, err := single(ctx, s, octaviaRequest(http.MethodPost, c.path(), map[string]any{string(c): attrs}), string(c))
	if err != nil {
		return nil, err
	}
	return &resource.Object{ID: a.text("id"), State: resource.Busy}, nil
}

func (c octaviaCollection) put(ctx context.Context, s *session, id string, attrs map[string]any) error {
	if len(attrs) == 0 {
		return nil
	}
	return s.Do(ctx, octaviaRequest(http.MethodPut, c.at(id), map[string]any{string(c): attrs}), nil)
}

func octaviaPending(a attributes) bool {
	return strings.HasPrefix(a.text("provisioning_status"), "PENDING_")
}

// octaviaObject reads what all of Octavia's objects have. It returns nil for one that is only remembered as deleted.
func octaviaObject(s *session, a attributes, spec any) *resource.Object {
	a.decode(spec)
	o := &resource.Object{
		ID: a.text("id"), Name: a.text("name"), Spec: spec, Created: a.time("created_at"),
		Status: a.text("provisioning_status"), Foreign: a.text("project_id") != s.ProjectID,
	}
	o.Beyond = a.inUse("l7policies", "insert_headers", "tls_enabled", "monitor_address", "monitor_port", "vip_qos_policy_id", "additional_vips")
	o.Unusual = a.unusual(watches(reflect.TypeOf(spec).Elem().Name()))
	switch {
	case octaviaPending(a):
		o.State = resource.Busy
	case o.Status == "DELETED":
		return nil
	case o.Status == "ERROR":
		o.State = resource.Failed
	case o.Status != "ACTIVE":
		o.State = resource.Stalled
	}
	return o
}

// octaviaParent is the first ID in one of the lists by which an object names what it belongs to.
func octaviaParent(a attributes, of octaviaCollection) string {
	for _, parent := range attribute[[]attributes](a, string(of)+"s") {
		return parent.text("id")
	}
	return ""
}

// octaviaFamily finds the balancer that has an ID, or that has the pool with that ID. One that is gone is nil.
type octaviaFamily func(c octaviaCollection, id string) (attributes, error)

// listedFamily answers from the listing of balancers. It is not for use side by side.
func listedFamily(ctx context.Context, s *session) octaviaFamily {
	var known map[string]attributes
	return func(c octaviaCollection, id string) (attributes, error) {
		if known == nil {
			balancers, err := octaviaBalancers.entries(ctx, s)
			if err != nil {
				return nil, err
			}
			known = byID(balancers)
			for _, a := range balancers {
				for _, pool := range attribute[[]attributes](a, "pools") {
					known[pool.text("id")] = a
				}
			}
		}
		if known[id] != nil || c != octaviaPools {
			return known[id], nil
		}
		pools, err := c.entries(ctx, s) // it may be newer than the listing of balancers
		return known[octaviaParent(byID(pools)[id], octaviaBalancers)], err
	}
}

func fetchedFamily(ctx context.Context, s *session) octaviaFamily {
	return func(c octaviaCollection, id string) (attributes, error) {
		a, err := c.entry(ctx, s, id)
		if err != nil || c == octaviaBalancers {
			return a, err
		}
		return octaviaBalancers.entry(ctx, s, octaviaParent(a, octaviaBalancers))
	}
}

// pendingFamily saves a poll its requests: the balancer of a part that is pending is pending too, whichever it is.
func pendingFamily(octaviaCollection, string) (attributes, error) {
	return attributes{"provisioning_status": []byte(`"PENDING_UPDATE"`)}, nil
}

// part reads a part of a balancer, which is busy as long as the balancer is. A monitor or a member is given with its pool.
func (family octaviaFamily) part(s *session, a attributes, pool string, spec any, balancer *resource.Ref) (*resource.Object, error) {
	holder, id := octaviaPools, pool
	if pool == "" {
		holder, id = octaviaBalancers, octaviaParent(a, octaviaBalancers)
	}
	whole, err := family(holder, id)
	if whole == nil {
		return nil, err
	}
	balancer.ID = whole.text("id")
	o := octaviaObject(s, a, spec)
	if o != nil && octaviaPending(whole) {
		o.State = resource.Busy
	}
	return o, nil
}

// octaviaPart is the driver of a collection of parts. Fields with an `api` tag need no code.
type octaviaPart struct {
	octaviaCollection
	read func(s *session, a attributes, family octaviaFamily) (*resource.Object, error)
}

func (d octaviaPart) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := d.entries(ctx, s)
	if err != nil {
		return nil, err
	}
	var objects []*resource.Object
	family := listedFamily(ctx, s)
	for _, a := range entries {
		o, err := d.read(s, a, family)
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (d octaviaPart) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	a, err := d.entry(ctx, s, id)
	if err != nil {
		return nil, err
	}
	if octaviaPending(a) {
		return d.read(s, a, pendingFamily)
	}
	return d.read(s, a, fetchedFamily(ctx, s))
}

func (d octaviaPart) createWith(ctx context.Context, s *session, w resource.Write, attrs map[string]any) (*resource.Object, error) {
	o, err := d.post(ctx, s, attrs)
	if !alreadyExists(err) {
		return o, err
	}
	objects, listErr := d.list(ctx, s)
	if listErr != nil {
		return nil, listErr
	}
	if same := octaviaSame(w.Spec, objects); same != nil {
		return same, nil
	}
	return nil, err
}

func (d octaviaPart) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, octaviaRequest(http.MethodDelete, d.at(o.ID), nil), nil)
}

// octaviaSame returns the object that is the part which spec describes, or nil.
func octaviaSame(spec any, objects []*resource.Object) *resource.Object {
	k := resource.Kind{Spec: reflect.TypeOf(spec).Elem()}
	identity := k.Identity(spec)
	for _, o := range objects {
		if resource.Normalize(o.Spec); k.Identity(o.Spec) == identity {
			return o
		}
	}
	return nil
}

// PartMeta holds the fields that all parts of a load balancer have.
type PartMeta struct {
	Name *string  `json:"name" api:"name" doc:"The name in OpenStack."`
	Tags []string `json:"tags" api:"tags" spec:"additive" doc:"The load balancer's tags."`
}

func balancerPartKind[S any](name, doc string, d driver) kind {
	return kind{resource.Kind{
		Name: name, Doc: doc, Spec: reflect.TypeFor[S](), Ownership: resource.Part, Internal: true, PartOf: "listeners",
		Service: string(client.LoadBalancer), Duration: balancerChange,
	}, d}
}
