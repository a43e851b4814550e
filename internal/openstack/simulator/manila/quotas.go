package manila

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// quotaPrefix keeps Manila's limits apart from Cinder's of the same names.
const quotaPrefix = "share/"

func (s *Service) quotaSet() core.QuotaSet {
	return core.QuotaSet{Cloud: s.Cloud, Prefix: quotaPrefix, Used: s.quotaUsed, Defaults: func() map[string]int {
		return map[string]int{
			"shares": -1, "gigabytes": -1, "per_share_gigabytes": -1, "snapshots": -1, "snapshot_gigabytes": -1, "share_networks": -1,
			"share_groups": 50, "share_group_snapshots": 50, "share_replicas": 100, "replica_gigabytes": 1000, "backups": 10, "backup_gigabytes": 1000,
		}
	}}
}

func (s *Service) quotaUsed(project, name string) (used int) {
	switch name {
	case "shares", "share_networks":
		return s.Count(name, "project", project)
	case "gigabytes":
		for r := range s.Unsorted("shares", "project", project) {
			used += attr.Int(r.Fields["size"])
		}
	}
	return used
}

// checkShareQuota refuses a new share of that size.
func (s *Service) checkShareQuota(project string, size int) {
	switch {
	case s.Exceeds(project, quotaPrefix+"per_share_gigabytes", size):
		core.Reject(403, "Requested share size %d is larger than maximum allowed limit %d.", size, s.Quota(project, quotaPrefix+"per_share_gigabytes"))
	case s.Exceeds(project, quotaPrefix+"gigabytes", s.quotaUsed(project, "gigabytes")+size):
		core.Reject(413, "ShareSizeExceedsAvailableQuota: Requested share exceeds allowed project/user or share type gigabytes quota.")
	case s.AtQuota(project, quotaPrefix+"shares", "shares"):
		core.Reject(413, "ShareLimitExceeded: Maximum number of shares allowed (%d) either per project/user or share type quota is exceeded.",
			s.Quota(project, quotaPrefix+"shares"))
	}
}

func (s *Service) quotaRoutes() {
	quotas := s.quotaSet()
	s.On("GET /quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsMicroversion(7)
		project := q.OwnOrAdmin("quota_set:show")
		return 200, object{"quota_set": attr.Merged(quotas.Shown(project), object{"id": project})}
	})
	s.On("GET /quota-sets/*/defaults", func(q *core.Call) (int, any) {
		return 200, object{"quota_set": attr.Merged(quotas.Shown(""), object{"id": q.Args[0]})}
	})
	s.On("PUT /quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("quota_set:update")
		in := q.Wrapped("quota_set")
		limits := quotas.Parse(in, func(name string) { core.Reject(400, "Bad key(s) %s in quota_set.", name) }, "force")
		if in["force"] != true {
			quotas.CheckUse(q.Args[0], limits, func(name string, limit, used int) {
				core.Reject(400, "Quota value %d for %s is smaller than already used and reserved %d.", limit, name, used)
			})
		}
		quotas.Set(q.Args[0], limits)
		return 200, object{"quota_set": quotas.Shown(q.Args[0])}
	})
	s.On("DELETE /quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("quota_set:delete")
		quotas.Reset(q.Args[0])
		return 202, nil
	})
}
