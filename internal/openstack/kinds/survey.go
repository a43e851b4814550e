package kinds

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// surveyed is an estate with the indexes that a Prepare needs. Each is made when it is first used.
type surveyed struct {
	*resource.Estate
	places map[resource.Key]int
	scopes map[resource.Scope]*surveyedScope
}

type surveyedScope struct {
	byID      map[string]*resource.Object
	marked    map[string]*resource.Object // ours, by the name in the marker
	addresses map[resource.Address]bool   // in use, each with its IP and its network alone
}

func survey(e *resource.Estate) *surveyed {
	return &surveyed{Estate: e, scopes: map[resource.Scope]*surveyedScope{}}
}

// objects returns what the cloud has of a kind, as far as that is known.
func (v *surveyed) objects(cloud, kind string) []*resource.Object {
	return v.Snapshot.Listings[resource.Scope{Cloud: cloud, Kind: kind}].Objects
}

// unknown says which of the kinds has an incomplete listing, or is empty.
func (v *surveyed) unknown(cloud string, kinds ...string) string {
	for _, kind := range kinds {
		if listing := v.Snapshot.Listings[resource.Scope{Cloud: cloud, Kind: kind}]; listing.Err != nil && !listing.Unsupported {
			return "the " + resource.Lower(kind) + " listing is not known"
		}
	}
	return ""
}

func (v *surveyed) ours(o *resource.Object) bool {
	return o.Marker != nil && o.Marker.Owner == v.Owner && o.Marker.Version <= resource.MarkerVersion
}

func (v *surveyed) scope(scope resource.Scope) *surveyedScope {
	index := v.scopes[scope]
	if index == nil {
		index = &surveyedScope{map[string]*resource.Object{}, map[string]*resource.Object{}, map[resource.Address]bool{}}
		for _, o := range v.objects(scope.Cloud, scope.Kind) {
			for _, address := range o.Addresses {
				index.addresses[resource.Address{IP: address.IP, Network: address.Network}] = true
			}
			if index.byID[o.ID] = o; v.ours(o) {
				if first := index.marked[o.Marker.Key.Name]; first == nil || o.Created.Before(first.Created) {
					index.marked[o.Marker.Key.Name] = o
				}
			}
		}
		v.scopes[scope] = index
	}
	return index
}

// record returns a resource's record, under its key or its former one. It is never nil.
func (v *surveyed) record(r *resource.Resource) *resource.Record {
	return cmp.Or(v.Records[r.Key], v.Records[r.Former], &resource.Record{})
}

// objectOf returns the object that a desired resource owns or is about to adopt by ID, or nil.
func (v *surveyed) objectOf(r *resource.Resource) *resource.Object {
	index := v.scope(r.Key.Scope())
	if renamed := index.marked[r.Former.Name]; renamed != nil { // also if one has been made under the new name meanwhile
		return renamed
	}
	if record := v.record(r); !record.Borrowed {
		if o := index.byID[record.ID]; o != nil && (o.Marker == nil || v.ours(o) && (o.Marker.Key.Name == r.Key.Name || o.Marker.Key.Name == r.Former.Name)) {
			return o
		}
	}
	return cmp.Or(index.marked[r.Key.Name], index.byID[r.Policy.AdoptID()])
}

// resource returns the desired resource with that key, or nil. It does not know those that were added.
func (v *surveyed) resource(key resource.Key) *resource.Resource {
	if v.places == nil {
		v.places = make(map[resource.Key]int, len(v.Resources))
		for i, r := range v.Resources {
			v.places[r.Key] = i
		}
	}
	if i, ok := v.places[key]; ok {
		return v.Resources[i]
	}
	return nil
}

