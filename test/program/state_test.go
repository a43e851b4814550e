//go:build lab

package program

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/etcdtest"
)

// connectEtcd gives the host's commands a cluster, and returns a connection to it for the test.
func (s *site) connectEtcd(cluster *etcdtest.Cluster) *etcd.Cluster {
	s.useEtcd(cluster)
	connection, err := etcd.Connect(&config.Settings{
		Owner: "test", Etcd: cluster.Endpoints(), EtcdCAFile: cluster.CA, EtcdCertFile: cluster.Cert, EtcdKeyFile: cluster.Key,
	})
	require.NoError(s.t, err)
	s.t.Cleanup(connection.Close)
	return connection
}

// refuses runs a command that must fail with a message.
func (s *site) refuses(message string, args ...string) {
	s.t.Helper()
	p := s.run(1, args...)
	require.Contains(s.t, p.out.String()+p.err.String(), message, "%v", args)
}

func stateKeys(t *testing.T, connection *etcd.Cluster) *clientv3.GetResponse {
	keys, err := connection.Client.Get(t.Context(), connection.StatePrefix(), clientv3.WithPrefix())
	require.NoError(t, err)
	return keys
}

func TestAPauseMovesWithTheStateAndNoCommandStartsAfreshBesideIt(t *testing.T) {
	s := simulated(t)
	s.repo.Commit("Add", "a.yaml", network("a"))
	d := s.daemon()
	s.run(0, "pause")
	withoutEtcd := s.env
	s.refuses("move needs --etcd", "state", "move", "--to", "etcd")
	s.connectEtcd(etcdtest.Start(t, etcdtest.Options{}))
	withEtcd := s.env
	s.refuses("is in use by process", "state", "move", "--to", "etcd")
	d.stop()
	s.repo.Commit("Add more", "b.yaml", network("b"))
	writes := s.writes()
	allRefuse := func(message string) {
		for _, args := range [][]string{{"plan", s.repo.Work}, {"apply", "-y", s.repo.Work}, {"destroy", "-y"}, {"status"}, {"doctor"}, {"run", "--once"}} {
			s.refuses(message, args...)
		}
	}
	allRefuse("move it with `osgitops state move --to etcd`")

	require.Contains(t, s.run(0, "state", "move", "--to", "etcd").out.String(), "(records: 1)")
	require.Contains(t, s.run(0, "state", "move", "--to", "etcd").out.String(), "Nothing to do")
	isStillTheWriter := func() {
		d := s.daemon()
		require.NotContains(t, s.run(0, "status").out.String(), "writes for this owner")
		d.stop()
	}
	isStillTheWriter()
	s.env = withoutEtcd
	allRefuse("was moved to etcd; give --etcd")

	s.env = withEtcd
	s.run(0, "state", "move", "--to", "file")
	allRefuse("the state was moved from etcd to")
	s.env = withoutEtcd
	isStillTheWriter()
	require.Equal(t, writes, s.writes(), "the pause is lost")
}

