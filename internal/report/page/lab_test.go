//go:build lab

package page_test

import (
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/report/page"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

const applied, attempted = "0c41e7d9a2b35f60718293a4b5c6d7e8f9012345", "9f3b2d1c5e6f708192a3b4c5d6e7f80912345678"

// shopStatuses returns the example shop when it is synced, when a step is held, and when a machine has failed.
func shopStatuses(t *testing.T) map[report.State]*report.Status {
	p, shop := rig.New(t, rig.Options{Simulator: &simulator.Options{}}), rig.Example("tiers")
	written, err := reconcile.Load(t.Context(), os.DirFS(rig.Root()), "manifests/tiers", manifest.Options{Kinds: p.Kinds}, compose.Clouds{Any: true})
	require.NoError(t, err)
	statuses := map[report.State]*report.Status{}
	keep := func(plan *planner.Plan, revision, subject string) {
		s := report.Summarize(report.Input{
			Owner: "shop-prod", Plan: plan, Manifests: written.Manifests, Revision: report.Revision{Attempted: revision, Applied: applied, Subject: subject},
		})
		statuses[s.State] = s
	}
	result := p.Apply(shop)
	keep(result.Last, applied, "Add the shop")
	p.Guards.Drift = resource.DriftReport
	p.Sim.Do(p.Name, simulator.Network, "POST", "/security-group-rules", fields{"security_group_rule": fields{
		"security_group_id": p.ID(result, "SecurityGroup/db"), "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22,
	}})
	keep(p.Try(strings.Replace(shop, "m1.small\n  image: debian-12", "m1.small\n  image: ubuntu-24.04", 1)).Last, attempted, "Move the database to Ubuntu 24.04")
	p.Sim.FailServer("app-3", "No valid host was found. There are not enough hosts available.")
	keep(p.Try(strings.Replace(shop, "replicas: 3", "replicas: 4", 1)).Last, attempted, "Add a fourth machine")
	require.Len(t, statuses, 3)
	return statuses
}

func TestThePageInABrowser(t *testing.T) {
	var shown atomic.Pointer[report.Status]
	now := time.Now()
	server := httptest.NewServer(page.Handler(func() (*report.Status, []page.Pass) {
		s := shown.Load()
		return s, []page.Pass{
			{Started: now, Duration: 83 * time.Millisecond, Revision: s.Revision.Attempted, State: s.State},
			{Started: now.Add(-time.Hour), Duration: 4200 * time.Millisecond, Revision: applied, State: report.Synced, Summary: "12 created"},
		}
	}))
	defer server.Close()
	b := startBrowser(t)
	const fits, visible = "document.documentElement.scrollWidth <= innerWidth", `document.querySelectorAll("#rows details:not([hidden])").length`

	for state, status := range shopStatuses(t) {
		shown.Store(status)
		for name, look := range map[string]struct {
			width              int
			scheme, background string
		}{"light": {1200, "light", "rgb(245, 246, 248)"}, "dark": {1200, "dark", "rgb(14, 17, 24)"}, "phone": {375, "light", "rgb(245, 246, 248)"}} {
			b.open(server.URL, look.width, look.scheme)
			require.Equal(t, look.background, b.eval("getComputedStyle(document.body).backgroundColor"))
			require.Equal(t, true, b.eval(fits), "%s, %s", state, name)
			require.Equal(t, state != report.Synced, b.eval(`document.querySelector("section").id === "attention"`), "what needs a person comes first")
			require.Contains(t, b.eval(`document.getElementById("rows").innerText`), "Subnet/shop")
			b.photograph(string(state) + "-" + name)
		}
	}

	shown.Store(hostileStatus())
	b.open(server.URL, 375, "light")
	require.Equal(t, true, b.eval(fits+` && !window.broken && !document.querySelector("img")`))
	require.Equal(t, "Server/"+hostile, b.eval(`document.querySelector("#rows .name").textContent`))
	require.Equal(t, hostile, b.eval(`document.querySelector("#outputs code").textContent`))

	none := func(int) []int { return nil }
	shown.Store(servers(2000, none))
	b.await(visible + " === 2000")
	b.open(server.URL, 1200, "light")
	b.eval(`document.getElementById("filter").focus()`)
	b.call("Input.insertText", fields{"text": "ready web-01"}, nil)
	require.EqualValues(t, 100, b.eval(visible))
	b.eval(`document.querySelector("[data-key='Server/web-0150']").open = true; document.querySelector(".scroll").scrollTop = 1500; scrollTo(0, 120)`)
	shown.Store(servers(2001, none))
	b.await(`document.getElementById("matches").textContent === "100 of 2001"`)
	require.Equal(t, []any{"ready web-01", "filter", "Server/web-0150", 1500.0, 120.0}, b.eval(`[document.getElementById("filter").value, document.activeElement.id,
		document.querySelector("details[open]").dataset.key, document.querySelector(".scroll").scrollTop, scrollY]`), "a refresh keeps the reader's place")

	shown.Store(hostileStatus())
	b.await(`document.getElementById("attention")`)
	require.Equal(t, true, b.eval(`!window.broken && !document.querySelector("img")`), "hostile text stays text in a refresh too")
	require.Empty(t, b.complaints)

	server.Close()
	b.await(`!document.getElementById("offline").hidden`)
}
