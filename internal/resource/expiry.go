package resource

// ExpiresAt is the output of any kind that says when an object stops being valid, as an RFC 3339 text. The daemon makes a metric of it.
const ExpiresAt = "expiresAt"
