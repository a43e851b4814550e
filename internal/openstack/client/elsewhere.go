package client

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ErrNoProjectInAddress is the error of a Request with a Project, if the service's address names none.
var ErrNoProjectInAddress = errors.New("its address in the catalog names no project")

// forProject returns the endpoint as another project has it, or as it is for no project.
func (e endpoint) forProject(own, other string) endpoint {
	switch {
	case other == "" || e.err != nil:
	case strings.Contains(e.versioned, own):
		e.versioned = strings.ReplaceAll(e.versioned, own, other)
	default:
		e.err = ErrNoProjectInAddress
	}
	return e
}

// OtherRegions returns the regions in which a service has addresses that the login's region lacks. No call goes there.
func (c *Client) OtherRegions(ctx context.Context) ([]string, error) {
	l, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	return l.otherRegions, nil
}

func (c catalog) regionsApartFrom(own string) []string {
	return slices.DeleteFunc(c.regions(), func(region string) bool {
		return region == own || !slices.ContainsFunc(Services(), func(s Service) bool { return s != Identity && c.differs(s, region, own) })
	})
}

// differs reports whether a service has an address in one region that it does not have in another.
func (c catalog) differs(s Service, region, other string) bool {
	for _, serviceType := range apis[s].types {
		for _, iface := range []string{"public", "internal"} {
			if address := c.find(serviceType, iface, region); address != "" && address != c.find(serviceType, iface, other) {
				return true
			}
		}
	}
	return false
}
