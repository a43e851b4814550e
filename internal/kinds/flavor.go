package kinds

import (
	"fmt"
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// Flavor is the spec of a Nova flavor.
type Flavor struct {
	Name        *string           `json:"name" spec:"fixed" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Description string            `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	ID          string            `json:"id" api:"id" spec:"immutable" max:"255" doc:"The ID to give it. By default Nova makes one up."`
	VCPUs       int               `json:"vcpus" api:"vcpus" spec:"required,immutable" min:"1" doc:"The number of virtual CPUs."`
	RAM         int               `json:"ram" api:"ram" spec:"required,immutable" min:"1" doc:"The memory, in MiB."`
	Disk        int               `json:"disk" api:"disk" spec:"immutable,always" min:"0" doc:"The root disk, in GiB. With 0, the default, servers must boot from a volume."`
	Swap        int               `json:"swap" api:"swap" spec:"immutable,always" min:"0" doc:"The swap disk, in MiB. Default: none."`
	Ephemeral   int               `json:"ephemeral" api:"OS-FLV-EXT-DATA:ephemeral" spec:"immutable,always" min:"0" doc:"The space for a server's localDisks, in GiB. Default: none."`
	IsPublic    *bool             `json:"isPublic" api:"os-flavor-access:is_public" spec:"immutable" doc:"Whether every project may use it. Nova's default is true."`
	ExtraSpecs  map[string]string `json:"extraSpecs" spec:"additive" doc:"Settings for the scheduler and the hypervisor. Those that others add stay."`
}

func flavorKind() kind {
	return kind{resource.Kind{
		Name: "Flavor", Spec: reflect.TypeFor[Flavor](), Service: string(cloud.Compute), Duration: time.Second,
		OnDemand: true, AdminOnly: true, Contained: true, Offered: anyNameOffered,
		Doc: "A size of server, for the whole cloud. Only admins can make one. Replacing it resizes the servers that name it.",
	}, flavorDriver{}}
}

// Validate implements resource.Validator.
func (f *Flavor) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, f.Name)
	validateEntries(errs, "extraSpecs", f.ExtraSpecs)
}

// Claims implements resource.Claimer.
func (f *Flavor) Claims() []string { return globalNameClaim(f.Name) }

// Summary implements resource.Summarizer.
func (f *Flavor) Summary() string {
	return fmt.Sprintf("%d vCPU, %d MiB of memory, %d GiB of disk", f.VCPUs, f.RAM, f.Disk)
}

// globalNameClaim is for the kinds whose names are unique in the whole cloud.
func globalNameClaim(name *string) []string {
	if name == nil {
		return nil
	}
	return []string{"name " + *name}
}
