package report_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// cutShort runs a pass that is interrupted at the first write that matches, and adds it to the history. It reports whether there was one.
func cutShort(p *rig.Project, history *report.History, manifests string, match func(*simulator.Request) bool) bool {
	ctx, cancel := context.WithCancel(p.T.Context())
	defer cancel()
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() && match(r) {
			cancel()
		}
		return forward()
	})
	defer p.Sim.SetHook(nil)
	result, _ := p.Pass(ctx, reconcile.Request{Desired: p.Load(manifests), Guards: p.Guards})
	require.NotNil(p.T, result)
	history.Add(result.First, result.Tried, result.Done)
	return ctx.Err() != nil
}

// finish runs a whole pass, and returns the tally of all that the history has not reported.
func finish(p *rig.Project, history *report.History, manifests string) string {
	result := p.Apply(manifests)
	history.Add(result.First, result.Tried, result.Done)
	return report.Tally(history.Take(result.Last))
}

func TestTheTallyIsTheSameWhereverAPassIsCutShort(t *testing.T) {
	t.Parallel()
	shop := ground + app + balancer
	for name, c := range map[string]struct{ before, after, tally string }{
		"a build":   {ground, shop, "3 created"},
		"a roll":    {shop, strings.Replace(shop, "debian-12", "ubuntu-24.04", 1), "1 updated, 2 replaced. That destroyed 2 servers"},
		"a removal": {ground + app, ground, "2 deleted. That destroyed 2 servers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for at, cut := int32(1), true; cut; at++ {
				p := rig.Simulated(t)
				p.Apply(c.before)
				var history report.History
				var writes atomic.Int32
				cut = cutShort(p, &history, c.after, func(*simulator.Request) bool { return writes.Add(1) == at })
				require.Equal(t, c.tally, finish(p, &history, c.after), "cut short at write %d", at)
				require.Empty(t, finish(p, &history, c.after))
			}
		})
	}
}

func TestAReplacementThatOutlastsAReportNamesItsLossOnce(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Guards.ApproveAll = true
	p.Apply(ground + database)
	var history report.History
	cutShort(p, &history, ground+newImage, func(r *simulator.Request) bool {
		return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/servers")
	})
	id := fmt.Sprint(p.Sim.Objects(p.Name, "servers")[0]["id"])
	p.Sim.Patch("servers", id, map[string]any{"status": "BUILD"})

	require.Empty(t, history.Take(nil), "nothing is known until the cloud is read")
	require.Equal(t, "1 begun. That destroyed 1 server", report.Tally(history.Take(p.Plan(ground+newImage))))
	require.Empty(t, history.Take(p.Plan(ground+newImage)))
	p.Sim.Patch("servers", id, map[string]any{"status": "ACTIVE"})
	require.Equal(t, "1 replaced", finish(p, &history, ground+newImage))
}
