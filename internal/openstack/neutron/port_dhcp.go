package neutron

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// DHCPOption is an entry of a port's extraDHCPOptions.
type DHCPOption struct {
	Name      string `json:"name" api:"opt_name" spec:"required,printable" max:"64" doc:"The option's name or number, such as bootfile-name."`
	Value     string `json:"value" api:"opt_value" spec:"always,printable" max:"255" doc:"Its value. It can be empty for router and classless-static-route, which are then not sent."`
	IPVersion int    `json:"ipVersion" api:"ip_version" default:"4" doc:"Whether it is for DHCP or DHCPv6: 4 or 6."`
}

var _ resource.Validator = (*DHCPOption)(nil)

// Validate implements resource.Validator.
func (o *DHCPOption) Validate(errs *resource.FieldErrors) {
	switch {
	case o.IPVersion != 4 && o.IPVersion != 6:
		errs.Add("ipVersion", "ipVersion %d is neither 4 nor 6", o.IPVersion)
	case strings.ContainsAny(o.Name, " \t\r\n"):
		errs.Add("name", "%q is not the name of a DHCP option, which is one word", o.Name)
	case strings.ContainsAny(o.Value, "\r\n"):
		errs.Add("value", "the value of the DHCP option %s has a line break; write it on one line", o.Name)
	case strings.TrimSpace(o.Value) == "" && o.Name != "router" && o.Name != "classless-static-route":
		errs.Add("value", "the DHCP option %s needs a value; to be rid of it, remove the entry", o.Name)
	}
}

// isSameAs reports whether two options are one to Neutron, whatever their values.
func (o *DHCPOption) isSameAs(other DHCPOption) bool {
	return o.Name == other.Name && o.IPVersion == other.IPVersion
}

func (p *Port) validateDHCPOptions(errs *resource.FieldErrors) {
	for i, option := range p.ExtraDHCPOptions {
		if slices.ContainsFunc(p.ExtraDHCPOptions[:i], option.isSameAs) {
			errs.Add(resource.EntryPath("extraDHCPOptions", i), "the DHCP option %s is listed twice; put all its values in one entry", option.Name)
		}
	}
}

// dhcpOptionsToSend gives the port's options, and with no value those that the old object, which may be nil, is to lose.
// Neutron keeps any that a request does not name.
func (p *Port) dhcpOptionsToSend(old *resource.Object) []any {
	entries := []any{}
	add := func(option DHCPOption, value any) {
		entries = append(entries, map[string]any{"opt_name": option.Name, "opt_value": value, "ip_version": option.IPVersion})
	}
	for _, option := range p.ExtraDHCPOptions {
		add(option, option.Value)
	}
	if old == nil {
		return entries
	}
	for _, option := range old.Spec.(*Port).ExtraDHCPOptions {
		if !slices.ContainsFunc(p.ExtraDHCPOptions, option.isSameAs) {
			add(option, nil)
		}
	}
	return entries
}
