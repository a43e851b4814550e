package designate

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// allRecords are the project's in every zone. They are written through the collection of their zone.
func allRecords() rest.Collection[DNSRecord] {
	return rest.Collection[DNSRecord]{
		Service: service(), Path: "recordsets", Many: "recordsets", Query: largestPages, States: states(),
		Read: func(a rest.Attributes, r *DNSRecord, o *resource.Object) {
			o.Name = Absolute(o.Name)
			r.Zone.ID = a.Text("zone_id")
			r.zoneName = Absolute(a.Text("zone_name"))
			r.Name = new(shortName(o.Name, r.zoneName))
			slices.Sort(r.Records) // they come in any order
		},
		Write: func(w resource.Write, r *DNSRecord, body map[string]any) {
			if w.Object == nil || w.Changes("records") {
				body["records"] = r.sentValues()
			}
		},
	}
}

func recordsOf(zoneID string) rest.Collection[DNSRecord] {
	c := allRecords()
	c.Path = zones().At(zoneID) + "/recordsets"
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

// withoutZonesOwn leaves out the SOA and NS records that come and go with a zone.
func withoutZonesOwn(records []*resource.Object) []*resource.Object {
	return slices.DeleteFunc(records, func(o *resource.Object) bool {
		r := o.Spec.(*DNSRecord)
		return r.Type == "SOA" || r.Type == "NS" && *r.Name == apex
	})
}

func listRecords(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	records, err := allRecords().List(ctx, s)
	return withoutZonesOwn(records), err
}

// getRecord reads a record whose zone is not known. Designate answers with a redirect to it, which is not followed if it names
// a host behind the proxy. The record exists then, and the listing has it.
func getRecord(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	o, err := allRecords().Get(ctx, s, id)
	if client.Status(err) != http.StatusMovedPermanently {
		return o, err
	}
	records, err := allRecords().List(ctx, s)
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
		entry, err := zones().Entry(ctx, s, r.Zone.ID)
		if err != nil {
			return nil, err
		}
		zone = &DNSZone{spelling: entry.Text("name")}
	}
	zoneName := Absolute(zone.spelling)
	c := recordsOf(r.Zone.ID)
	body := c.Body(s, w)
	body["name"] = strings.TrimSuffix(fullName(*r.Name, zoneName), zoneName) + zone.spelling
	return c.Post(ctx, s, w, body)
}

func updateRecord(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	return recordsOf(w.Object.Spec.(*DNSRecord).Zone.ID).Update(ctx, s, w)
}

func deleteRecord(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return recordsOf(o.Spec.(*DNSRecord).Zone.ID).Delete(ctx, s, o)
}
