package keystone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/quota"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Keystone deletes a project without asking the other services, whose objects then go on with no owner. This file asks them.

// deleteProject looks once more, and then removes what every project has. Each step can be done again after a kill.
func deleteProject(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if err := rest.CheckEmpty(projectContents(ctx, s, o.ID)); err != nil {
		return err
	}
	if err := deleteDefaultGroup(ctx, s, o.ID); err != nil {
		return err
	}
	if err := quota.Reset(ctx, s, o.ID); err != nil {
		return err
	}
	return projects().Delete(ctx, s, o)
}

func projectContents(ctx context.Context, s *rest.Session, id string) resource.Contents {
	contents := search(ctx, s, id, slices.Concat(
		[]place{inKeystone("project", "parent_id", id)}, servingPlaces(id), dataPlaces(id), networkPlaces(s, id)))
	errs := []error{contents.Err, addContainers(ctx, s, id, &contents)}

	// Barbican lists only the secrets of the token's own project.
	hasBarbican, err := s.Has(ctx, client.KeyManager)
	if hasBarbican || err != nil {
		contents.Unseen = append(contents.Unseen, "Barbican")
	}
	regions, err := s.OtherRegions(ctx)
	if len(regions) > 0 {
		contents.WhyConfirm = fmt.Sprintf("it is empty in the region %s, and osgitops does not look into %s; approve if it is empty there too",
			s.Region, strings.Join(regions, ", "))
	}
	contents.Err = errors.Join(append(errs, err)...)
	return contents
}

// ofProject asks Nova, Cinder or Manila for another project's objects, in a microversion that shows whose they are.
func ofProject(service client.Service, path, id string, query ...string) client.Request {
	r := get(service, path, append(query, "all_tenants", "1", "project_id", id)...)
	r.Prefer = map[client.Service]string{client.Volume: "3.18", client.Share: "2.69"}[service]
	return r
}

// servingPlaces hold what runs.
func servingPlaces(id string) []place {
	groups := get(client.Compute, "os-server-groups", "all_projects", "true")
	groups.Prefer = "2.13"
	zones := get(client.DNS, "zones")
	zones.Header = map[string]string{"X-Auth-Sudo-Project-Id": id}
	return []place{
		{noun: "stack", request: get(client.Orchestration, "stacks", "tenant", id, "show_hidden", "true"), key: "stacks", owner: "project"},
		{noun: "server", request: ofProject(client.Compute, "servers/detail", id), key: "servers", owner: "tenant_id"},
		{noun: "server group", request: groups, key: "server_groups", owner: "project_id", mixed: true, byOffset: true},
		{
			noun: "load balancer", request: get(client.LoadBalancer, "lbaas/loadbalancers", "project_id", id), key: "loadbalancers", owner: "project_id",
			passes: func(a rest.Attributes) bool { return a.Text("provisioning_status") == "DELETED" },
		},
		{noun: "DNS zone", request: zones, key: "zones", owner: "project_id", mixed: true}, // others may share theirs with it
	}
}

// dataPlaces hold what is stored. A share's snapshots need no place, since they cannot outlive it.
func dataPlaces(id string) []place {
	images := func(hidden string) client.Request {
		return get(client.Image, "images", "owner", id, "visibility", "all", "os_hidden", hidden)
	}
	return []place{
		{noun: "volume", request: ofProject(client.Volume, "volumes/detail", id), key: "volumes", owner: "os-vol-tenant-attr:tenant_id"},
		{
			noun: "volume snapshot", request: ofProject(client.Volume, "snapshots/detail", id), key: "snapshots",
			owner: "os-extended-snapshot-attributes:project_id",
		},
		{noun: "volume backup", request: ofProject(client.Volume, "backups/detail", id), key: "backups", owner: "os-backup-project-attr:project_id"},
		{noun: "image", request: images("false"), key: "images", owner: "owner"},
		{noun: "hidden image", request: images("true"), key: "images", owner: "owner"},
		{noun: "share", request: ofProject(client.Share, "shares/detail", id), key: "shares", owner: "project_id"},
		{noun: "recycled share", request: ofProject(client.Share, "shares/detail", id, "is_soft_deleted", "true"), key: "shares", owner: "project_id"},
		{noun: "share network", request: ofProject(client.Share, "share-networks/detail", id), key: "share_networks", owner: "project_id"},
	}
}

func networkPlaces(s *rest.Session, id string) []place {
	in := func(noun, collection, extension string) place {
		key := strings.ReplaceAll(path.Base(collection), "-", "_")
		return place{noun: noun, request: get(client.Network, collection, "project_id", id), key: key, owner: "project_id", extension: extension}
	}
	// Neutron's own ports go with their network or their router.
	ports := in("port", "ports", "")
	ports.passes = func(a rest.Attributes) bool { return strings.HasPrefix(a.Text("device_owner"), "network:") }
	groups := securityGroups(s, id)
	groups.passes = isDefaultGroup
	return []place{
		in("floating IP", "floatingips", "router"), in("VPN service", "vpn/vpnservices", "vpnaas"), in("trunk", "trunks", "trunk"), ports,
		in("router", "routers", "router"), in("subnet", "subnets", ""), in("network", "networks", ""), groups,
		in("address group", "address-groups", "address-group"), in("subnet pool", "subnetpools", "subnet_allocation"),
		in("address scope", "address-scopes", "address-scope"), in("QoS policy", "qos/policies", "qos"),
	}
}

// securityGroups names the login's project first, since Neutron gives the first one in the filter a default group.
func securityGroups(s *rest.Session, id string) place {
	return place{
		noun: "security group", request: get(client.Network, "security-groups", "project_id", s.ProjectID, "project_id", id),
		key: "security_groups", owner: "project_id", mixed: true, extension: "security-group",
	}
}

func isDefaultGroup(a rest.Attributes) bool { return a.Text("name") == "default" }

func deleteDefaultGroup(ctx context.Context, s *rest.Session, id string) error {
	listing := securityGroups(s, id)
	listing.passes = func(a rest.Attributes) bool { return !isDefaultGroup(a) }
	found := search(ctx, s, id, []place{listing})
	if found.Err != nil {
		return rest.CheckEmpty(found)
	}
	for _, group := range found.Occupants {
		err := s.Do(ctx, client.Request{Service: client.Network, Method: http.MethodDelete, Path: "security-groups/" + group.ID}, nil)
		if err != nil && !client.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// addContainers looks into the project's account in Swift, which only a reseller admin may. One page shows whether it is empty.
func addContainers(ctx context.Context, s *rest.Session, id string, contents *resource.Contents) error {
	r := get(client.ObjectStore, "", "format", "json", "limit", "10")
	r.AtRoot, r.Project = true, id
	var containers []struct{ Name string }
	err := s.Exchange(ctx, r, func(reply client.Reply) error {
		if reply.Status == http.StatusNoContent {
			return nil
		}
		return json.Unmarshal(reply.Body, &containers)
	})
	switch {
	case client.Status(err) == http.StatusForbidden, errors.Is(err, client.ErrNoProjectInAddress):
		contents.Unseen = append(contents.Unseen, "Swift")
	case errors.Is(err, client.ErrNoService), client.IsNotFound(err): // the project has never had an account
	case err != nil:
		return fmt.Errorf("the container listing of Swift failed: %w", err)
	}
	for _, c := range containers {
		contents.Occupants = append(contents.Occupants, resource.Occupant{Noun: "container", ID: c.Name})
	}
	return nil
}
