package daemon

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

const metricsPreface = `# Metrics

<!-- Generated from internal/daemon. To refresh: UPDATE=1 go test ./internal/daemon -run Manual -->

´osgitops run´ serves these at ´/metrics´ on ´--listen´, with Go's usual ´go_*´ and ´process_*´. Gauges describe the last pass that
ran to its end, and a series goes when its resource does. Parts count under their manifest, and each machine of a group counts alone.
A [standby](standby.md) makes no passes, and has none of their gauges.

| metric | type | labels | meaning |
|---|---|---|---|
`

const probes = `
## Objects with no owner

´osgitops_unmanaged_objects´ counts what [´osgitops unmanaged´](adopting.md#unmanaged) lists. It comes from the pass's own listings, and costs no request.

| kinds | have a series |
|---|---|
| Network, Subnet, Router, SecurityGroup, Port, Trunk, FloatingIP, Server, Volume, VolumeSnapshot, Image, LoadBalancer | always, if the cloud has their service |
| the others, such as DNSZone, Share and Container | while the pass lists them, which it does when a manifest or the state names one |

A kind has no series, and never a 0, if its listing failed or is withheld in any of the clouds. Ports and volumes also have none while the servers
cannot be listed. After a pass that did not reach the cloud, no kind has one.

## Probes

| path | answers 200 | else 503 |
|---|---|---|
| ´/healthz´ | while the daemon works, whatever the cloud and Git do | a pass has shown no activity for ´--stuck-after´; restart it |
| ´/readyz´ | when the last pass reached the cloud with a good revision | before the first pass, with no good revision, while the login fails, or on a [standby](standby.md#who-leads). With ´--etcd´, a second line says who leads |
`

func TestTheManualsPageOnMetricsIsCurrent(t *testing.T) {
	page := metricsPreface
	for _, m := range newMetrics(&Daemon{}).table {
		labels := ""
		if len(m.labels) > 0 {
			labels = "´" + strings.Join(m.labels, "´, ´") + "´"
		}
		page += fmt.Sprintf("| ´%s%s´ | %s | %s | %s |\n", metricPrefix, m.name, m.metricType, labels, m.help)
	}
	page = strings.ReplaceAll(page+probes, "´", "`")
	const path = "../../docs/metrics.md"
	if os.Getenv("UPDATE") != "" {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	}
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page, string(have), "refresh it with: UPDATE=1 go test ./internal/daemon -run Manual")
}

func TestQuotasWithALimitHaveAGaugeWhichAnInterruptedReadingLeavesAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.Listen = "127.0.0.1:0"
	f.Sim.SetQuota(f.Name, "network", 4)
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	d, err := New(f.options)
	require.NoError(t, err)
	defer d.Close()
	require.NoError(t, d.Bind(t.Context()))
	_, err = d.Once(t.Context())
	require.NoError(t, err)

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, ctx := range []context.Context{t.Context(), interrupted} {
		s, reply := d.session.Load(), httptest.NewRecorder()
		s.quotasAt = time.Time{}
		s.readQuotas(ctx)
		d.publicHandler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		require.Equal(t, []string{`osgitops_quota_usage_ratio{resource="network"} 0.25`}, regexp.MustCompile(`(?m)^osgitops_quota.*`).FindAllString(reply.Body.String(), -1))
	}
}
