//go:build lab

package program

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/etcdtest"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/notifytest"
)

func TestAStandbySendsWhatTheLeaderHadQueuedAndRepeatsNothing(t *testing.T) {
	s, _ := withEtcd(t, etcdtest.Options{})
	up, down := notifytest.NewHook(t), notifytest.NewHook(t)
	down.Refuse(http.StatusServiceUnavailable)
	s.env = append(s.env, "OSGITOPS_NOTIFY_FILE="+gittest.Write(t, filepath.Join(s.home, "urls"), up.Webhook()+"\n"+down.Webhook()))
	first := s.leader("first")
	second := s.standby("second")
	s.repo.Commit("Break", "b.yaml", "kind: [")
	first.command(1, "sync")
	eventually(t, func() bool { return len(up.Taken()) == 2 })
	first.command(1, "sync")
	first.stop()
	down.Answer(nil)

	second.logs("msg=pass")
	s.repo.Commit("Mend", "b.yaml", "")
	second.command(0, "sync")
	eventually(t, func() bool { return len(down.Taken()) >= 4 && len(up.Taken()) >= 4 })
	require.Equal(t, []any{"applied", "failed", "applied", "recovered"}, down.Fields("type"))
	require.Equal(t, down.Fields("id"), up.Fields("id"))
}
