package neutron

import (
	"net/netip"
	"slices"
)

// ranges is a set of addresses, as the prefixes of a subnet pool are.
type ranges []netip.Prefix

// parseRanges returns nil unless every text is a range. One that an expression is yet to give is not.
func parseRanges(texts []string) ranges {
	var parsed ranges
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil
		}
		parsed = append(parsed, prefix.Masked())
	}
	return parsed
}

func (r ranges) texts() []string {
	texts := make([]string, len(r))
	for i, prefix := range r {
		texts[i] = prefix.String()
	}
	return texts
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Overlaps(inner)
}

// halves splits a range of more than one address.
func halves(prefix netip.Prefix) ranges {
	bytes := prefix.Addr().AsSlice()
	bytes[prefix.Bits()/8] |= 1 << (7 - prefix.Bits()%8)
	upper, _ := netip.AddrFromSlice(bytes)
	return ranges{netip.PrefixFrom(prefix.Addr(), prefix.Bits()+1), netip.PrefixFrom(upper, prefix.Bits()+1)}
}

// merged returns the same addresses in the fewest ranges, lowest first: 10.0.0.0/24 and 10.0.1.0/24 become 10.0.0.0/23.
func (r ranges) merged() ranges {
	var out ranges
	for _, prefix := range slices.SortedFunc(slices.Values(r), netip.Prefix.Compare) {
		if len(out) > 0 && covers(out[len(out)-1], prefix) {
			continue
		}
		for len(out) > 0 && prefix.Bits() > 0 {
			whole := netip.PrefixFrom(prefix.Addr(), prefix.Bits()-1).Masked()
			if !slices.Equal(halves(whole), ranges{out[len(out)-1], prefix}) {
				break
			}
			out, prefix = out[:len(out)-1], whole
		}
		out = append(out, prefix)
	}
	return out
}

// without returns the addresses that are not among the others.
func (r ranges) without(others ranges) ranges {
	var left ranges
	for _, prefix := range r {
		switch {
		case slices.ContainsFunc(others, func(other netip.Prefix) bool { return covers(other, prefix) }):
		case slices.ContainsFunc(others, prefix.Overlaps):
			left = append(left, halves(prefix).without(others)...)
		default:
			left = append(left, prefix)
		}
	}
	return left
}
