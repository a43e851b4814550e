package client

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/resource"
)

// Quotas returns the project's limits under the services' own names: instances, cores, ram, server_groups, volumes,
// gigabytes, network, port, floatingip, loadbalancer and so on. A service that will not say is left out. If Nova or
// Cinder fails to answer, its quotas are marked as unread: they are the ones that a replacement can need more of.
// Given some names, it asks only the services that have those.
func (c *Client) Quotas(ctx context.Context, names ...string) (map[string]resource.Quota, error) {
	l, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	var compute, volume, network, balancer map[string]resource.Quota
	readers := map[Service]func(){
		Compute: func() {
			compute = c.limits(ctx, Compute, computeLimits())
			c.reviewZeroLimits(ctx, compute)
		},
		Volume:       func() { volume = c.limits(ctx, Volume, volumeLimits()) },
		Network:      func() { network = c.networkUsage(ctx, l.session.ProjectID) },
		LoadBalancer: func() { balancer = c.balancerUsage(ctx, l.session.ProjectID) },
	}
	var wg sync.WaitGroup
	for service, read := range readers {
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return serviceOfQuota(name) == service }) {
			wg.Go(read)
		}
	}
	wg.Wait()
	all := map[string]resource.Quota{}
	for _, quotas := range []map[string]resource.Quota{compute, volume, network, balancer} {
		maps.Copy(all, quotas)
	}
	return all, ctx.Err()
}

// limitFields holds, for each quota, the fields of a service's reply with its limit and its use.
type limitFields map[string][2]string

func computeLimits() limitFields {
	return limitFields{
		"instances":     {"maxTotalInstances", "totalInstancesUsed"},
		"cores":         {"maxTotalCores", "totalCoresUsed"},
		"ram":           {"maxTotalRAMSize", "totalRAMUsed"},
		"server_groups": {"maxServerGroups", "totalServerGroupsUsed"},
	}
}

func volumeLimits() limitFields {
	return limitFields{
		"volumes":   {"maxTotalVolumes", "totalVolumesUsed"},
		"gigabytes": {"maxTotalVolumeGigabytes", "totalGigabytesUsed"},
		"snapshots": {"maxTotalSnapshots", "totalSnapshotsUsed"},
	}
}

// serviceOfQuota takes any quota that it does not know for Neutron's, whose extensions add their own.
func serviceOfQuota(name string) Service {
	_, isCompute := computeLimits()[name]
	_, isVolume := volumeLimits()[name]
	switch {
	case isCompute:
		return Compute
	case isVolume:
		return Volume
	case name == "loadbalancer":
		return LoadBalancer
	}
	return Network
}

// limits reads each quota from the fields that hold its limit and its use.
func (c *Client) limits(ctx context.Context, service Service, fields limitFields) map[string]resource.Quota {
	var body struct {
		Limits struct{ Absolute map[string]any }
	}
	err := c.Do(ctx, Request{Service: service, Path: "limits"}, &body)
	if err != nil && (resource.ClassOf(err) != resource.Transient || Status(err) == http.StatusNotFound) {
		return nil
	}
	quotas := map[string]resource.Quota{}
	for name, field := range fields {
		if err != nil {
			quotas[name] = resource.Quota{Limit: -1, Unread: true}
		}
		limit, hasLimit := body.Limits.Absolute[field[0]].(float64)
		if used, hasUse := body.Limits.Absolute[field[1]].(float64); hasLimit && hasUse {
			quotas[name] = resource.Quota{Limit: int(limit), Used: int(used)}
		}
	}
	return quotas
}

func (c *Client) networkUsage(ctx context.Context, project string) map[string]resource.Quota {
	var body struct{ Quota map[string]json.RawMessage }
	if c.Do(ctx, Request{Service: Network, Path: "quotas/" + url.PathEscape(project) + "/details"}, &body) != nil {
		return nil
	}
	quotas := map[string]resource.Quota{}
	for name, raw := range body.Quota {
		var q struct {
			Limit          *int
			Used, Reserved int
		}
		if json.Unmarshal(raw, &q) == nil && q.Limit != nil {
			quotas[name] = resource.Quota{Limit: *q.Limit, Used: q.Used + q.Reserved}
		}
	}
	return quotas
}

// balancerUsage counts the load balancers, since Octavia tells only the limit. With no limit it spares that listing.
func (c *Client) balancerUsage(ctx context.Context, project string) map[string]resource.Quota {
	var body struct {
		Quota struct {
			Limit *int `json:"load_balancer"`
		}
	}
	if c.Do(ctx, Request{Service: LoadBalancer, Path: "lbaas/quotas/" + url.PathEscape(project)}, &body) != nil || body.Quota.Limit == nil {
		return nil
	}
	q := resource.Quota{Limit: *body.Quota.Limit}
	if q.Limit >= 0 {
		balancers, err := c.List(ctx, Request{Service: LoadBalancer, Path: "lbaas/loadbalancers", Query: url.Values{"project_id": {project}}}, "loadbalancers")
		if err != nil {
			return nil
		}
		q.Used = len(balancers)
	}
	return map[string]resource.Quota{"loadbalancer": q}
}
