package designate

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ReverseRecordKind defines ReverseRecord. One does not die with its floating IP: Designate goes on serving it after the address
// has been released, and then lets nobody remove it.
func ReverseRecordKind() rest.Kind {
	return rest.Define(client.DNS, resource.Def[*neutron.ReverseRecord]{
		Doc:       "The PTR record of a floating IP.",
		Ownership: resource.Part, Internal: true, PartOf: "ptr",
		OnDemand: true, Contained: true,
		Duration: 3 * time.Second,
		Summary:  func(r *neutron.ReverseRecord) string { return "PTR record " + r.PTR },
		Export:   exportReverseRecord,
	}, rest.Driver{
		List: listReverseRecords, Get: getReverseRecord, Create: createReverseRecord, Update: updateReverseRecord, Delete: deleteReverseRecord,
	})
}

func exportReverseRecord(r *neutron.ReverseRecord, d resource.Drafts, _ *resource.Object) error {
	if address := resource.DraftOf[neutron.FloatingIP](d, r.FloatingIP); address != nil {
		address.PTR = r.PTR
	}
	return nil
}

// reverseRecords has an entry for each floating IP of the project, whose ID is "REGION:ID". It is INACTIVE until it has a name.
func reverseRecords() rest.Collection[neutron.ReverseRecord] {
	return rest.Collection[neutron.ReverseRecord]{
		Service: rest.Service{Type: client.DNS, Foreign: isForeign, Status: "status", Deleted: []string{"INACTIVE", "DELETED"}},
		Path:    "reverse/floatingips", Many: "floatingips", States: states(),
		Read: func(a rest.Attributes, r *neutron.ReverseRecord, _ *resource.Object) {
			r.FloatingIP.ID = floatingIPOf(a)
			r.PTR = a.Text("ptrdname")
		},
	}
}

func floatingIPOf(a rest.Attributes) string {
	_, id, _ := strings.Cut(a.Text("id"), ":")
	return id
}

// listReverseRecords spares a project without floating IPs the call, for which Designate asks Neutron in every region.
func listReverseRecords(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if has, err := neutron.HasFloatingIPs(ctx, s); !has {
		return nil, err
	}
	return reverseRecords().List(ctx, s)
}

func getReverseRecord(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	return reverseRecords().Get(ctx, s, id)
}

// createReverseRecord takes the ID from the listing, since only Designate knows which region it has the address in.
func createReverseRecord(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	r := w.Spec.(*neutron.ReverseRecord)
	entries, err := reverseRecords().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	for _, a := range entries {
		if floatingIPOf(a) == r.FloatingIP.ID {
			return setPTR(ctx, s, a.Text("id"), r.PTR)
		}
	}
	return nil, resource.Errorf(resource.Waiting, "Designate does not list the floating IP %s; if that lasts, remove ptr or ask the cloud's operator", r.FloatingIP)
}

func updateReverseRecord(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	return setPTR(ctx, s, w.Object.ID, w.Spec.(*neutron.ReverseRecord).PTR)
}

func setPTR(ctx context.Context, s *rest.Session, id, name string) (*resource.Object, error) {
	c := reverseRecords()
	return c.Call(ctx, s, c.Request(http.MethodPatch, c.At(id), map[string]any{"ptrdname": name}))
}

func deleteReverseRecord(ctx context.Context, s *rest.Session, o *resource.Object) error {
	c := reverseRecords()
	unset := func() error { return c.Send(ctx, s, http.MethodPatch, c.At(o.ID), map[string]any{"ptrdname": nil}) }
	err := unset()
	if !client.IsNotFound(err) {
		return err
	}
	// Designate shows a record by its address, and removes it by the floating IP that set it. That may have been an earlier one
	// with the same address, so the record is made this one's first.
	left, err := c.Get(ctx, s, o.ID)
	if left == nil {
		return err
	}
	if _, err := setPTR(ctx, s, o.ID, left.Spec.(*neutron.ReverseRecord).PTR); err != nil {
		return err
	}
	return unset()
}
