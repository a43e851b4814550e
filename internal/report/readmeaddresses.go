package report

import (
	"slices"
	"strings"
)

// maxMachineRows bounds the machines of all groups together, so that a forge still renders the README.
const maxMachineRows = 1000

// addressesMarkdown lists what has an address, with the machines of each group folded under it. It is empty if nothing has one.
func addressesMarkdown(s *Status) string {
	loose := filtered(addressed(s.Resources), func(r Resource) bool { return r.PartOf == "" })
	groups := HeadOf(filtered(s.Rows(), func(r Row) bool { return len(addressed(r.Machines)) > 0 }), maxRows)
	all := []string{addressTable(loose, maxRows)}
	for _, group := range groups.Items {
		all = append(all,
			link(group.Resource)+" "+markdown("("+group.Detail()+")"),
			// A forge reads no Markdown in a summary, so that holds no text from Git or the cloud.
			"<details><summary>"+group.MachineCounts()+"</summary>",
			addressTable(group.Machines, min(maxRows, maxMachineRows/len(groups.Items))),
			"</details>")
	}
	return blocks(append(all, andMore(groups.More))...)
}

func addressTable(resources []Resource, limit int) string {
	if len(resources) == 0 {
		return ""
	}
	head := HeadOf(resources, limit)
	lines := mapped(head.Items, func(r Resource) string {
		return "| " + strings.Join([]string{link(r), markdown(r.ipsWithPorts(true)), markdown(r.ipsWithPorts(false)), markdown(r.Runs())}, " | ") + " |"
	})
	return blocks("| resource | floating | fixed | flavor and image |\n|---|---|---|---|\n"+strings.Join(lines, "\n"), andMore(head.More))
}

// ipsWithPorts is IPs with the port of each address, as in "10.20.0.3 (Port/db-0)".
func (r Resource) ipsWithPorts(floating bool) string {
	r.Addresses = mapped(r.Addresses, func(a Address) Address {
		if a.Port != "" && r.Kind != portKind {
			a.IP += " (" + portKind + "/" + a.Port + ")"
		}
		return a
	})
	return r.IPs(floating)
}

// addressed returns the resources that have an address, the public ones first. A port's or a floating IP's address is shown once,
// with what answers at it.
func addressed(resources []Resource) []Resource {
	shown := map[Address]bool{}
	var public, private []Resource
	for _, carriers := range []bool{false, true} {
		for _, r := range resources {
			if carriers != r.Carries() || r.Kind == "RouterInterface" ||
				carriers && !slices.ContainsFunc(r.Addresses, func(a Address) bool { return !shown[a] }) {
				continue
			}
			for _, a := range r.Addresses {
				shown[a] = true
			}
			if r.IPs(true) != "" {
				public = append(public, r)
			} else if r.IPs(false) != "" {
				private = append(private, r)
			}
		}
	}
	return append(public, private...)
}