func TestWithEtcdReadersWorkBesideTheLeaderAndWritersNameIt(t *testing.T) {
	s := simulated(t)
	connection := s.connectEtcd(etcdtest.Start(t, etcdtest.Options{TLS: true}))
	s.repo.Commit("Add", "a.yaml", network("a")+"---\n"+output("word", "hello"))
	require.Contains(t, s.run(0, "plan", s.repo.Work).err.String(), "There is no usable state in etcd")
	s.run(0, "apply", "-y", s.repo.Work)
	require.Contains(t, s.run(0, "status").out.String(), "Nobody leads")
	before := stateKeys(t, connection).Kvs
	s.run(0, "apply", "-y", s.repo.Work)
	require.Equal(t, before, stateKeys(t, connection).Kvs, "an idle pass wrote to etcd")

	term, err := connection.TryCampaign(t.Context(), etcd.Candidate{Host: "other-host", PID: 7, Command: "run"})
	require.NoError(t, err)
	revision := stateKeys(t, connection).Header.Revision
	require.Empty(t, s.run(0, "plan", "--exit-code", s.repo.Work).err.String())
	require.Equal(t, "hello\n", s.run(0, "output", "word").out.String())
	require.NotContains(t, s.run(0, "unmanaged").err.String(), "no usable state")
	require.Contains(t, s.run(0, "status").out.String(), "other-host")
	findings := s.run(0, "doctor").out.String()
	for _, want := range []string{"answers, with version", "is encrypted", "there is no alarm", "other-host", "the state in etcd has 1 records"} {
		require.Contains(t, findings, want)
	}
	require.Equal(t, revision, stateKeys(t, connection).Header.Revision, "a reader wrote to etcd")
	for _, args := range [][]string{
		{"apply", "-y", s.repo.Work}, {"destroy", "-y"}, {"state", "move", "--to", "file"},
		{"sync"}, {"pause"}, {"replace", "Network/a"}, {"replace", "--withdraw", "Network/a"},
	} {
		s.refuses("osgitops run on other-host (process 7) leads", args...)
	}
	s.refuses("absent.crt", "plan", "--etcd-ca-file", "absent.crt", s.repo.Work)

	term.Resign()
	s.run(0, "destroy", "-y")
	require.Empty(t, s.Census())
	require.NoFileExists(t, filepath.Join(s.home, ".local/state/osgitops/test.db"))
}

func TestApplyStopsWhenItLosesTheLeadAndTheNextRunFinishes(t *testing.T) {
	s := simulated(t)
	connection := s.connectEtcd(etcdtest.Start(t, etcdtest.Options{}))
	s.repo.Commit("Add", "ground.yaml", ground())
	var once sync.Once
	s.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() {
			once.Do(func() { _, _ = connection.Client.Delete(t.Context(), "/osgitops/test/leader/", clientv3.WithPrefix()) })
		}
		return forward()
	})
	s.refuses("can no longer write the state in etcd", "apply", "-y", s.repo.Work)
	require.Empty(t, s.Sim.Objects(s.Name, "subnets"))
	s.run(0, "apply", "-y", s.repo.Work)
	s.run(0, "plan", "--exit-code", s.repo.Work)
	s.run(0, "destroy", "-y")
	require.Empty(t, s.Census())
}

func TestDoctorFindsAFullEtcdAndEndpointsOfTwoClusters(t *testing.T) {
	s := simulated(t)
	s.repo.Commit("Add", "a.yaml", network("a"))
	full := etcdtest.Start(t, etcdtest.Options{Flags: []string{"--quota-backend-bytes=100000"}})
	_, err := s.connectEtcd(full).Client.Put(t.Context(), "ballast", strings.Repeat("x", 200_000))
	require.Error(t, err)
	s.refuses("--auto-compaction-retention", "doctor")
	s.refuses("--auto-compaction-retention", "apply", "-y", s.repo.Work)
	require.Zero(t, s.writes())
	s.refuses("is of another cluster", "doctor", "--etcd", full.Endpoints()[0]+","+etcdtest.Start(t, etcdtest.Options{}).Endpoints()[0])
}

func TestNoSecretIsStoredInEtcd(t *testing.T) {
	s := newSecretive(t)
	connection := s.connectEtcd(etcdtest.Start(t, etcdtest.Options{}))
	s.run(0, "apply", "-y", s.repo.Work)
	var stored strings.Builder
	for _, pair := range stateKeys(t, connection).Kvs[1:] { // the head is no entry
		entry, err := gzip.NewReader(strings.NewReader(string(pair.Value)))
		require.NoError(t, err)
		_, err = io.Copy(&stored, entry)
		require.NoError(t, err)
	}
	id, userData := s.app()
	require.Contains(t, stored.String(), id)
	require.Contains(t, userData, plainCanary)
	encoded := base64.StdEncoding.EncodeToString([]byte(userData))
	for _, secret := range []string{s.secret("password"), "hunter3", plainCanary, hostKey, "PRIVATE KEY", encoded} {
		require.NotContains(t, stored.String(), secret)
	}
}
