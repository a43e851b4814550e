package designate

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// allRecords are the project's in every zone. They are written through the collection of their zone.
func allRecords() rest.Collection[DNSRecord] {
	return rest.Collection[DNSRecord]{
		Service: service(), Path: "recordsets", Many: "recordsets", Query: largestPages, ListFor: listFor, States: states(),
		Read: func(a rest.Attributes, r *DNSRecord, o *resource.Object) {
			o.Name = Absolute(o.Name)
			r.Zone.ID = a.Text("zone_id")
			r.zoneName = Absolute(a.Text("zone_name"))
			r.Name = new(shortName(o.Name, r.zoneName))
			slices.Sort(r.Records) // they come in any order
		},
		Write: func(w resource.Write, r *DNSRecord, body map[string]any) {
			delete(body, "project_id") // a header says that
			if w.Object == nil || w.Changes("records") {
				body["records"] = r.sentValues()
			}
		},
	}
}

func recordsOf(zoneID string) rest.Collection[DNSRecord] {
	c := allRecords()
	c.Path, c.ListFor = zones().At(zoneID)+"/recordsets", nil
	return c
}

func (r *DNSRecord) sentValues() []string {
	values := make([]string, len(r.Records))
	for i, value := range r.Records {
		values[i] = value
		if isText(r.Type) {
			values[i] = quoteText(value)
		}
	}
	return values
}

// readRecords lists a collection, but for the SOA and NS records that come and go with a zone. It asks for no count, which is
// slow, and is off whenever someone adds a record meanwhile.
func readRecords(ctx context.Context, s *rest.Session, c rest.Collection[DNSRecord]) ([]*resource.Object, error) {
	header := map[string]string{"OpenStack-DNS-Hide-Counts": "true"}
	maps.Copy(header, c.Header)
	c.Header = header
	records, err := c.List(ctx, s)
	return slices.DeleteFunc(records, func(o *resource.Object) bool {
		r := o.Spec.(*DNSRecord)
		return r.Type == "SOA" || r.Type == "NS" && *r.Name == apex
	}), err
}

func pollRecords(ctx context.Context, s *rest.Session, _ []string) ([]*resource.Object, error) {
	return readRecords(ctx, s, allRecords())
}

// listRecords also finds the records that Neutron has published. Nothing marks those, so they are known by name and address.
func listRecords(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	records, err := readRecords(ctx, s, allRecords())
	if err != nil || !slices.ContainsFunc(records, mayBePublished) {
		return records, err
	}
	published, err := neutron.Publications(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, o := range records {
		r := o.Spec.(*DNSRecord)
		for _, p := range published[o.Name] {
			if mayBePublished(o) && slices.Contains(p.Addresses, r.Records[0]) {
				r.Port, r.FloatingIP = p.Port, p.FloatingIP
				o.Purpose = resource.Purpose{Name: "the record that Neutron publishes as " + o.Name, Advice: "choose another name"}
			}
		}
	}
	return records, nil
}

func mayBePublished(o *resource.Object) bool {
	r := o.Spec.(*DNSRecord)
	return o.Marker == nil && r.Description == "" && (r.Type == "A" || r.Type == "AAAA") && len(r.Records) > 0
}

// getRecord reads a record whose zone is not known. Designate answers with a redirect to it, which is not followed if it names
// a host behind the proxy. The record exists then, and the listing has it.
func getRecord(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	o, err := anywhere(allRecords(), s).Get(ctx, s, id)
	if client.Status(err) != http.StatusMovedPermanently {
		return o, err
	}
	records, err := readRecords(ctx, s, allRecords())
	o = rest.WithID(records, id)
	if err == nil && o == nil {
		return nil, resource.Errorf(resource.Transient, "Designate has the record %s, and its listing lacks it", id)
	}
	return o, err
}

func createRecord(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	r := w.Spec.(*DNSRecord)
	zone := resource.SpecOf[DNSZone](&r.Zone)
	if zone == nil || zone.spelling == "" { // a record that is put back knows only the ID
		entry, err := inProjectOf(zones(), r).Entry(ctx, s, r.Zone.ID)
		if err != nil {
			return nil, err
		}
		zone = &DNSZone{spelling: entry.Text("name")}
	}
	zoneName := Absolute(zone.spelling)
	c := inProjectOf(recordsOf(r.Zone.ID), r)
	body := c.Body(s, w)
	body["name"] = strings.TrimSuffix(fullName(*r.Name, zoneName), zoneName) + zone.spelling
	return c.Post(ctx, s, w, body)
}

func updateRecord(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	return inProjectOf(recordsOf(w.Object.Spec.(*DNSRecord).Zone.ID), w.Object.Spec).Update(ctx, s, w)
}

func deleteRecord(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return inProjectOf(recordsOf(o.Spec.(*DNSRecord).Zone.ID), o.Spec).Delete(ctx, s, o)
}
