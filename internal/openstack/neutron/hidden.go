package neutron

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron does not refuse a listing. It leaves out what its policy does not let the caller read, and answers 404 for it by ID.
// Since 2023.2 the default policy wants the role reader for that, and only member for a create. So credentials with member
// alone see an empty project, whatever it holds.

// checkNotHidden returns an error if Neutron hides the project's own objects from the credentials.
func checkNotHidden(ctx context.Context, s *rest.Session) error {
	if s.Admin {
		return nil
	}
	_, err := s.Share("whether Neutron hides objects", func() ([]rest.Attributes, error) { return nil, findHiding(ctx, s) })
	return err
}

// findHiding wants two of three signs, as each alone can be innocent: an older policy needs no reader, an operator may hide
// just the security groups, and a quota's count can be stale. One object of the project in sight outweighs them all.
func findHiding(ctx context.Context, s *rest.Session) error {
	// Neutron makes the group "default" before it answers this listing.
	seen, groupsErr := showsOwn(ctx, s, securityGroups())
	if seen {
		return nil
	}
	lacksReader, err := s.LacksReader(ctx)
	if err != nil {
		return err
	}
	if lacksReader && groupsErr != nil && resource.ClassOf(groupsErr) != resource.Terminal {
		return groupsErr
	}
	lacksDefaultGroup := groupsErr == nil
	if !lacksDefaultGroup && !lacksReader {
		return nil
	}
	seen, err = showsAnyOwn(ctx, s)
	if seen || err != nil {
		return err
	}
	hides := lacksDefaultGroup && lacksReader || countsAny(ctx, s)
	switch {
	case !hides:
		return nil
	case lacksReader:
		return fmt.Errorf("this cloud's Neutron %w: %s", client.ErrHidden, client.ReaderAdvice)
	}
	return fmt.Errorf("this cloud's Neutron %w, although its quota counts them; "+
		"check that the credentials have the role reader, or ask the cloud's operator which role its policy wants", client.ErrHidden)
}

func showsOwn[S any](ctx context.Context, s *rest.Session, c rest.Collection[S]) (bool, error) {
	c.Service.CheckEmpty = nil
	entries, err := c.Entries(ctx, s, nil)
	return slices.ContainsFunc(entries, func(a rest.Attributes) bool { return !isForeign(s, a) }), err
}

// showsAnyOwn looks at the collections that countsAny counts. One that is not to be had shows nothing.
func showsAnyOwn(ctx context.Context, s *rest.Session) (bool, error) {
	network, networksErr := showsOwn(ctx, s, networks())
	port, portsErr := showsOwn(ctx, s, Ports())
	router, routersErr := showsOwn(ctx, s, routers())
	address, addressesErr := showsOwn(ctx, s, floatingIPs())
	if network || port || router || address {
		return true, nil
	}
	for _, err := range []error{networksErr, portsErr, routersErr, addressesErr} {
		if err != nil && !rest.IsUnavailable(err) {
			return false, err
		}
	}
	return false, nil
}

// countsAny reports whether the project's quota is known to be used by a network, a port, a router or a floating IP.
func countsAny(ctx context.Context, s *rest.Session) bool {
	r := client.Request{Service: client.Network, Path: "quotas/" + url.PathEscape(s.ProjectID) + "/details"}
	var body struct{ Quota rest.Attributes }
	err := s.Do(ctx, r, &body)
	return err == nil && slices.ContainsFunc([]string{"network", "port", "router", "floatingip"}, func(name string) bool {
		return rest.Get[int](rest.Get[rest.Attributes](body.Quota, name), "used") > 0
	})
}
