//go:build lab

// Package systemd_test has systemd's own analyser judge the unit.
package systemd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// analyze runs systemd-analyze on an instance of the unit. The analyser only checks that the program exists, so the test's
// own stands in for one that is not installed.
func analyze(t *testing.T, args ...string) string {
	template, err := os.ReadFile("osgitops@.service")
	require.NoError(t, err)
	require.Contains(t, string(template), "ExecStart=/usr/bin/osgitops ")
	program, err := os.Executable()
	require.NoError(t, err)
	unit := filepath.Join(t.TempDir(), "osgitops@prod.service")
	require.NoError(t, os.WriteFile(unit, []byte(strings.Replace(string(template), "/usr/bin/osgitops", program, 1)), 0o644))

	output, err := exec.CommandContext(t.Context(), "systemd-analyze", append(args, unit)...).CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func TestSystemdFindsNoFaultInTheUnit(t *testing.T) {
	// A line that it cannot read is only a warning to it.
	assert.NotContains(t, analyze(t, "verify", "--man=false"), "osgitops@")
}

func TestTheUnitsExposureIsAtMostTwo(t *testing.T) {
	assert.Contains(t, analyze(t, "security", "--offline=true", "--threshold=20"), "Overall exposure level")
}
