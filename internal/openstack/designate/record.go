package designate

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// DNSRecord is the spec of what Designate calls a record set: all the values of one name and type.
type DNSRecord struct {
	resource.InProject
	Zone        resource.Ref `json:"zone" ref:"DNSZone" spec:"required,immutable" doc:"The zone that it is in."`
	Name        *string      `json:"name" spec:"required,immutable" doc:"Its name: relative to the zone, \"@\" for the zone's own, or whole with a final dot. The first part may be \"*\"."`
	Type        string       `json:"type" api:"type" spec:"required,immutable" enum:"A,AAAA,CAA,CERT,CNAME,MX,NAPTR,NS,PTR,SPF,SRV,SSHFP,TXT" doc:"Its type."`
	Records     []string     `json:"records" api:"records" spec:"required,set" doc:"Its values, as in a zone file. Write a TXT value as one plain text of any length."`
	TTL         *int         `json:"ttl" api:"ttl" spec:"always" min:"0" max:"2147483647" doc:"For how many seconds it may be cached. Left out, the zone's ttl counts."`
	Description string       `json:"description" spec:"always" format:"description" max:"160" doc:"Free text. It shares 160 characters with the ownership marker."`

	// These are read of a record that Neutron publishes. They count as parts, so that the record goes with them and is not their user.
	Port       *resource.Ref `json:"port" ref:"Port,dies" spec:"parts,internal" doc:"The port whose name it is."`
	FloatingIP *resource.Ref `json:"floatingIP" ref:"FloatingIP,dies" spec:"parts,internal" doc:"The floating IP whose address it has."`

	// zoneName is that of an observed record's zone.
	zoneName string
}

// RecordKind defines DNSRecord.
func RecordKind() rest.Kind {
	return rest.Define(service().Type, resource.Def[*DNSRecord]{
		Doc:      "All the values of one name and type in a DNS zone, which Designate calls a record set.",
		OnDemand: true, Contained: true, ListedWith: "DNSZone",
		Duration:   3 * time.Second,
		Attributes: recordAttributes(),
		Namesake:   (*DNSRecord).namesake,
		Links:      (*DNSRecord).links,
		Derive:     (*DNSRecord).derive,
		Preflight:  (*DNSRecord).preflight,
		Summary:    (*DNSRecord).summary,
		Export:     (*DNSRecord).export,
	}, rest.Driver{List: listRecords, Poll: pollRecords, Get: getRecord, Create: createRecord, Update: updateRecord, Delete: deleteRecord})
}

func recordAttributes() []resource.Attribute {
	read := func(suffix string) func(resource.Subject) (any, error) {
		return func(of resource.Subject) (any, error) {
			r := of.Object.Spec.(*DNSRecord)
			if r.zone() == "" {
				return nil, nil
			}
			return strings.TrimSuffix(fullName(*r.Name, r.zone()), ".") + suffix, nil
		}
	}
	fields := []string{"zone", "name"}
	return []resource.Attribute{
		{Name: "fqdn", Doc: "Its whole name, with the final dot.", Example: "www.example.org.", Fields: fields, Read: read(".")},
		{Name: "host", Doc: "Its whole name without the final dot, as in a URL.", Example: "www.example.org", Fields: fields, Read: read("")},
	}
}

var _ resource.Normalizer = (*DNSRecord)(nil)
var _ resource.Validator = (*DNSRecord)(nil)

// Normalize implements resource.Normalizer. It leaves a value that is not valid as it is.
func (r *DNSRecord) Normalize() {
	if r.Name != nil {
		r.Name = new(strings.ToLower(*r.Name))
	}
	if r.Zone.Existing != nil {
		filter := *r.Zone.Existing // copies of a spec share their filters
		for _, name := range []*string{&filter.NameOrID, &filter.Name} {
			if strings.Contains(*name, ".") { // no ID has one
				*name = Absolute(*name)
			}
		}
		r.Zone.Existing = &filter
	}
	for i, value := range r.Records {
		if canonical, err := canonicalValue(r.Type, value); err == nil && !resource.IsPlaceholder(value) {
			r.Records[i] = canonical
		}
	}
	r.Records = resource.WithoutRepeats(r.Records)
}

// Validate implements resource.Validator.
func (r *DNSRecord) Validate(errs *resource.FieldErrors) {
	if err := r.checkName(); err != nil {
		errs.Add("name", "name: %v", err)
	}
	for i, value := range r.Records {
		if _, err := canonicalValue(r.Type, value); err != nil && !resource.IsPlaceholder(value) {
			errs.Add(resource.EntryPath("records", i), "records: %.80q cannot be of the type %s: %v", value, r.Type, err)
		}
	}
	if r.Type == "CNAME" && len(r.Records) > 1 {
		errs.Add("records", "records: a CNAME record has one value, and this has %d; keep one", len(r.Records))
	}
}

