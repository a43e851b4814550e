package octavia

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// members is the collection of one pool's members.
func members(pool string) parts[BalancerMember] {
	c := collection[BalancerMember]("member", rest.AdminStateUp(), rest.Watching("backup", "backup", false),
		rest.Watching("monitorAddress", "monitor_address", nil), rest.Watching("monitorPort", "monitor_port", nil))
	c.Path, c.Query, c.ListFor = pools().At(pool)+"/members", nil, nil
	c.Read = func(a rest.Attributes, m *BalancerMember, o *resource.Object) {
		m.Pool.ID = pool
		resource.Normalize(m)
		o.ID = pool + "/" + o.ID
		o.Links = []resource.Link{neutron.OffersBalancing(a.Text("subnet_id"))}
		o.Outputs = resource.Values{"operatingStatus": a.Text("operating_status")}
	}
	return parts[BalancerMember]{c, func(m *BalancerMember) (*resource.Ref, string) { return &m.Balancer, pool }, nil}
}

func memberPath(id string) string {
	pool, member, _ := strings.Cut(id, "/")
	return members(pool).At(member)
}

// membersOf lists the members of the pools, which takes a request for each. Only a whole listing must say whose the busy ones are.
func membersOf(ctx context.Context, s *rest.Session, pools []string, whole bool) ([]*resource.Object, error) {
	entries := make([][]rest.Attributes, len(pools))
	var group errgroup.Group
	for i, pool := range pools {
		group.Go(func() (err error) {
			entries[i], err = members(pool).Entries(ctx, s, nil)
			if client.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var objects []*resource.Object
	listed := findListed(ctx, s)
	for i, pool := range pools {
		find := listed
		if !whole && slices.ContainsFunc(entries[i], isPending) {
			find = assumePending
		}
		found, err := members(pool).objects(s, entries[i], find)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func listMembers(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	entries, err := pools().entries(ctx, s)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, a := range entries {
		if string(a["members"]) != "[]" {
			ids = append(ids, a.Text("id"))
		}
	}
	objects, err := membersOf(ctx, s, ids, true)
	if err != nil {
		return nil, err
	}
	return objects, markUnproven(ctx, s, objects)
}

// reportLag allows for the way of a failed check from OVN to Octavia, and for times that are cut to whole seconds.
const reportLag = 3 * time.Second

// markUnproven notes when the monitor of each OVN member could first have failed it. That provider calls a member ONLINE as
// soon as it or its monitor is made. It gives up on one after maxRetriesDown checks, each a delay and a timeout long.
func markUnproven(ctx context.Context, s *rest.Session, objects []*resource.Object) error {
	find := findListed(ctx, s)
	var byPool map[string]*resource.Object
	for _, o := range objects {
		member := o.Spec.(*BalancerMember)
		balancer, err := find(member.Balancer.ID, "")
		if err == nil && provider(balancer.Text("provider")) != ovn {
			continue
		}
		if err == nil && byPool == nil {
			byPool, err = monitorsByPool(ctx, s)
		}
		if err != nil {
			return err
		}
		monitor := byPool[member.Pool.ID]
		if monitor == nil {
			continue
		}
		start := o.Created
		if monitor.Created.After(start) {
			start = monitor.Created
		}
		checks := monitor.Spec.(*BalancerMonitor)
		member.unprovenUntil = start.Add(time.Duration(checks.MaxRetriesDown*(checks.Delay+checks.Timeout))*time.Second + reportLag)
	}
	return nil
}

func monitorsByPool(ctx context.Context, s *rest.Session) (map[string]*resource.Object, error) {
	objects, err := monitors().list(ctx, s)
	byPool := map[string]*resource.Object{}
	for _, o := range objects {
		byPool[o.Spec.(*BalancerMonitor).Pool.ID] = o
	}
	return byPool, err
}

func pollMembers(ctx context.Context, s *rest.Session, ids []string) ([]*resource.Object, error) {
	return membersOf(ctx, s, rest.ParentIDs(ids), false)
}

func getMember(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	objects, err := pollMembers(ctx, s, []string{id})
	return rest.WithID(objects, id), err
}

func createMember(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	pool := w.Spec.(*BalancerMember).Pool.ID
	o, err := members(pool).Create(ctx, s, w)
	if err != nil {
		return nil, err
	}
	o.ID = pool + "/" + o.ID
	return o, nil
}

// findMembers returns the members that the writes made, which Octavia's answer does not tell.
func findMembers(ctx context.Context, s *rest.Session, writes []resource.Write) ([]*resource.Object, error) {
	objects := make([]*resource.Object, len(writes))
	all, err := membersOf(ctx, s, []string{writes[0].Spec.(*BalancerMember).Pool.ID}, false)
	if err != nil {
		return nil, resource.Errorf(resource.Uncertain, "reading the new members: %w", err)
	}
	byAddress := map[string][]*resource.Object{}
	for _, o := range all {
		member := o.Spec.(*BalancerMember)
		member.Balancer = resource.Ref{ID: writes[0].Spec.(*BalancerMember).Balancer.ID}
		byAddress[member.Address] = append(byAddress[member.Address], o)
	}
	for i, w := range writes {
		spec := w.Spec.(*BalancerMember)
		objects[i] = rest.SamePart(spec, byAddress[spec.Address])
		if objects[i] == nil {
			return nil, resource.Errorf(resource.Uncertain, "Octavia does not list %s yet", spec.summary())
		}
	}
	return objects, nil
}

// createMembers adds the members in one call. Before version 2.11 that call would remove all others, and some providers lack it.
func createMembers(ctx context.Context, s *rest.Session, writes []resource.Write) ([]*resource.Object, error) {
	additive, err := s.Supports(ctx, client.LoadBalancer, "2.11")
	if additive {
		bodies := make([]map[string]any, len(writes))
		for i, w := range writes {
			bodies[i] = rest.Body(w)
		}
		r := request(http.MethodPut, members(writes[0].Spec.(*BalancerMember).Pool.ID).Path, map[string]any{"members": bodies})
		r.Query = url.Values{"additive_only": {"true"}}
		err = s.Do(ctx, r, nil)
	}
	if !additive || client.Status(err) == http.StatusNotImplemented {
		err = createEach(ctx, s, writes)
	}
	if err != nil {
		return nil, err
	}
	return findMembers(ctx, s, writes)
}

// createEach may be cut off. The members made so far are found again.
func createEach(ctx context.Context, s *rest.Session, writes []resource.Write) error {
	for _, w := range writes {
		member := w.Spec.(*BalancerMember)
		if err := awaitIdle(ctx, s, member.Balancer.ID); err != nil {
			return err
		}
		if _, err := members(member.Pool.ID).Create(ctx, s, w); err != nil && !rest.AlreadyExists(err) {
			return err
		}
	}
	return nil
}

func updateMember(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	body := rest.Body(w)
	if body["monitor_address"] == "" {
		body["monitor_address"] = nil
	}
	keepAdminState(body, w.Object.Spec.(*BalancerMember).AdminStateUp)
	return nil, s.Do(ctx, request(http.MethodPut, memberPath(w.Object.ID), map[string]any{"member": body}), nil)
}

func deleteMember(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return s.Do(ctx, request(http.MethodDelete, memberPath(o.ID), nil), nil)
}
