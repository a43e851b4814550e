package manifest

import (
	"maps"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// A manifest whose when is false makes nothing, but its policy is still there to be read. Whoever sets when: false and
// protect: true in one commit expects the object to stay.

// reportLeftOut gives Options.LeftOut the policy of each manifest that a condition has left out, also of a stack's. Such a manifest
// need not be valid, since its values may be missing too. So the errors of this work are dropped.
func (x *expander) reportLeftOut(results []inputResult) {
	if x.LeftOut == nil || len(x.leftOut) == 0 || x.ended() {
		return
	}
	before := make([]inputResult, len(results))
	copy(before, results)
	defer copy(results, before)

	aside := *x
	aside.budget = resource.Budget{}
	aside.stacks = maps.Clone(x.stacks)
	aside.allStacks, aside.placed, aside.leftOut = nil, nil, nil
	aside.isAside = true
	var copies []instance
	for _, in := range x.leftOut {
		if in.kind != StackKind {
			copies = append(copies, in)
		} else if len(aside.allStacks) < maxStacks {
			aside.makeStack(in)
		}
	}
	for _, more := range aside.allCopies() {
		copies = append(copies, more...)
	}
	for _, in := range copies {
		if !aside.ended() {
			aside.reportPolicy(in)
		}
	}
}

func (x *expander) reportPolicy(in instance) {
	e := &evaluation{expander: x, instance: in}
	name, err := x.nameOf(in)
	if err != nil {
		return
	}
	e.scope = e.scope.withSelf(&self{kind: in.kind, name: name})
	root, metadata := yamltree.Mapping(in.root), yamltree.Mapping(in.root)
	yamltree.Set(metadata, "name", yamltree.Scalar(in.root, name))
	yamltree.Set(root, "metadata", metadata)
	for _, key := range []string{"policy", "cloud"} {
		if n := yamltree.Get(in.root, key); n != nil {
			yamltree.Set(root, key, e.tree(n))
		}
	}
	envelope := x.envelope(in, root, nil)
	if e.failed || envelope == nil {
		return
	}
	x.inherit(in, root, &envelope.Policy, nil)
	if s := in.scope.stack; s == nil {
		envelope.Policy.RenamedFrom = in.scope.renaming.affixed(envelope.Policy.RenamedFrom)
	} else if envelope.Cloud == "" {
		envelope.Cloud = s.cloud
	}
	x.LeftOut(resource.Key{Cloud: envelope.Cloud, Kind: in.kind, Name: name}, envelope.Policy)
}
