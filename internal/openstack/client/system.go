package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/osgitops/osgitops/internal/resource"
)

// tokenFor returns the token that a call is sent with.
func (c *Client) tokenFor(ctx context.Context, k *call) (string, error) {
	if !k.AsSystem {
		return k.login.token, nil
	}
	return k.login.systemToken.get(ctx, func() (string, error) { return c.tradeForSystem(ctx, k.login) })
}

// tradeForSystem gets a token for the whole system, which expires with the login's own.
func (c *Client) tradeForSystem(ctx context.Context, l *login) (string, error) {
	r := c.send(ctx, l.transport, exchange{
		service: Identity, method: http.MethodPost, url: l.creds.keystone.versioned, timeout: min(c.opts.Timeout, loginTimeout),
		auth: &gophercloud.AuthOptions{TokenID: l.token, Scope: &gophercloud.AuthScope{System: true}},
	})
	if token := r.header.Get("X-Subject-Token"); r.succeeded() && token != "" {
		return token, nil
	}
	// The cause is not wrapped, so that callers do not take Keystone's status for that of their own call.
	cause := newError(Identity, http.MethodPost, "auth/tokens", r, []string{l.token}).Error()
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		return "", Restricted(fmt.Errorf("it needs a token for the system, and %s; log in with a password, not an application credential, "+
			"as a user who has been given `openstack role add --user USER --system all admin`", cause))
	}
	return "", resource.Errorf(resource.Transient, "cannot get a token for the system: %s", cause)
}
