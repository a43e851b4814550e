package report

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/resource"
)

// host is a server that can be reached.
type host struct {
	Resource
	address netip.Addr
	user    string
	// via is the host to jump through, or nil.
	via *host
}

var (
	// hostName matches the names that are neither a pattern nor an option to ssh or Ansible.
	hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	nonWord  = regexp.MustCompile(`\W`)
)

func (r Resource) isHost() bool { return r.Kind == machineKind || r.Kind == serverKind }

// candidates returns the resources that may be hosts. Those that have left Git come last, so that they take no other's name.
func candidates(s *Status) []Resource {
	var wanted, removed []Resource
	for _, r := range s.Resources {
		switch {
		case !r.isHost() || !hostName.MatchString(r.Name):
		case !r.Removed:
			wanted = append(wanted, r)
		// If its manifest is not known, neither is its jump host, so a private address will not do.
		case r.LastManifest || slices.ContainsFunc(r.Addresses, isFloating):
			removed = append(removed, r)
		}
	}
	return append(wanted, removed...)
}

// InventoryWarnings names the hosts that the inventory leaves out for want of a jump host.
func (s *Status) InventoryWarnings() []string {
	const most = 10
	lost := filtered(hostsOf(s), func(h *host) bool { return !h.reachable() && h.route()[0].via == nil })
	missing, hosts := grouped(lost, func(h *host) string { return h.route()[0].SSH.Via.String() })
	return mapped(missing, func(via string) string {
		names := mapped(hosts[via], func(h *host) string { return h.Name })
		list := strings.Join(names[:min(len(names), most)], ", ")
		if len(names) > most {
			list += " and " + resource.Count(len(names)-most, "other")
		}
		return "the inventory leaves out " + list + ", since the jump host " + via + " has no address"
	})
}

// hostsOf returns the servers that have an address, reachable or not.
func hostsOf(s *Status) (hosts []*host) {
	byKey := map[resource.Key]*host{}
	bastions := map[resource.Key]*host{}
	taken := map[string]bool{}
	for _, r := range candidates(s) {
		h := &host{Resource: r, address: best(r.Addresses, isFloating)}
		// Two clouds can each have a machine of one name, and ssh would take the first for both.
		for taken[h.Name] {
			h.Name += "." + nonWord.ReplaceAllString(cmp.Or(r.Cloud, "default"), "_")
		}
		taken[h.Name] = true
		if !h.address.IsValid() {
			continue
		}
		if resource.IsSSHWord(r.SSH.User) {
			h.user = r.SSH.User
		}
		hosts = append(hosts, h)
		byKey[r.fullKey()] = h
		if r.Role == bastionRole {
			bastions[h.clusterKey()] = h
		}
	}
	for _, h := range hosts {
		// A cluster's groups let SSH in from the bastion alone, so even a machine with a floating IP is reached through it.
		// A bastion that has left Git serves only the machines that have left too.
		if !h.SSH.Via.IsZero() {
			h.via = byKey[h.SSH.Via]
		} else if bastion := bastions[h.clusterKey()]; bastion != nil && h.Role != bastionRole && (h.Removed || !bastion.Removed) {
			h.via = bastion
		}
		if h.via != nil && slices.ContainsFunc(h.Addresses, h.via.isBeside) {
			h.address = best(h.Addresses, h.via.isBeside)
		}
	}
	return hosts
}

func isFloating(a Address) bool { return a.Floating }

func (h *host) clusterKey() resource.Key {
	return resource.Key{Cloud: h.Cloud, Kind: clusterKind, Name: h.Cluster}
}

// isBeside reports whether an address is a fixed one on a network that the host is on too.
func (h *host) isBeside(a Address) bool {
	return !a.Floating && slices.ContainsFunc(h.Addresses, func(own Address) bool { return own.Network == a.Network })
}

// route returns the host's jump hosts in the order in which a connection passes them, and then the host.
func (h *host) route() (hops []*host) {
	for at := h; at != nil && !slices.Contains(hops, at); at = at.via {
		hops = append(hops, at)
	}
	slices.Reverse(hops)
	return hops
}

