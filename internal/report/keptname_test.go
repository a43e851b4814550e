package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/planner"
)

func TestARenameSaysWhichNameStays(t *testing.T) {
	step := &planner.Step{Reason: "renamed from old", KeptName: "old"}
	assert.Equal(t, "renamed from old; its name in OpenStack cannot change, and stays old", reasonOf(step))
}
