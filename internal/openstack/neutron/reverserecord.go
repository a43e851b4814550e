package neutron

import (
	"context"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ReverseRecord is the spec of the PTR record of a floating IP. Designate keeps it, so its kind is in that package.
type ReverseRecord struct {
	FloatingIP resource.Ref `json:"floatingIP" ref:"FloatingIP,parent" spec:"required,immutable" doc:"The floating IP."`
	PTR        string       `json:"ptr" spec:"required" doc:"The name that a reverse lookup of the address gives."`
}

var _ resource.Normalizer = (*ReverseRecord)(nil)
var _ resource.Validator = (*ReverseRecord)(nil)

// Normalize implements resource.Normalizer.
func (r *ReverseRecord) Normalize() { r.PTR = absolutePTR(r.PTR) }

// Validate implements resource.Validator.
func (r *ReverseRecord) Validate(errs *resource.FieldErrors) { validatePTR(errs, r.PTR) }

func absolutePTR(name string) string {
	if resource.IsPlaceholder(name) {
		return name
	}
	return absoluteDomain(name)
}

func validatePTR(errs *resource.FieldErrors, name string) {
	if name == "" || resource.IsPlaceholder(name) {
		return
	}
	if _, err := resource.Format("host", name); err != nil || strings.Count(name, ".") < 2 || !dnsLabels.MatchString(name) {
		errs.Add("ptr", "ptr: %q is not the whole name of a host, such as mail.example.org", name)
	}
}

func (f *FloatingIP) reverseParts(r *resource.Resource) []*resource.Resource {
	if f.PTR == "" {
		return nil
	}
	return []*resource.Resource{r.Part("ReverseRecord", ":ptr", &ReverseRecord{FloatingIP: r.Ref(), PTR: f.PTR})}
}

// HasFloatingIPs reports whether the project has any, from the listing that other kinds need too.
func HasFloatingIPs(ctx context.Context, s *rest.Session) (bool, error) {
	entries, err := floatingIPs().Entries(ctx, s, nil)
	return len(entries) > 0, err
}
