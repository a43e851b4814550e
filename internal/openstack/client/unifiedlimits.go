package client

import (
	"context"
	"encoding/json"

	"github.com/osgitops/osgitops/internal/resource"
)

// unifiedName gives Keystone's name for one of Nova's quotas.
func unifiedName(quota string) string {
	return map[string]string{"instances": "servers", "cores": "class:VCPU", "ram": "class:MEMORY_MB", "server_groups": "server_groups"}[quota]
}

// reviewZeroLimits corrects those of Nova's limits that are 0. With unified limits, Nova shows 0 for a limit that nobody has
// registered in Keystone, and does not enforce it. But 0 is also how an operator freezes a project. So a 0 is lifted only on
// evidence of the first, and is otherwise doubtful.
func (c *Client) reviewZeroLimits(ctx context.Context, quotas map[string]resource.Quota) {
	var zeros []string
	for name, quota := range quotas {
		if quota.Limit == 0 {
			zeros = append(zeros, name)
		}
	}
	if len(zeros) == 0 {
		return
	}
	registered, err := c.registeredLimits(ctx)
	unified := err == nil && c.hasUnifiedLimits(ctx, registered)
	for _, name := range zeros {
		quota := quotas[name]
		if unified && !registered[unifiedName(name)] {
			quota.Limit = -1
		} else {
			quota.Doubtful = true
		}
		quotas[name] = quota
	}
}

// registeredLimits returns the names of the resources that have a limit in Keystone, which every user may read.
func (c *Client) registeredLimits(ctx context.Context) (map[string]bool, error) {
	entries, err := c.List(ctx, Request{Service: Identity, Path: "registered_limits"}, "registered_limits")
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, entry := range entries {
		var limit struct {
			Name string `json:"resource_name"`
		}
		if err := json.Unmarshal(entry, &limit); err != nil {
			return nil, err
		}
		names[limit.Name] = true
	}
	return names, nil
}

// hasUnifiedLimits looks for signs, as no API tells. By default Nova demands a registered limit for servers. Where it demands none,
// it shows that a server may have no metadata, which no operator means.
func (c *Client) hasUnifiedLimits(ctx context.Context, registered map[string]bool) bool {
	if registered[unifiedName("instances")] {
		return true
	}
	var body struct {
		Limits struct {
			Absolute struct{ MaxServerMeta *int }
		}
	}
	err := c.Do(ctx, Request{Service: Compute, Path: "limits"}, &body)
	metadata := body.Limits.Absolute.MaxServerMeta
	return err == nil && metadata != nil && *metadata == 0
}
