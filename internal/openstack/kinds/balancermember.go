package kinds

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Member is an entry of a listener's members.
type Member struct {
	Server       *resource.Ref `json:"server" ref:"Server" doc:"A server. The member is its address on the load balancer's network, and follows it."`
	Machine      *resource.Ref `json:"machine" ref:"Machine" doc:"A machine, in the same way."`
	MachineGroup *resource.Ref `json:"machineGroup" ref:"MachineGroup" doc:"Every machine of a group."`
	Address      string        `json:"address" format:"ip" doc:"An address that the load balancer can reach."`
	Port         int           `json:"port" min:"1" max:"65535" doc:"The port to connect to. Default: the listener's."`
	Weight       *int          `json:"weight" min:"0" max:"256" default:"1" doc:"Its share of connections. With 0 it gets no new ones."`
	AdminStateUp *bool         `json:"adminStateUp" doc:"Whether it is switched on. Left out, one that someone switched off stays so, and is reported as drift."`
	Backup       *bool         `json:"backup" doc:"Whether it gets connections only while all other members are down. Left out, it is treated like adminStateUp."`
}

// Validate implements resource.Validator.
func (m *Member) Validate(errs *resource.FieldErrors) {
	given := []bool{m.Server != nil, m.Machine != nil, m.MachineGroup != nil, m.Address != ""}
	if len(slices.DeleteFunc(given, func(set bool) bool { return !set })) != 1 {
		errs.Add("", "a member needs exactly one of server, machine, machineGroup and address")
	}
}

// BalancerMember is the spec of one member of a pool. Its ID is "pool/member".
type BalancerMember struct {
	Pool     resource.Ref `json:"pool" ref:"BalancerPool,parent,dies" spec:"required,immutable" doc:"The pool."`
	Balancer resource.Ref `json:"balancer" ref:"LoadBalancer,dies" spec:"required,immutable" doc:"The load balancer."`
	PartMeta
	Address      string `json:"address" api:"address" format:"ip" spec:"immutable,derived" doc:"The address to connect to."`
	Port         int    `json:"port" api:"protocol_port" spec:"immutable" doc:"The port to connect to."`
	Weight       *int   `json:"weight" api:"weight" doc:"Its share of connections."`
	AdminStateUp *bool  `json:"adminStateUp" api:"admin_state_up" doc:"Whether it is switched on."`
	Backup       *bool  `json:"backup" api:"backup" doc:"Whether it gets connections only while all other members are down."`
	SubnetID     string `json:"subnetID" api:"subnet_id" spec:"local" doc:"The subnet that the address is on."`

	Server      *resource.Ref  `json:"server" ref:"Server,drains" spec:"local" doc:"The server whose address it is."`
	ServerPorts []resource.Ref `json:"serverPorts" ref:"Port" spec:"local" doc:"That server's ports, where a manifest lists them."`
}

func balancerMemberKind() kind {
	return balancerPartKind[BalancerMember]("BalancerMember", "An address that a load balancer sends connections to.", memberDriver{})
}

// Complete implements resource.Completer. It prefers the VIP's subnet, then its IP version.
func (m *BalancerMember) Complete() error {
	if m.Server == nil {
		return nil
	}
	vip, err := balancerVIP(m.Balancer)
	if err != nil {
		return err
	}
	var addresses []resource.Address
	for _, holder := range append(slices.Clone(m.ServerPorts), *m.Server) {
		if holder.Object != nil {
			addresses = append(addresses, holder.Object.Addresses...)
		}
	}
	for _, fits := range []func(resource.Address) bool{
		func(a resource.Address) bool { return a.Subnet == vip.Subnet },
		func(a resource.Address) bool { return a.Network == vip.Network && isIPv6(a.IP) == isIPv6(vip.IP) },
		func(a resource.Address) bool { return a.Network == vip.Network },
	} {
		if i := slices.IndexFunc(addresses, func(a resource.Address) bool { return !a.Floating && fits(a) }); i >= 0 {
			m.Address, m.SubnetID = addresses[i].IP, addresses[i].Subnet
			return nil
		}
	}
	return fmt.Errorf("server %s has no address on the network of load balancer %s; give it a port there, or name the member by address", m.Server, m.Balancer)
}

// Lock implements resource.Locker.
func (m *BalancerMember) Lock() string { return m.Balancer.ID }

// Batch implements resource.Batcher.
func (m *BalancerMember) Batch() string { return m.Pool.ID }

// Summary implements resource.Summarizer.
func (m *BalancerMember) Summary() string {
	host := m.Address
	if m.Server != nil {
		host = m.Server.String()
	}
	return "member " + net.JoinHostPort(host, strconv.Itoa(m.Port)) + " of " + m.Pool.String()
}

type memberDriver struct{}

func membersPath(pool string) string { return octaviaPools.at(pool) + "/members" }

func memberPath(id string) string {
	pool, member, _ := strings.Cut(id, "/")
	return membersPath(pool) + "/" + url.PathEscape(member)
}

func (memberDriver) object(s *session, a attributes, pool string, family octaviaFamily) (*resource.Object, error) {
	spec := &BalancerMember{Pool: resource.Ref{ID: pool}}
	o, err := family.part(s, a, pool, spec, &spec.Balancer)
	if o == nil {
		return nil, err
	}
	resource.Normalize(spec)
	health := a.text("operating_status")
	o.ID, o.Precedes = pool+"/"+o.ID, []string{"address:" + spec.Address}
	o.Unhealthy, o.Facts = health != "ONLINE" && health != "NO_MONITOR", map[string]any{"operatingStatus": health}
	return o, nil
}

