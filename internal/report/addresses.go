package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Address is one that a resource answers at. Network is an ID.
type Address struct {
	IP       string `json:"ip"`
	Floating bool   `json:"floating,omitempty"`
	Network  string `json:"network,omitempty"`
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
				byPort[port] = append(byPort[port], Address{a.IP, true, a.Network})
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
	all := mapped(o.Addresses, func(a resource.Address) Address { return Address{a.IP, a.Floating, a.Network} })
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
	slices.SortFunc(all[own:], func(a, b Address) int { return cmp.Compare(a.IP, b.IP) })
	return all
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
