package kinds

import (
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// ServerGroup is the spec of a Nova server group.
type ServerGroup struct {
	Name             *string `json:"name" spec:"fixed" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Policy           string  `json:"policy" spec:"required,immutable" enum:"affinity,anti-affinity,soft-affinity,soft-anti-affinity" doc:"Whether its servers share a host or avoid each other's. A soft policy gives way when no host fits."`
	MaxServerPerHost int     `json:"maxServerPerHost" spec:"immutable" min:"1" doc:"With anti-affinity, how many of its servers one host may run. Nova's default is 1."`
}

func serverGroupKind() kind {
	return kind{resource.Kind{
		Name: "ServerGroup", Spec: reflect.TypeFor[ServerGroup](), Service: string(cloud.Compute), Duration: time.Second,
		Ownership: resource.Recorded, OnDemand: true, Contained: true,
		Doc: "A rule for placing servers. It cannot carry a marker, so only the state file says that it is ours: " +
			"one that was there before, with the same name and policy, is used and never deleted.",
	}, serverGroupDriver{}}
}

// Validate implements resource.Validator.
func (g *ServerGroup) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, g.Name)
	if g.MaxServerPerHost != 0 && g.Policy != "anti-affinity" {
		errs.Add("maxServerPerHost", "maxServerPerHost needs the policy anti-affinity")
	}
}

// Cost implements resource.Coster.
func (*ServerGroup) Cost() map[string]int { return map[string]int{"server_groups": 1} }

// Summary implements resource.Summarizer.
func (g *ServerGroup) Summary() string { return g.Policy }
