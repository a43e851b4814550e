package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// hashWriteOnly puts the digests of the write-only fields into the marker of an object that exists.
func (n *node) hashWriteOnly() {
	var hashes map[string]string
	if prior := n.prior(); prior != nil {
		hashes, n.marker.Adopted = prior.WriteOnlyHashes, prior.Adopted
	}
	n.marker.WriteOnlyHashes = n.kind.HashWriteOnly(n.spec, hashes, n.r.Policy.IgnoreFields)
	n.markKey()
}

// compare finds the fields that differ, and tells changes in Git from drift.
func (n *node) compare() difference {
	merged, differing := n.kind.Diff(n.spec, n.object.Spec, n.comparison())
	diff := difference{merged: merged}
	for _, f := range n.kind.Fields() {
		switch {
		case slices.Contains(n.r.Policy.IgnoreFields, f.Name), slices.Contains(n.unavailable, f):
		case f.WriteOnly && n.writeOnlyChanged(f), f.Derived && n.isUnknown(f):
			diff.fields = append(diff.fields, f)
		case !slices.Contains(differing, f):
		case n.fromGit(f), f.Erases && n.object.Build.Missed: // our own rebuild has left it so
			diff.fields = append(diff.fields, f)
		case slices.Contains(n.object.Rewritten, f.Name):
		case n.driftMode() == resource.DriftCorrect:
			diff.fields = append(diff.fields, f)
			diff.drifted = append(diff.drifted, f)
		case n.driftMode() == resource.DriftReport:
			diff.drifted = append(diff.drifted, f)
		}
	}
	return diff
}

// writeOnlyChanged compares a field that the API does not give back by the digest in the marker.
func (n *node) writeOnlyChanged(f *resource.Field) bool {
	prior, want := n.prior(), f.FieldDigest(n.spec)
	switch {
	case want != "" && want == f.FieldDigest(n.object.Spec):
		return false // the object shows it after all, and as Git has it
	case prior == nil:
		return f.Visible(n.spec, n.object.Spec)
	}
	return prior.WriteOnlyHashes[f.NameHash()] != n.marker.WriteOnlyHashes[f.NameHash()] && !n.hadUnkeyed(f, prior)
}

func (n *node) comparison() resource.Comparison {
	c := resource.Comparison{Skip: slices.Concat(n.r.Policy.IgnoreFields, n.deferred()), Shared: n.r.Shared, Revocable: n.r.Revocable}
	if n.recorded() && n.record.Applied != nil {
		c.Entries, c.Stated = n.record.Applied.Entries, n.record.Applied.Fields
	}
	return c
}

// fromGit reports whether a field differs because what Git asks for has changed. The record knows that field by field;
// without it, the marker knows it of the manifest as a whole.
func (n *node) fromGit(f *resource.Field) bool {
	switch {
	case n.method == byPolicy || n.method == byName || n.follows(f):
		return true
	case n.recorded():
		return n.record.Applied == nil || n.record.Applied.Fields[f.Name] != f.FieldDigest(n.spec)
	}
	return n.isUnknown(f) || !cmp.Or(n.root, n).unchanged()
}

// unchanged reports whether the object's marker was written for the manifest as it is now.
func (n *node) unchanged() bool {
	return n.r != nil && n.object != nil && n.object.Marker != nil && n.object.Marker.Digest == n.marker.Digest &&
		n.object.Marker.Key.Name == n.key.Name
}

// mayBePassing reports whether a field may differ only because of the state that the object is in. While Nova unshelves a server,
// for example, it shows the snapshot as the server's image. An object that is not ready is replaced only for a change in Git.
func (n *node) mayBePassing(f *resource.Field) bool {
	switch {
	case n.object.State == resource.Ready || f.WriteOnly || !f.Immutable && n.object.State != resource.Failed:
		return false
	case slices.Contains(n.drifted, f):
		return true
	}
	// With nothing applied on record, any change to the manifest passes for a change to this field.
	sure := n.isUnknown(f) || n.follows(f) || n.recorded() && (n.record.Applied != nil || n.record.Intent == resource.Creating)
	return !sure && n.object.State != resource.Failed
}
