package source

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

func TestRandomEditsMergeAsGitMergeFileDoes(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for range 100 {
		var base string
		var sides [2]string
		for i := range 15 {
			line := fmt.Sprintf("line %d\n", i)
			base += line
			for side := range sides {
				edits := []string{"", "new " + line, line + "after " + line, fmt.Sprint(side, line)}
				if n := random.IntN(40); n < len(edits) {
					sides[side] += edits[n]
				} else {
					sides[side] += line
				}
			}
		}
		want, err := exec.CommandContext(t.Context(), "git", "merge-file", "-p",
			gittest.Write(t, dir+"/ours", sides[0]), gittest.Write(t, dir+"/base", base), gittest.Write(t, dir+"/theirs", sides[1])).Output()
		got, clean := mergeLines(base, sides[0], sides[1])
		require.Equal(t, err == nil, clean, "%q", sides)
		if clean {
			require.Equal(t, string(want), got)
		}
	}
}
