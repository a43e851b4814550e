//go:build lab

package prometheus_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

func promtool(t *testing.T, input string, args ...string) {
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	assert.NoError(t, err, "promtool %s:\n%s", args, output)
}

func TestTheAlertsPassTheirPromtoolTests(t *testing.T) {
	promtool(t, "", "check", "rules", "--lint-fatal", "alerts.yaml")
	promtool(t, "", "test", "rules", "alerts_test.yaml")
}

func panelQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, "dashboard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

// startPrometheus scrapes target each second, with the alerts' delays cut to two seconds. It returns a way to ask for the
// labels of a query's series.
func startPrometheus(t *testing.T, target string) func(t require.TestingT, query string) []map[string]string {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"alerts.yaml": regexp.MustCompile(`for: \d+m`).ReplaceAllString(read(t, "alerts.yaml"), "for: 2s"),
		"prometheus.yml": fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [alerts.yaml],
  scrape_configs: [{job_name: osgitops, static_configs: [{targets: [%q]}]}]}`, target),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	require.NoError(t, free.Close())

	server := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address="+address, "--log.level=warn")
	server.Dir, server.Stderr = folder, t.Output()
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // killed when the test's context ends

	return func(t require.TestingT, query string) (series []map[string]string) {
		var reply struct {
			Data struct {
				Result []struct{ Metric map[string]string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(get(t, "http://"+address+"/api/v1/query?query="+url.QueryEscape(query))), &reply))
		for _, result := range reply.Data.Result {
			series = append(series, result.Metric)
		}
		return series
	}
}

func TestPrometheusAlertsOnAChangeByHandUntilItIsUndone(t *testing.T) {
	p := rig.New(t, rig.Options{})
	network := "networks/" + p.ID(p.Apply(manifests), "Network/web")
	describe := func(text string) {
		p.ByHand(client.Network, http.MethodPut, network, map[string]any{"network": map[string]any{"description": text}})
	}
	before := p.ByHand(client.Network, http.MethodGet, network, nil)["network"].(map[string]any)
	rig.New(t, rig.Options{Beside: p, Admin: true}).
		ByHand(client.Network, http.MethodPut, fmt.Sprint("quotas/", before["project_id"]), map[string]any{"quota": map[string]any{"network": 10}})
	address := startDaemon(t, p)
	query := startPrometheus(t, address)
	quiet := func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, `osgitops_state{state="synced"} == 1`))
		assert.Empty(c, query(c, "ALERTS"))
	}
	eventually(t, quiet)

	describe(strings.Replace(before["description"].(string), "from Git", "by hand", 1))
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []map[string]string{{
			"__name__": "ALERTS", "alertname": "OsgitopsDriftStays", "alertstate": "firing", "severity": "warning",
			"job": "osgitops", "instance": address, "kind": "Network", "name": "web",
		}}, query(c, "ALERTS"))
	})
	panels := panelQueries(t)
	eventually(t, func(c *assert.CollectT) {
		for _, panel := range panels {
			assert.NotEmpty(c, query(c, strings.ReplaceAll(panel, "$instance", address)), "a panel is empty: %s", panel)
		}
	})
	promtool(t, get(t, "http://"+address+"/metrics"), "check", "metrics")

	describe(before["description"].(string))
	eventually(t, quiet)
}
