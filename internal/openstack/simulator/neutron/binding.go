package neutron

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// Plugged does what the service behind a server does to a port that has just been bound.
func (s *Service) Plugged(port *core.Record) {
	if s.Has(IronicRewritesPorts) {
		port.Set(object{"binding:vnic_type": "baremetal", "mac_address": macOf("0c:42:a1", port)})
	}
}

// Unplugged does the same for a port that has just been unbound.
func (s *Service) Unplugged(port *core.Record) {
	if s.Has(IronicRewritesPorts) {
		port.Set(object{"mac_address": macOf("fa:16:3e", port)})
	}
}

// macOf gives an address of a vendor that no other port gets.
func macOf(vendor string, port *core.Record) string {
	return fmt.Sprintf("%s:%02x:%02x:%02x", vendor, port.Serial>>16&0xff, port.Serial>>8&0xff, port.Serial&0xff)
}
