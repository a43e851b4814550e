// Package client talks to one OpenStack project: it finds the credentials, keeps one login for all callers,
// sends plain JSON to the services, repeats what is safe to repeat, and gives every error a class.
//
// It assumes nothing of a reply: a proxy may answer in a service's place, and a link may name another host.
// It assumes that Login is called between passes, and Session within one.
package client

import (
	"cmp"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Service is one of OpenStack's APIs.
type Service string

// The services that osgitops calls.
const (
	Identity      Service = "identity"
	Compute       Service = "compute"
	Network       Service = "network"
	Volume        Service = "volume"
	Image         Service = "image"
	LoadBalancer  Service = "load-balancer"
	KeyManager    Service = "key-manager"
	DNS           Service = "dns"
	Share         Service = "share"
	ObjectStore   Service = "object-store"
	Orchestration Service = "orchestration"
)

// Services lists every Service.
func Services() []Service {
	return []Service{Identity, Compute, Network, Volume, Image, LoadBalancer, KeyManager, DNS, Share, ObjectStore, Orchestration}
}

// Title is the name that operators know the service by, such as Nova.
func (s Service) Title() string { return cmp.Or(apis[s].title, string(s)) }

// Defaults of Options.
const (
	DefaultMaxConcurrency = 16
	DefaultTimeout        = 2 * time.Minute
	defaultRetryDelay     = 250 * time.Millisecond
)

// Options say which cloud to use, and how. The zero value finds the cloud as the openstack command does.
type Options struct {
	Name           string              // the clouds.yaml entry; if empty OS_CLOUD, else the OS_* variables
	File           string              // a clouds.yaml to read in place of the search
	Getenv         func(string) string // os.Getenv if nil
	MaxConcurrency int                 // the most calls under way to each service
	Timeout        time.Duration       // for each call; for an upload, the longest stall
	RetryDelay     time.Duration       // the first back-off
	UserAgent      string
	// Observe hears of every request, from many goroutines. The code is 0 if there was no reply.
	Observe func(service Service, method string, code int, took time.Duration)
	// Retrying hears of every call that the client is about to repeat, from many goroutines.
	Retrying func(Retry)
	// Lease, if it is not nil, must hold for every request.
	Lease Lease
}

// Client is safe for concurrent use.
type Client struct {
	opts     Options
	services map[Service]*serviceState
	logins   logins
}

type serviceState struct {
	limiter *limiter
	// relogins counts the logins that this service's 401s have caused since it last accepted a token.
	relogins atomic.Int32
}

// New reads the credentials. It does not use the network.
func New(opts Options) (*Client, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	opts.MaxConcurrency = cmp.Or(max(opts.MaxConcurrency, 0), DefaultMaxConcurrency)
	opts.Timeout = cmp.Or(max(opts.Timeout, 0), DefaultTimeout)
	opts.RetryDelay = cmp.Or(max(opts.RetryDelay, 0), defaultRetryDelay)
	opts.UserAgent = cmp.Or(opts.UserAgent, "osgitops")
	creds, err := readCredentials(opts)
	if err != nil {
		return nil, err
	}
	opts.Name = creds.name
	c := &Client{opts: opts, services: map[Service]*serviceState{}}
	for _, s := range Services() {
		c.services[s] = &serviceState{limiter: newLimiter(opts.MaxConcurrency)}
	}
	c.logins.lock = semaphore.NewWeighted(1)
	if err := c.use(creds); err != nil {
		return nil, err
	}
	return c, nil
}

// Name is the clouds.yaml entry in use, or "envvars" for the OS_* variables.
func (c *Client) Name() string { return c.opts.Name }
