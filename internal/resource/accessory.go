package resource

// IsAccessory reports whether the kind's objects carry markers although no manifest describes one, as a load balancer's
// certificates do. Such an object only serves the parts of the manifest that it comes from.
func (k *Kind) IsAccessory() bool { return k.Internal && k.Ownership == Marked }
