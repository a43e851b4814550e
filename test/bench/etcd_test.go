//go:build lab

package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/osgitops/osgitops/internal/config"
	statuses "github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/etcdtest"
	"github.com/osgitops/osgitops/test/rig"
)

const defaultQuota = 2 << 30

// ledState is a state in a cluster of three members, with the lead.
type ledState struct {
	*statestore.Store
	t       testing.TB
	members *etcdtest.Cluster
	cluster *etcd.Cluster
}

func newLedState(t testing.TB) ledState {
	members := etcdtest.Start(t, etcdtest.Options{Members: 3})
	cluster, err := etcd.Connect(&config.Settings{Owner: "test", Etcd: members.Endpoints()})
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	term, err := cluster.TryCampaign(t.Context(), etcd.Self("test"))
	require.NoError(t, err)
	store, err := statestore.OpenEtcd(term.Context(), cluster.Client, cluster.StatePrefix(), "test", term.Guard())
	require.NoError(t, err)
	return ledState{store, t, members, cluster}
}

func (s ledState) peek() *statestore.Store {
	store, err := statestore.PeekEtcd(s.t.Context(), s.cluster.Client, s.cluster.StatePrefix(), "test")
	require.NoError(s.t, err)
	return store
}

// databaseSize is what counts against the quota.
func (s ledState) databaseSize() float64 {
	endpoint := s.members.Endpoints()[s.members.Leader()]
	_, err := s.cluster.Client.HashKV(s.t.Context(), endpoint, 0) // it makes the member commit what it has buffered
	require.NoError(s.t, err)
	status, err := s.cluster.Client.Status(s.t.Context(), endpoint)
	require.NoError(s.t, err)
	return float64(status.DbSize)
}

// bytesWritten adds up every version of every key of the state, which is what an uncompacted cluster keeps.
// The database's size is no measure of a few passes, since it can grow by megabytes in one step.
func (s ledState) bytesWritten() (total float64) {
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	prefix := s.cluster.StatePrefix()
	head, err := s.cluster.Client.Get(ctx, prefix+"head")
	require.NoError(s.t, err)
	for changes := range s.cluster.Client.Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithRev(1)) {
		require.NoError(s.t, changes.Err())
		for _, event := range changes.Events {
			total += float64(len(event.Kv.Key) + len(event.Kv.Value))
		}
		if n := len(changes.Events); n > 0 && changes.Events[n-1].Kv.ModRevision >= head.Kvs[0].ModRevision {
			break
		}
	}
	return total
}

// bytesForEachPass stores what passes would that each replace one object, and returns by how much one makes a size grow.
func (s ledState) bytesForEachPass(passes int, status *report.Status, size func() float64) float64 {
	var key resource.Key
	for key = range s.Records() {
		break
	}
	before := size()
	for i := range passes {
		for _, intent := range []resource.Intent{resource.Deleting, resource.Creating, "", ""} {
			record := s.Record(key)
			record.ID = uuid.NewString()
			record.Intent = intent
			require.NoError(s.t, s.Put(resource.Records{key: &record}))
		}
		status.Revision.Attempted = rand.Text()
		status.Revision.Applied = status.Revision.Attempted
		status.Resources[i*7919%len(status.Resources)].ID = uuid.NewString()
		require.NoError(s.t, s.SetValue("daemon", status.Revision))
		require.NoError(s.t, s.SetValue("readAt", time.Now()))
		require.NoError(s.t, statuses.SaveStatus(s.Store, status))
	}
	return (size() - before) / float64(passes)
}

// unique matches the IDs and the digests in a record or a status.
var unique = regexp.MustCompile(`"([0-9a-f-]{36}|[\w-]*[a-z0-9][A-Z][\w-]*)"[,}\]]`)

// variants returns copies of a value that have IDs and digests of their own, so that they do not compress better than an estate does.
func variants[T any](t *testing.T, value T, count int) []T {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	spans := unique.FindAllSubmatchIndex(data, -1)
	copies := make([]T, count)
	for i := range copies {
		for _, span := range spans {
			copy(data[span[2]:span[3]], rand.Text()+rand.Text())
		}
		require.NoError(t, json.Unmarshal(data, &copies[i]))
	}
	return copies
}

func TestTwentyThousandResourcesFitTheDefaultLimitsOfEtcd(t *testing.T) {
	const resources = 20_000
	p := rig.Simulated(t)
	status := report.Summarize(report.Input{Owner: "test", Plan: p.Apply(strings.Join(estate(10), "")).Last})
	status.Resources = slices.Concat(variants(t, status.Resources, resources/len(status.Resources)+1)...)
	for i := range status.Resources {
		status.Resources[i].Name += fmt.Sprint("-", i)
	}
	records := resource.Records{}
	few := p.Store.Records()
	for key, record := range few {
		for i, variant := range variants(t, record, resources/len(few)+1) {
			variant.Marker.Key = resource.Key{Kind: key.Kind, Name: fmt.Sprint(key.Name, "-", i)}
			records[variant.Marker.Key] = variant
		}
	}
	require.GreaterOrEqual(t, len(records), resources)

	s := newLedState(t)
	require.NoError(t, s.Put(records))
	require.NoError(t, statuses.SaveStatus(s.Store, status))
	each := s.bytesForEachPass(20, status, s.bytesWritten)
	t.Logf("a pass writes %.0f bytes, and the database has %.0f", each, s.databaseSize())
	require.Positive(t, each)
	require.Less(t, each, float64(defaultQuota/100_000))
	require.Less(t, s.databaseSize(), float64(defaultQuota/100))

	stored := s.peek()
	require.Len(t, stored.Records(), len(records))
	want, err := json.Marshal([]any{s.Record(resource.Key{Kind: "Port", Name: "s0-0-7"}), status})
	require.NoError(t, err)
	got, err := json.Marshal([]any{stored.Record(resource.Key{Kind: "Port", Name: "s0-0-7"}), statuses.LastStatus(stored)})
	require.NoError(t, err)
	require.True(t, string(want) == string(got), "the state differs after reading")
}

// BenchmarkEtcd builds 20,000 manifests with the state in etcd, and then measures how fast an uncompacted cluster fills.
func BenchmarkEtcd(b *testing.B) {
	for b.Loop() {
		s := newLedState(b)
		p := rig.New(b, rig.Options{Simulator: &simulator.Options{NoRequestLog: true}})
		p.Store = s.Store
		p.Executor.Tick, p.Executor.WaitTimeout = 10*time.Millisecond, time.Hour
		request := reconcile.Request{Desired: p.Load(estate(20_000)...)}
		start := time.Now()
		result, err := p.Pass(b.Context(), request)
		require.NoError(b, err)
		require.Empty(b, rig.Troubles(result.Last))
		status := report.Summarize(report.Input{Owner: "test", Plan: result.Last})
		require.NoError(b, statuses.SaveStatus(s.Store, status))
		b.ReportMetric(time.Since(start).Seconds(), "build-s")
		b.ReportMetric(float64(len(s.Records())), "records")
		b.ReportMetric(s.databaseSize()/1e6, "built-MB")

		each := s.bytesForEachPass(1000, status, s.databaseSize)
		b.ReportMetric(each/1e3, "kB/pass")
		b.ReportMetric(defaultQuota/each, "passes/quota")

		start = time.Now()
		require.Len(b, s.peek().Records(), len(s.Records()))
		b.ReportMetric(time.Since(start).Seconds(), "read-s")
	}
}
