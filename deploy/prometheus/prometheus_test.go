// Package prometheus_test holds the alerts and the dashboard to what the daemon serves and to the manual.
package prometheus_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/test/rig"
)

var manifests = rig.Doc("Network/web", "description: from Git")

func read(t require.TestingT, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func get(t require.TestingT, url string) string {
	reply, err := http.Get(url)
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.StatusCode, string(body))
	return string(body)
}

func eventually(t *testing.T, holds func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, holds, 3*time.Minute, 200*time.Millisecond)
}

func alertNames(t *testing.T) (names []string) {
	var file struct {
		Groups []struct {
			Rules []struct{ Alert string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "alerts.yaml")), &file))
	for _, rule := range file.Groups[0].Rules {
		names = append(names, rule.Alert)
	}
	require.NotEmpty(t, names)
	return names
}

// startDaemon runs a daemon that reports drift and leaves it, and returns its address.
func startDaemon(t *testing.T, p *rig.Project, more ...string) string {
	s := config.Defaults()
	s.Owner, s.State, s.Cloud, s.CloudsFile = p.Owner, p.StateFile, p.Cloud, p.CloudsFile
	s.Dir, s.Drift, s.Interval, s.Listen = t.TempDir(), "report", 2*time.Second, "127.0.0.1:0"
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "web.yaml"), []byte(manifests+strings.Join(more, "")), 0o600))
	d, err := daemon.New(daemon.Options{
		Settings: func() (*config.Settings, error) { return s, nil }, Log: t.Output(), Getenv: func(string) string { return "" },
	})
	require.NoError(t, err)
	require.NoError(t, d.Bind(t.Context()))
	ended := make(chan error)
	go func() { ended <- d.Run(t.Context()) }()
	t.Cleanup(func() {
		assert.NoError(t, <-ended)
		assert.NoError(t, d.Close())
	})
	return d.Address()
}

func TestTheDaemonServesEveryMetricThatAnAlertOrAPanelNames(t *testing.T) {
	p := rig.Simulated(t)
	p.Sim.SetQuota(p.Name, "network", 10)
	site := rig.NewCertificate(t, "example.org", 1).Secret("tls") + rig.Doc("Subnet/web", "network: web, cidr: 10.0.0.0/24") +
		rig.Doc("LoadBalancer/web", "subnet: web, listeners: [{port: 443, protocol: TERMINATED_HTTPS, certificate: {secret: tls}}]") +
		rig.Doc("MachineGroup/web", "repair: {after: 1h}, template: {flavor: m1.tiny, image: debian-12, subnet: web}")
	p.Sim.FailServer("web-0", "No valid host was found.")
	address, names := startDaemon(t, p, site), regexp.MustCompile(`osgitops_\w+`)
	named := names.FindAllString(read(t, "alerts.yaml")+read(t, "dashboard.json"), -1)
	require.NotEmpty(t, named)

	var metrics string
	eventually(t, func(c *assert.CollectT) { // quotas are read last
		metrics = get(c, "http://"+address+"/metrics")
		assert.Contains(c, metrics, "\nosgitops_quota_usage_ratio{")
		assert.Contains(c, metrics, `osgitops_unhealthy{kind="Machine",name="web-0",reason="Waiting"} 1`)
		assert.Contains(c, metrics, `osgitops_expiry_timestamp_seconds{kind="Certificate",name="web:tls"} 4.0709088e+09`)
	})
	for _, name := range named {
		assert.True(t, strings.Contains(metrics, "\n"+name+" ") || strings.Contains(metrics, "\n"+name+"{"), "the daemon has no %s", name)
	}
}

func TestEveryAlertHasATestAndAnEntryInTheManual(t *testing.T) {
	tests, manual, all := read(t, "alerts_test.yaml"), read(t, "../../docs/alerts.md"), alertNames(t)
	for _, name := range all {
		assert.Contains(t, tests, "alertname: "+name+"\n")
		assert.Contains(t, manual, "\n### "+name+"\n")
	}
	assert.Equal(t, len(all), strings.Count(manual, "\n### "), "the manual has an alert that the rules have not")
}
