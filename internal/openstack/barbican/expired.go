package barbican

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// preflight keeps a certificate that has expired from taking the place of one that has not, as the revert of an old renewal would.
func (c *Certificate) preflight(change resource.Change[*Certificate], view resource.View) error {
	if !change.New || c.Chain == nil {
		return nil
	}
	chain, err := parseChain(c.Chain)
	if err != nil {
		return nil // it is not decrypted
	}
	needed := chain[:1]
	if c.PrivateKey == nil {
		needed = chain // any one of the authorities may do
	}
	if slices.ContainsFunc(needed, func(one *x509.Certificate) bool { return one.NotAfter.After(change.Now) }) {
		return nil
	}
	for _, old := range predecessors(change, view) {
		written, _ := old.Outputs[resource.ExpiresAt].(string)
		if until, err := time.Parse(time.RFC3339, written); err == nil && until.After(change.Now) {
			return fmt.Errorf("the certificate for %s in secret %q expired on %s, and the one that it would replace is valid until %s; "+
				"commit one that is valid", subject(chain[0]), c.Chain.Secret, expiry(chain).Format(time.DateOnly), until.Format(time.DateOnly))
		}
	}
	return nil
}

// predecessors returns the objects whose place a new certificate takes: its own old one, or else those of the same balancer and
// the same use whose Secrets are no longer named.
func predecessors(change resource.Change[*Certificate], view resource.View) (found []*resource.Object) {
	if change.Object != nil {
		return []*resource.Object{change.Object}
	}
	desired := view.Resources("Certificate")
	all, _ := view.All("Certificate") // without the listing there is no step
	for _, o := range all {
		if o.Marker == nil || placeOf(o.Marker.Key.Name) != placeOf(change.Key.Name) {
			continue
		}
		if !slices.ContainsFunc(desired, func(r *resource.Resource) bool { return r.Key.Name == o.Marker.Key.Name }) {
			found = append(found, o)
		}
	}
	return found
}

// placeOf takes the Secret out of a name such as "shop:tls" or "shop:tls:ca".
func placeOf(name string) string {
	balancer, tail, _ := strings.Cut(name, ":")
	_, use, _ := strings.Cut(tail, ":")
	return balancer + ":" + use
}
