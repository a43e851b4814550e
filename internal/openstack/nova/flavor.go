package nova

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Flavor is the spec of a Nova flavor.
type Flavor struct {
	Name        *string           `json:"name" spec:"fixed,printable" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Description string            `json:"description" spec:"always,printable" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	ID          string            `json:"id" api:"id" spec:"fromgit,immutable" max:"255" doc:"The ID to give it. By default Nova makes one up."`
	VCPUs       int               `json:"vcpus" api:"vcpus" spec:"required,immutable" min:"1" doc:"The number of virtual CPUs."`
	RAM         int               `json:"ram" api:"ram" spec:"required,immutable" min:"1" doc:"The memory, in MiB."`
	Disk        int               `json:"disk" api:"disk" spec:"immutable,always" min:"0" doc:"The root disk, in GiB. With 0, the default, servers must boot from a volume."`
	Swap        int               `json:"swap" api:"swap" spec:"immutable,always" min:"0" doc:"The swap disk, in MiB. Default: none."`
	Ephemeral   int               `json:"ephemeral" api:"OS-FLV-EXT-DATA:ephemeral" spec:"immutable,always" min:"0" doc:"The space for a server's localDisks, in GiB. Default: none."`
	IsPublic    *bool             `json:"isPublic" api:"os-flavor-access:is_public" spec:"immutable" emptied:"write false, or true to let every project use it" usual:"true" doc:"Whether every project may use it. Nova's default is true."`
	ExtraSpecs  map[string]string `json:"extraSpecs" spec:"additive" doc:"Settings for the scheduler and the hypervisor. Those that others add stay."`

	Projects []resource.Ref `json:"projects" ref:"Project" spec:"parts,set,revocable,maybenone" emptied:"list the projects, or write [] for none" doc:"The projects that may use it, if it is private. Any other is then drift."`
}

// FlavorKind defines Flavor.
func FlavorKind() rest.Kind {
	return flavors().Define(resource.Def[*Flavor]{
		Doc: "A size of server, for the whole cloud. Only admins can make one. Replacing it resizes the servers that name it. " +
			"The new one gets the project access and the extra specs that others gave the old one.",
		OnDemand: true, AdminOnly: true, Contained: true,
		Duration:  time.Second,
		Offered:   resource.AnyName,
		Parts:     (*Flavor).parts,
		Links:     (*Flavor).links,
		Preflight: (*Flavor).preflight,
		Summary:   (*Flavor).summary,
		Export:    (*Flavor).export,
	}, rest.Driver{Update: updateFlavor, ReadCarryover: readFlavorCarryover, GrantCarryover: grantFlavorCarryover})
}

var _ resource.Validator = (*Flavor)(nil)

// Validate implements resource.Validator.
func (f *Flavor) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, f.Name)
	rest.ValidateOneLine(errs, "name", f.Name)
	rest.ValidateOneLine(errs, "description", &f.Description)
	rest.ValidateEntries(errs, "extraSpecs", f.ExtraSpecs)
	rest.ValidateProjects(errs, f.Projects, f.IsPublic)
}

var flavorID = regexp.MustCompile(`^[A-Za-z0-9. _-]*$`)

func (f *Flavor) preflight(change resource.Change[*Flavor], _ resource.View) error {
	if change.New && (!flavorID.MatchString(f.ID) || f.ID != strings.TrimSpace(f.ID)) {
		return fmt.Errorf("id %q is not valid for a flavor: use letters, digits, inner spaces and ._-", f.ID)
	}
	return nil
}

func (f *Flavor) links(*resource.Index) []resource.Link {
	return append(rest.HoldsName(f.Name), resource.Holds("ID", resource.Literal(f.ID)))
}

func (f *Flavor) summary() string {
	return fmt.Sprintf("%d vCPU, %d MiB of memory, %d GiB of disk", f.VCPUs, f.RAM, f.Disk)
}