// target returns the one object of kind k that a bound reference stands for, or nil.
func (v *surveyed) target(cloud string, k kind, ref *resource.Ref) *resource.Object {
	filter := ref.Existing
	if r := v.resource(ref.Key); r != nil {
		if filter = r.Existing; filter == nil {
			return v.objectOf(r)
		}
	}
	matches := slices.DeleteFunc(slices.Clone(v.objects(cloud, k.Name)), func(o *resource.Object) bool {
		return filter == nil || v.ours(o) || !filter.Matches(&k.Kind, o)
	})
	if len(matches) != 1 {
		return nil
	}
	return matches[0]
}

// edit replaces a desired resource by a copy that may be changed, its spec too.
func (v *surveyed) edit(i int) *resource.Resource {
	own := *v.Resources[i]
	own.Spec = resource.Clone(own.Spec)
	v.Resources[i] = &own
	return &own
}

// block makes a desired resource wait, unless it already does.
func (v *surveyed) block(i int, why string) {
	if v.Resources[i].Blocked == "" {
		v.edit(i).Blocked = why
	}
}

// requireSubnet makes a resource wait if it exists, and the field asks for an address that it lacks and that no subnet of the
// network has, in Git or in the cloud. Check cannot tell, as no reference leads to the subnets. With no ip, any subnet will do.
func (v *surveyed) requireSubnet(i int, field string, network *resource.Ref, ip string) {
	r := v.Resources[i]
	o := v.objectOf(r)
	if o == nil || network.IsZero() || slices.Contains(r.Policy.IgnoreFields, field) || v.unknown(r.Key.Cloud, "Network") != "" {
		return // without the networks, the planner makes the resource wait
	}
	on := v.target(r.Key.Cloud, networkKind(), network)
	if on == nil && (v.resource(network.Key) == nil || v.resource(network.Key).Existing != nil) {
		return // the planner tells what is wrong with the lookup
	}
	has := func(a resource.Address) bool { return on != nil && a.Network == on.ID && (ip == "" || a.IP == ip) }
	fits := func(s *Subnet) bool { return ip == "" || s.CIDR == "" || s.usable(ipOf(ip)) }
	observed := func(o *resource.Object) bool {
		return on != nil && o.Spec.(*Subnet).Network.ID == on.ID && fits(o.Spec.(*Subnet))
	}
	desired := func(other *resource.Resource) bool {
		s, ok := other.Spec.(*Subnet)
		return ok && other.Key.Cloud == r.Key.Cloud && resource.Written(s.Network) == resource.Written(network) && fits(s)
	}
	switch unknown := v.unknown(r.Key.Cloud, "Subnet"); {
	case slices.ContainsFunc(o.Addresses, has):
	case unknown != "":
		v.block(i, unknown)
	case slices.ContainsFunc(v.objects(r.Key.Cloud, "Subnet"), observed), slices.ContainsFunc(v.Resources, desired):
	case ip == "":
		v.block(i, fmt.Sprintf("network %s has no subnet to take an address from; add one", network))
	default:
		v.block(i, fmt.Sprintf("no subnet of network %s has the address %s; add one, or choose another address", network, ip))
	}
}

// Survey lets a composite's Prepare see an estate as the primitives' do. Its Resources must not be reordered meanwhile.
type Survey struct {
	*resource.Estate
	seen  *surveyed
	kinds map[string]kind
}

// NewSurvey returns a survey of an estate.
func NewSurvey(e *resource.Estate) *Survey {
	s := &Survey{e, survey(e), map[string]kind{}}
	for _, k := range all() {
		s.kinds[k.Name] = k
	}
	return s
}

// Resource returns the desired resource with that key, or nil.
func (s *Survey) Resource(key resource.Key) *resource.Resource { return s.seen.resource(key) }

// Edit replaces a desired resource by a copy that may be changed, and returns that.
func (s *Survey) Edit(key resource.Key) *resource.Resource {
	s.seen.resource(key)
	return s.seen.edit(s.seen.places[key])
}

// Target returns the one object that a bound reference stands for, or nil.
func (s *Survey) Target(cloud, kind string, ref *resource.Ref) *resource.Object {
	return s.seen.target(cloud, s.kinds[kind], ref)
}
