package neutron

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPortBlocksOverlapExactlyWhereThePortsDo(t *testing.T) {
	spans := []string{"1", "1-65535", "2-3", "4-1023", "1023-1025", "1024", "1026-40000", "40001-65535", "65535"}
	overlap := func(a, b []netip.Prefix) bool {
		return slices.ContainsFunc(a, func(block netip.Prefix) bool { return slices.ContainsFunc(b, block.Overlaps) })
	}
	for _, a := range spans {
		for _, b := range spans {
			assert.Equal(t, spansOverlap(a, b), overlap(portBlocks("tcp", a), portBlocks("tcp", b)), "%s and %s", a, b)
			assert.False(t, overlap(portBlocks("tcp", a), portBlocks("udp", b)), "%s and %s", a, b)
		}
	}
}
