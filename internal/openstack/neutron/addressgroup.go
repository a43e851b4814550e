package neutron

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// AddressGroup is the spec of a Neutron address group.
type AddressGroup struct {
	resource.InProject
	Name        *string  `json:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string   `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Addresses   []string `json:"addresses" api:"addresses" spec:"always,set" format:"cidr" doc:"Its addresses and address ranges. Any other is drift."`
	Sharing
}

// AddressGroupKind defines AddressGroup.
func AddressGroupKind() rest.Kind {
	return addressGroups().Define(resource.Def[*AddressGroup]{
		Doc:      "A named list of address ranges, for the rules of security groups.",
		OnDemand: true, Contained: true,
		Duration: time.Second,
		Parts:    sharingParts[AddressGroupAccess, *AddressGroup],
		Summary:  func(g *AddressGroup) string { return strings.Join(g.Addresses, ", ") },
	}, rest.Driver{Update: updateAddressGroup})
}

func addressGroups() rest.Collection[AddressGroup] {
	return rest.Collection[AddressGroup]{
		Service: service(), Path: "address-groups", One: "address_group", Extension: "address-group",
		Write: func(w resource.Write, _ *AddressGroup, body map[string]any) {
			if w.Object != nil {
				delete(body, "addresses") // they change only through calls of their own
			}
		},
	}
}

// updateAddressGroup adds before it removes, so that a range which is only written differently is never shut out.
func updateAddressGroup(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	want, have := w.Spec.(*AddressGroup).Addresses, w.Object.Spec.(*AddressGroup).Addresses
	if err := changeAddresses(ctx, s, w.Object.ID, "add_addresses", want, have); err != nil {
		return nil, err
	}
	if err := changeAddresses(ctx, s, w.Object.ID, "remove_addresses", have, want); err != nil {
		return nil, err
	}
	return addressGroups().Update(ctx, s, w)
}

// changeAddresses adds or removes the addresses that are not among the others.
func changeAddresses(ctx context.Context, s *rest.Session, id, action string, addresses, others []string) error {
	changed := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return slices.Contains(others, address) })
	if len(changed) == 0 {
		return nil
	}
	c := addressGroups()
	return c.Send(ctx, s, http.MethodPut, c.At(id)+"/"+action, map[string]any{"addresses": changed})
}
