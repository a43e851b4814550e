package neutron

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Sharing is embedded by the specs that can be shared with single projects in one way only.
type Sharing struct {
	SharedWith []rest.Recipient `json:"sharedWith" spec:"parts,set,revocable,maybenone" emptied:"list the projects, or write [] for none" doc:"The other projects that may use it. Any other is then drift."`
}

// NetworkRecipient is an entry of a network's sharedWith.
type NetworkRecipient struct {
	rest.Recipient
	Access string `json:"access" enum:"shared,external" default:"shared" emptied:"write shared or external" doc:"shared lets the project put ports on the network. external lets it use the network for its routers' gateways and for floating IPs."`
}

// NetworkAccess is the spec of one RBAC policy of a network.
type NetworkAccess struct {
	Network resource.Ref `json:"network" ref:"Network,parent,dies" spec:"required,immutable" doc:"The network."`
	rest.Grant
}

// SecurityGroupAccess is the spec of one RBAC policy of a security group.
type SecurityGroupAccess struct {
	Group resource.Ref `json:"group" ref:"SecurityGroup,parent,dies" spec:"required,immutable" doc:"The group."`
	rest.Grant
}

// QoSPolicyAccess is the spec of one RBAC policy of a QoS policy.
type QoSPolicyAccess struct {
	Policy resource.Ref `json:"policy" ref:"QoSPolicy,parent,dies" spec:"required,immutable" doc:"The QoS policy."`
	rest.Grant
}

// AddressGroupAccess is the spec of one RBAC policy of an address group.
type AddressGroupAccess struct {
	Group resource.Ref `json:"group" ref:"AddressGroup,parent,dies" spec:"required,immutable" doc:"The address group."`
	rest.Grant
}

// AddressScopeAccess is the spec of one RBAC policy of an address scope.
type AddressScopeAccess struct {
	Scope resource.Ref `json:"scope" ref:"AddressScope,parent,dies" spec:"required,immutable" doc:"The address scope."`
	rest.Grant
}

// SubnetPoolAccess is the spec of one RBAC policy of a subnet pool.
type SubnetPoolAccess struct {
	Pool resource.Ref `json:"pool" ref:"SubnetPool,parent,dies" spec:"required,immutable" doc:"The subnet pool."`
	rest.Grant
}

// NetworkAccessKind defines NetworkAccess.
func NetworkAccessKind() rest.Kind {
	return defineAccess[NetworkAccess, Network](rbacType{"network", []string{"ports"}}, listNetworks, (*NetworkAccess).links)
}

// SecurityGroupAccessKind defines SecurityGroupAccess.
func SecurityGroupAccessKind() rest.Kind {
	t := rbacType{"security_group", []string{"ports"}}
	return defineAccess[SecurityGroupAccess, SecurityGroup](t, securityGroups().List, nil)
}

// QoSPolicyAccessKind defines QoSPolicyAccess.
func QoSPolicyAccessKind() rest.Kind {
	t := rbacType{"qos_policy", []string{"networks", "ports", "routers", "floatingips"}}
	return defineAccess[QoSPolicyAccess, QoSPolicy](t, listQoSPolicies, nil)
}

// AddressGroupAccessKind defines AddressGroupAccess.
func AddressGroupAccessKind() rest.Kind {
	t := rbacType{"address_group", []string{"security-group-rules"}}
	return defineAccess[AddressGroupAccess, AddressGroup](t, addressGroups().List, nil)
}

// AddressScopeAccessKind defines AddressScopeAccess.
func AddressScopeAccessKind() rest.Kind {
	t := rbacType{"address_scope", []string{"subnetpools"}}
	return defineAccess[AddressScopeAccess, AddressScope](t, listAddressScopes, (*AddressScopeAccess).links)
}

// SubnetPoolAccessKind defines SubnetPoolAccess.
func SubnetPoolAccessKind() rest.Kind {
	t := rbacType{"subnetpool", []string{"subnets"}}
	return defineAccess[SubnetPoolAccess, SubnetPool](t, listSubnetPools, (*SubnetPoolAccess).links)
}

// defineAccess returns the kind S, whose parts open objects of the kind P to other projects.
func defineAccess[S, P any](t rbacType, parents func(context.Context, *rest.Session) ([]*resource.Object, error),
	links func(*S, *resource.Index) []resource.Link,
) rest.Kind {
	return rest.AccessList[S]{
		Service: client.Network, Candidates: rest.OwnIDs[P](parents, nil),
		Read: readAllPolicies, Reread: readSomePolicies, Add: t.add, Remove: t.remove,
	}.Define(resource.Def[*S]{
		Doc:    "One project's access to an object of the kind " + reflect.TypeFor[P]().Name() + ".",
		PartOf: "sharedWith",
		Links:  links,
		Quota:  resource.CountsAs[S]("rbac_policy"),
		Leaves: func(have *S, parent any) bool { return standsForField(rest.AccessOf(have), parent) },
		// Each type has an extension of its own too, but with OVN Neutron lists only some of those and serves them all.
		Preflight: func(_ *S, _ resource.Change[*S], view resource.View) error {
			return checkExtension(view, true, "sharedWith", rbacExtension)
		},
		Export: exportAccess[S, P],
	})
}

