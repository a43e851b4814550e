package cinder

import (
	"maps"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func (s *Service) quotaSet() core.QuotaSet {
	return core.QuotaSet{Cloud: s.Cloud, Defaults: s.defaultQuotas, Used: s.quotaUsed}
}

// defaultQuotas has three limits for each volume type, besides those of the whole project.
func (s *Service) defaultQuotas() map[string]int {
	defaults := core.Unlimited("volumes", "snapshots", "gigabytes", "per_volume_gigabytes", "backups", "backup_gigabytes")
	defaults["groups"] = 10
	for _, kind := range s.Where("volume_types", "project", s.Admin.ID) {
		name := kind.Str("name")
		maps.Copy(defaults, core.Unlimited("volumes_"+name, "snapshots_"+name, "gigabytes_"+name))
	}
	return defaults
}

func (s *Service) quotaUsed(project, name string) (used int) {
	limit, typeName, _ := strings.Cut(name, "_")
	for _, collection := range []string{"volumes", "snapshots"} {
		for r := range s.Unsorted(collection, "project", project) {
			switch {
			case typeName != "" && s.typeNameOf(r) != typeName:
			case limit == collection:
				used++
			case limit == "gigabytes":
				used += attr.Int(r.Fields["size"])
			}
		}
	}
	return used
}

// typeNameOf returns the type of a volume, or of a snapshot's volume.
func (s *Service) typeNameOf(r *core.Record) string {
	if volume := s.Get("volumes", r.Fields["volume_id"]); volume != nil {
		r = volume
	}
	return r.Str("volume_type")
}

// checkNewVolumeQuota refuses a volume that is too large, or for which its type's limits have no room.
func (s *Service) checkNewVolumeQuota(project, typeName string, size int) {
	if s.Exceeds(project, "per_volume_gigabytes", size) {
		core.Reject(413, "VolumeSizeExceedsLimit: Requested volume size %dG is larger than maximum allowed limit %dG.",
			size, s.Quota(project, "per_volume_gigabytes"))
	}
	name := "gigabytes_" + typeName
	if limit := s.Quota(project, name); limit >= 0 && s.quotaUsed(project, name)+size > limit {
		core.Reject(413, "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed %s quota. "+
			"Requested %dG, quota is %dG and %dG has been consumed.", name, size, limit, s.quotaUsed(project, name))
	}
	name = "volumes_" + typeName
	if limit := s.Quota(project, name); limit >= 0 && s.quotaUsed(project, name) >= limit {
		core.Reject(413, "VolumeLimitExceeded: Maximum number of volumes allowed (%d) exceeded for quota '%s'.", limit, name)
	}
}

func (s *Service) quotaRoutes() {
	quotas := s.quotaSet()
	s.On("GET /os-quota-sets/*", func(q *core.Call) (int, any) {
		project := q.OwnOrAdmin("volume_extension:quotas:show")
		shown := quotas.Shown(project)
		if q.Flag("usage") {
			for name, limit := range shown {
				shown[name] = object{"limit": limit, "in_use": s.quotaUsed(project, name), "reserved": 0}
			}
		}
		return 200, object{"quota_set": attr.Merged(shown, object{"id": project})}
	})
	s.On("GET /os-quota-sets/*/defaults", func(q *core.Call) (int, any) {
		return 200, object{"quota_set": attr.Merged(quotas.Shown(""), object{"id": q.OwnOrAdmin("volume_extension:quotas:show")})}
	})
	s.On("PUT /os-quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("volume_extension:quotas:update")
		unknown := func(name string) { core.Reject(400, "Invalid input received: Bad key(s) in quota set: %s", name) }
		limits := quotas.Parse(q.Wrapped("quota_set"), unknown)
		own := quotas.Own(q.Args[0])
		quotas.CheckUse(q.Args[0], limits, func(name string, limit, used int) {
			if _, has := own[name]; !has { // Cinder looks at the use only where the project has a limit of its own
				return
			}
			core.Reject(400, "Quota %s limit must be equal or greater than existing resources. Current usage is %d and the requested limit is %d.",
				name, used, limit)
		})
		quotas.Set(q.Args[0], limits)
		return 200, object{"quota_set": quotas.Shown(q.Args[0])}
	})
	s.On("DELETE /os-quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("volume_extension:quotas:delete")
		quotas.Reset(q.Args[0])
		return 200, nil
	})
}
