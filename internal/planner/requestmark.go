package planner

import "github.com/osgitops/osgitops/internal/resource"

// A marker notes the last commit that asked for its resource's replacement, so that reading the commit again replaces nothing.
// Every later object of the resource inherits the note.

// requestMark returns the note of the resource's object or, if that is gone, of its record.
func (m *match) requestMark() string {
	if prior := m.prior(); prior != nil {
		return prior.Request
	}
	if m.object == nil && m.record != nil {
		return m.record.Marker.Request
	}
	return ""
}

// markRequest puts the note into the node's marker, if there is room for it.
func (n *node) markRequest() {
	mark := n.requestMark()
	if commit := n.draft.planner.lastAsked[n.draft.planner.desired[n.key]]; commit != "" && n.fresh() {
		mark = resource.ShortHash(commit)
	}
	n.marker.Request = ""
	if mark != "" && n.kind.Ownership == resource.Marked && n.draft.planner.hasRoomForMark(&n.match, n.spec) {
		n.marker.Request = mark
	}
}

// hasRoomForMark reports whether the note fits beside the longest marker that this owner can give a resource, and its description.
func (p *planner) hasRoomForMark(m *match, spec any) bool {
	room, used, shared := m.kind.MarkerSizeLimit(spec)
	if shared {
		room -= used + len(" ")
	}
	item := len(" n=") + len(resource.ShortHash(""))
	size := m.kind.MarkerSize(m.r) - resource.MaxOwner + len(p.Owner) + item
	if resource.SourceFits(p.Owner) {
		size += item
	}
	return size <= room
}
