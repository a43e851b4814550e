package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
)

// maxUntrustedGrowth is small because a file of mistakes takes over a hundred times its size in memory.
const maxUntrustedGrowth = 2 << 20

// LoadUntrusted is Load for a branch that anyone may have pushed. It has no key, so secrets that are encrypted as in trusted
// count as unchanged. It reads little more than trustedSize bytes.
func (h *Host) LoadUntrusted(ctx context.Context, fsys fs.FS, dir string, trusted *reconcile.Desired, trustedSize int64) (*reconcile.Desired, error) {
	known := map[string]string{}
	for _, m := range trusted.Manifests {
		if secret, ok := m.Spec.(*compose.Secret); ok {
			for _, p := range secret.Values {
				known[p.Source] = p.Digest
			}
		} else if m.Spec != nil {
			resource.EachPayload(m.Spec, func(p *resource.Payload, _ resource.Place) { known[p.Source] = p.Digest })
		}
	}
	files := source.NewMeter(fsys, trustedSize+maxUntrustedGrowth)
	desired, err := reconcile.Load(ctx, files, dir, manifest.Options{Kinds: h.Kinds, Keyless: true, Known: known, SecretKey: h.secretKey()}, h.names)
	if files.Exceeded() {
		return nil, fmt.Errorf("it adds more than %d MiB of manifests and user data, which is too much for a preview; run osgitops plan", maxUntrustedGrowth>>20)
	}
	return desired, err
}

// PlanUntrusted plans such a branch against the snapshot of a pass. It resolves only the host names that trusted has too, and
// returns the others: a branch could otherwise send this host's queries anywhere, and read its private zones in the preview.
func (h *Host) PlanUntrusted(ctx context.Context, store *statestore.Store, snapshot *resource.Snapshot, request reconcile.Request,
	trusted *reconcile.Desired,
) (plan *planner.Plan, unresolved []string, err error) {
	allowed := map[string]bool{}
	r := h.Reconciler(store)
	compose.ResolveHosts(ctx, trusted.Resources, resolver(func(_ context.Context, _, name string) ([]netip.Addr, error) {
		allowed[name] = true
		return nil, errors.ErrUnsupported
	}))
	r.Resolver = resolver(func(ctx context.Context, network, name string) ([]netip.Addr, error) {
		if !allowed[name] {
			unresolved = append(unresolved, name)
			return nil, errors.ErrUnsupported
		}
		return h.resolver.LookupNetIP(ctx, network, name)
	})
	plan, err = r.Preview(ctx, snapshot, request)
	if err != nil {
		return nil, nil, err
	}
	return plan, unresolved, nil
}

type resolver func(ctx context.Context, network, name string) ([]netip.Addr, error)

func (r resolver) LookupNetIP(ctx context.Context, network, name string) ([]netip.Addr, error) {
	return r(ctx, network, name)
}
