package resource

import "slices"

// NeededForValues returns all that some resources need, however far back. An order that is only preferred must leave those out, or
// it would close a cycle. Only values can lead to that, so the result is empty if no resource reads any.
func NeededForValues(all []*Resource, by []Key) map[Key]bool {
	if !slices.ContainsFunc(all, func(r *Resource) bool { return len(r.Sources) > 0 }) {
		return nil
	}
	byKey := make(map[Key]*Resource, len(all))
	for _, r := range all {
		byKey[r.Key] = r
	}
	needed := map[Key]bool{}
	for queue := slices.Clone(by); len(queue) > 0; queue = queue[1:] {
		r := byKey[queue[0]]
		if r == nil || r.Existing != nil {
			continue
		}
		keys := slices.Concat(r.After, r.Sources)
		for _, at := range AllRefs(r.Spec) {
			keys = append(keys, at.Ref.Key)
		}
		for _, key := range keys {
			if !needed[key] {
				needed[key] = true
				queue = append(queue, key)
			}
		}
	}
	return needed
}
