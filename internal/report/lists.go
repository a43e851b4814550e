package report

// maxRows bounds each list in a document, and maxLine each entry, so that a forge still renders it. status.json has everything.
const maxRows, maxLine = 100, 2000

// Head is the start of a list, and how much of it is left out.
type Head[T any] struct {
	Items []T
	More  int
}

// HeadOf keeps at most limit items. For steps there is ExcerptOf.
func HeadOf[T any](items []T, limit int) Head[T] {
	return Head[T]{items[:min(len(items), limit)], max(len(items)-limit, 0)}
}

// mapped keeps a nil list nil and an empty one empty, since JSON tells them apart.
func mapped[T, U any](items []T, change func(T) U) []U {
	if items == nil {
		return nil
	}
	changed := make([]U, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

func filtered[T any](items []T, wanted func(T) bool) (found []T) {
	for _, item := range items {
		if wanted(item) {
			found = append(found, item)
		}
	}
	return found
}

// grouped returns the items that share a key, in the order in which the keys first appear.
func grouped[T any, K comparable](items []T, keyOf func(T) K) (keys []K, groups map[K][]T) {
	groups = map[K][]T{}
	for _, item := range items {
		key := keyOf(item)
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], item)
	}
	return keys, groups
}
