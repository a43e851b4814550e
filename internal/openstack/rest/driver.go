// Package rest drives OpenStack's REST APIs for the kinds in the service packages. Collection does for a kind all that is the
// same in every service, and a Driver holds the functions in which one kind differs.
//
// A driver may assume that a spec has passed resource.Check, and that the references in a write are filled in.
package rest

import (
	"context"
	"errors"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Kind is a definition with its driver. A virtual kind's driver is empty.
type Kind struct {
	*resource.Kind
	Driver Driver
}

// Driver does for one kind what resource.Cloud describes.
type Driver struct {
	// List returns every object or an error, in a number of requests that does not grow with the objects.
	List func(ctx context.Context, s *Session) ([]*resource.Object, error)
	Get  func(ctx context.Context, s *Session, id string) (*resource.Object, error)
	// Create makes one call, which carries the marker. The executor calls Update for whatever still differs afterwards.
	Create func(ctx context.Context, s *Session, w resource.Write) (*resource.Object, error)
	// Update may be left out if no field can change and there is no marker.
	Update func(ctx context.Context, s *Session, w resource.Write) (*resource.Object, error)
	Delete func(ctx context.Context, s *Session, o *resource.Object) error

	// The rest is optional.

	// CreateAll makes several objects of one batch in one call. A kind with Def.Batch needs it.
	CreateAll func(ctx context.Context, s *Session, writes []resource.Write) ([]*resource.Object, error)
	// Poll reads several objects more cheaply than List does. It may return others too.
	Poll func(ctx context.Context, s *Session, ids []string) ([]*resource.Object, error)
	// Find returns usable objects that List leaves out, as resource.Finder describes.
	Find func(ctx context.Context, s *Session, filters []*resource.Filter) ([]*resource.Object, error)
	// ListUnder returns the parts of the objects with these IDs, for a kind whose List is too costly for a pass. See ByParent.
	ListUnder func(ctx context.Context, s *Session, parents []string) ([]*resource.Object, error)
	// ReadCarryover and GrantCarryover carry what others gave an object over to its replacement. The entries are stored in the state
	// file, under keys such as "project/ID".
	ReadCarryover  func(ctx context.Context, s *Session, old resource.Write) (map[string]string, error)
	GrantCarryover func(ctx context.Context, s *Session, replacement *resource.Object, entries map[string]string) error
	// Contents reads what is in an object that has Encloses set. Delete must look again, with CheckEmpty.
	Contents func(ctx context.Context, s *Session, id string) resource.Contents
	// Choices are the lists that the kind's Preflight names in View.CheckChoice.
	Choices []ChoiceList
}

// Define returns a kind that has a driver of its own, because its objects are in no collection.
func Define[S any](service client.Service, def resource.Def[*S], d Driver) Kind {
	def.PartlyListed = d.Find != nil
	def.Regionless = service == client.Identity
	def.ListedByParent = d.ListUnder != nil
	k := resource.Define(def)
	k.Service = string(service)
	if d.Update == nil {
		d.Update = updateNothing
	}
	if k.Ownership == resource.ReadOnly {
		d.Create, d.Update = refuseWrite, refuseWrite
		d.Delete = func(context.Context, *Session, *resource.Object) error { return errReadOnly }
	}
	return Kind{k, d}
}

func updateNothing(_ context.Context, _ *Session, w resource.Write) (*resource.Object, error) {
	if len(w.Fields) > 0 {
		return nil, errors.New("OpenStack cannot change it in place")
	}
	return w.Object, nil
}

var errReadOnly = errors.New("objects of this kind are only read")

func refuseWrite(context.Context, *Session, resource.Write) (*resource.Object, error) {
	return nil, errReadOnly
}
