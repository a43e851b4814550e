// Package quota has a project's limits: those that six services keep themselves, and Keystone's unified ones.
//
// A manifest states them in one field, Quota, which stands for a part in each service. Such a part is permanent: a service has
// limits for every project, so they are only ever changed, and are read only for the projects that have the part.
package quota

import (
	"reflect"

	"github.com/osgitops/osgitops/internal/resource"
)

// Field is the name of the field of a project's spec that holds a Quota.
const Field = "quota"

// Quota is a project's limits, as a manifest states them.
type Quota struct {
	Compute      *ComputeLimits      `json:"compute" emptied:"state its limits, or take the key out" doc:"Nova's limits."`
	Network      *NetworkLimits      `json:"network" emptied:"state its limits, or take the key out" doc:"Neutron's limits."`
	Volume       *VolumeLimits       `json:"volume" emptied:"state its limits, or take the key out" doc:"Cinder's limits."`
	LoadBalancer *LoadBalancerLimits `json:"loadBalancer" emptied:"state its limits, or take the key out" doc:"Octavia's limits."`
	DNS          *DNSLimits          `json:"dns" emptied:"state its limits, or take the key out" doc:"Designate's limits."`
	Share        *ShareLimits        `json:"share" emptied:"state its limits, or take the key out" doc:"Manila's limits."`
	Unified      []UnifiedLimit      `json:"unified" spec:"set" emptied:"list the limits, or take the key out" doc:"Limits that Keystone keeps for other services, in the region that osgitops is logged in to."`

	AllowBelowUse bool `json:"allowBelowUse" doc:"Set a limit even if the project already uses more, as far as its service can be made to. Nothing is deleted either way."`
}

// Parts returns a part of the project for each service in which it states a limit. The quota may be nil.
func (q *Quota) Parts(project *resource.Resource) (parts []*resource.Resource) {
	if q == nil {
		return nil
	}
	keepers := []keeper{keystone{}}
	for _, s := range services() {
		keepers = append(keepers, s)
	}
	for _, k := range keepers {
		if limits := k.stated(q); len(limits) > 0 {
			parts = append(parts, newPart(k, project, limits, q.AllowBelowUse))
		}
	}
	return parts
}

// quotaField returns the field of a project's spec that holds its quota. That spec's package imports this one.
func quotaField(project any) reflect.Value {
	return fieldNamed(reflect.TypeOf(project).Elem(), Field).Of(reflect.ValueOf(project))
}

var _ resource.Validator = (*Quota)(nil)

// Validate implements resource.Validator.
func (q *Quota) Validate(errs *resource.FieldErrors) {
	seen := map[string]bool{}
	for i, limit := range q.Unified {
		if seen[limit.name()] {
			errs.Add(resource.EntryPath("unified", i), "the limit %q of %s is listed twice; keep one entry", limit.Resource, limit.Service)
		}
		seen[limit.name()] = true
	}
}

var _ resource.Validator = (*VolumeLimits)(nil)

// Validate implements resource.Validator.
func (v *VolumeLimits) Validate(errs *resource.FieldErrors) {
	seen := map[string]bool{}
	for i, limits := range v.Types {
		switch {
		case seen[limits.Name]:
			errs.Add(resource.EntryPath("types", i), "the volume type %q is listed twice; put its limits in one entry", limits.Name)
		case limits == VolumeTypeLimits{Name: limits.Name}:
			errs.Add(resource.EntryPath("types", i), "the volume type %q has no limit; give it volumes, snapshots or gigabytes", limits.Name)
		}
		seen[limits.Name] = true
	}
}
