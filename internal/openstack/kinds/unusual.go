package kinds

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// The settings that stop or divert traffic, and that a manifest may leave to the cloud or has no field for. Each is read from
// what a listing gives anyway. What a manifest always states, such as a router's gateway or a member's weight, is not here.

// watch is one such setting. Its value is unusual if it is neither usual nor empty.
type watch struct {
	field, attribute string
	usual            any
}

// watches returns the settings of a kind that one attribute tells. Those that take more are added by the kind's driver or by Inspect.
func watches(kind string) []watch {
	up := watch{"adminStateUp", "admin_state_up", true}
	qos := watch{"qosPolicy", "qos_policy_id", nil}
	switch kind {
	case "Network":
		return []watch{up, qos, {"portSecurityEnabled", "port_security_enabled", true}}
	case "Subnet":
		return []watch{{"enableDHCP", "enable_dhcp", true}}
	case "Router", "RouterInterface", "Trunk":
		return []watch{up}
	case "SecurityGroup":
		return []watch{{"stateful", "stateful", true}}
	case "Port":
		return []watch{up, qos, {"extraDHCPOptions", "extra_dhcp_opts", nil}}
	case "FloatingIP":
		return []watch{qos, {"portForwardings", "port_forwardings", nil}}
	case "LoadBalancer":
		return []watch{up, {"qosPolicy", "vip_qos_policy_id", nil}}
	case "BalancerListener":
		return []watch{{"l7Policies", "l7policies", nil}, {"connectionLimit", "connection_limit", float64(-1)}}
	case "BalancerPool":
		return []watch{up, {"tlsEnabled", "tls_enabled", false}}
	case "BalancerMonitor":
		return []watch{up, {"httpMethod", "http_method", "GET"}, {"domainName", "domain_name", nil}}
	case "BalancerMember":
		return []watch{up, {"backup", "backup", false}, {"monitorAddress", "monitor_address", nil}, {"monitorPort", "monitor_port", nil}}
	}
	return nil
}

// gatewayWatches are read from a router's external_gateway_info.
func gatewayWatches() []watch {
	return []watch{{"enableSNAT", "enable_snat", true}, {"qosPolicy", "qos_policy_id", nil}}
}

// SettingNames returns the names under which the unusual settings of a kind are reported, and can be ignored.
func SettingNames(kind string) []string {
	var names []string
	list := watches(kind)
	switch kind {
	case "Router":
		list = append(list, gatewayWatches()...)
	case "Subnet":
		names = []string{"gateway"}
	case "Port":
		names = []string{"portSecurityEnabled", "securityGroups", "addresses"}
	}
	for _, w := range list {
		names = append(names, w.field)
	}
	return names
}

// unusual returns those of the watched attributes that are not as in a new object. One that the cloud lacks is usual.
func (a attributes) unusual(list []watch) []resource.Setting {
	var settings []resource.Setting
	for _, w := range list {
		switch string(a[w.attribute]) {
		case "", "null", `""`, "[]":
			continue
		}
		value := attribute[any](a, w.attribute)
		entries, isList := value.([]any)
		if isList {
			value = describeEntries(entries)
		}
		if isList && len(entries) > 0 || !isList && value != w.usual {
			settings = append(settings, resource.Setting{Field: w.field, Value: value, Default: w.usual})
		}
	}
	return settings
}

// describeEntries gives a list as sorted texts, so that a status does not change with the order of a listing.
func describeEntries(entries []any) []string {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = resource.Show(entry)
	}
	slices.Sort(texts)
	return texts
}

// unusualGateway returns a gateway that is gone, or is not where Neutron puts it: at the start of the range.
func (s *Subnet) unusualGateway() []resource.Setting {
	own := s.prefix().Addr()
	usual := own.Next()
	if own.Is6() {
		usual = own
	}
	gateway := ipOf(s.Gateway)
	// Neutron's releases differ on the first two addresses of an IPv6 range, and on the gateway of a range that has only two.
	if gateway == usual || gateway == own.Next() || s.prefix().Bits() >= own.BitLen()-1 {
		return nil
	}
	return []resource.Setting{{Field: "gateway", Value: s.Gateway, Default: usual.String()}}
}

// Inspect implements resource.Inspector. What a new port would have depends on its network.
func (p *Port) Inspect() []resource.Setting {
	network := specBehind[Network](&p.Network)
	if network == nil {
		return nil
	}
	var settings []resource.Setting
	if p.unfiltered() && !isOff(network.PortSecurityEnabled) {
		settings = append(settings, resource.Setting{Field: "portSecurityEnabled", Value: false, Default: true})
	}
	if p.PortSecurityEnabled != nil && *p.PortSecurityEnabled && !slices.ContainsFunc(p.SecurityGroups, mayBeDefaultGroup) {
		settings = append(settings, resource.Setting{Field: "securityGroups", Value: resource.Encode(p.SecurityGroups), Default: []string{"default"}})
	}
	if p.bare && !p.addressless && network.subnets > 0 {
		settings = append(settings, resource.Setting{Field: "addresses", Default: "any that is free"})
	}
	return settings
}

// mayBeDefaultGroup errs toward yes for a group that is not listed, so that a failed listing raises no alarm.
func mayBeDefaultGroup(group resource.Ref) bool {
	return group.Object == nil || group.Object.Name == "default"
}
