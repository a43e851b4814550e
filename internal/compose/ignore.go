package compose

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// shapes says, for each field of a composite, which fields of one of its parts follow from it, with spaces between.
type shapes map[string]string

// all stands for every field of the part.
const all = "*"

// ignored turns a composite's ignoreFields into those of a part of kind k.
func (s shapes) ignored(fields []string, k *resource.Kind) (names []string) {
	for _, field := range fields {
		if s[field] != all {
			names = append(names, strings.Fields(s[field])...)
			continue
		}
		for _, f := range k.Fields() {
			names = append(names, f.Name)
		}
	}
	return union(names, nil)
}

// retained returns the kinds of the parts that the ignored fields of a machine or a load balancer stand for.
func retained(fields []string) (names []string) {
	for _, field := range fields {
		names = append(names, map[string][]string{"ports": {"Port", "Trunk"}, "volumes": {"Volume"}, "floatingIP": {"FloatingIP"}}[field]...)
	}
	return names
}

// machineShapes are those of a field that holds a Machine's spec. One field of that is written like template.image.
func (x *expansion) machineShapes(field string) shapes {
	s := shapes{field: all}
	for _, name := range ignorable(x.kinds["Machine"]) {
		s[field+"."+name] = name
	}
	return s
}

// structural reports whether a composite's field decides which parts there are, and so cannot be left alone.
func structural(k *resource.Kind, field string) bool {
	return slices.Contains(map[string][]string{
		"Machine":      {"trunk", "cluster", "role", "ssh"},
		"MachineGroup": {"replicas", "firstIndex", "maxUnavailable", "minReady"},
		"Cluster":      {"subnet"},
	}[k.Name], field)
}

func ignorable(k *resource.Kind) (names []string) {
	for _, f := range k.Fields() {
		if (!f.Internal || f.Name == resource.GeneratedSecret) && !structural(k, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// settingNames returns the unusual settings that a manifest of the kind can be told of: its own object's, and its parts'.
func (x *expansion) settingNames(kind string) (names []string) {
	const (
		machine  = "Port Trunk FloatingIP "
		balancer = "LoadBalancer BalancerListener BalancerPool BalancerMonitor BalancerMember FloatingIP "
	)
	parts := map[string]string{
		"Subnet":         "RouterInterface",
		"FloatingIPPool": "FloatingIP",
		"LoadBalancer":   balancer,
		"Machine":        machine,
		"MachineGroup":   machine,
		"Cluster":        machine + balancer + "Network Subnet Router RouterInterface SecurityGroup",
	}
	for name := range strings.FieldsSeq(kind + " " + parts[kind]) {
		names = append(names, x.kinds[name].Settings...)
	}
	return names
}

func (x *expansion) checkIgnored(r *resource.Resource, k *resource.Kind) {
	if len(r.Policy.IgnoreFields) == 0 {
		return
	}
	known := append(ignorable(k), x.settingNames(k.Name)...)
	holder := MachineField(k.Name)
	holds := holder != ""
	if holds {
		known = slices.AppendSeq(known, maps.Keys(x.machineShapes(holder)))
	}
	for _, name := range r.Policy.IgnoreFields {
		switch {
		case slices.Contains(known, name):
		case structural(k, name), holds && structural(x.kinds["Machine"], strings.TrimPrefix(name, holder+".")):
			x.fail(r, "policy.ignoreFields", "ignoreFields names %q, which no object of the cloud holds, so it cannot be left as it is", name)
		case holds && slices.Contains(known, holder+"."+name):
			x.fail(r, "policy.ignoreFields", "ignoreFields names %q, which is not a field of %s's spec; did you mean %q?", name, resource.WithArticle(k.Name), holder+"."+name)
		default:
			x.fail(r, "policy.ignoreFields", "ignoreFields names %q, which is not a field of %s's spec%s", name, resource.WithArticle(k.Name), resource.Suggest(name, slices.Values(known)))
		}
	}
	// A host name is kept in a field of its own.
	if slices.Contains(r.Policy.IgnoreFields, "vipAddress") {
		r.Policy.IgnoreFields = append(r.Policy.IgnoreFields, "vipHost")
	}
}
