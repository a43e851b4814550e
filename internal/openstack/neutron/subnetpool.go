package neutron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// SubnetPool is the spec of a Neutron subnet pool.
type SubnetPool struct {
	resource.InProject
	resource.Meta
	Prefixes            []string      `json:"prefixes" api:"prefixes" format:"cidr" spec:"required,set" doc:"The ranges that it gives subnets from, all of one IP version. Neighbouring ones are merged. Only what no subnet has can be removed."`
	DefaultPrefixLength int           `json:"defaultPrefixLength" api:"default_prefixlen" min:"1" max:"128" doc:"The prefix length of a subnet that states none. Default: minPrefixLength."`
	MinPrefixLength     int           `json:"minPrefixLength" api:"min_prefixlen" min:"1" max:"128" doc:"The prefix length of the largest subnet that it gives. Default: 8, or 64 for IPv6."`
	MaxPrefixLength     int           `json:"maxPrefixLength" api:"max_prefixlen" min:"1" max:"128" doc:"The prefix length of the smallest subnet that it gives. Default: 32, or 128 for IPv6."`
	AddressScope        *resource.Ref `json:"addressScope" api:"address_scope_id" ref:"AddressScope" spec:"always" doc:"The address scope that it is in. Left out, it is in none."`
	DefaultQuota        *int          `json:"defaultQuota" api:"default_quota" min:"0" max:"2147483647" usual:"0" doc:"How much a project may take: a number of IPv4 addresses, or of IPv6 /64 ranges. 0 is no limit."`
	Shared              *bool         `json:"shared" api:"shared" spec:"immutable" usual:"false" doc:"Whether every project may take subnets from it. Admins only."`
	IsDefault           *bool         `json:"isDefault" api:"is_default" usual:"false" doc:"Whether it is the cloud's default pool for its IP version. Admins only."`
	Sharing

	// cannotShrink says that it was listed by a Neutron without the extension subnetpool-prefix-ops.
	cannotShrink bool
}

// SubnetPoolKind defines SubnetPool.
func SubnetPoolKind() rest.Kind {
	return subnetPools().Define(resource.Def[*SubnetPool]{
		Doc:      "A stock of address ranges, from which Neutron gives subnets ranges that do not overlap.",
		OnDemand: true, Contained: true,
		Duration:  time.Second,
		Parts:     sharingParts[SubnetPoolAccess, *SubnetPool],
		Links:     (*SubnetPool).links,
		Implies:   (*SubnetPool).implies,
		Preflight: (*SubnetPool).preflight,
		Quota:     resource.CountsAs[SubnetPool]("subnetpool"),
		Summary:   func(p *SubnetPool) string { return strings.Join(p.Prefixes, ", ") },
		Export:    (*SubnetPool).export,
		Prepare:   []func(*resource.Estate){holdPoolsOfRefusedMoves},
	}, rest.Driver{List: listSubnetPools, Update: updateSubnetPool})
}

var _ resource.Normalizer = (*SubnetPool)(nil)
var _ resource.Validator = (*SubnetPool)(nil)

// Normalize implements resource.Normalizer. It merges the prefixes as Neutron does.
func (p *SubnetPool) Normalize() {
	if prefixes := p.ranges(); prefixes != nil {
		p.Prefixes = prefixes.merged().texts()
	}
}

func (p *SubnetPool) ranges() ranges { return parseRanges(p.Prefixes) }

func (p *SubnetPool) ipVersion() int {
	if slices.ContainsFunc(p.ranges().texts(), rest.IsIPv6) {
		return 6
	}
	return 4
}

// usualLengths are the bounds that Neutron gives a pool which states none.
func (p *SubnetPool) usualLengths() (shortest, longest int) {
	if p.ipVersion() == 6 {
		return 64, 128
	}
	return 8, 32
}

// lengths are the prefix lengths of an observed pool, or those that a new one will have.
func (p *SubnetPool) lengths() (shortest, usual, longest int) {
	shortest, longest = p.usualLengths()
	shortest = cmp.Or(p.MinPrefixLength, shortest)
	return shortest, cmp.Or(p.DefaultPrefixLength, shortest), cmp.Or(p.MaxPrefixLength, longest)
}

// Validate implements resource.Validator.
func (p *SubnetPool) Validate(errs *resource.FieldErrors) {
	prefixes := p.ranges()
	if prefixes == nil {
		return
	}
	if first, last := prefixes[0], prefixes[len(prefixes)-1]; first.Addr().Is4() != last.Addr().Is4() {
		errs.Add("prefixes", "%s and %s are not of the same IP version; write a pool for each", first, last)
	} else if err := p.checkLengths(); err != nil {
		errs.Add("", "%v", err)
	}
}

func (p *SubnetPool) checkLengths() error {
	shortest, usual, longest := p.lengths()
	_, bits := p.usualLengths()
	if shortest <= usual && usual <= longest && longest <= bits {
		return nil
	}
	return fmt.Errorf("minPrefixLength, defaultPrefixLength and maxPrefixLength would be %d, %d and %d; state them so that none is less than the "+
		"one before, or more than %d", shortest, usual, longest, bits)
}

// links keeps the pools of an address scope from overlapping.
func (p *SubnetPool) links(*resource.Index) (links []resource.Link) {
	if p.AddressScope == nil {
		return nil
	}
	for _, prefix := range p.ranges() {
		links = append(links, resource.Holds("range", *p.AddressScope).Within(prefix))
	}
	return links
}

