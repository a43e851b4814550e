package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A part has no marker, so its record alone says that it may be deleted. That record is void once the object that the part belongs to
// is no longer this owner's. If another owner adopts a security group, for example, the group's rules must stay as they are.

// disownedParts returns the changes to the records that forget such parts.
func (p *planner) disownedParts() resource.Records {
	disowned := map[resource.Key]bool{}
	for key, record := range p.Records {
		if p.isDisowned(key, record) {
			whole, _ := record.Marker.In(key.Cloud)
			disowned[whole] = true
		}
	}
	changes := resource.Records{}
	if len(disowned) == 0 {
		return changes
	}
	for key, record := range p.Records {
		kind := p.kinds[key.Kind]
		_, path := record.Marker.In(key.Cloud)
		if kind != nil && kind.Ownership == resource.Part && slices.ContainsFunc(path, func(whole resource.Key) bool { return disowned[whole] }) {
			changes[key] = nil
		}
	}
	return changes
}

// isDisowned reports whether a recorded object now has another owner's marker, or has lost both its marker and its manifest.
func (p *planner) isDisowned(key resource.Key, record *resource.Record) bool {
	kind := p.kinds[key.Kind]
	if kind == nil || kind.Ownership != resource.Marked || record.Borrowed {
		return false
	}
	o := p.index(key.Scope()).byID[record.ID]
	return o != nil && p.owners[o] == nil && (o.Marker == nil || o.Marker.Owner != p.Owner)
}
