package nova

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

func TestEachOfNovasStatesHasItsMeaning(t *testing.T) {
	for state, statuses := range map[resource.State][]string{
		resource.Ready:   {"ACTIVE", "SHUTOFF", "VERIFY_RESIZE"},
		resource.Busy:    {"BUILD", "RESIZE", "HARD_REBOOT", "MIGRATING", "ACTIVE powering-off", "SHUTOFF powering-on", "ERROR deleting"},
		resource.Stalled: {"PAUSED", "SUSPENDED", "SHELVED_OFFLOADED", "RESCUE", "UNKNOWN"},
		resource.Failed:  {"ERROR", "ERROR scheduling"},
	} {
		for _, text := range statuses {
			status, task, _ := strings.Cut(text, " ")
			var a rest.Attributes
			require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"status": %q, "OS-EXT-STS:task_state": %q}`, status, task), &a))
			assert.Equal(t, state, serverState(a), text)
		}
	}
}
