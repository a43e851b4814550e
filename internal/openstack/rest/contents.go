package rest

import (
	"context"

	"github.com/osgitops/osgitops/internal/resource"
)

var _ resource.Inspector = (*Cloud)(nil)

// Contents implements resource.Inspector.
func (c *Cloud) Contents(ctx context.Context, kind, id string) resource.Contents {
	return c.kinds[kind].Driver.Contents(ctx, c.session(), id)
}

// CheckEmpty is for the last look before a delete. It returns why the contents forbid that.
func CheckEmpty(contents resource.Contents) error {
	switch {
	case len(contents.Occupants) > 0:
		return resource.Errorf(resource.Waiting, "%s", resource.StillHas(contents.Occupants))
	case contents.Err != nil:
		// The cause is not wrapped, so that a listing's 404 cannot pass for that of the object.
		return resource.Errorf(resource.Waiting, "cannot tell whether it is empty: %s", contents.Err.Error())
	}
	return nil
}
