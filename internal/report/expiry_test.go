package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestExpiriesComeFromResourcesAndPartsOfAnyKind(t *testing.T) {
	until := func(text string) map[string]any { return map[string]any{resource.ExpiresAt: text} }
	status := &Status{Resources: []Resource{
		{Kind: "Token", Name: "backup", Facts: until("2031-05-01T00:00:00Z")},
		{Kind: "Token", Name: "endless", Facts: until("")},
		{Kind: "LoadBalancer", Name: "shop", Parts: []Part{
			{Kind: "Certificate", Name: "shop:tls", Facts: until("2030-01-01T00:00:00Z")},
			{Kind: "Certificate", Name: "shop:tls", Facts: until("2030-04-01T00:00:00Z")},
		}},
	}}
	assert.Equal(t, map[resource.Key]time.Time{
		{Kind: "Token", Name: "backup"}:         time.Date(2031, 5, 1, 0, 0, 0, 0, time.UTC),
		{Kind: "Certificate", Name: "shop:tls"}: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}, status.Expiries())
}
