package clouds

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// expiredSite is tlsSite with a new certificate that has expired, in a Secret of some name.
func expiredSite(t *testing.T, secret string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	expired := rig.CertificateUntil(t, "shop.example.org", key, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
	site := tlsSite(t, 1, strings.Replace(terminated, "secret: tls", "secret: "+secret, 1))
	return strings.Replace(site, rig.NewCertificate(t, "shop.example.org", 1).Secret("tls"), expired.Secret(secret), 1)
}

func TestAnExpiredCertificateDoesNotReplaceAValidOne(t *testing.T) {
	t.Parallel()
	const message = "expired on 2020-01-01, and the one that it would replace is valid until 2099-01-01"
	p := rig.Simulated(t)
	p.Apply(tlsSite(t, 1, terminated))
	valid := presented(p)
	p.StaysUnwritten(expiredSite(t, "tls"), "Certificate/shop:tls", planner.Failed, message)
	assert.Contains(t, p.StatusOf(p.Try(expiredSite(t, "old")).Last, "Certificate/shop:old").Message, message)
	assert.Equal(t, valid, presented(p))
	assert.Empty(t, deletesSent(p))
}

func TestACertificateThatHasExpiredInPlaceIsNoError(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	site := expiredSite(t, "tls")
	p.Apply(site)
	p.Idle(site)
	p.Apply(expiredSite(t, "tls"))
	p.Apply(tlsSite(t, 1, terminated))
}

func TestThePlanOfARenewalShowsTheHostAndTheExpiry(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(tlsSite(t, 1, terminated))
	assert.Contains(t, report.PlanText(p.Plan(tlsSite(t, 2, terminated)), false), `for "shop.example.org" until 2099-01-01`)
}
