package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/statestore"
)

const (
	memberTimeout = 5 * time.Second
	// defaultQuota is assumed for an etcd before 3.6, which does not tell its own.
	defaultQuota = 2 << 30
)

// etcd checks the cluster that holds the state, and reports whether it can be read.
func (e *checker) etcd(ctx context.Context) bool {
	cluster, err := etcd.Connect(e.Settings)
	if err != nil {
		e.fail("etcd", err, "correct --etcd and its TLS files")
		return false
	}
	defer cluster.Close()
	leader, err := cluster.Leader(ctx)
	if err != nil {
		e.fail("etcd", err, "no daemon can lead, and nothing is written, until this is put right")
		return false
	}
	members := e.etcdMembers(ctx, cluster.Client)
	if e.EtcdUsesTLS() {
		e.pass("etcd TLS", "the connection is encrypted")
	} else {
		e.warn("etcd TLS", "the connection is not encrypted, and whoever reaches etcd can approve steps",
			"use https:// endpoints, with --etcd-cert-file and --etcd-key-file")
	}
	e.etcdSpace(members)
	if leader == nil {
		e.pass("leader", "nobody leads; the first daemon to start will")
	} else {
		e.pass("leader", "%s leads", leader)
	}
	return true
}

// etcdMembers asks each endpoint on its own, and returns the answers.
func (e *checker) etcdMembers(ctx context.Context, client *clientv3.Client) []*clientv3.StatusResponse {
	ctx, cancel := context.WithTimeout(ctx, memberTimeout)
	defer cancel()
	answers := make([]*clientv3.StatusResponse, len(e.Etcd))
	var group sync.WaitGroup
	for i, endpoint := range e.Etcd {
		group.Go(func() { answers[i], _ = client.Status(ctx, endpoint) }) // its error only tells of the time
	}
	group.Wait()

	var members []*clientv3.StatusResponse
	for i, answer := range answers {
		switch {
		case answer == nil:
			e.warn("etcd", e.Etcd[i]+" gives no answer", "start that member, or check its address and its certificate")
		case len(members) > 0 && answer.Header.ClusterId != members[0].Header.ClusterId:
			e.fail("etcd", fmt.Errorf("%s is of another cluster than the endpoints before it", e.Etcd[i]),
				"name the members of one cluster in --etcd, or two daemons could lead at once")
		default:
			e.pass("etcd", "%s answers, with version %s", e.Etcd[i], answer.Version)
			members = append(members, answer)
		}
	}
	return members
}

// etcdSpace reports alarms, or else how full the fullest member is.
func (e *checker) etcdSpace(members []*clientv3.StatusResponse) {
	var size, quota int64
	for _, m := range members {
		alarms := strings.Join(m.Errors, ", ")
		switch {
		case strings.Contains(alarms, "NOSPACE"):
			e.fail("etcd space", errors.New("etcd is full, and takes no writes (NOSPACE)"), statestore.NoSpaceAdvice)
			return
		case strings.Contains(alarms, "alarm:"):
			e.fail("etcd", fmt.Errorf("etcd has raised an alarm: %s", alarms), "see `etcdctl alarm list`, and etcd's log")
			return
		case m.DbSize > size:
			size, quota = m.DbSize, cmp.Or(m.DbSizeQuota, defaultQuota)
		}
	}
	if size == 0 {
		return
	}
	detail := fmt.Sprintf("the database has %d MiB, and a quota of %d MiB", size>>20, quota>>20)
	if quota == defaultQuota {
		detail = fmt.Sprintf("the database has %d MiB, and etcd's default quota is %d MiB", size>>20, quota>>20)
	}
	if size > quota/4*3 {
		e.warn("etcd space", detail, "start etcd with --auto-compaction-retention=1h, and then run `etcdctl defrag`")
		return
	}
	e.pass("etcd space", "%s; there is no alarm", detail)
}
