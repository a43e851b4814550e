package kinds

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// legacyDriver does for one kind what resource.Trustee describes. Its entries are stored in the state file, under keys such as
// "project/ID" and "extraSpec/NAME".
type legacyDriver interface {
	readLegacy(ctx context.Context, s *session, old resource.Write) (map[string]string, error)
	grantLegacy(ctx context.Context, s *session, heir *resource.Object, entries map[string]string) error
}

const (
	legacyProject   = "project/"
	legacyExtraSpec = "extraSpec/"
)

// ReadLegacy implements resource.Trustee.
func (c *Cloud) ReadLegacy(ctx context.Context, old resource.Write) (map[string]string, error) {
	d, ok := c.drivers[old.Object.Kind].(legacyDriver)
	if !ok {
		return nil, nil
	}
	return d.readLegacy(ctx, c.session(), old)
}

// GrantLegacy implements resource.Trustee.
func (c *Cloud) GrantLegacy(ctx context.Context, heir *resource.Object, entries map[string]string) error {
	d, ok := c.drivers[heir.Kind].(legacyDriver)
	if !ok {
		return nil
	}
	return d.grantLegacy(ctx, c.session(), heir, entries)
}

// namesUnder returns, in order, the rest of each key that starts with the prefix.
func namesUnder(entries map[string]string, prefix string) []string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		name, found := strings.CutPrefix(key, prefix)
		if found {
			names = append(names, name)
		}
	}
	return names
}

// readProjects adds to entries each project that a listing names in one attribute.
func readProjects(ctx context.Context, s *session, r client.Request, key, name string, entries map[string]string) error {
	listed, err := s.list(ctx, r, key)
	if err != nil {
		return err
	}
	for _, a := range listed {
		if a.text(name) == "" {
			return resource.Errorf(resource.Transient, "an entry in the listing of %s names no project", key)
		}
		entries[legacyProject+a.text(name)] = ""
	}
	return nil
}

// sendGrant sends a request that gives a project access. That it has it already is no error.
func sendGrant(ctx context.Context, s *session, r client.Request) error {
	err := s.Do(ctx, r, nil)
	if alreadyExists(err) {
		return nil
	}
	return err
}

// readLegacy gives a flavor's extra specs and, if it is private, the projects that may use it.
func (flavorDriver) readLegacy(ctx context.Context, s *session, old resource.Write) (map[string]string, error) {
	entries := map[string]string{}
	for name, value := range old.Spec.(*Flavor).ExtraSpecs {
		entries[legacyExtraSpec+name] = value
	}
	if !isOff(old.Object.Spec.(*Flavor).IsPublic) {
		return entries, nil
	}
	r := novaRequest(http.MethodGet, flavorPath(old.Object.ID)+"/os-flavor-access", nil)
	err := readProjects(ctx, s, r, "flavor_access", "tenant_id", entries)
	return entries, err
}

// grantLegacy sets the extra specs first, so that no project starts a server without them.
func (flavorDriver) grantLegacy(ctx context.Context, s *session, heir *resource.Object, entries map[string]string) error {
	flavor := heir.Spec.(*Flavor)
	missing := entryChanges{set: map[string]string{}}
	for _, name := range namesUnder(entries, legacyExtraSpec) {
		_, has := flavor.ExtraSpecs[name]
		if !has {
			missing.set[name] = entries[legacyExtraSpec+name]
		}
	}
	err := missing.send(ctx, s, client.Compute, flavorPath(heir.ID)+"/os-extra_specs", "extra_specs")
	if err != nil || !isOff(flavor.IsPublic) {
		return err
	}
	for _, project := range namesUnder(entries, legacyProject) {
		action := map[string]any{"addTenantAccess": map[string]string{"tenant": project}}
		err = sendGrant(ctx, s, novaRequest(http.MethodPost, flavorPath(heir.ID)+"/action", action))
		// Nova goes on listing a project that was deleted, but gives it nothing new.
		gone := client.Status(err) == http.StatusBadRequest && strings.Contains(err.Error(), "is not a valid project")
		if err != nil && !gone {
			return err
		}
	}
	return nil
}

func imageMembers(method, id string, body any) client.Request {
	r := imageRequest(method, id, body)
	r.Path += "/members"
	return r
}

// readLegacy gives the projects that an image is shared with. Glance has members only for that visibility.
func (imageDriver) readLegacy(ctx context.Context, s *session, old resource.Write) (map[string]string, error) {
	entries := map[string]string{}
	if old.Object.Spec.(*Image).Visibility != "shared" {
		return entries, nil
	}
	err := readProjects(ctx, s, imageMembers(http.MethodGet, old.Object.ID, nil), "members", "member_id", entries)
	return entries, err
}

// grantLegacy shares the new image. Each project can use it at once, and sees it in listings once it has accepted it.
func (imageDriver) grantLegacy(ctx context.Context, s *session, heir *resource.Object, entries map[string]string) error {
	if heir.Spec.(*Image).Visibility != "shared" {
		return nil
	}
	for _, project := range namesUnder(entries, legacyProject) {
		err := sendGrant(ctx, s, imageMembers(http.MethodPost, heir.ID, map[string]string{"member": project}))
		if err != nil {
			return err
		}
	}
	return nil
}

// readLegacy gives the RBAC policies that open a network to single projects, under keys such as "access_as_shared/ID".
// Those for every project are the fields shared and external, which the manifest decides.
func (networkDriver) readLegacy(ctx context.Context, s *session, old resource.Write) (map[string]string, error) {
	has, err := s.HasExtension(ctx, "rbac-policies")
	if err != nil || !has {
		return nil, err
	}
	r := client.Request{Service: client.Network, Path: "rbac-policies", Query: url.Values{"object_id": {old.Object.ID}}}
	policies, err := listIdentified(ctx, s, r, "rbac_policies")
	if err != nil {
		return nil, err
	}
	entries := map[string]string{}
	for _, a := range policies {
		project := a.text("target_tenant")
		if a.text("object_id") == old.Object.ID && project != "*" {
			entries[a.text("action")+"/"+project] = ""
		}
	}
	return entries, nil
}

func (networkDriver) grantLegacy(ctx context.Context, s *session, heir *resource.Object, entries map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		action, project, _ := strings.Cut(key, "/")
		policy := map[string]string{"object_type": "network", "object_id": heir.ID, "action": action, "target_tenant": project}
		r := client.Request{Service: client.Network, Method: http.MethodPost, Path: "rbac-policies", Body: map[string]any{"rbac_policy": policy}}
		err := sendGrant(ctx, s, r)
		if err != nil {
			return err
		}
	}
	return nil
}
