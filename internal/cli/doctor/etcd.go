package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/statestore"
)

// defaultQuota is assumed for an etcd that does not tell its own.
const defaultQuota = 2 << 30

// etcd checks the cluster that holds the state, and reports whether it can be read.
func (e *checker) etcd(ctx context.Context, cluster *etcd.Cluster) bool {
	leader, err := cluster.Leader(ctx)
	if err != nil {
		e.fail("etcd", err, "no daemon can lead, and nothing is written, until this is put right")
		return false
	}
	members := e.etcdMembers(cluster.Members(ctx))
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

// etcdMembers reports on each endpoint, and returns those that have answered.
func (e *checker) etcdMembers(all []etcd.Member) []etcd.Member {
	var members []etcd.Member
	for _, m := range all {
		switch {
		case !m.Answered:
			e.warn("etcd", m.Endpoint+" gives no answer", "start that member, or check its address and its certificate")
		case len(members) > 0 && m.ClusterID != members[0].ClusterID:
			e.fail("etcd", fmt.Errorf("%s is of another cluster than the endpoints before it", m.Endpoint),
				"name the members of one cluster in --etcd, or two daemons could lead at once")
		default:
			e.pass("etcd", "%s answers, with version %s", m.Endpoint, m.Version)
			members = append(members, m)
		}
	}
	return members
}

// etcdSpace reports alarms, or else how full the fullest member is.
func (e *checker) etcdSpace(members []etcd.Member) {
	var size, quota int64
	for _, m := range members {
		switch {
		case strings.Contains(m.Problems, "NOSPACE"):
			e.fail("etcd space", errors.New("etcd is full, and takes no writes (NOSPACE)"), statestore.NoSpaceAdvice)
			return
		case strings.Contains(m.Problems, "alarm:"):
			e.fail("etcd", fmt.Errorf("etcd has raised an alarm: %s", m.Problems), "see `etcdctl alarm list`, and etcd's log")
			return
		case m.Size > size:
			size, quota = m.Size, cmp.Or(m.Quota, defaultQuota)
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
