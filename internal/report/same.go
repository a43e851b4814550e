package report

import "slices"

// Same reports whether two statuses say the same, apart from what differs between two tries that fail alike. other may be nil.
func (s *Status) Same(other *Status) bool {
	return s == other || other != nil && slices.Equal(s.steady().JSON(), other.steady().JSON())
}
