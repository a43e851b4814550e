package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// absentError says that the cloud lacks a collection, and unservedError that it does not serve one which it may have.
type (
	absentError   struct{ error }
	unservedError struct{ error }
)

// IsUnavailable is the one rule for a listing that is not to be had: the cloud lacks the service or the extension, or keeps it
// from these credentials. Such a listing stops only what needs it.
func IsUnavailable(err error) bool {
	_, absent := errors.AsType[absentError](err)
	return absent || errors.Is(err, client.ErrNoService) || isWithheld(err)
}

// isWithheld reports whether a listing that is unavailable may have objects all the same.
func isWithheld(err error) bool {
	_, unserved := errors.AsType[unservedError](err)
	return unserved || client.IsDenied(err)
}

// explainRefusal names the extension or the role whose lack made a listing fail, if that is the cause.
func (c Collection[S]) explainRefusal(ctx context.Context, s *Session, err error) error {
	switch status := client.Status(err); {
	case status == http.StatusForbidden && c.Role != "":
		return client.Restricted(fmt.Errorf("%w; the user may need the role %s", resource.AsClause(err), c.Role))
	case status == http.StatusNotFound && c.Extension != "":
		has, askErr := s.HasExtension(ctx, c.Extension)
		if askErr == nil && !has {
			return absentError{fmt.Errorf("this cloud's %s lacks the extension %q", c.Service.Type.Title(), c.Extension)}
		}
		// Access rules may keep the list of extensions from us too.
		if client.IsNotFound(err) {
			return unservedError{fmt.Errorf("this cloud does not serve %s, so it may lack the extension %q: %w", c.Path, c.Extension, err)}
		}
	}
	return err
}