// openToAll returns the field of a spec that stands for the policy with which every project may take an action, or nil.
func openToAll(spec any, action string) **bool {
	switch spec := spec.(type) {
	case *Network:
		if action == rest.AsExternal {
			return &spec.External
		}
		return &spec.Shared
	case *QoSPolicy:
		return &spec.Shared
	case *AddressScope:
		return &spec.Shared
	case *SubnetPool:
		return &spec.Shared
	}
	return nil
}

// standsForField reports whether a policy is the one for every project that a spec asks for, as with shared: true.
// Any other for every project is drift, like a policy for one.
func standsForField(a rest.Access, spec any) bool {
	field := openToAll(spec, a.Action)
	return a.Project.ID == rest.EveryProject && field != nil && valueOf(*field)
}

func exportAccess[S, P any](spec *S, d resource.Drafts, o *resource.Object) error {
	a := rest.AccessOf(spec)
	draft := resource.DraftOf[P](d, resource.Ref{ID: a.Parent})
	switch {
	case draft == nil || standsForField(a, draft):
		return nil
	case a.Project.ID == rest.EveryProject:
		return errors.New("it is shared with every project, which no manifest can say")
	}
	// A policy for one project can make Neutron show the object as shared or external. A manifest that said so would open it to all.
	toAll := a
	toAll.Project.ID = rest.EveryProject
	if field := openToAll(draft, a.Action); field != nil && d.Object(o.Kind, toAll.ID()) == nil {
		*field = nil
	}
	any(draft).(shareable).addRecipient(rest.Recipient{Project: a.Written(d)}, a.Action)
	return nil
}

// shareable is a spec with the field sharedWith.
type shareable interface {
	addRecipient(recipient rest.Recipient, action string)
	grants() []rest.Grant
}

func (s *Sharing) addRecipient(recipient rest.Recipient, _ string) {
	s.SharedWith = append(s.SharedWith, recipient)
}

func (s *Sharing) grants() []rest.Grant { return rest.GrantsOf(s.SharedWith, rest.AsShared) }

// sharingParts is the Parts of a kind P that has no others than those of the kind S.
func sharingParts[S any, P shareable](spec P, r *resource.Resource) []*resource.Resource {
	return rest.AccessParts[S](r, spec.grants())
}

const externalAccess = "external"

func (n *Network) addRecipient(recipient rest.Recipient, action string) {
	entry := NetworkRecipient{Recipient: recipient}
	if action == rest.AsExternal {
		entry.Access = externalAccess
	}
	n.SharedWith = append(n.SharedWith, entry)
}

func (n *Network) grants() (grants []rest.Grant) {
	for _, entry := range n.SharedWith {
		action := rest.AsShared
		if entry.Access == externalAccess {
			action = rest.AsExternal
		}
		grants = append(grants, rest.Grant{Project: entry.Project, Action: action})
	}
	return grants
}

// isExternalToSome reports whether a manifest has an entry that makes the network an external one.
func (n *Network) isExternalToSome() bool {
	return slices.ContainsFunc(n.SharedWith, func(entry NetworkRecipient) bool { return entry.Access == externalAccess })
}

func (n *Network) validateSharing(errs *resource.FieldErrors) {
	if rest.IsOff(n.External) && n.isExternalToSome() {
		errs.Add("external", "access: external makes it an external network, for those projects only; remove external: false")
	}
}

func (a *NetworkAccess) links(*resource.Index) []resource.Link {
	if a.Action != rest.AsExternal {
		return nil
	}
	return []resource.Link{resource.Offers("external access", a.Network)}
}

// followsExternalNetwork puts a user of an external network after its subnets, and after the entries that make it external.
func followsExternalNetwork(network *resource.Ref) []resource.Link {
	if network == nil {
		return nil
	}
	return append(FollowsSubnets(network), resource.Follows("external access", *network))
}

func (a *AddressScopeAccess) links(*resource.Index) []resource.Link {
	return []resource.Link{resource.Offers("access", a.Scope)}
}

// links gives a project the pool's scope first, as Neutron demands.
func (a *SubnetPoolAccess) links(desired *resource.Index) []resource.Link {
	pool := resource.DesiredSpec[SubnetPool](desired, a.Pool.Key)
	if pool == nil || pool.AddressScope == nil {
		return nil
	}
	return []resource.Link{resource.Follows("access", *pool.AddressScope)}
}
