package doctor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/cli/doctor"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/notifytest"
)

func TestTheNotifyFileIsCheckedAndNothingIsSent(t *testing.T) {
	t.Parallel()
	i := install(t, simulator.Options{})
	hook := notifytest.NewHook(t)
	i.NotifyFile = i.file("slack+" + hook.URL + "/" + secret)
	_, passed := i.examine()
	assert.Contains(t, passed, "notify-file")

	i.NotifyFile = i.file("# ops\n" + hook.URL + "/" + secret)
	troubles, _ := i.examine()
	assert.Equal(t, doctor.Failed, troubles["notify-file"].Verdict)
	assert.Contains(t, troubles["notify-file"].Detail, i.NotifyFile+":2: ")
	assert.Zero(t, hook.Tries())
}
