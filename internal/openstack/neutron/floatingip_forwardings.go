package neutron

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Forwarding is an entry of a floating IP's portForwardings.
type Forwarding struct {
	Protocol     string        `json:"protocol" enum:"tcp,udp,sctp,dccp" default:"tcp" doc:"The protocol."`
	ExternalPort string        `json:"externalPort" spec:"required,fromgit" doc:"A port of the floating IP such as 2222, or a range such as 6000-6010."`
	InternalPort string        `json:"internalPort" spec:"fromgit" doc:"The port that it leads to, or a range of the same length. Default: externalPort."`
	Port         *resource.Ref `json:"port" ref:"Port" doc:"The network port that it leads to. Give this or machine."`
	Machine      *resource.Ref `json:"machine" ref:"Machine" doc:"The machine that it leads to, on the port that a router connects to the floating IP's network."`
	FixedIP      string        `json:"fixedIP" format:"ip" doc:"Which of that port's addresses it leads to. Default: the lowest IPv4 one."`
}

var _ resource.Normalizer = (*Forwarding)(nil)
var _ resource.Validator = (*Forwarding)(nil)

// Normalize implements resource.Normalizer.
func (f *Forwarding) Normalize() {
	for _, text := range []*string{&f.ExternalPort, &f.InternalPort} {
		if first, last, ok := portSpan(*text); ok {
			*text = spanText(first, last)
		}
	}
}

// Validate implements resource.Validator.
func (f *Forwarding) Validate(errs *resource.FieldErrors) {
	const notPorts = "%s: %q is neither a port from 1 to 65535 nor a rising range such as 6000-6010"
	first, last, externalOK := portSpan(f.ExternalPort)
	from, to, internalOK := portSpan(f.internalPorts())
	switch {
	case !externalOK:
		errs.Add("externalPort", notPorts, "externalPort", f.ExternalPort)
	case !internalOK:
		errs.Add("internalPort", notPorts, "internalPort", f.InternalPort)
	case from != to && to-from != last-first:
		errs.Add("internalPort", "internalPort %s is not as long as externalPort %s; give one port, or a range of the same length", f.InternalPort, f.ExternalPort)
	}
	if (f.Port == nil) == (f.Machine == nil) {
		errs.Add("", "a port forwarding needs either a port or a machine to lead to")
	}
	if rest.IP(f.FixedIP).Is6() {
		errs.Add("fixedIP", "%s is an IPv6 address, and floating IPs are for IPv4 only", f.FixedIP)
	}
}

func (f *Forwarding) internalPorts() string { return cmp.Or(f.InternalPort, f.ExternalPort) }

// spansOverlap reports whether two valid ports or ranges have a port in common.
func spansOverlap(a, b string) bool {
	first, last, _ := portSpan(a)
	from, to, _ := portSpan(b)
	return first <= to && from <= last
}

func (f *FloatingIP) validateForwardings(errs *resource.FieldErrors) {
	switch {
	case len(f.PortForwardings) == 0:
	case f.Port != nil:
		errs.Add("portForwardings", "a floating IP leads to one port as a whole, or has portForwardings; remove one of the two")
	case f.Pool != nil:
		errs.Add("portForwardings", "a pool's addresses pass from claim to claim, so they take no portForwardings; remove pool")
	}
	for i, entry := range f.PortForwardings {
		collides := func(earlier Forwarding) bool {
			return earlier.Protocol == entry.Protocol && spansOverlap(earlier.ExternalPort, entry.ExternalPort)
		}
		if j := slices.IndexFunc(f.PortForwardings[:i], collides); j >= 0 {
			errs.Add(resource.EntryPath("portForwardings", i), "%s %s overlaps %s of an earlier entry; a port can be forwarded only once",
				entry.Protocol, entry.ExternalPort, f.PortForwardings[j].ExternalPort)
		}
	}
}

// forwardingParts leaves out an entry that has only a machine. Whoever knows the machine's ports gives it one of them first.
func (f *FloatingIP) forwardingParts(r *resource.Resource) (parts []*resource.Resource) {
	for _, entry := range f.PortForwardings {
		if entry.Port == nil {
			continue
		}
		parts = append(parts, r.Part("PortForwarding", ":"+entry.Protocol+"-"+entry.ExternalPort, &PortForwarding{
			FloatingIP: r.Ref(), Protocol: entry.Protocol, ExternalPort: entry.ExternalPort,
			Port: *entry.Port, InternalPort: entry.internalPorts(), FixedIP: entry.FixedIP,
		}))
	}
	return parts
}

// requireForwarding keeps an address as it is, with its association, if it is to have forwardings on a cloud that has none.
func requireForwarding(e *resource.Estate) {
	for _, r := range e.Resources {
		f, ok := r.Spec.(*FloatingIP)
		if !ok || len(f.PortForwardings) == 0 {
			continue
		}
		if o := objectOf(e.View(r.Key.Cloud), r); o != nil && o.Spec.(*FloatingIP).cloudLacksForwarding {
			e.Block(r.Key, `this cloud's Neutron lacks the extension "`+forwardingExtension+`"; remove portForwardings`)
		}
	}
}
