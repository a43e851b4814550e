// Package etcd connects to the etcd cluster that the daemons of one owner share, and elects the one that may write. It
// assumes that clocks run at about the same rate on all hosts, and not that they show the same time.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/status"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/statestore"
)

// callTimeout is how long a question to etcd may take.
const callTimeout = 5 * time.Second

// Cluster is a connection to etcd on behalf of one owner.
type Cluster struct {
	Client *clientv3.Client

	owner, endpoints string
}

// Connect checks the settings and their files. It uses no network, so it succeeds while etcd is down; Reach tells that.
func Connect(s *config.Settings) (*Cluster, error) {
	if err := s.CheckEtcd(); err != nil {
		return nil, err
	}
	settings := clientv3.Config{
		Endpoints: s.Etcd,
		Logger:    zap.NewNop(),
		// A member whose host has died closes no connection. Ten seconds is the least that gRPC allows.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 3 * time.Second,
		// By default gRPC waits up to two minutes before it tries a member again.
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 250 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: callTimeout,
		})},
	}
	if s.EtcdUsesTLS() {
		secure, err := newFileCredentials(s)
		if err != nil {
			return nil, err
		}
		settings.DialOptions = append(settings.DialOptions, grpc.WithTransportCredentials(secure))
	}
	c := &Cluster{owner: s.Owner, endpoints: strings.Join(s.Etcd, ",")}
	var err error
	c.Client, err = clientv3.New(settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, err)
	}
	return c, nil
}

// Close ends the connection. It resigns no term.
func (c *Cluster) Close() { _ = c.Client.Close() }

// String names the cluster in messages.
func (c *Cluster) String() string { return "etcd at " + c.endpoints }

// StatePrefix begins every key of the owner's state.
func (c *Cluster) StatePrefix() string { return c.prefix() + "state/" }

// election is the name of the owner's election. Each candidate has one key below it, and the oldest leads.
func (c *Cluster) election() string { return c.prefix() + "leader" }

func (c *Cluster) prefix() string { return "/osgitops/" + c.owner + "/" }

// Reach reports whether a majority of the members answers, and if not, why.
func (c *Cluster) Reach(ctx context.Context) error {
	_, err := c.Leader(ctx)
	return err
}

// explain words a call's error. The client waits for a connection until its time is up, and then tells only of the time,
// so the cause is found with a call that does not wait.
func (c *Cluster) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, rpctypes.ErrNoSpace) {
		return fmt.Errorf("%s is full (NOSPACE): %w; %s", c, err, statestore.NoSpaceAdvice)
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s: %w", c, err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	members := etcdserverpb.NewMaintenanceClient(c.Client.ActiveConnection())
	_, err = members.Status(ctx, &etcdserverpb.StatusRequest{}, grpc.WaitForReady(false))
	if err == nil || ctx.Err() != nil {
		return fmt.Errorf("%s gives no answer; check that most of its members are up and can reach each other", c)
	}
	return fmt.Errorf("%s cannot be reached: %s; check that it is up, and --etcd and its TLS files", c, status.Convert(err).Message())
}
