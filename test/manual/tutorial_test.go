package manual

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/rig"
)

// newcomer is a reader at the top of a checkout. The program is built already, so make has only the demo left to run.
func newcomer(t *testing.T) *reader {
	r := newReader(t)
	r.sh(fmt.Sprintf("mkdir checkout && cd checkout && ln -s '%s' bin && ln -s '%s/manifests' .", binaries, rig.Root()))
	makefile := read(t, "Makefile")["Makefile"]
	require.Contains(t, makefile, "\nbuild:\n\t$(BUILD) -o bin/osgitops ./cmd/osgitops\n")
	require.Contains(t, makefile, "\ndemo: build\n\tbin/osgitops demo\n")
	r.install("make", `case "$*" in build) ;; demo) exec bin/osgitops demo ;; *) exit 2 ;; esac`)
	r.values["mycloud"] = r.Cloud
	return r
}

func TestTheTutorialWorksFromTheDemoToTheCleanUp(t *testing.T) {
	r := newcomer(t)
	if r.Sim == nil {
		r.values["tutorial.example.org"] = r.Name + ".example.org" // a zone's name is unique in the whole cloud
	}
	r.follow("docs/tutorial.md")
	require.Empty(t, r.Census())
}

func TestTheCommandsOfTheReadmeLeaveNothingBehind(t *testing.T) {
	r := newcomer(t)
	r.follow("README.md")
	require.Empty(t, r.Census())
}
