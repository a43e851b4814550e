package designate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// DNSZone is the spec of a Designate zone.
type DNSZone struct {
	resource.InProject
	Name        *string           `json:"name" spec:"required,immutable" doc:"Its domain, such as shop.example.org. Case and the final dot do not count."`
	Description string            `json:"description" spec:"always" format:"description" max:"160" doc:"Free text. It shares 160 characters with the ownership marker."`
	Email       string            `json:"email" api:"email" spec:"required" doc:"The address of those who look after it, for its SOA record."`
	TTL         *int              `json:"ttl" api:"ttl" min:"0" max:"2147483647" usual:"3600" doc:"For how many seconds its records may be cached, unless they say otherwise."`
	Attributes  map[string]string `json:"attributes" api:"attributes" spec:"immutable" doc:"Hints by which the cloud chooses a pool of name servers, such as pool_id."`

	// spelling is an observed zone's name in the case that Designate has. It refuses a record whose name ends in any other.
	spelling string
	// secondary says that an observed zone is a copy of one on other name servers.
	secondary bool
	// hides describes the records of the zones above that a desired zone takes the names of. noteHiddenRecords sets it.
	hides string
}

// ZoneKind defines DNSZone.
func ZoneKind() rest.Kind {
	return zones().Define(resource.Def[*DNSZone]{
		Doc:      "A domain that Designate serves. Records that others make in it stay, and keep it from being deleted.",
		Loss:     resource.Loss{Reason: "replacing a DNS zone gives up its name, and takes all its records out of service", Address: "name"},
		OnDemand: true, Contained: true,
		Duration: 3 * time.Second,
		Attributes: []resource.Attribute{{
			Name: "domain", Doc: "Its name without the final dot.", Example: "example.org", Fields: []string{"name"},
			Read: func(of resource.Subject) (any, error) {
				return resource.Stated(strings.TrimSuffix(*of.Object.Spec.(*DNSZone).Name, ".")), nil
			},
		}},
		Links:     (*DNSZone).links,
		Preflight: (*DNSZone).preflight,
		Summary:   func(z *DNSZone) string { return *z.Name },
		Export:    (*DNSZone).export,
		Warning:   (*DNSZone).warning,
		Prepare:   []func(*resource.Estate){noteHiddenRecords},
	}, rest.Driver{Get: getZone, Create: createZone, Update: updateZone, Delete: deleteZone})
}

var _ resource.Normalizer = (*DNSZone)(nil)
var _ resource.Validator = (*DNSZone)(nil)

// Normalize implements resource.Normalizer.
func (z *DNSZone) Normalize() {
	if z.Name != nil {
		z.Name = new(Absolute(*z.Name))
	}
}

// Validate implements resource.Validator.
func (z *DNSZone) Validate(errs *resource.FieldErrors) {
	if err := checkFullName(*z.Name); err != nil {
		errs.Add("name", "name: %q cannot be a zone's: %v", *z.Name, err)
	}
	// An SOA record holds the address as a name, with a dot in place of the @.
	if strings.Count(z.Email, "@") != 1 || strings.HasSuffix(z.Email, ".") || checkName(strings.ToLower(strings.Replace(z.Email, "@", ".", 1))) != nil {
		errs.Add("email", "email: %q is not an address that a zone can hold; use letters, digits, dots, dashes and underscores around one @", z.Email)
	}
}

// links keeps a zone from being deleted before those below it, as Designate does. It also puts the zone after the records that
// the zones above have at or under its name, since Designate takes none of those once it exists.
func (z *DNSZone) links(*resource.Index) []resource.Link {
	offer := neutron.OffersZone(*z.Name)
	links := []resource.Link{offer, resource.Holds("name", resource.Literal(*z.Name)).At("name", 0).Unique("the zone " + *z.Name)}
	links = append(links, resource.Follows(branch, resource.Literal(*z.Name)))
	for _, parent := range parentNames(*z.Name) {
		links = append(links, resource.Needs(offer.Name, resource.Literal(parent)))
	}
	return links
}

var errSecondary = errors.New("it is a secondary zone, whose content comes from other name servers")

func (z *DNSZone) preflight(change resource.Change[*DNSZone], _ resource.View) error {
	if change.Have != nil && change.Have.secondary {
		return fmt.Errorf("%w; remove the manifest", errSecondary)
	}
	return nil
}

func (z *DNSZone) export(resource.Drafts, *resource.Object) error {
	if z.secondary {
		return errSecondary
	}
	return nil
}

func zones() rest.Collection[DNSZone] {
	return rest.Collection[DNSZone]{
		Service: service(), Path: "zones", Many: "zones", Query: largestPages, ListFor: listFor, States: states(),
		Write: func(_ resource.Write, _ *DNSZone, body map[string]any) { delete(body, "project_id") }, // a header says that
		Read: func(a rest.Attributes, z *DNSZone, o *resource.Object) {
			z.spelling = o.Name
			z.secondary = a.Text("type") == "SECONDARY"
			o.Name = Absolute(o.Name)
			// A zone is pending whenever anyone has changed a record in it. It serves and takes writes all the while.
			if o.State == resource.Busy && a.Text("action") == "UPDATE" {
				o.State = resource.Ready
			}
		},
	}
}

func getZone(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	return anywhere(zones(), s).Get(ctx, s, id)
}

func createZone(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	return inProjectOf(zones(), w.Spec).Create(ctx, s, w)
}

func updateZone(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c := inProjectOf(zones(), w.Object.Spec)
	return c.Call(ctx, s, c.Request(http.MethodPatch, c.At(w.Object.ID), c.Body(s, w)))
}

// deleteZone looks into the zone once more, since Designate would take along whatever has been added after the plan was made.
// This listing also has the records that other projects have put there, which the plan's lacks.
func deleteZone(ctx context.Context, s *rest.Session, o *resource.Object) error {
	records, err := readRecords(ctx, s, inProjectOf(recordsOf(o.ID), o.Spec))
	if err != nil {
		return err
	}
	if len(records) > 0 {
		return resource.Errorf(resource.Waiting, "it still holds %s, which would go with it", describeRecords(records))
	}
	return inProjectOf(zones(), o.Spec).Delete(ctx, s, o)
}

func describeRecords(records []*resource.Object) string {
	const most = 5
	var names []string
	for _, o := range records[:min(len(records), most)] {
		names = append(names, fmt.Sprintf("the %s record %q", o.Spec.(*DNSRecord).Type, o.Name))
	}
	if len(records) > most {
		names = append(names, fmt.Sprintf("%d more", len(records)-most))
	}
	return strings.Join(names, ", ")
}