// of lists the members of the pools, which takes a request for each. Only a whole listing must say whose the busy ones are.
func (d memberDriver) of(ctx context.Context, s *session, pools []string, whole bool) ([]*resource.Object, error) {
	entries := make([][]attributes, len(pools))
	var group errgroup.Group
	for i, pool := range pools {
		group.Go(func() (err error) {
			if entries[i], err = octaviaList(ctx, s, membersPath(pool), "members", nil); client.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var objects []*resource.Object
	listed := listedFamily(ctx, s)
	for i, pool := range pools {
		family := listed
		if !whole && slices.ContainsFunc(entries[i], octaviaPending) {
			family = pendingFamily
		}
		for _, a := range entries[i] {
			o, err := d.object(s, a, pool, family)
			if err != nil {
				return nil, err
			}
			if o != nil {
				objects = append(objects, o)
			}
		}
	}
	return objects, nil
}

func (d memberDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := octaviaPools.entries(ctx, s)
	if err != nil {
		return nil, err
	}
	var pools []string
	for _, a := range entries {
		if string(a["members"]) != "[]" {
			pools = append(pools, a.text("id"))
		}
	}
	return d.of(ctx, s, pools, true)
}

func (d memberDriver) poll(ctx context.Context, s *session, ids []string) ([]*resource.Object, error) {
	pools := make([]string, len(ids))
	for i, id := range ids {
		pools[i], _, _ = strings.Cut(id, "/")
	}
	slices.Sort(pools)
	return d.of(ctx, s, slices.Compact(pools), false)
}

func (d memberDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	objects, err := d.poll(ctx, s, []string{id})
	return objectWithID(objects, id), err
}

func (memberDriver) post(ctx context.Context, s *session, w resource.Write) (attributes, error) {
	path := membersPath(w.Spec.(*BalancerMember).Pool.ID)
	return single(ctx, s, octaviaRequest(http.MethodPost, path, map[string]any{"member": body(w)}), "member")
}

func (d memberDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	a, err := d.post(ctx, s, w)
	if alreadyExists(err) {
		objects, err := d.find(ctx, s, []resource.Write{w})
		return objects[0], err
	} else if err != nil {
		return nil, err
	}
	return &resource.Object{ID: w.Spec.(*BalancerMember).Pool.ID + "/" + a.text("id"), State: resource.Busy}, nil
}

// find returns the members that the writes made, which Octavia's answer does not tell.
func (d memberDriver) find(ctx context.Context, s *session, writes []resource.Write) ([]*resource.Object, error) {
	objects := make([]*resource.Object, len(writes))
	all, err := d.of(ctx, s, []string{writes[0].Spec.(*BalancerMember).Pool.ID}, false)
	if err != nil {
		return objects, resource.Errorf(resource.Uncertain, "reading the new members: %w", err)
	}
	byAddress := map[string][]*resource.Object{}
	for _, o := range all {
		member := o.Spec.(*BalancerMember)
		member.Balancer = resource.Ref{ID: writes[0].Spec.(*BalancerMember).Balancer.ID}
		byAddress[member.Address] = append(byAddress[member.Address], o)
	}
	for i, w := range writes {
		spec := w.Spec.(*BalancerMember)
		if objects[i] = octaviaSame(spec, byAddress[spec.Address]); objects[i] == nil {
			return objects, resource.Errorf(resource.Uncertain, "Octavia does not list %s yet", spec.Summary())
		}
	}
	return objects, nil
}

// createAll adds the members in one call. Before version 2.11 that call would remove all others, and some providers lack it.
func (d memberDriver) createAll(ctx context.Context, s *session, writes []resource.Write) ([]*resource.Object, error) {
	additive, err := s.Supports(ctx, client.LoadBalancer, "2.11")
	if additive {
		bodies := make([]map[string]any, len(writes))
		for i, w := range writes {
			bodies[i] = body(w)
		}
		r := octaviaRequest(http.MethodPut, membersPath(writes[0].Spec.(*BalancerMember).Pool.ID), map[string]any{"members": bodies})
		r.Query = url.Values{"additive_only": {"true"}}
		err = s.Do(ctx, r, nil)
	}
	if !additive || client.Status(err) == http.StatusNotImplemented {
		err = d.createEach(ctx, s, writes)
	}
	if err != nil {
		return nil, err
	}
	return d.find(ctx, s, writes)
}

const memberPause = 250 * time.Millisecond

func (d memberDriver) createEach(ctx context.Context, s *session, writes []resource.Write) error {
	// A balancer that stays pending must not hold up the pass. The members made so far are found again.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(writes))*balancerCreate)
	defer cancel()
	for len(writes) > 0 {
		balancer, err := octaviaBalancers.entry(ctx, s, writes[0].Spec.(*BalancerMember).Balancer.ID)
		if err != nil {
			return err
		}
		if octaviaPending(balancer) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(memberPause):
				continue
			}
		}
		if _, err := d.post(ctx, s, writes[0]); err != nil && !alreadyExists(err) {
			return err
		}
		writes = writes[1:]
	}
	return nil
}

func (memberDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	return nil, s.Do(ctx, octaviaRequest(http.MethodPut, memberPath(w.Object.ID), map[string]any{"member": body(w)}), nil)
}

func (memberDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, octaviaRequest(http.MethodDelete, memberPath(o.ID), nil), nil)
}
