//go:build lab

package etcd

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/test/etcdtest"
)

func connect(t *testing.T, s config.Settings) *Cluster {
	s.Owner = "test"
	c, err := Connect(&s)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func oneMember(t *testing.T) *Cluster {
	return connect(t, config.Settings{Etcd: etcdtest.Start(t, etcdtest.Options{}).Endpoints()})
}

func TestOneLeadsAndItsGuardFailsOnceItsKeyIsGone(t *testing.T) {
	t.Parallel()
	c := oneMember(t)
	guarded := func(term *Term) bool {
		result, err := c.Client.Txn(t.Context()).If(term.Guard()).Commit()
		require.NoError(t, err)
		return result.Succeeded
	}
	first, err := c.TryCampaign(t.Context(), Self("apply"))
	require.NoError(t, err)
	require.True(t, guarded(first))
	_, err = c.TryCampaign(t.Context(), Self("destroy"))
	require.Equal(t, &LedError{Leader: Self("apply")}, err)

	_, err = c.Client.Delete(t.Context(), first.key)
	require.NoError(t, err)
	require.ErrorIs(t, first.Confirm(t.Context()), ErrTermOver)
	second, err := c.TryCampaign(t.Context(), Self("destroy"))
	require.NoError(t, err)
	require.False(t, guarded(first))
	second.Resign()
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	require.Nil(t, leader)
}

func TestATermIsInheritedOnlyFromALeaderThatWasSeenToRenewItsLease(t *testing.T) {
	t.Parallel()
	for name, alive := range map[string]bool{"a leader at work": true, "a key from a backup": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := oneMember(t)
			first, err := c.TryCampaign(t.Context(), Self("run"))
			require.NoError(t, err)
			require.False(t, first.Inherited)
			if !alive {
				first.end(context.Canceled)
			}
			looks := 0
			second, err := c.Campaign(t.Context(), Self("run"), func(*Candidate, error) {
				looks++
				if looks == 10 {
					first.Resign()
				}
			})
			require.NoError(t, err)
			require.Equal(t, alive, second.Inherited)
		})
	}
}

func TestAnUntrustedCertificateIsNamedAndAMendedFileNeedsNoRestart(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, etcdtest.Options{TLS: true})
	stranger := etcdtest.Start(t, etcdtest.Options{TLS: true})
	trusted := filepath.Join(t.TempDir(), "ca.pem")
	trust := func(file string) {
		authority, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(trusted, authority, 0o600))
	}
	trust(stranger.CA)
	c := connect(t, config.Settings{Etcd: cluster.Endpoints(), EtcdCAFile: trusted, EtcdCertFile: cluster.Cert, EtcdKeyFile: cluster.Key})
	require.ErrorContains(t, c.Reach(t.Context()), "certificate")
	trust(cluster.CA)
	require.NoError(t, c.Reach(t.Context()))
}
