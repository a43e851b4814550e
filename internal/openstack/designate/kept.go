package designate

// IsKeptByService reports whether an observed record of a zone is one that Neutron or Designate writes by itself. The zone is nil if
// the project cannot see it, as it cannot see that of a floating IP's PTR record.
func (r *DNSRecord) IsKeptByService(zone *DNSZone) bool {
	return zone == nil || zone.secondary || r.isPublished()
}
