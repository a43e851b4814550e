package planner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

// safeInDisposableRoom is an estate in sync, in which the room goes with the safe as a root volume goes with its server.
func safeInDisposableRoom() Input {
	all := estate{"hall": &room{1}, "safe": &safe{*in("hall")}}
	input := change(all, all)
	for _, r := range input.Desired {
		r.Disposable = r.Key.Kind == "Room"
		input.Records[r.Key].Marker.Disposable = r.Disposable
		input.Snapshot.Listings[r.Key.Scope()].Objects[0].Marker.Disposable = r.Disposable
	}
	return input
}

func TestARenewalTakesWhatIsDisposableAlongAndOnlyAPersonsNeedsNoApproval(t *testing.T) {
	for _, asked := range []bool{false, true} {
		p := prepare(safeInDisposableRoom())
		p.renew(p.desired[resource.Key{Kind: "Safe", Name: "safe"}], renewal{why: "it is stuck", asked: asked})
		d := p.fixpoint(p.draft(pins{}, false))
		require.Len(t, d.nodes, 2)
		for _, n := range d.nodes {
			require.Equal(t, Replace, n.action, n.key)
			require.Equal(t, "it is stuck", n.why)
			require.Equal(t, n.key.Kind == "Safe" && !asked, n.hold != "", n.key)
		}
	}
}

func TestARenewalThatWasCutOffAfterItsDeleteStillReplacesWhatIsDisposable(t *testing.T) {
	input := safeInDisposableRoom()
	input.Snapshot.Listings[resource.Scope{Kind: "Safe"}] = resource.Listing{}
	input.Records[resource.Key{Kind: "Safe", Name: "safe"}].Intent = resource.Deleting
	require.Equal(t, []string{"create safe"}, golden(Compute(input)))

	input.Records[resource.Key{Kind: "Room", Name: "hall"}].Renewal = "it is stuck"
	require.Equal(t, []string{"create hall", "create safe < create hall", "delete hall < create hall"}, golden(Compute(input)))
}
