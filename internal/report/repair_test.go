package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

func TestACommitsSubjectNamesARepair(t *testing.T) {
	repair := report.Step{Action: planner.Replace, Kind: "Machine", Name: "web-1", Repair: true}
	failed := repair
	failed.Partly = true
	member := report.Step{Action: planner.Update, Kind: "LoadBalancer", Name: "web"}
	idle := &report.Status{}
	underWay := &report.Status{Pending: []report.Step{member, repair}, Progress: []report.Completion{{Resource: "MachineGroup/web", Done: 2, Total: 3}}}

	assert.Equal(t, "Plan to repair Machine/web-1", report.Subject(idle, underWay, nil))
	assert.Equal(t, "Repair Machine/web-1", report.Subject(underWay, idle, []report.Step{member, repair}))
	assert.Equal(t, "Try to repair Machine/web-1", report.Subject(underWay, idle, []report.Step{member, failed}))
}
