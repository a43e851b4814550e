package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/utils"
)

// Has reports whether the catalog has the service, and the settings do not turn it off.
func (c *Client) Has(ctx context.Context, service Service) (bool, error) {
	l, err := c.login(ctx)
	if err != nil {
		return false, err
	}
	e, ok := l.endpoints[service]
	if !ok || errors.Is(e.err, ErrNoService) || IsRestricted(e.err) {
		return false, nil
	}
	return e.err == nil, e.err
}

// HasExtension reports whether Neutron has the extension of that alias, such as "trunk".
func (c *Client) HasExtension(ctx context.Context, alias string) (bool, error) {
	l, err := c.login(ctx)
	if err != nil {
		return false, err
	}
	aliases, err := l.extensions.get(ctx, func() (map[string]bool, error) {
		items, err := c.List(ctx, Request{Service: Network, Path: "extensions"}, "extensions")
		aliases := map[string]bool{}
		for _, item := range items {
			var extension struct{ Alias string }
			if json.Unmarshal(item, &extension) == nil {
				aliases[extension.Alias] = true
			}
		}
		return aliases, err
	})
	return aliases[alias], err
}

// Supports reports whether Nova, Cinder or Manila has a microversion, or another service a minor version, such as "2.12".
func (c *Client) Supports(ctx context.Context, service Service, microversion string) (bool, error) {
	want, err := parseVersion(microversion)
	if err != nil {
		return false, err
	}
	newest, err := c.newest(ctx, service, true)
	return err == nil && newest >= want, err
}

// Version is the newest version of its API that the service has, such as "2.93".
func (c *Client) Version(ctx context.Context, service Service) (string, error) {
	newest, err := c.newest(ctx, service, true)
	return newest.String(), err
}

// version orders as a number, so that 2.10 follows 2.9. Zero is none.
type version int

const minors = 10000

func parseVersion(text string) (version, error) {
	if text == "" {
		return 0, nil
	}
	major, minor, err := utils.ParseVersion(text)
	if err != nil || minor >= minors {
		return 0, fmt.Errorf("%q is not a version such as 2.60", text)
	}
	return version(major)*minors + version(minor), nil
}

func (v version) String() string {
	if v == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%d", v/minors, v%minors)
}

// negotiate gives the microversion to send. Until the service has refused one, it is taken to have them all.
func (c *Client) negotiate(ctx context.Context, req Request, refused bool) (string, error) {
	need, err1 := parseVersion(req.Version)
	want, err2 := parseVersion(req.Prefer)
	err := cmp.Or(err1, err2)
	if err != nil || max(need, want) == 0 {
		return "", err
	}
	// The other services have no header for it, and so refuse none.
	micro := req.Service == Compute || req.Service == Volume || req.Service == Share
	newest, err := c.newest(ctx, req.Service, refused || !micro && need != 0)
	switch {
	case err != nil:
		return "", err
	case newest != 0 && newest < need:
		return "", fmt.Errorf("this needs version %s of %s's API, and the cloud has only %s", need, req.Service.Title(), newest)
	case !micro:
		return "", nil
	}
	return max(need, min(want, cmp.Or(newest, want))).String(), nil
}

// newest gives zero if the version is not known yet and ask is false.
func (c *Client) newest(ctx context.Context, service Service, ask bool) (version, error) {
	l, err := c.login(ctx)
	if err != nil {
		return 0, err
	}
	known, ok := l.versions[service]
	if !ok {
		return 0, fmt.Errorf("%q is not a service", service)
	}
	if !ask {
		return known.get(ctx, nil)
	}
	return known.get(ctx, func() (version, error) {
		v, err := c.discover(ctx, service, "")
		if status := Status(err); status != 0 && status < 500 {
			// Some proxies pass only what is under the version.
			return c.discover(ctx, service, apis[service].version+"/")
		}
		return v, err
	})
}

// discover reads a service's list of versions. Gophercloud's GetServiceVersions is not used: it fails on a version that
// Glance lists as EXPERIMENTAL, and on a versioned URL it hides a failed request, which would pass for an old service.
func (c *Client) discover(ctx context.Context, service Service, path string) (newest version, err error) {
	type described struct{ ID, Version string }
	base, _ := parseVersion(apis[service].version)
	err = c.run(ctx, &call{Request: Request{Service: service, Path: path}, discovery: true, read: func(r reply) error {
		var body struct {
			Version  described
			Versions json.RawMessage
		}
		if err := decode(r, &body); err != nil {
			return err
		}
		var all struct{ Values []described } // Keystone wraps its list.
		if json.Unmarshal(body.Versions, &all.Values) != nil {
			_ = json.Unmarshal(body.Versions, &all)
		}
		for _, d := range append(all.Values, body.Version) {
			if v, _ := parseVersion(cmp.Or(d.Version, d.ID)); v/minors == base/minors {
				newest = max(newest, v)
			}
		}
		if newest == 0 {
			return fmt.Errorf("it lists no version %d of its API", base/minors)
		}
		return nil
	}})
	return newest, err
}
