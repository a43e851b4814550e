package promises

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/rig"
)

var examples = []string{"web", "shop", "cluster"}

func TestEachExampleConvergesInOnePassAndLeavesNothing(t *testing.T) {
	for _, name := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, text := rig.Simulated(t), rig.Example(name)
			p.Apply(text)
			require.NotEmpty(t, p.Census())
			p.Idle(text)
			p.LoseState()
			p.Idle(text)
			p.Destroy()
			require.Empty(t, p.Census())
			require.Empty(t, p.Store.Records())
		})
	}
}
