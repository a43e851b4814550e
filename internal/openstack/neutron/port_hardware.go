package neutron

// A port that stands for a physical interface gets that interface's MAC address when it is bound, and a random one when it is unbound.
// Ironic does so for a bare metal node, whose port it also gives a vnicType of its own, and Nova for a whole PCI device.

// isBareMetal reports whether an observed port has one of Ironic's types.
func (p *Port) isBareMetal() bool { return p.VNICType == "baremetal" || p.VNICType == "smart-nic" }

// isHardware reports whether an observed port stands for a physical interface.
func (p *Port) isHardware() bool {
	return p.isBareMetal() || p.VNICType == "direct-physical" || p.VNICType == "accelerator-direct-physical"
}

// rewrittenFields names the fields of an observed port that the service which binds it sets as it likes.
func (p *Port) rewrittenFields() []string {
	switch {
	case p.isBareMetal():
		return []string{"macAddress", "vnicType", "hostID", "bindingProfile", "extraDHCPOptions"}
	case p.isHardware(), p.bound:
		// Ironic writes the MAC address when a deployment begins, and the type only when it ends. Users cannot change it on a bound port.
		return []string{"macAddress"}
	}
	return nil
}

// withHardwareMAC accepts the MAC address of the interface that a port is bound to. A new port would get the same.
func (p *Port) withHardwareMAC(have *Port) *Port {
	if p.MACAddress == "" || !have.bound || !have.isHardware() {
		return p
	}
	accepted := *p
	accepted.MACAddress = have.MACAddress
	return &accepted
}
