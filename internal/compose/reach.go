package compose

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// reach returns the key that a name stands for: the one in the referrer's own entry of clouds.yaml, else that in the only other
// entry to have the name. Whether the two entries are one cloud is known only after a login.
func (x *expansion) reach(own resource.Key) resource.Key {
	// A cluster or a pool works out what it gives its members from what its own entry lists.
	if x.byKey[own] != nil || own.Kind == "Cluster" || own.Kind == "FloatingIPPool" {
		return own
	}
	if others := x.elsewhere(own); len(others) == 1 {
		return others[0].Key
	}
	return own
}

// elsewhere returns the resources of other entries that have a key's kind and name.
func (x *expansion) elsewhere(key resource.Key) (others []*resource.Resource) {
	for scope := range x.names {
		if scope.Kind != key.Kind || scope.Cloud == key.Cloud {
			continue
		}
		if other := x.byKey[resource.Key{Cloud: scope.Cloud, Kind: key.Kind, Name: key.Name}]; other != nil {
			others = append(others, other)
		}
	}
	slices.SortFunc(others, func(a, b *resource.Resource) int { return a.Key.Compare(b.Key) })
	return others
}
