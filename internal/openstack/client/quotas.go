package client

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"sync"

	"github.com/osgitops/osgitops/internal/resource"
)

// Quotas returns the project's limits under the services' own names: instances, cores, ram, server_groups, volumes,
// gigabytes, network, port, floatingip, loadbalancer and so on. A service that will not say is left out. If Nova or
// Cinder fails to answer, its quotas are marked as unread: they are the ones that a replacement can need more of.
func (c *Client) Quotas(ctx context.Context) (map[string]resource.Quota, error) {
	l, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	var compute, volume, network, balancer map[string]resource.Quota
	var wg sync.WaitGroup
	wg.Go(func() {
		compute = c.limits(ctx, Compute, map[string][2]string{
			"instances":     {"maxTotalInstances", "totalInstancesUsed"},
			"cores":         {"maxTotalCores", "totalCoresUsed"},
			"ram":           {"maxTotalRAMSize", "totalRAMUsed"},
			"server_groups": {"maxServerGroups", "totalServerGroupsUsed"},
		})
		c.reviewZeroLimits(ctx, compute)
	})
	wg.Go(func() {
		volume = c.limits(ctx, Volume, map[string][2]string{
			"volumes":   {"maxTotalVolumes", "totalVolumesUsed"},
			"gigabytes": {"maxTotalVolumeGigabytes", "totalGigabytesUsed"},
			"snapshots": {"maxTotalSnapshots", "totalSnapshotsUsed"},
		})
	})
	wg.Go(func() { network = c.networkUsage(ctx, l.session.ProjectID) })
	wg.Go(func() { balancer = c.balancerUsage(ctx, l.session.ProjectID) })
	wg.Wait()
	all := map[string]resource.Quota{}
	for _, quotas := range []map[string]resource.Quota{compute, volume, network, balancer} {
		maps.Copy(all, quotas)
	}
	return all, ctx.Err()
}

// limits reads each quota from the fields that hold its limit and its use.
func (c *Client) limits(ctx context.Context, service Service, fields map[string][2]string) map[string]resource.Quota {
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
