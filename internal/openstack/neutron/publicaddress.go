package neutron

import (
	"net/netip"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// PublicAddress is the floating IP of a machine or a load balancer.
type PublicAddress struct {
	Address         string        `json:"address" spec:"fromgit,short,boolish" emptied:"write false for no public address, or true for one" doc:"true for a new address, false for none, or one of the project's to borrow, by number or by host name."`
	FloatingNetwork *resource.Ref `json:"floatingNetwork" ref:"Network,external" doc:"The external network to take it from. Default: the only one."`
	Pool            *resource.Ref `json:"pool" ref:"FloatingIPPool" doc:"The pool to claim it from."`
}

// Wanted reports whether there is to be a floating IP.
func (p *PublicAddress) Wanted() bool { return p != nil && p.Address != "false" }

var _ resource.Normalizer = (*PublicAddress)(nil)
var _ resource.Validator = (*PublicAddress)(nil)
var _ resource.Excuser = (*PublicAddress)(nil)

// ExcusesEmpty implements resource.Excuser.
func (p *PublicAddress) ExcusesEmpty(string) bool { return p.FloatingNetwork != nil || p.Pool != nil }

// Borrowed is the address or host name that was asked for, if any.
func (p *PublicAddress) Borrowed() string {
	if p.Address == "true" || p.Address == "false" {
		return ""
	}
	return p.Address
}

// Normalize implements resource.Normalizer.
func (p *PublicAddress) Normalize() {
	if canonical, err := resource.Format("host", p.Address); err == nil {
		p.Address = canonical
	}
}

// Validate implements resource.Validator.
func (p *PublicAddress) Validate(errs *resource.FieldErrors) {
	address := p.Borrowed()
	ip, notIP := netip.ParseAddr(address)
	switch _, err := resource.Format("host", address); {
	case p.Pool != nil && (address != "" || p.FloatingNetwork != nil):
		errs.Add("pool", "a floating IP from a pool takes no address or floatingNetwork; the pool gives them")
	case address == "":
	case err != nil, notIP != nil && address != "localhost" && !strings.Contains(address, "."):
		errs.Add("", "floatingIP %q is not true, false, an address or a full host name; for a network or a pool, write {floatingNetwork: …} or {pool: …}", address)
	case notIP == nil && !ip.Is4():
		errs.Add("", "floatingIP %q is not an IPv4 address, as floating IPs are", address)
	}
}
