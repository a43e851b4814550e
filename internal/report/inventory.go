package report

import (
	"bytes"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// host is a server that can be reached.
type host struct {
	Resource
	address netip.Addr
	// via is the bastion to jump through, or nil.
	via *host
}

var (
	// hostName matches the names that are neither a pattern nor an option to ssh or Ansible.
	hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	nonWord  = regexp.MustCompile(`\W`)
)

func hostsOf(s *Status) (hosts []*host) {
	bastions := map[string]*host{}
	for _, r := range s.Resources {
		if r.Kind != machineKind && r.Kind != serverKind || r.Removed || !hostName.MatchString(r.Name) {
			continue
		}
		if h := (&host{Resource: r, address: best(r.Addresses, func(a Address) bool { return a.Floating })}); h.address.IsValid() {
			hosts = append(hosts, h)
			if r.Role == bastionRole {
				bastions[r.Cluster] = h
			}
		}
	}
	// A cluster's groups let SSH in from the bastion alone, so even a machine with a floating IP is reached through it.
	for _, h := range hosts {
		if bastion := bastions[h.Cluster]; bastion != nil && bastion != h {
			h.via = bastion
			h.address = best(h.Addresses, func(a Address) bool {
				return !a.Floating && slices.ContainsFunc(bastion.Addresses, func(b Address) bool { return b.Network == a.Network })
			})
		}
	}
	return hosts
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
	if h.via != nil {
		jump := h.via.address.String()
		if h.via.address.Is6() {
			jump = "[" + jump + "]"
		}
		variables["ansible_ssh_common_args"] = "-o ProxyJump=" + jump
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
