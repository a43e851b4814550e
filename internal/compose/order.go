package compose

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// order adds the edges that follow from no reference, and refuses cycles.
func (x *expansion) order() {
	index := resource.NewIndex(x.catalog, x.resources)
	for _, r := range x.resources {
		if follower, ok := r.Spec.(resource.Follower); ok && r.Existing == nil && !x.faulty[r.Origin()] {
			r.After = slices.Concat(r.After, follower.Follows(r, index))
		}
		r.After = slices.DeleteFunc(r.After, func(key resource.Key) bool { return key == r.Key || x.byKey[key] == nil })
		slices.SortFunc(r.After, resource.Key.Compare)
		r.After = slices.Compact(r.After)
	}

	const done = -1
	var trail []*resource.Resource
	depth := make(map[*resource.Resource]int, len(x.resources))
	var visit func(r *resource.Resource)
	visit = func(r *resource.Resource) {
		if at := depth[r]; r == nil || at != 0 {
			if at > 0 && !x.faulty[r.Origin()] {
				x.fail(r, "spec", "these wait for each other, so none can be made: %s", cycle(trail[at-1:]))
			}
			return
		}
		trail = append(trail, r)
		depth[r] = len(trail)
		for _, key := range x.needs(r) {
			visit(x.byKey[key])
		}
		trail, depth[r] = trail[:len(trail)-1], done
	}
	for _, r := range x.resources {
		visit(r)
	}
}

// needs lists what must be there before r can be made or found.
func (x *expansion) needs(r *resource.Resource) []resource.Key {
	if r.Existing != nil {
		return slices.SortedFunc(maps.Values(r.Existing.Refs), resource.Key.Compare)
	}
	keys := slices.Clone(r.After)
	for _, at := range x.kinds[r.Key.Kind].Refs(r.Spec) {
		keys = append(keys, at.Ref.Key)
	}
	return keys
}

func cycle(members []*resource.Resource) string {
	var out strings.Builder
	for _, r := range members {
		out.WriteString(r.Key.String() + " → ")
	}
	return out.String() + members[0].Key.String()
}
