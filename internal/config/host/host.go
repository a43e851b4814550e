// Package host turns settings into what a pass needs: the clouds, the guards, and the way to read manifests. The commands and
// the daemon share it, so that they plan alike. It uses no network until a pass does.
package host

import (
	"cmp"
	"context"
	"io/fs"
	"net"
	"time"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/rules"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Options are what the settings do not say. The zero value has the defaults.
type Options struct {
	Getenv  func(string) string
	Version string
	// Tick is the unit of every delay; a simulated cloud needs only a short one.
	Tick time.Duration
	// Resolver gives the addresses of host names in manifests. Nil is the system's.
	Resolver compose.Resolver
	// Observe hears of every request to a cloud.
	Observe func(service client.Service, method string, code int, took time.Duration)
	// Retrying hears of every request that a cloud's client is about to repeat.
	Retrying func(client.Retry)
	// Lease, if it is not nil, must hold for every request to any cloud.
	Lease client.Lease
}

// Host holds one installation's settings and its connections to the clouds.
type Host struct {
	*config.Settings
	observer.Observer
	// Clients are those behind the observer's clouds. The default cloud has the empty name.
	Clients map[string]*client.Client

	tick     time.Duration
	resolver compose.Resolver
	names    compose.Clouds
	secrets  secretkey.Cache
	rules    rules.Set
}

// Connect reads the rules, and the credentials of every cloud that the settings name.
func Connect(s *config.Settings, o Options) (*Host, error) {
	h := &Host{
		Settings: s, Observer: observer.Observer{Kinds: compose.Catalog(), Clouds: map[string]resource.Cloud{}},
		Clients: map[string]*client.Client{}, tick: o.Tick, resolver: cmp.Or[compose.Resolver](o.Resolver, net.DefaultResolver),
	}
	var err error
	h.rules, err = rules.Read(s.Rules, h.Kinds)
	if err != nil {
		return nil, err
	}
	for i, entry := range append([]string{s.Cloud}, s.ExtraClouds...) {
		if i > 0 && entry == h.names.Default {
			continue
		}
		client, err := client.New(client.Options{
			Name: entry, File: s.CloudsFile, Getenv: o.Getenv, MaxConcurrency: s.MaxConcurrency, Timeout: s.Timeout,
			RetryDelay: o.Tick, UserAgent: "osgitops/" + o.Version, Observe: o.Observe, Retrying: o.Retrying, Lease: o.Lease,
		})
		if err != nil {
			return nil, err
		}
		if i == 0 {
			entry = ""
			h.names = compose.Clouds{Default: client.Name(), Aliases: s.CloudAliases, Extra: s.ExtraClouds}
		}
		h.Clients[entry] = client
		h.Clouds[entry] = openstack.Connect(client)
	}
	return h, nil
}

// Reconciler returns a reconciler that keeps its records in store.
func (h *Host) Reconciler(store *statestore.Store) *reconcile.Reconciler {
	return &reconcile.Reconciler{
		Observer: h.Observer, Owner: h.Owner, Store: store, Resolver: h.resolver, Executor: executor.Options{Concurrency: h.MaxConcurrency, Tick: h.tick},
	}
}

// Guards returns the host's limits on a plan.
func (h *Host) Guards() planner.Guards {
	return planner.Guards{Drift: resource.Drift(h.Drift), MaxDeletes: h.MaxDeletes, Rules: h.rules.ForPlanner()}
}

// Load reads the manifests under dir, and decrypts their secrets.
func (h *Host) Load(ctx context.Context, fsys fs.FS, dir string) (*reconcile.Desired, error) {
	return reconcile.Load(ctx, fsys, dir, manifest.Options{Kinds: h.Kinds, AgeKeyFile: h.AgeKeyFile, SecretKey: h.secretKey()}, h.names)
}

// secretKey reads the key anew, so that a file which has been put right counts from the next load.
func (h *Host) secretKey() *secretkey.Key {
	return secretkey.Read(secretkey.Options{File: h.SecretKeyFile, Owner: h.Owner, Replaces: h.FormerSecretKey, Cache: &h.secrets})
}

// Key returns a manifest's key as its resources have it.
func (h *Host) Key(m *resource.Manifest) resource.Key { return h.names.Key(m.Key) }
