package neutron

import (
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// putNumberedPortsFirst puts the new ports that take any address after those of their network that ask for one by number.
// It leaves out one that a numbered port needs, as it does a shared address for its allowedAddressPairs.
func putNumberedPortsFirst(e *resource.Estate) {
	network := func(r *resource.Resource) [2]string {
		return [2]string{r.Key.Cloud, resource.Written(r.Spec.(*Port).Network)}
	}
	numbered := map[[2]string][]resource.Key{}
	taken := map[string]map[resource.Address]bool{}
	for _, r := range e.Resources {
		p, ok := r.Spec.(*Port)
		if !ok || !p.numbered() {
			continue
		}
		view := e.View(r.Key.Cloud)
		if taken[r.Key.Cloud] == nil {
			taken[r.Key.Cloud] = takenAddresses(view)
		}
		if mayGetItsNumber(view, r, taken[r.Key.Cloud]) {
			numbered[network(r)] = append(numbered[network(r)], r.Key)
		}
	}
	if len(numbered) == 0 {
		return
	}
	needed := resource.NeededForValues(e.Resources, slices.Concat(slices.Collect(maps.Values(numbered))...))
	for _, r := range e.Resources {
		p, ok := r.Spec.(*Port)
		if ok && r.Existing == nil && !p.numbered() && !needed[r.Key] && objectOf(e.View(r.Key.Cloud), r) == nil {
			e.Edit(r.Key).After = slices.Concat(r.After, numbered[network(r)])
		}
	}
}

// takenAddresses holds those of all ports, each with its IP and its network alone.
func takenAddresses(view resource.View) map[resource.Address]bool {
	taken := map[resource.Address]bool{}
	ports, _ := view.All("Port")
	for _, o := range ports {
		for _, address := range o.Addresses {
			taken[resource.Address{IP: address.IP, Network: address.Network}] = true
		}
	}
	return taken
}

// mayGetItsNumber reports whether a port is worth waiting for: it can be written, and an address that it asks for is free.
func mayGetItsNumber(view resource.View, r *resource.Resource, taken map[resource.Address]bool) bool {
	p := r.Spec.(*Port)
	if r.Policy.Paused || r.Blocked != "" || view.Record(r.Key).Failure != nil || p.checkSubnetsExist(view, objectOf(view, r)) != nil {
		return false
	}
	network, _ := view.Target("Network", &p.Network)
	return network == nil || slices.ContainsFunc(p.Addresses, func(address PortAddress) bool {
		return address.IP != "" && !taken[resource.Address{IP: address.IP, Network: network.ID}]
	})
}
