package released

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// surface lists the files that hold a release's public names, each with the function that finds them in this tree's program.
// A line states one fact, such as `plan --output defaults to "text"`, so that an addition never changes an existing line.
var surface = []struct {
	file    string
	collect func(*testing.T, recording) []string
}{
	{"commands.txt", commandsAndFlags},
	{"settings.txt", settingsKeys},
	{"variables.txt", environmentVariables},
	{"exit-statuses.txt", exitStatuses},
	{"manifests.txt", manifestFields},
	{"json.txt", jsonFields},
	{"words.txt", statesActionsAndReasons},
	{"status-branch.txt", statusBranchFiles},
	{"routes.txt", routes},
	{"metrics.txt", metrics},
}

func TestEveryNameOfAReleaseIsStillThere(t *testing.T) {
	eachRelease(t, func(t *testing.T, r recording) {
		for _, part := range surface {
			t.Run(part.file, func(t *testing.T) {
				t.Parallel()
				path := r.path("surface", part.file)
				promised := strings.Split(strings.TrimSpace(string(readFile(t, path))), "\n")
				require.NotEmpty(t, promised[0], "%s is empty", path)

				today := part.collect(t, r)
				for _, line := range promised {
					if !slices.Contains(today, line) {
						assert.Fail(t, "no longer true: "+line, "users of the release rely on each line of %s; bring it back", path)
					}
				}
			})
		}
	})
}

func sortedSet(lines []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}
