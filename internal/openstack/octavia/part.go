package octavia

import (
	"cmp"
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// PartMeta holds the fields that all parts of a load balancer have.
type PartMeta struct {
	Name *string  `json:"name" api:"name" doc:"The name in OpenStack."`
	Tags []string `json:"tags" api:"tags" spec:"additive" doc:"The load balancer's tags."`
}

// parts is a collection whose objects belong to a load balancer, and are busy as long as that is.
type parts[S any] struct {
	rest.Collection[S]
	// owners returns the spec's reference to its balancer, and for a monitor or a member the ID of its pool.
	owners func(spec *S) (balancer *resource.Ref, pool string)
	// mendable, if set, reports whether an update would bring a part of an ACTIVE balancer back to ACTIVE.
	mendable func(part, balancer rest.Attributes) bool
}

// define returns the kind. The collection does whatever the given driver leaves out.
func (p parts[S]) define(def resource.Def[*S], d rest.Driver) rest.Kind {
	def.Ownership, def.Internal, def.PartOf = resource.Part, true, "listeners"
	def.Duration = balancerChange
	def.Lock = func(spec *S) string {
		balancer, _ := p.owners(spec)
		return balancer.ID
	}
	if p.mendable != nil {
		def.Health = mending[S]
	}
	if d.List == nil {
		d.List, d.Get = p.list, p.get
	}
	return p.Define(def, d)
}

// entries sends no request in a project that has no load balancer.
func (p parts[S]) entries(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	all, err := balancers().Entries(ctx, s, nil)
	if len(all) == 0 {
		return nil, err
	}
	return p.Entries(ctx, s, nil)
}

// objects decodes entries, and leaves out those that are gone or whose balancer is.
func (p parts[S]) objects(s *rest.Session, entries []rest.Attributes, find balancerFinder) (objects []*resource.Object, err error) {
	for _, a := range entries {
		o := p.Object(s, a)
		if o == nil {
			continue
		}
		ref, pool := p.owners(o.Spec.(*S))
		balancer, err := find(parentID(a, "loadbalancers"), pool)
		if err != nil {
			return nil, err
		}
		if balancer == nil {
			continue
		}
		ref.ID = balancer.Text("id")
		switch {
		case isPending(balancer):
			o.State = resource.Busy
		case p.mendable != nil && balancer.Text("provisioning_status") == "ACTIVE" && p.mendable(a, balancer):
			o.State = resource.Stalled
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func (p parts[S]) list(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	entries, err := p.entries(ctx, s)
	if err != nil {
		return nil, err
	}
	return p.objects(s, entries, findListed(ctx, s))
}

func (p parts[S]) get(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	a, err := p.Entry(ctx, s, id)
	if err != nil {
		return nil, err
	}
	return p.read(ctx, s, a)
}

// read decodes an entry that was read by its ID.
func (p parts[S]) read(ctx context.Context, s *rest.Session, a rest.Attributes) (*resource.Object, error) {
	find := findByReading(ctx, s)
	mayBeLeft := p.mendable != nil && a.Text("provisioning_status") == "PENDING_UPDATE"
	if isPending(a) && !mayBeLeft {
		find = assumePending
	}
	objects, err := p.objects(s, []rest.Attributes{a}, find)
	return rest.WithID(objects, a.Text("id")), err
}

// balancerFinder returns the balancer that has a pool or, if no pool is given, that has an ID. One that is gone is nil.
type balancerFinder func(id, pool string) (rest.Attributes, error)

// findListed answers from the listing of balancers. It is not for use by several goroutines.
func findListed(ctx context.Context, s *rest.Session) balancerFinder {
	var known map[string]rest.Attributes
	return func(id, pool string) (rest.Attributes, error) {
		if known == nil {
			entries, err := balancers().Entries(ctx, s, nil)
			if err != nil {
				return nil, err
			}
			known = rest.ByID(entries)
			for _, a := range entries {
				for _, its := range rest.Get[[]rest.Attributes](a, "pools") {
					known[its.Text("id")] = a
				}
			}
		}
		if pool == "" || known[pool] != nil {
			return known[cmp.Or(pool, id)], nil
		}
		entries, err := pools().entries(ctx, s) // it may be newer than the listing of balancers
		return known[parentID(rest.ByID(entries)[pool], "loadbalancers")], err
	}
}

func findByReading(ctx context.Context, s *rest.Session) balancerFinder {
	return func(id, pool string) (rest.Attributes, error) {
		if pool != "" {
			a, err := pools().Entry(ctx, s, pool)
			if err != nil {
				return nil, err
			}
			id = parentID(a, "loadbalancers")
		}
		return balancers().Entry(ctx, s, id)
	}
}

// assumePending saves a poll its requests: the balancer of a part that is pending is pending too, whichever it is.
func assumePending(string, string) (rest.Attributes, error) {
	return rest.Attributes{"provisioning_status": []byte(`"PENDING_UPDATE"`)}, nil
}

const idlePause = 250 * time.Millisecond

// awaitIdle returns once a balancer takes another change. One that stays pending must not hold up the pass.
func awaitIdle(ctx context.Context, s *rest.Session, id string) error {
	for start := time.Now(); time.Since(start) < balancerCreate; {
		balancer, err := balancers().Entry(ctx, s, id)
		if err != nil || !isPending(balancer) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(idlePause):
		}
	}
	return resource.Errorf(resource.Waiting, "its load balancer is still busy with an earlier change")
}
