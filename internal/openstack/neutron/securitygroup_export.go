package neutron

import (
	"cmp"
	"errors"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

func (r *SecurityGroupRule) export(d resource.Drafts, _ *resource.Object) error {
	rule := Rule{Direction: r.Direction, Protocol: r.Protocol, RemoteGroup: resource.Clone(r.RemoteGroup), Description: r.Description}
	rule.RemoteAddressGroup = resource.Clone(r.RemoteAddressGroup)
	if protocolIsICMP(r.Protocol) {
		rule.ICMPType, rule.ICMPCode = r.Min, r.Max
	} else if r.Min != nil {
		rule.Ports = []string{spanText(*r.Min, *cmp.Or(r.Max, r.Min))}
	}
	if r.RemoteIPPrefix != "" {
		rule.RemoteIPPrefix = []string{r.RemoteIPPrefix}
	}
	if rule.ethertypeOf(r.RemoteIPPrefix) != r.Ethertype {
		rule.Ethertype = r.Ethertype
	}
	if !resource.Writable(&rule) {
		return errors.New("a manifest cannot hold such a rule")
	}
	if group := resource.DraftOf[SecurityGroup](d, r.Group); group != nil {
		group.Rules = append(group.Rules, rule)
	}
	return nil
}

// Every project has a group named default, which cannot be made or deleted.
func (g *SecurityGroup) export(d resource.Drafts, o *resource.Object) error {
	others := slices.DeleteFunc(slices.Clone(g.Rules), func(r Rule) bool { return r.expand()[0].isDefaultEgress() })
	allowsEgress := func(ethertype string) bool {
		return slices.ContainsFunc(g.Rules, func(r Rule) bool {
			return r.expand()[0].allowsTheSame(&SecurityGroupRule{Direction: "egress", Ethertype: ethertype})
		})
	}
	if allowsEgress("IPv4") && allowsEgress("IPv6") {
		g.Rules = others
	} else {
		g.DefaultEgress = new(false)
	}
	if m := d.Draft(o); o.Name == "default" {
		m.Policy.OnDelete = resource.Keep
		if d.Portable() {
			m.Policy.Adopt = resource.AdoptByName
		}
		if o.Marker == nil && g.asNeutronMadeIt(o.ID) {
			d.Drop(o)
		}
	}
	g.Rules = joinRules(g.Rules, func(r *Rule) *[]string { return &r.Ports })
	for _, r := range g.Rules {
		slices.SortFunc(r.Ports, func(a, b string) int {
			first, _, _ := portSpan(a)
			second, _, _ := portSpan(b)
			return cmp.Or(first-second, cmp.Compare(a, b))
		})
	}
	g.Rules = joinRules(g.Rules, func(r *Rule) *[]string { return &r.RemoteIPPrefix })
	return nil
}

// asNeutronMadeIt reports whether the default group allows all egress, all ingress from itself, and nothing else.
func (g *SecurityGroup) asNeutronMadeIt(id string) bool {
	return g.DefaultEgress == nil && len(g.Rules) == 2 && !slices.ContainsFunc(g.Rules, func(r Rule) bool {
		return r.Direction != "ingress" || r.Protocol != "" || r.RemoteGroup == nil || r.RemoteGroup.ID != id
	})
}

// joinRules makes one entry of those that differ only in a list.
func joinRules(rules []Rule, list func(*Rule) *[]string) (joined []Rule) {
	places := map[string]int{}
	for _, r := range rules {
		values, rest := *list(&r), r
		*list(&rest) = nil
		if i, seen := places[resource.Written(rest)]; seen && len(values) > 0 {
			*list(&joined[i]) = append(*list(&joined[i]), values...)
			continue
		} else if len(values) > 0 { // an empty list stands for all
			places[resource.Written(rest)] = len(joined)
		}
		joined = append(joined, r)
	}
	return joined
}
