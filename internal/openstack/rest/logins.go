package rest

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

var _ resource.LoginGuard = (*Cloud)(nil)

// Sparing implements resource.LoginGuard.
func (c *Cloud) Sparing(users []string) resource.Cloud {
	sparing := *c
	sparing.spared = users
	return &sparing
}

// OwnUsers returns the IDs of the users that the host is logged in with: the session's, and those of its other clouds.
func (s *Session) OwnUsers() []string {
	return slices.DeleteFunc(resource.WithoutRepeats(append([]string{s.UserID}, s.spared...)), func(id string) bool { return id == "" })
}
