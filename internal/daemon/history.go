package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// policies are what commits that no pass has seen said of their manifests.
type policies = map[resource.Key]resource.Policy

// ancestry stands for a commit, and reports whether another is among its ancestors.
type ancestry func(id string) bool

// fate gathers what the commits, newest first, say of one manifest.
type fate struct {
	keep, protect bool
	// last is the newest trusted commit that had the manifest, and lifted the newest that said protect: false.
	last, lifted ancestry
}

// add takes the manifest's policy in an earlier or a parallel commit. Of two that do not follow each other, the safer holds.
func (f *fate) add(id string, c ancestry, trusted bool, policy resource.Policy) {
	overruled := func(by ancestry) bool { return by != nil && by(id) }
	f.keep = f.keep || policy.OnDelete == resource.Keep && !overruled(f.last)
	f.protect = f.protect || policy.Protect != nil && *policy.Protect && !overruled(f.lifted)
	if trusted && f.last == nil {
		f.last = c
	}
	if trusted && f.lifted == nil && policy.Protect != nil && !*policy.Protect {
		f.lifted = c
	}
}

// former returns the last policy of each manifest in the commits after base and before tip, which no pass has seen.
func (r *repository) former(ctx context.Context, tip, base string) (policies, error) {
	history, err := r.History(tip, base)
	if err != nil || len(history.Commits) < 2 {
		return nil, err
	}
	fates := map[resource.Key]*fate{}
	for _, id := range append(history.Commits[1:], base) {
		files, err := r.Open(id)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policies of earlier commits: %w", err)
		}
		gained, err := r.History(id, base)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policies of earlier commits: %w", err)
		}
		follows := func(other string) bool { return other == base || slices.Contains(gained.Commits, other) }
		// A commit that is unsigned, or that branched off before base, may only make a policy safer.
		trusted := id == base || gained.Continuous && r.verify(id) == nil
		// A commit that does not validate still says what its readable manifests were meant to be.
		manifests, _ := manifest.Load(ctx, files.FS, r.folder(), manifest.Options{Kinds: r.host.Kinds, Keyless: true})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		for _, m := range manifests {
			key := r.host.Key(m)
			for _, key := range []resource.Key{key, key.Sibling(key.Kind, m.Policy.RenamedFrom)} {
				if key.Name == "" {
					continue
				}
				if fates[key] == nil {
					fates[key] = &fate{}
				}
				fates[key].add(id, follows, trusted && m.Spec != nil, m.Policy)
			}
		}
	}

	found := policies{}
	for key, f := range fates {
		var policy resource.Policy
		if f.keep {
			policy.OnDelete = resource.Keep
		}
		if f.protect || f.lifted != nil {
			policy.Protect = &f.protect
		}
		if f.last != nil || f.keep || f.protect {
			found[key] = policy
		}
	}
	return found, nil
}

// inherit gives each resource whose manifest is silent on protect what the earlier commits said, as if each had had its own pass.
func inherit(desired []*resource.Resource, former policies) []*resource.Resource {
	if len(former) == 0 {
		return desired
	}
	resources, renamedFrom := slices.Clone(desired), map[resource.Key]resource.Key{}
	for _, r := range resources {
		if len(r.Path) == 0 && !r.Former.IsZero() {
			renamedFrom[r.Key] = r.Former
		}
	}
	for i, r := range resources {
		if protect := cmp.Or(former[r.Origin()].Protect, former[renamedFrom[r.Origin()]].Protect); protect != nil && r.Policy.Protect == nil {
			heir := *r
			heir.Policy.Protect, resources[i] = protect, &heir
		}
	}
	return resources
}
