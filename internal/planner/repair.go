package planner

import (
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Repairs is what a plan found of the health of the sets that are repaired.
type Repairs struct {
	// Seen is what Input.Health must be from now on if the plan is not carried out, and Begun if it is. That is stored before the first write.
	Seen, Begun []resource.HealthRecord
	// Due, if it is not zero, is when a further repair may begin. Unlike with Plan.Wake, no pass waits for it.
	Due time.Time
}

// NotRepaired is why an unhealthy member is not being replaced, as a word that programs can rely on.
type NotRepaired string