func (f *Flavor) export(resource.Drafts, *resource.Object) error {
	f.ID = ""
	return nil
}

const flavorDisabled = "disabled"

func flavors() rest.Collection[Flavor] {
	return rest.Collection[Flavor]{
		Service: service(), Path: "flavors", One: "flavor", Detail: true, Async: true, Query: rest.GlobalQuery, Marker: rest.InGlobalDescription(),
		Prefer:  "2.61", // with extra specs
		Version: "2.55", // with descriptions
		Read: func(a rest.Attributes, _ *Flavor, o *resource.Object) {
			if rest.Get[bool](a, "OS-FLV-DISABLED:disabled") { // only admins are shown such a one
				o.Status = flavorDisabled
			}
		},
		ReadMore: readExtraSpecs,
		Write: func(w resource.Write, f *Flavor, body map[string]any) {
			if w.Object == nil {
				body["disk"] = f.Disk
			}
		},
	}
}

func extraSpecsPath(id string) string { return flavors().At(id) + "/os-extra_specs" }

// readExtraSpecs asks for them if a flavor of ours lacks them, as on an older cloud.
func readExtraSpecs(ctx context.Context, s *rest.Session, a rest.Attributes, o *resource.Object) error {
	if a["extra_specs"] == nil && !o.Foreign && o.Marker != nil {
		a = nil
		if err := s.Do(ctx, request(http.MethodGet, extraSpecsPath(o.ID), nil), &a); err != nil {
			return err
		}
	}
	o.Spec.(*Flavor).ExtraSpecs = rest.TextEntries(rest.Get[rest.Attributes](a, "extra_specs"), rest.AnyKeyBut())
	return nil
}

func updateFlavor(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	extraSpecs := rest.DiffEntries(w.Object.Spec.(*Flavor).ExtraSpecs, w.Spec.(*Flavor).ExtraSpecs)
	if err := extraSpecs.Send(ctx, s, client.Compute, extraSpecsPath(w.Object.ID), "extra_specs"); err != nil {
		return nil, err
	}
	return flavors().Update(ctx, s, w)
}

const carryoverExtraSpec = "extraSpec/"

// readFlavorCarryover gives a flavor's extra specs and, if it is private, the projects that may use it.
func readFlavorCarryover(ctx context.Context, s *rest.Session, old resource.Write) (map[string]string, error) {
	entries := map[string]string{}
	for name, value := range old.Spec.(*Flavor).ExtraSpecs {
		entries[carryoverExtraSpec+name] = value
	}
	if !rest.IsOff(old.Object.Spec.(*Flavor).IsPublic) {
		return entries, nil
	}
	err := rest.ReadProjects(ctx, s, flavorAccessRequest(old.Object.ID), "flavor_access", "tenant_id", entries)
	return entries, err
}

// grantFlavorCarryover sets the extra specs first, so that no project starts a server without them.
func grantFlavorCarryover(ctx context.Context, s *rest.Session, replacement *resource.Object, entries map[string]string) error {
	flavor := replacement.Spec.(*Flavor)
	missing := rest.EntryChanges{Set: map[string]string{}}
	for _, name := range rest.NamesUnder(entries, carryoverExtraSpec) {
		_, has := flavor.ExtraSpecs[name]
		if !has {
			missing.Set[name] = entries[carryoverExtraSpec+name]
		}
	}
	err := missing.Send(ctx, s, client.Compute, extraSpecsPath(replacement.ID), "extra_specs")
	if err != nil || !rest.IsOff(flavor.IsPublic) {
		return err
	}
	for _, project := range rest.NamesUnder(entries, rest.CarryoverProject) {
		err = rest.SendGrant(ctx, s, flavorAction(replacement.ID, "addTenantAccess", project))
		// Nova goes on listing a project that was deleted, but gives it nothing new.
		gone := client.Status(err) == http.StatusBadRequest && strings.Contains(err.Error(), "is not a valid project")
		if err != nil && !gone {
			return err
		}
	}
	return nil
}
