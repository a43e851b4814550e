package observer

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A listing that is not to be had counts as empty for as long as nothing says otherwise, so that an estate can do without a
// service that it does not use. This file finds the listings of which something does.

// markUnknown makes ordinary failures of the unsupported listings that may hide something that matters:
//   - The state has an object there. Even a service that has left the catalog may still run it.
//   - The listing is withheld, and a manifest names its kind. The object may exist although the state has lost it.
//   - Every listing of the cloud is withheld, which is a fault of the credentials and no choice.
func (o Observer) markUnknown(listings map[resource.Scope]resource.Listing, desired []*resource.Resource, records resource.Records) {
	var needed, recorded map[resource.Scope]bool
	for _, listing := range listings {
		if listing.Unsupported && needed == nil {
			needed, recorded = o.NeededScopes(desired), RecordedScopes(records)
		}
	}
	answers := map[string]bool{}
	for scope, listing := range listings {
		// A kind that was listed only in case it has orphans proves little: Keystone takes its own token when no other service does.
		kind := o.Kinds.Kind(scope.Kind)
		if listing.Err == nil && kind.Ownership != resource.ReadOnly && (!kind.OnDemand || needed[scope] || recorded[scope]) {
			answers[scope.Cloud] = true
		}
	}
	for scope, listing := range listings {
		if listing.Unsupported && (recorded[scope] || listing.Withheld && (needed[scope] || !answers[scope.Cloud])) {
			listings[scope] = resource.Listing{Err: listing.Err, Withheld: true}
		}
	}
}

// NamedScopes returns the scopes of the resources, and of what they refer to.
func (o Observer) NamedScopes(desired []*resource.Resource) map[resource.Scope]bool {
	return o.scopesOf(desired, true)
}

// NeededScopes is NamedScopes without the references in ignored fields, which only a create follows.
func (o Observer) NeededScopes(desired []*resource.Resource) map[resource.Scope]bool {
	return o.scopesOf(desired, false)
}

func (o Observer) scopesOf(desired []*resource.Resource, withIgnored bool) map[resource.Scope]bool {
	scopes := map[resource.Scope]bool{}
	for _, r := range desired {
		scopes[r.Key.Scope()] = true
		kind := o.Kinds.Kind(r.Key.Kind)
		if kind.Ownership == resource.Virtual {
			continue
		}
		for _, at := range kind.Refs(r.Spec) {
			if withIgnored || !slices.Contains(r.Policy.IgnoreFields, at.Top.Name) {
				scopes[resource.Scope{Cloud: r.Key.Cloud, Kind: at.Field.Ref}] = true
			}
		}
	}
	return scopes
}

// RecordedScopes returns the scopes in which the state has an object of ours, or a create that may have made one.
func RecordedScopes(records resource.Records) map[resource.Scope]bool {
	recorded := map[resource.Scope]bool{}
	for key, record := range records {
		if !record.Borrowed && (record.ID != "" || record.Intent == resource.Creating) {
			recorded[key.Scope()] = true
		}
	}
	return recorded
}
