package compose

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Repair says when a group's unhealthy machines are replaced.
type Repair struct {
	After         string `json:"after" spec:"required,fromgit" format:"duration" doc:"How long a machine must have been in ERROR, or failing a load balancer's monitor. Make it longer than a machine takes to start."`
	MaxConcurrent *int   `json:"maxConcurrent" min:"1" default:"1" doc:"How many machines may be under repair at once. A repair lasts until the machine is available again, or is given up."`
	MaxUnhealthy  string `json:"maxUnhealthy" spec:"fromgit" doc:"The share of the group that may be unhealthy, such as 40%. With more, no machine is repaired. Default: half of the group, but at least one machine."`
	MaxTries      *int   `json:"maxTries" min:"1" default:"3" doc:"How often in a row one machine is repaired. The count starts anew once it has been healthy for an hour, or something else has replaced it."`
}

var _ resource.Validator = (*Repair)(nil)

// Validate implements resource.Validator.
func (r *Repair) Validate(errs *resource.FieldErrors) {
	if after, err := time.ParseDuration(r.After); err == nil && after >= 0 && after < time.Second {
		errs.Add("after", "after is %s, so one failed check would replace a machine; give it time to recover, such as 5m", r.After)
	}
	if _, valid := parsePercent(r.MaxUnhealthy); !valid && r.MaxUnhealthy != "" {
		errs.Add("maxUnhealthy", "maxUnhealthy %q is not a share of the group; write one from 1%% to 100%%, such as 40%%", r.MaxUnhealthy)
	}
}

func parsePercent(text string) (percent int, valid bool) {
	digits, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.Atoi(digits)
	return percent, hasSign && err == nil && percent >= 1 && percent <= 100
}

// maxUnhealthy returns how many of a group's machines may be unhealthy. By default a group of one is repaired too.
func (r *Repair) maxUnhealthy(replicas int) int {
	if r.MaxUnhealthy == "" {
		return max(replicas/2, 1)
	}
	percent, _ := parsePercent(r.MaxUnhealthy)
	return replicas * percent / 100
}

// repairOf returns how a group is repaired, or nil if it is not.
func (x *expansion) repairOf(r *resource.Resource, g *MachineGroup) *resource.Repair {
	if g.Repair == nil || *g.Replicas == 0 {
		return nil
	}
	after, err := time.ParseDuration(g.Repair.After)
	if err != nil { // it has been reported
		return nil
	}
	repair := &resource.Repair{
		After: after, MaxConcurrent: *g.Repair.MaxConcurrent, MaxUnhealthy: g.Repair.maxUnhealthy(*g.Replicas), MaxTries: *g.Repair.MaxTries,
	}
	if _, valid := parsePercent(g.Repair.MaxUnhealthy); valid && repair.MaxUnhealthy == 0 {
		least := fmt.Sprintf("%d%%", (100+*g.Replicas-1) / *g.Replicas)
		x.warn(r, specPath("repair.maxUnhealthy"),
			"%s of %s is less than one, so none is ever repaired; write at least %s, or leave maxUnhealthy out",
			g.Repair.MaxUnhealthy, resource.Count(*g.Replicas, "machine"), least)
	}
	return repair
}
