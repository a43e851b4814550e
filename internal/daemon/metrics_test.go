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

´osgitops run´ serves these Prometheus metrics at ´/metrics´ on its ´--listen´ address, together with Go's usual ´go_*´ and ´process_*´.
[Alerts](alerts.md) describes the alerts that use them.

The gauges describe the last completed pass, which is one round of reading the cloud and applying the plan. A [standby](standby.md) runs no passes,
so it lacks those gauges. A resource's series disappears when the resource is removed. A part of a manifest, such as a rule of a security group,
counts under that manifest. Each machine of a group counts separately.

| metric | type | labels | meaning |
|---|---|---|---|
`

const probes = `
## Objects with no owner

´osgitops_unmanaged_objects{kind="Volume"} 2´ means that the project has two volumes that no osgitops owner manages.
[´osgitops unmanaged´](adopting.md#unmanaged) lists them. The daemon counts them from the listings that it already reads, so the metric costs no
extra requests.

| kinds | when they have a series |
|---|---|
| Network, Subnet, Router, SecurityGroup, Port, Trunk, FloatingIP, Server, Volume, VolumeSnapshot, Image, LoadBalancer | Whenever the cloud has their service. |
| Other kinds, such as DNSZone, Share and Container | While a manifest or the state uses the kind. |

If a kind's listing failed or is [withheld](credentials.md#services-that-are-missing-or-refused) in any cloud, its series is missing rather than 0.
Ports and volumes also have no series while servers cannot be listed. After a pass that did not reach the cloud, no kind has a series.

## Probes

´/healthz´ is the liveness probe. It answers 200 while the daemon works, even if the cloud or Git is down. It answers 503 when a pass has shown no
activity for ´--stuck-after´. Restart the daemon in that case.

´/readyz´ is the readiness probe. It answers 200 if the last pass reached the cloud with a good revision. It answers 503 before the first pass,
without a good revision, while the login fails, and on a [standby](standby.md#who-leads). With ´--etcd´, a second line of the answer names the
leader.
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
