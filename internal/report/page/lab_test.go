//go:build lab

package page_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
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
	p.Sim.Do(p.Name, simulator.Network, "POST", "/security-group-rules", map[string]any{"security_group_rule": map[string]any{
		"security_group_id": p.ID(result, "SecurityGroup/db"), "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22,
	}})
	keep(p.Try(strings.Replace(shop, "m1.small\n  image: debian-12", "m1.small\n  image: ubuntu-24.04", 1)).Last, attempted, "Move the database to Ubuntu 24.04")
	p.Sim.FailServer("app-3", "No valid host was found. There are not enough hosts available.")
	keep(p.Try(strings.Replace(shop, "replicas: 3", "replicas: 4", 1)).Last, attempted, "Add a fourth machine")
	require.Len(t, statuses, 3)
	return statuses
}

// site serves the page for a status that the test sets.
type site struct {
	*httptest.Server
	status atomic.Pointer[report.Status]
	// trouble, if set, answers in the page's place.
	trouble atomic.Pointer[http.HandlerFunc]
}

func serve(t *testing.T, status *report.Status) *site {
	s := &site{}
	s.status.Store(status)
	now := time.Now()
	handler := page.Handler(func() (*report.Status, []page.Pass) {
		shown := s.status.Load()
		return shown, []page.Pass{
			{Started: now, Duration: 83 * time.Millisecond, Revision: shown.Revision.Attempted, State: shown.State},
			{Started: now.Add(-time.Hour), Duration: 4200 * time.Millisecond, Revision: applied, State: report.Synced, Summary: "12 created"},
		}
	})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if trouble := s.trouble.Load(); trouble != nil {
			(*trouble)(w, r)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

const fits = "document.documentElement.scrollWidth <= innerWidth"

func TestThePageFitsLightDarkWideAndNarrow(t *testing.T) {
	b, statuses := newTab(t), shopStatuses(t)
	site := serve(t, nil)
	for state, status := range statuses {
		site.status.Store(status.WithFreshness(report.Freshness{ReadAt: time.Now().Add(-12 * time.Second)}))
		b.open(site.URL)
		b.eval(`document.querySelector(".group > details").open = true`)
		for name, look := range map[string]struct {
			width              int64
			scheme, background string
		}{"light": {1200, "light", "rgb(245, 246, 248)"}, "dark": {1200, "dark", "rgb(14, 17, 24)"}, "phone": {375, "light", "rgb(245, 246, 248)"}} {
			b.look(look.width, look.scheme)
			require.Equal(t, look.background, b.eval("getComputedStyle(document.body).backgroundColor"))
			require.Equal(t, true, b.eval(fits), "%s, %s", state, name)
			require.Equal(t, state != report.Synced, b.eval(`document.querySelector("section").id === "attention"`), "what needs a person comes first")
			require.Contains(t, b.rows(), "Machine/app-2")
			b.photograph(string(state) + "-" + name)
		}
	}
}

func TestHostileTextStaysTextInABrowser(t *testing.T) {
	b, site := newTab(t), serve(t, hostileStatus())
	check := func() {
		require.Equal(t, true, b.eval(fits+` && !window.broken && !document.querySelector("img")`))
		require.Equal(t, "Server/"+hostile, b.text("#rows .name"))
		require.Equal(t, hostile, b.text("#outputs code"))
	}
	b.open(site.URL)
	b.look(375, "light")
	check()
	site.status.Store(servers(500, func(int) []int { return nil }))
	b.refresh()
	require.Len(t, b.rows(), 500)
	site.status.Store(hostileStatus())
	b.refresh()
	check()
	b.click("#troubled a")
	require.Equal(t, "1 of 1", b.text("#matches"))
}

func TestTheTabOfADaemonThatDoesNotAnswerNeverSaysSynced(t *testing.T) {
	b, site := newTab(t), serve(t, servers(1, func(int) []int { return nil }))
	b.open(site.URL)
	const signs = `[document.title, document.querySelector("link[rel=icon]").href, document.querySelector("h1").innerText]`
	synced := b.eval(signs).([]any)
	require.Equal(t, "prod is synced · osgitops", synced[0])
	requireSilent := func() {
		t.Helper()
		run(b, chromedp.Poll[bool](`document.title === "prod: no answer · osgitops"`, chromedp.WithPollingInterval(20*time.Millisecond)))
		require.NotEqual(t, synced[1], b.eval(signs).([]any)[1], "the icon")
		require.NotContains(t, b.text("body"), "synced")
		require.Contains(t, b.text("#offline"), "The daemon does not answer")
	}

	// The tab is behind another, and the daemon is frozen: it takes the connection, and says nothing.
	b.eval(`Object.defineProperty(document, "hidden", {value: true}); true`)
	frozen, thaw := context.WithCancel(t.Context())
	defer thaw()
	site.trouble.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-frozen.Done()
		w.WriteHeader(http.StatusNotModified)
	})))
	requireSilent()
	b.photograph("silent")
	thaw()
	b.refresh()
	require.Equal(t, synced, b.eval(signs), "it recovers although the page has not changed")

	b.eval(`document.dispatchEvent(new Event("freeze"))`)
	require.NotContains(t, b.eval("document.title"), "synced", "a tab that is put to sleep")
	b.refresh()

	site.trouble.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "a proxy", http.StatusBadGateway) })))
	b.refresh()
	requireSilent()

	site.trouble.Store(nil)
	b.refresh()
	require.Equal(t, synced, b.eval(signs))
	site.Close()
	b.refresh()
	requireSilent()
}
