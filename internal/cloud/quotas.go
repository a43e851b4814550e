package cloud

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"sync"

	"github.com/osgitops/osgitops/internal/resource"
)

// Quotas returns the project's limits under the services' own names: instances, cores, ram, server_groups, volumes,
// gigabytes, network, port, floatingip, loadbalancer and so on. A service that will not say is left out.
func (c *Client) Quotas(ctx context.Context) (map[string]resource.Quota, error) {
	l, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	project := url.PathEscape(l.session.ProjectID)
	var compute, volume, network, balancer map[string]resource.Quota
	var wg sync.WaitGroup
	wg.Go(func() {
		// Nova counts the use of these four alone.
		compute = c.usage(ctx, Request{Service: Compute, Path: "os-quota-sets/" + project + "/detail"}, "quota_set")
		maps.DeleteFunc(compute, func(name string, _ resource.Quota) bool {
			return name != "instances" && name != "cores" && name != "ram" && name != "server_groups"
		})
	})
	wg.Go(func() {
		volume = c.usage(ctx, Request{Service: Volume, Path: "os-quota-sets/" + project, Query: url.Values{"usage": {"true"}}}, "quota_set")
	})
	wg.Go(func() {
		network = c.usage(ctx, Request{Service: Network, Path: "quotas/" + project + "/details"}, "quota")
	})
	wg.Go(func() { balancer = c.balancerUsage(ctx, l.session.ProjectID) })
	wg.Wait()
	all := map[string]resource.Quota{}
	for _, quotas := range []map[string]resource.Quota{compute, volume, network, balancer} {
		maps.Copy(all, quotas)
	}
	return all, ctx.Err()
}

func (c *Client) usage(ctx context.Context, req Request, key string) map[string]resource.Quota {
	var body map[string]map[string]json.RawMessage
	if c.Do(ctx, req, &body) != nil {
		return nil
	}
	quotas := map[string]resource.Quota{}
	for name, raw := range body[key] {
		var q struct {
			Limit          *int
			Used, Reserved int
			InUse          int `json:"in_use"`
		}
		if json.Unmarshal(raw, &q) == nil && q.Limit != nil {
			quotas[name] = resource.Quota{Limit: *q.Limit, Used: q.Used + q.InUse + q.Reserved}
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
