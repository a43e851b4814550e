package statestore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// firstTimeout is short, since a request that was with a member when it died is never answered. Each further try has twice as long.
	firstTimeout = 2 * time.Second
	retryPause   = 100 * time.Millisecond
	// A term ends well before writeTimeLimit if etcd is down. This limit is for a cluster that renews leases and takes no writes.
	writeTimeLimit = 30 * time.Second
	readTimeLimit  = 10 * time.Second
)

// NoSpaceAdvice says how to make room in a cluster that has reached its quota.
const NoSpaceAdvice = "have its administrator run `etcdctl compact`, `etcdctl defrag` and `etcdctl alarm disarm`, " +
	"and start etcd with --auto-compaction-retention=1h so that it does not fill again"

// retry sends a request that is safe to repeat until etcd answers it or refuses it for good.
func retry(ctx context.Context, timeLimit time.Duration, request func(context.Context) error) error {
	// A member that is cut off from the others then refuses at once, and the next try goes to another.
	limited, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), timeLimit)
	defer cancel()
	timeout := firstTimeout
	for {
		try, cancel := context.WithTimeout(limited, timeout)
		err := request(try)
		if try.Err() != nil {
			timeout *= 2
		}
		cancel()
		switch {
		case errors.Is(err, rpctypes.ErrNoSpace):
			return fmt.Errorf("etcd is full (NOSPACE): %w; %s", err, NoSpaceAdvice)
		case err == nil || refusedForGood(err):
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-limited.Done():
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("etcd did not answer within %s: %w; check --etcd, and that most of its members run", timeLimit, err)
		}
	}
}

func refusedForGood(err error) bool {
	return slices.ContainsFunc([]error{
		rpctypes.ErrCompacted, rpctypes.ErrCorrupt, rpctypes.ErrRequestTooLarge, rpctypes.ErrTooManyOps, rpctypes.ErrPermissionDenied, rpctypes.ErrUserEmpty,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}