// checkName returns what is wrong with the record's name, as far as that shows without its zone.
func (r *DNSRecord) checkName() error {
	name := *r.Name
	parts := strings.Split(name, ".")
	switch {
	case name == apex && r.Type == "CNAME":
		return errors.New("a zone's own name cannot have a CNAME record; give it A or AAAA records")
	case name == apex && r.Type == "NS":
		return errors.New("a zone's own NS record is kept by Designate; remove the manifest")
	case r.Type == "SRV" && (len(parts) < 2 || !strings.HasPrefix(parts[0], "_") || !strings.HasPrefix(parts[1], "_")):
		return fmt.Errorf("%q cannot be an SRV record's: begin it with a service and a protocol, as in _sip._tcp", name)
	case r.Type == "NS" && parts[0] == "*":
		return errors.New("an NS record cannot be a wildcard; write the name that it delegates")
	case name == apex, name == "*":
		return nil
	}
	if err := checkName(strings.TrimPrefix(name, "*.")); err != nil {
		return fmt.Errorf("%q cannot be a record's: %w", name, err)
	}
	return nil
}

// zone returns the name of the record's zone, or "" while that is not known.
func (r *DNSRecord) zone() string {
	if zone := resource.SpecOf[DNSZone](&r.Zone); zone != nil {
		return *zone.Name
	}
	return r.zoneName
}

func (r *DNSRecord) isPublished() bool { return r.Port != nil || r.FloatingIP != nil }

// derive writes the name as that of an observed record is written.
func (r *DNSRecord) derive() error {
	if zone := r.zone(); zone != "" {
		r.Name = new(shortName(*r.Name, zone))
	}
	return nil
}

func (r *DNSRecord) preflight(change resource.Change[*DNSRecord], view resource.View) error {
	if r.zone() == "" {
		return nil
	}
	full := fullName(*r.Name, r.zone())
	if err := checkChildZones(full, r.zone(), view); err != nil {
		return err
	}
	zone := resource.SpecOf[DNSZone](&r.Zone)
	if zone == nil || !change.New {
		return nil
	}
	if err := r.checkProject(change, view); err != nil {
		return err
	}
	switch {
	case zone.secondary:
		return fmt.Errorf("zone %s takes no records: %w", *zone.Name, errSecondary)
	case !isWithin(full, *zone.Name):
		return fmt.Errorf("the name %s is not in the zone %s; for a name that is relative to the zone, leave out the final dot", full, *zone.Name)
	case len(full) > maxName:
		return fmt.Errorf("with its zone's, the name has over %d characters; shorten it", maxName-1)
	}
	return (&DNSRecord{Name: new(shortName(full, *zone.Name)), Type: r.Type}).checkName()
}

// namesake goes by the zone's name and not by its object, so that a zone and its records are adopted in one step.
func (r *DNSRecord) namesake(view resource.View) func(*resource.Object) bool {
	zone := ""
	if o, _ := view.Target("DNSZone", &r.Zone); o != nil {
		zone = o.Name
	}
	for _, desired := range view.Resources("DNSZone") {
		if desired.Key == r.Zone.Key {
			zone = *desired.Spec.(*DNSZone).Name
		}
	}
	name := fullName(*r.Name, zone)
	return func(o *resource.Object) bool {
		have := o.Spec.(*DNSRecord)
		return o.Name == name && have.Type == r.Type && have.zoneName == zone && !have.isPublished()
	}
}

// links claims the name for the record's type. A CNAME claims it for every type, so the record that gives way to one, or
// that it gives way to, is deleted first.
func (r *DNSRecord) links(desired *resource.Index) []resource.Link {
	name := *r.Name
	if zone := resource.DesiredSpec[DNSZone](desired, r.Zone.Key); zone != nil {
		name = shortName(name, *zone.Name)
	}
	claim := func(recordType string) resource.Link {
		return resource.Holds("DNS name", r.Zone, resource.Literal(name), resource.Literal(recordType)).At("name", 0)
	}
	links := append(r.nameLinks(desired), resource.Fills("", r.Zone))
	if r.Type != "CNAME" {
		return append(links, claim(r.Type).Unique(fmt.Sprintf("the name %q, for this type or for a CNAME,", name)))
	}
	for _, other := range recordTypes() {
		links = append(links, claim(other).Unique(fmt.Sprintf("the name %q, which a CNAME shares with no other record,", name)))
	}
	return links
}

func recordTypes() []string {
	fields := resource.FieldsOf(reflect.TypeFor[DNSRecord]())
	return fields[slices.IndexFunc(fields, func(f *resource.Field) bool { return f.Name == "type" })].Enum
}

func (r *DNSRecord) summary() string {
	name := *r.Name
	if r.zone() != "" {
		name = fullName(name, r.zone())
	}
	values := []rune(resource.Readable(strings.Join(r.Records, ", ")))
	const most = 60 // a key in a TXT record fills several lines
	if len(values) > most {
		values = append(values[:most], '…')
	}
	return fmt.Sprintf("%s %s %s", name, r.Type, string(values))
}

// export drops the records that a service keeps by itself. The PTR record of a floating IP is in a zone that the project cannot see.
func (r *DNSRecord) export(d resource.Drafts, o *resource.Object) error {
	if zone := resource.ObservedOf[DNSZone](d, &r.Zone); zone == nil || zone.secondary || r.isPublished() {
		d.Drop(o)
	}
	return nil
}
