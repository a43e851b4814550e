package resource

import (
	"context"
	"strings"
)

// PartLister is a Cloud that has kinds with Def.ListedByParent.
type PartLister interface {
	// ListParts returns, for each kind, the parts of the objects with the given IDs. It sends no request twice.
	ListParts(ctx context.Context, parents map[string][]string) map[string]Listing
}

// ParentField returns the field that names the object which a part is shown under, or nil for a kind that is no part.
func (k *Kind) ParentField() *Field {
	for _, f := range k.Fields() {
		if f.Parent {
			return f
		}
	}
	return nil
}

// PartID is the ID of a part that is listed by its parent. The key tells it from the parent's other parts.
func PartID(parentID, key string) string { return parentID + "/" + key }

// SplitPartID undoes PartID.
func SplitPartID(id string) (parentID, key string) {
	parentID, key, _ = strings.Cut(id, "/")
	return parentID, key
}
