package daemon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// logOfOnePass makes a pass, and returns its status and the lines of its log by their messages.
func (f *fixture) logOfOnePass() (*report.Status, map[string][]map[string]any) {
	var log bytes.Buffer
	f.options.Log = &log
	f.set.LogFormat = "json"
	status := f.once()
	lines := map[string][]map[string]any{}
	for line := range strings.Lines(log.String()) {
		var fields map[string]any
		require.NoError(f.T, json.Unmarshal([]byte(line), &fields))
		message := fmt.Sprint(fields["msg"])
		lines[message] = append(lines[message], fields)
	}
	return status, lines
}

func TestEveryRepeatedCallGetsOneLineInTheLog(t *testing.T) {
	t.Parallel()
	other := rig.Doc("SecurityGroup/other", "")
	network := other + rig.Doc("Network/n", "")
	changed := other + rig.Doc("Network/n", "mtu: 1400")
	for name, c := range map[string]struct {
		before, after, method, path string
		status, failures            int
		// ofResource is how many of the retries are those of the whole operation, and searches how often a create is looked for.
		ofResource, searches int
	}{
		"a login":         {other, network, http.MethodPost, "auth/tokens", 503, 2, 0, 0},
		"a dropped login": {other, network, http.MethodPost, "auth/tokens", 0, 2, 0, 0},
		"a listing":       {other, network, http.MethodGet, "networks", 503, 3, 0, 0},
		"a create":        {other, network, http.MethodPost, "networks", 500, 2, 2, 2},
		"an update":       {network, changed, http.MethodPut, "networks/", 500, 5, 1, 0},
		"a delete":        {network, other, http.MethodDelete, "networks/", 503, 5, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Begin", "a.yaml", c.before)
			f.once()
			f.repo.Commit("Change", "a.yaml", c.after)
			var calls atomic.Int32
			f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if r.Method == c.method && strings.Contains(r.Path, "/"+c.path) && int(calls.Add(1)) <= c.failures {
					if c.status == 0 {
						return nil
					}
					return &simulator.Reply{Status: c.status, Body: []byte("https://store.example/x?signature=SECRET " + r.Header.Get("X-Auth-Token"))}
				}
				return forward()
			})

			status, log := f.logOfOnePass()
			require.Equal(t, report.Synced, status.State)
			require.Len(t, log["retry"], c.failures)
			require.EqualValues(t, 1, log["retry"][0]["try"])
			require.EqualValues(t, 2, log["retry"][1]["try"])
			ofResource := 0
			for _, line := range log["retry"] {
				require.NotEmpty(t, line["service"])
				require.Equal(t, c.method, line["method"])
				require.Contains(t, line["path"], c.path)
				require.EqualValues(t, c.status, line["status"])
				require.Regexp(t, `^\d+m?s$`, line["delay"])
				if line["resource"] == "Network/n" {
					ofResource++
				}
			}
			require.Equal(t, c.ofResource, ofResource)
			require.Len(t, log["looking for what a create may have made"], c.searches)
			require.NotContains(t, fmt.Sprint(log), "SECRET")
		})
	}
}

func TestTheLogSaysWhatItsCodeWouldLose(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Begin", "a.yaml", rig.Doc("Volume/data", "size: 7"))
	f.once()
	f.repo.Commit("Rename it", "a.yaml", rig.Doc("Volume/other", "size: 7"))
	status := f.once()

	var log strings.Builder
	s := &session{log: newLogger(Options{Log: &log}, f.set)}
	s.logPass(status)
	require.Contains(t, log.String(), "approval="+status.Approval+` approving="deletes 1 volume, 7 GiB"`)
}