// reachable reports whether all jump hosts on the way have addresses. With no jump, a private address may be quite another machine's.
func (h *host) reachable() bool {
	first := h.route()[0]
	return first.via == nil && first.SSH.Via.IsZero()
}

// destination is the host as ProxyJump takes it where ssh_config is not read.
func (h *host) destination() string {
	address := h.address.String()
	if h.address.Is6() {
		address = "[" + address + "]"
	}
	if h.user == "" {
		return address
	}
	return h.user + "@" + address
}

// best returns the first address that is preferred, else the first, and IPv4 before IPv6.
func best(addresses []Address, preferred func(Address) bool) (found netip.Addr) {
	highest := -1
	for _, a := range addresses {
		ip, err := netip.ParseAddr(a.IP)
		score := 0
		if preferred(a) {
			score += 2
		}
		if ip.Is4() {
			score++
		}
		if err == nil && ip.Zone() == "" && score > highest {
			found = ip
			highest = score
		}
	}
	return found
}

func sshConfig(hosts []*host) []byte {
	var b bytes.Buffer
	b.WriteString("# Written by osgitops. Use it with ssh -F, or Include it in your own configuration.\n")
	for _, h := range hosts {
		fmt.Fprintf(&b, "\nHost %s\n  HostName %s\n", h.Name, h.address)
		if h.user != "" {
			fmt.Fprintf(&b, "  User %s\n", h.user)
		}
		if h.via != nil {
			fmt.Fprintf(&b, "  ProxyJump %s\n", h.via.Name)
		}
	}
	return b.Bytes()
}

// literal is a text that Ansible does not take for a template.
type literal string

func (l literal) MarshalYAML() (any, error) {
	if !strings.Contains(string(l), "{") {
		return string(l), nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Style: yaml.DoubleQuotedStyle, Value: string(l)}, nil
}

type ansibleGroup struct {
	Hosts    map[string]map[string]any `yaml:"hosts"`
	Children map[string]*ansibleGroup  `yaml:"children,omitempty"`
}

func ansibleInventory(hosts []*host) []byte {
	all := &ansibleGroup{Hosts: map[string]map[string]any{}, Children: map[string]*ansibleGroup{}}
	for _, h := range hosts {
		all.Hosts[h.Name] = h.variables()
		for _, name := range h.groups() {
			name = nonWord.ReplaceAllString(name, "_")
			if all.Children[name] == nil {
				all.Children[name] = &ansibleGroup{Hosts: map[string]map[string]any{}}
			}
			all.Children[name].Hosts[h.Name] = nil
		}
	}
	b := bytes.NewBufferString("# Written by osgitops. Use it with ansible -i.\n")
	encoder := yaml.NewEncoder(b)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{"all": all}); err != nil {
		panic(err) // it holds only maps and valid text
	}
	return b.Bytes()
}

func (h *host) variables() map[string]any {
	variables := map[string]any{"ansible_host": h.address.String(), "osgitops_id": literal(Line(h.ID))}
	if h.user != "" {
		variables["ansible_user"] = h.user
	}
	if h.via != nil {
		variables["ansible_ssh_common_args"] = "-o ProxyJump=" + strings.Join(mapped(h.via.route(), (*host).destination), ",")
	}
	if len(h.Labels) > 0 {
		labels := map[literal]literal{}
		for key, value := range h.Labels {
			labels[literal(Line(key))] = literal(Line(value))
		}
		variables["osgitops_labels"] = labels
	}
	return variables
}

func (h *host) groups() (names []string) {
	if kind, name, isPart := strings.Cut(h.PartOf, "/"); isPart && kind != clusterKind {
		names = append(names, "group_"+name)
	}
	if h.Cluster != "" {
		names = append(names, "cluster_"+h.Cluster, "role_"+h.Role)
	}
	for key, value := range h.Labels {
		names = append(names, "label_"+key+"_"+value)
	}
	return names
}
