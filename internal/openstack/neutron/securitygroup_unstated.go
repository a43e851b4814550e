package neutron

import "cmp"

// A rule allows the most by what it leaves out. The host's rules see those fields spelt out, so that none has to guess.

const (
	anyProtocol = "any"
	lastPort    = 65535
)

func anywhere(ethertype string) string {
	if ethertype == "IPv6" {
		return "::/0"
	}
	return "0.0.0.0/0"
}

// mayHavePorts reports whether a protocol's traffic goes to ports. Some back ends take the protocol 0 for all of them.
func mayHavePorts(protocol string) bool {
	return protocol == "" || protocol == "0" || protocolHasPorts(protocol)
}

// Unstated returns what the fields mean if they are left out.
func (r *Rule) Unstated() map[string]any {
	ethertype := r.ethertypeOf(r.prefixes()[0])
	fields := map[string]any{"protocol": anyProtocol, "ethertype": ethertype, "ports": []any{}, "remoteIPPrefix": []any{}}
	if mayHavePorts(r.Protocol) {
		fields["ports"] = []any{spanText(1, lastPort)}
	}
	if cmp.Or(r.RemoteGroup, r.RemoteAddressGroup) == nil {
		fields["remoteIPPrefix"] = []any{anywhere(ethertype)}
	}
	return fields
}

// Unstated returns what the fields mean if they are left out.
func (r *SecurityGroupRule) Unstated() map[string]any {
	fields := map[string]any{"protocol": anyProtocol}
	if mayHavePorts(r.Protocol) {
		fields["min"], fields["max"] = int64(1), int64(lastPort)
	}
	if cmp.Or(r.RemoteGroup, r.RemoteAddressGroup) == nil {
		fields["remoteIPPrefix"] = anywhere(r.Ethertype)
	}
	return fields
}
