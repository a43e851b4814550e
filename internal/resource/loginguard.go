package resource

// LoginGuard is a Cloud that can manage users, and so must know which ones the host cannot do without.
type LoginGuard interface {
	// Sparing returns the same cloud, which takes nothing from the users with these IDs, as it takes nothing from its own.
	Sparing(users []string) Cloud
}
