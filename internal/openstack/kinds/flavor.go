package kinds

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Flavor is the spec of a Nova flavor.
type Flavor struct {
	Name        *string           `json:"name" spec:"fixed,printable" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Description string            `json:"description" spec:"always,printable" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	ID          string            `json:"id" api:"id" spec:"immutable" max:"255" doc:"The ID to give it. By default Nova makes one up."`
	VCPUs       int               `json:"vcpus" api:"vcpus" spec:"required,immutable" min:"1" doc:"The number of virtual CPUs."`
	RAM         int               `json:"ram" api:"ram" spec:"required,immutable" min:"1" doc:"The memory, in MiB."`
	Disk        int               `json:"disk" api:"disk" spec:"immutable,always" min:"0" doc:"The root disk, in GiB. With 0, the default, servers must boot from a volume."`
	Swap        int               `json:"swap" api:"swap" spec:"immutable,always" min:"0" doc:"The swap disk, in MiB. Default: none."`
	Ephemeral   int               `json:"ephemeral" api:"OS-FLV-EXT-DATA:ephemeral" spec:"immutable,always" min:"0" doc:"The space for a server's localDisks, in GiB. Default: none."`
	IsPublic    *bool             `json:"isPublic" api:"os-flavor-access:is_public" spec:"immutable" emptied:"write false, or true to let every project use it" doc:"Whether every project may use it. Nova's default is true."`
	ExtraSpecs  map[string]string `json:"extraSpecs" spec:"additive" doc:"Settings for the scheduler and the hypervisor. Those that others add stay."`
}

func flavorKind() kind {
	return kind{resource.Kind{
		Name: "Flavor", Spec: reflect.TypeFor[Flavor](), Service: string(client.Compute), Duration: time.Second,
		OnDemand: true, AdminOnly: true, Contained: true, Offered: anyNameOffered,
		Doc: "A size of server, for the whole cloud. Only admins can make one. Replacing it resizes the servers that name it. " +
			"The new one gets the project access and the extra specs that others gave the old one.",
	}, flavorDriver{}}
}

// Validate implements resource.Validator.
func (f *Flavor) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, f.Name)
	validateOneLine(errs, "name", f.Name)
	validateOneLine(errs, "description", &f.Description)
	validateEntries(errs, "extraSpecs", f.ExtraSpecs)
}

var flavorID = regexp.MustCompile(`^[A-Za-z0-9. _-]*$`)

// Check implements resource.Checker.
func (f *Flavor) Check(have *resource.Object) error {
	if have == nil && (!flavorID.MatchString(f.ID) || f.ID != strings.TrimSpace(f.ID)) {
		return fmt.Errorf("id %q is not valid for a flavor: use letters, digits, inner spaces and ._-", f.ID)
	}
	return nil
}

// Claims implements resource.Claimer.
func (f *Flavor) Claims() []string { return append(globalNameClaim(f.Name), claimOn("ID", f.ID)...) }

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

// readGlobalMeta reads the name, description and marker of an object that belongs to the whole cloud. Only an admin can
// own one, and the stamp keeps apart two projects that chose the same owner name.
func readGlobalMeta(s *session, a attributes, kind string, o *resource.Object) {
	readMeta(a, o.Spec, o)
	o.Foreign = !s.Admin || o.Marker != nil && !stampFits(o.Marker, s.ProjectID)
	if o.Marker != nil && o.Marker.Version == resource.MarkerVersion && o.Marker.Key.Kind != kind {
		o.Marker = nil
	}
}

// globalQuery asks for private objects too, which an admin gets only by asking.
func globalQuery(s *session) url.Values {
	if s.Admin {
		return url.Values{"is_public": {"None"}}
	}
	return nil
}

type flavorDriver struct{}

const flavorDisabled = "disabled"

const (
	flavorDescriptions = "2.55"
	flavorExtraSpecs   = "2.61"
)

func flavorPath(id string) string { return "flavors/" + url.PathEscape(id) }

func (flavorDriver) object(ctx context.Context, s *session, a attributes) (*resource.Object, error) {
	spec := &Flavor{}
	a.decode(spec)
	o := &resource.Object{ID: a.text("id"), Name: a.text("name"), Spec: spec}
	readGlobalMeta(s, a, "Flavor", o)
	if attribute[bool](a, "OS-FLV-DISABLED:disabled") { // only admins are shown such a one
		o.Status = flavorDisabled
	}
	if a["extra_specs"] == nil && !o.Foreign && o.Marker != nil { // an older cloud gives them flavor by flavor
		a = nil
		if err := s.Do(ctx, novaRequest(http.MethodGet, flavorPath(o.ID)+"/os-extra_specs", nil), &a); err != nil {
			return nil, err
		}
	}
	spec.ExtraSpecs = textEntries(attribute[attributes](a, "extra_specs"), anyKeyBut())
	return o, nil
}

func (d flavorDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := listIdentified(ctx, s, client.Request{Service: client.Compute, Path: "flavors/detail", Query: globalQuery(s), Prefer: flavorExtraSpecs}, "flavors")
	objects := make([]*resource.Object, len(entries))
	for i := 0; err == nil && i < len(entries); i++ {
		objects[i], err = d.object(ctx, s, entries[i])
	}
	return objects, err
}

func (d flavorDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	a, err := single(ctx, s, client.Request{Service: client.Compute, Method: http.MethodGet, Path: flavorPath(id), Prefer: flavorExtraSpecs}, "flavor")
	if err != nil {
		return nil, err
	}
	return d.object(ctx, s, a)
}

func (flavorDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	flavor := body(w)
	flavor["disk"], w.Marker = w.Spec.(*Flavor).Disk, stampedWith(w.Marker, s.ProjectID)
	writeMeta(w, flavor)
	r := novaRequest(http.MethodPost, "flavors", map[string]any{"flavor": flavor})
	r.Version = flavorDescriptions
	a, err := single(ctx, s, r, "flavor")
	return justCreated(a, w, err)
}

func (flavorDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	want, path := w.Spec.(*Flavor), flavorPath(w.Object.ID)
	err := diffEntries(w.Object.Spec.(*Flavor).ExtraSpecs, want.ExtraSpecs).send(ctx, s, client.Compute, path+"/os-extra_specs", "extra_specs")
	if err != nil || !w.Remarks() && !changes(w, "description") {
		return nil, err
	}
	description := resource.Mark(want.Description, stampedWith(w.Marker, s.ProjectID))
	r := novaRequest(http.MethodPut, path, map[string]any{"flavor": map[string]string{"description": description}})
	r.Version = flavorDescriptions
	return nil, s.Do(ctx, r, nil)
}

func (flavorDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, novaRequest(http.MethodDelete, flavorPath(o.ID), nil), nil)
}
