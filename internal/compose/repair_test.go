package compose_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/resource"
)

func repairedGroup(replicas, repair string) string {
	return "MachineGroup app spec: {replicas: " + replicas + ", repair: {" + repair + "}, template: {" + onNet + "}}"
}

func TestEachBrakeOnRepairsHasADefault(t *testing.T) {
	e := expand(t, network, repairedGroup("5", "after: 5m"))
	assert.Equal(t, &resource.Repair{After: 5 * time.Minute, MaxConcurrent: 1, MaxUnhealthy: 2, MaxTries: 3}, e["Server/app-0"].Roll.Repair)
}

func TestARepairThatCannotBeMeantIsRefused(t *testing.T) {
	for repair, want := range map[string]string{
		"":                              "after is required",
		"after: soon":                   "is not a duration",
		"after: 0s":                     "give it time to recover",
		"after: 5m, maxUnhealthy: '2'":  "is not a share of the group",
		"after: 5m, maxUnhealthy: 2":    "maxUnhealthy",
		"after: 5m, maxUnhealthy: 0%":   "from 1% to 100%",
		"after: 5m, maxUnhealthy: 101%": "from 1% to 100%",
		"after: 5m, maxTries: 0":        "maxTries",
		"after: 5m, maxConcurrent: 0":   "maxConcurrent",
	} {
		manifests, problems := load(t, network, repairedGroup("3", repair))
		if len(problems) == 0 {
			_, problems = compose.Expand(manifests, hostClouds())
		}
		errs, _ := problems.Split()
		assert.ErrorContains(t, errs, want, repair)
	}
}

func TestAShareOfLessThanOneMachineGetsAWarning(t *testing.T) {
	_, problems := compose.Expand(read(t, network, repairedGroup("3", "after: 5m, maxUnhealthy: 33%")), hostClouds())
	require.Len(t, problems, 1)
	assert.True(t, problems[0].Warning)
	assert.ErrorContains(t, problems, "33% of 3 machines is less than one, so none is ever repaired; write at least 34%")
}
