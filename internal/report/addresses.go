package report

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Address is one that a resource answers at. Network is an ID. Port is the name of the Port that has it or that it leads to,
// if that is a resource.
type Address struct {
	IP       string `json:"ip"`
	Floating bool   `json:"floating,omitempty"`
	Network  string `json:"network,omitempty"`
	Port     string `json:"port,omitempty"`
}

// portsByAddress returns the name of the Port at each of its fixed and floating addresses.
func portsByAddress(statuses []*planner.ResourceStatus, floating map[string][]Address) map[Address]string {
	ports := map[Address]string{}
	for _, s := range statuses {
		if s.Key.Kind != portKind || s.Object == nil {
			continue
		}
		for _, a := range slices.Concat(mapped(s.Object.Addresses, addressOf), floating[s.Object.ID]) {
			ports[a] = s.Key.Name
		}
	}
	return ports
}

func addressOf(a resource.Address) Address {
	return Address{IP: a.IP, Floating: a.Floating, Network: a.Network}
}

// floatingByPort returns the floating addresses by the ID of the port that they lead to.
func floatingByPort(statuses []*planner.ResourceStatus) map[string][]Address {
	byPort := map[string][]Address{}
	for _, s := range statuses {
		if s.Object == nil {
			continue
		}
		port, _ := s.Object.Outputs["portID"].(string)
		for _, a := range s.Object.Addresses {
			if a.Floating && port != "" {
				byPort[port] = append(byPort[port], addressOf(a))
			}
		}
	}
	return byPort
}

// addresses returns an object's own addresses, then the floating ones on the ports that it is or has.
func (v planIndex) addresses(s *planner.ResourceStatus) []Address {
	o := s.Object
	if o == nil || len(o.Addresses) == 0 {
		return nil
	}
	all := mapped(o.Addresses, addressOf)
	ports := slices.Concat([]string{o.ID}, resource.Subjects(o.Links, resource.LinkOffers), resource.Subjects(o.Links, resource.LinkDeletes))
	for _, key := range s.Needs {
		if need := v.statuses[key]; need != nil && need.Object != nil && need.Object.Outputs["deviceID"] == o.ID {
			ports = append(ports, need.Object.ID)
		}
	}
	if o.Spec != nil {
		for _, at := range resource.AllRefs(o.Spec) {
			ports = append(ports, at.Ref.ID)
		}
	}
	own := len(all)
	for _, port := range ports {
		for _, a := range v.floating[port] {
			if !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	slices.SortFunc(all[own:], func(a, b Address) int { return compareNames(a.IP, b.IP) })
	for i, a := range all {
		all[i].Port = v.ports[a]
	}
	return all
}

// PortAddresses is a port, as Kind/name, with its fixed addresses and then its floating ones.
type PortAddresses struct{ Label, IPs string }

// Ports returns the ports that a resource answers through, by name. They are not escaped.
func (r Resource) Ports() []PortAddresses {
	if r.Kind == portKind {
		return nil
	}
	names, byPort := grouped(filtered(r.Addresses, func(a Address) bool { return a.Port != "" }), func(a Address) string { return a.Port })
	slices.SortFunc(names, compareNames)
	return mapped(names, func(name string) PortAddresses { return PortAddresses{portKind + "/" + name, listIPs(byPort[name])} })
}

// IPs lists the part's addresses.
func (p Part) IPs() string { return listIPs(p.Addresses) }

func listIPs(addresses []Address) string {
	return strings.Join(mapped(addresses, func(a Address) string { return a.IP }), ", ")
}

// IPs lists the resource's floating addresses, or its others.
func (r Resource) IPs(floating bool) string {
	var ips []string
	for _, a := range r.Addresses {
		if a.Floating == floating {
			ips = append(ips, a.IP)
		}
	}
	if endpoint, ok := r.Facts["apiEndpoint"].(string); ok && floating {
		ips = append(ips, endpoint)
	}
	return strings.Join(ips, ", ")
}

// Carries reports whether a resource only holds addresses for another to answer at.
func (r Resource) Carries() bool { return r.Kind == portKind || r.Kind == floatingIPKind }
