package clouds

import (
	"testing"

	"github.com/osgitops/osgitops/test/rig"
)

func TestTheGroundOfTheseTestsConverges(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.Apply(ground("10.0.0.0/24"))
	p.Idle(ground("10.0.0.0/24"))
}
