package keystone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// This file has what projects, domains and services have in common.

// readEnclosure marks an object as one that is deleted only when it is empty.
func readEnclosure(a rest.Attributes, o *resource.Object) {
	o.Encloses = true
	if rest.Get[bool](rest.Get[rest.Attributes](a, "options"), "immutable") {
		o.Occupied = "Keystone has it as immutable; take that option off to let it be deleted"
	}
}

// listWithNames gives each object the name of what it is in as a fact, so that a filter can have that in place of the ID.
func listWithNames[S, E any](ctx context.Context, s *rest.Session, c rest.Collection[S], field string, in rest.Collection[E]) ([]*resource.Object, error) {
	entries, err := c.Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	enclosures, err := in.Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	byID := rest.ByID(enclosures)
	objects, err := c.Objects(ctx, s, entries...)
	for i, o := range objects {
		o.Outputs = resource.Values{field: byID[entries[i].Text(field+"_id")].Text("name")}
	}
	return objects, err
}

// watchEnabled reports an object that someone has disabled, where its manifest leaves that to the cloud.
func watchEnabled() []rest.Watch { return []rest.Watch{rest.Watching("enabled", "enabled", true)} }

// isCalled compares names as Keystone does.
func isCalled(o *resource.Object, name *string) bool {
	return name != nil && strings.EqualFold(o.Name, *name)
}

// keepLogin refuses a change to a project or a domain after which osgitops could not log in. There is no object for a create.
func keepLogin(view resource.View, o *resource.Object, name *string, enabled *bool) error {
	if o == nil || !slices.ContainsFunc(view.Logins(), func(login resource.Project) bool { return login.RestsOn(o.ID) }) {
		return nil
	}
	noun := resource.Lower(o.Kind)
	switch {
	case rest.IsOff(enabled):
		return fmt.Errorf("osgitops is logged in with this %s, and never disables it; remove enabled, or give osgitops other credentials", noun)
	case name != nil && !isCalled(o, name):
		return fmt.Errorf("osgitops is logged in with this %s, and never renames it; write name: %s, or rename it by hand and in clouds.yaml", noun, o.Name)
	}
	return nil
}

// errOnlyAdminsSee stands for the refusal that a member would get.
func errOnlyAdminsSee(plural string) error {
	return client.Restricted(fmt.Errorf("only an admin can see the cloud's %s, and these credentials lack the role admin", plural))
}
