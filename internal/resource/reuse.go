package resource

import "time"

// Reuser is a Cloud that can ask a service what has changed, which costs that service less than a listing.
type Reuser interface {
	// Reusing returns the same cloud. Its List may answer from a listing that is up to maxAge old, if the service shows no change.
	Reusing(maxAge time.Duration) Cloud
}
