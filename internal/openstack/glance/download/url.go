package download

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
)

// URL is an address that may hold credentials. It prints without them, and without its query.
type URL string

func (u URL) String() string {
	parsed, err := url.Parse(string(u))
	if err != nil || parsed.Host == "" {
		return "(an invalid URL)"
	}
	shown := (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
	if parsed.RawQuery != "" {
		shown += "?(hidden)"
	}
	return shown
}

// Format keeps every verb of fmt from showing the whole URL.
func (u URL) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(u.String())) }

// MarshalText does the same for encoders and slog.
func (u URL) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// Check says why the URL cannot be downloaded, as far as its text tells.
func (u URL) Check() error {
	parsed, err := url.Parse(string(u))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("it is not an http:// or https:// URL")
	}
	if ip, notIP := netip.ParseAddr(parsed.Hostname()); notIP == nil {
		return checkAddress(ip)
	}
	return nil
}

var errRefused = errors.New("a host's metadata service answers at such addresses; serve the file from another")

// checkAddress refuses the addresses from which a manifest could copy the host's own credentials into an image.
func checkAddress(ip netip.Addr) error {
	ip = ip.WithZone("").Unmap()
	if octets := ip.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(ip) { // NAT64
		ip = netip.AddrFrom4([4]byte(octets[12:]))
	}
	if ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() {
		return fmt.Errorf("%s is link-local, and %w", ip, errRefused)
	}
	if slices.Contains([]string{"fd00:ec2::254", "100.100.100.200"}, ip.String()) {
		return fmt.Errorf("%s is refused, as %w", ip, errRefused)
	}
	return nil
}
