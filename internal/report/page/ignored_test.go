package page_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
)

func TestThePageSaysWhatIsIgnored(t *testing.T) {
	status := &report.Status{Resources: []report.Resource{{Kind: "Network", Name: "shop", State: "ready", Ignored: []string{"mtu"}}}}
	require.Contains(t, get(status, nil, http.MethodGet, nil).Body.String(), "Network/shop: mtu differs from the cloud")
}
