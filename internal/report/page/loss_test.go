package page_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

// crowdedStatus holds more steps than the page lists, with the destructive ones at the end.
func crowdedStatus() *report.Status {
	plan := &planner.Plan{Approval: "0123456789ab"}
	hold := func(action planner.Action, kind, name string, losses ...planner.Loss) {
		key := resource.Key{Kind: kind, Name: name}
		plan.Held = append(plan.Held, &planner.Step{Action: action, Key: key, ID: name, Held: "it needs approval", Losses: losses})
	}
	hold(planner.Adopt, "Port", "a")
	hold(planner.Adopt, "Port", "b")
	for i := range 59 {
		hold(planner.Delete, "Network", fmt.Sprint("n", i))
	}
	hold(planner.Replace, "Server", "db", planner.Loss{Kind: "Server", ID: "db"})
	hold(planner.Delete, "Volume", "data", planner.Loss{Kind: "Volume", ID: "data", GiB: 120})
	plan.Steps = []*planner.Step{{
		Action: planner.Delete, Key: resource.Key{Kind: "FloatingIP", Name: "old"}, ID: "old",
		Losses: []planner.Loss{{Kind: "FloatingIP", ID: "old", Address: "198.18.0.34"}},
	}}
	return report.Summarize(report.Input{Owner: "prod", Plan: plan})
}

func TestThePageShowsTheWorstThatItsCodeReleasesAndCountsTheRest(t *testing.T) {
	body := get(crowdedStatus(), nil, http.MethodGet, nil).Body.String()
	require.Regexp(t, `(?s)± Server/db.*- Volume/data.*And 13 more: 11 networks to delete, 2 ports to adopt\.`+
		`.*Approving what is held deletes 1 volume, 120 GiB; destroys 1 server\..*0123456789ab`, body)
	require.Contains(t, body, "With no further approval, what is not done yet releases 198.18.0.34.")
}