// implies keeps a default length that the manifest leaves out within the bounds that it states.
func (p *SubnetPool) implies(have *SubnetPool, ignored []string) *SubnetPool {
	if p.DefaultPrefixLength != 0 || slices.Contains(ignored, "minPrefixLength") && slices.Contains(ignored, "maxPrefixLength") {
		return p
	}
	implied := *p
	implied.DefaultPrefixLength = min(max(have.DefaultPrefixLength, p.MinPrefixLength), cmp.Or(p.MaxPrefixLength, have.MaxPrefixLength))
	return &implied
}

func (p *SubnetPool) preflight(change resource.Change[*SubnetPool], view resource.View) error {
	if scope := resource.SpecOf[AddressScope](p.AddressScope); scope != nil && scope.IPVersion != p.ipVersion() {
		return fmt.Errorf("its prefixes are of IPv%d, and address scope %s is for IPv%d; name another scope", p.ipVersion(), p.AddressScope, scope.IPVersion)
	}
	switch {
	case change.Replaces() && !rest.IsOff(cmp.Or(p.Shared, new(false))) && !view.Project().Admin:
		return errors.New("only an admin can make a shared pool; remove shared")
	case change.Replaces():
		return checkPoolIsEmpty(change.Object, view)
	case change.New:
		return nil
	case p.ipVersion() != change.Have.ipVersion():
		return errors.New("the IP version of a pool cannot change; put its prefixes back, and write another pool")
	}
	return cmp.Or(p.checkLengths(), p.checkRemoval(change, view))
}

// checkRemoval refuses to take a range out of the pool while a subnet has some of it.
func (p *SubnetPool) checkRemoval(change resource.Change[*SubnetPool], view resource.View) error {
	removed := change.Have.ranges().without(p.ranges())
	if len(removed) == 0 {
		return nil
	}
	if change.Have.cannotShrink {
		return fmt.Errorf("this cloud's pools can only grow, as Neutron lacks the extension %s; put %s back in prefixes", prefixCalls, removed[0])
	}
	subnets, err := view.All("Subnet")
	for _, o := range subnets {
		if subnet := o.Spec.(*Subnet); subnet.isFrom(change.Object.ID) && slices.ContainsFunc(removed, subnet.prefix().Overlaps) {
			return resource.Errorf(resource.Waiting, "its prefixes would lose %s, which subnet %q (%s) has; keep that range until the subnet has gone",
				subnet.CIDR, o.Name, o.ID)
		}
	}
	return err
}

func (p *SubnetPool) export(resource.Drafts, *resource.Object) error {
	shortest, longest := p.usualLengths()
	resource.Omit(&p.DefaultPrefixLength, p.MinPrefixLength)
	resource.Omit(&p.MinPrefixLength, shortest)
	resource.Omit(&p.MaxPrefixLength, longest)
	return nil
}

func subnetPools() rest.Collection[SubnetPool] {
	return rest.Collection[SubnetPool]{
		Service: service(), Path: "subnetpools", One: "subnetpool", Extension: "subnet_allocation", Shared: true,
		Read: func(a rest.Attributes, p *SubnetPool, _ *resource.Object) {
			// Neutron gives the lengths as numbers in the reply to an update, and otherwise as texts.
			lengths := map[string]*int{"min_prefixlen": &p.MinPrefixLength, "default_prefixlen": &p.DefaultPrefixLength, "max_prefixlen": &p.MaxPrefixLength}
			for name, length := range lengths {
				quoted, _ := strconv.Atoi(a.Text(name))
				*length = cmp.Or(*length, quoted)
			}
			p.DefaultQuota = cmp.Or(p.DefaultQuota, new(0))
			p.Shared, p.IsDefault = cmp.Or(p.Shared, new(false)), cmp.Or(p.IsDefault, new(false))
		},
		Write: func(w resource.Write, _ *SubnetPool, body map[string]any) {
			rest.OmitDefaults(w, body, map[string]any{"shared": false, "is_default": false})
		},
	}
}

// prefixCalls is the extension whose calls can take a range out of a pool. A plain update can only add.
const prefixCalls = "subnetpool-prefix-ops"

// listSubnetPools leaves out other projects' private pools, which an admin sees too.
func listSubnetPools(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	all, err := subnetPools().List(ctx, s)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	shrinks, err := s.HasExtension(ctx, prefixCalls)
	if err != nil {
		return nil, err
	}
	for _, o := range all {
		o.Spec.(*SubnetPool).cannotShrink = !shrinks
	}
	return slices.DeleteFunc(all, func(o *resource.Object) bool {
		return s.Admin && o.Foreign && rest.IsOff(o.Spec.(*SubnetPool).Shared)
	}), nil
}

// updateSubnetPool adds ranges before it removes any, so that the pool is never empty.
func updateSubnetPool(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c, want, have := subnetPools(), w.Spec.(*SubnetPool).ranges(), w.Object.Spec.(*SubnetPool).ranges()
	removed := have.without(want)
	if len(removed) == 0 {
		return c.Update(ctx, s, w)
	}
	if len(want.without(have)) > 0 {
		if _, err := c.Put(ctx, s, w.Object.ID, map[string]any{"prefixes": slices.Concat(have, want).merged().texts()}); err != nil {
			return nil, err
		}
	}
	err := c.Send(ctx, s, http.MethodPut, c.At(w.Object.ID)+"/remove_prefixes", map[string]any{"prefixes": removed.texts()})
	switch {
	case says(err, "in use by a subnet"): // another project's, which no listing shows
		return nil, resource.Errorf(resource.Waiting, "%w", err)
	case err != nil:
		return nil, err
	}
	return c.Update(ctx, s, w)
}
