//go:build lab

package program

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/osgitops/osgitops/test/etcdtest"
)

const logsMismatch = "osgitops has paused itself"

func (c *candidate) note() string {
	text, _ := os.ReadFile(c.state + ".seen")
	return string(text)
}

func TestAPauseOutlivesTheRemovalOfTheKeysAndOneResumeServesBothHosts(t *testing.T) {
	s, cluster := withEtcd(t, etcdtest.Options{})
	connection := s.connectEtcd(cluster)
	s.env = append(s.env, "OSGITOPS_STATUS_BRANCH=none") // where a new state would first wait for the old one's writer
	remove := func(prefix string) {
		_, err := connection.Client.Delete(t.Context(), prefix, clientv3.WithPrefix())
		require.NoError(t, err)
	}
	first := s.leader("first")
	first.command(0, "pause")
	remove(connection.StatePrefix())
	first.logs("writes it again")
	second := s.standby("second")
	eventually(t, func() bool { return second.note() == first.note() })
	require.True(t, second.status().Paused)
	second.stop()
	require.Contains(t, second.command(1, "run", "--etcd", "").err.String(), "this host has run with the state in etcd")

	s.repo.Commit("Add more", "b.yaml", network("b"))
	remove("/osgitops/test/")
	first.logs(logsMismatch)
	eventually(t, func() bool { return strings.Contains(strings.Join(first.status().Warnings, "\n"), logsMismatch) })
	require.True(t, first.status().Paused)
	require.Len(t, s.Census(), 1)
	first.command(0, "resume")
	require.Len(t, s.Census(), 2)
	first.stop()

	status := s.leader("second").status()
	require.False(t, status.Paused)
	require.Empty(t, status.Warnings)
}

func TestNoCommandWritesWithARestoredStateOrBesideASecondOne(t *testing.T) {
	s, cluster := withEtcd(t, etcdtest.Options{})
	connection := s.connectEtcd(cluster)
	first := s.leader("first")
	backup := stateKeys(t, connection).Kvs
	first.command(0, "pause")
	first.stop()
	_, err := connection.Client.Delete(t.Context(), connection.StatePrefix(), clientv3.WithPrefix())
	require.NoError(t, err)
	for _, pair := range backup {
		_, err := connection.Client.Put(t.Context(), string(pair.Key), string(pair.Value))
		require.NoError(t, err)
	}
	s.repo.Commit("Add more", "b.yaml", network("b"))
	allRefuse := func(message string, state string) {
		for _, args := range [][]string{{"apply", "-y", s.repo.Work}, {"run", "--once"}, {"state", "move", "--to", "file"}, {"doctor"}} {
			s.refuses(message, append(args, "--state", state)...)
		}
	}
	allRefuse("has gone back from write", first.state)
	first = s.candidate("first")
	first.logs("msg=pass")
	first.stop()
	require.Contains(t, first.command(0, "doctor").out.String(), logsMismatch)
	require.Len(t, s.Census(), 1)

	other := first.state + "2"
	s.run(0, "apply", "-y", "--etcd", "", "--state", other, s.repo.Work)
	allRefuse("is not paused (records: 2, last applied revision: none), and the state in etcd is paused (records: 1,", other)
}
