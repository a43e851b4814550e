package rest

import (
	"context"
	"net/http"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// ChoiceList is a listing of the values that a service takes for some field.
type ChoiceList struct {
	// Name is what messages call one value: "compute zone".
	Name    string
	Service client.Service
	// Key holds the entries in the reply to Path, and Attribute is the one that holds the value.
	Path, Key, Attribute string
	// Open, if set, reports whether an entry takes new objects now.
	Open func(Attributes) bool
	// Hidden, if set, tells a cloud whose policy empties the listing from one that has no values.
	Hidden func(ctx context.Context, s *Session) (bool, error)
	// Entries, if set, reads the entries of a list that is in no listing, in place of Path and Key.
	Entries func(ctx context.Context, s *Session) ([]Attributes, error)
}

// Zones returns the list of availability zones in the form that Nova and Cinder share.
func Zones(name string, service client.Service) ChoiceList {
	return ChoiceList{
		Name: name, Service: service, Path: "os-availability-zone", Key: "availabilityZoneInfo", Attribute: "zoneName",
		Open: func(a Attributes) bool { return Get[bool](Get[Attributes](a, "zoneState"), "available") },
	}
}

// Choices implements resource.Cloud.
func (c *Cloud) Choices(ctx context.Context, name string) resource.Choices {
	return c.choices[name].Read(ctx, c.session())
}

// Read asks the service for the list's values.
func (list ChoiceList) Read(ctx context.Context, s *Session) resource.Choices {
	entries, err := list.entries(ctx, s)
	refusals := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	hidden := IsUnavailable(err) || slices.Contains(refusals, client.Status(err))
	if err == nil && len(entries) == 0 && list.Hidden != nil {
		hidden, err = list.Hidden(ctx, s)
	}
	choices := resource.Choices{Open: map[string]bool{}, Hidden: hidden, Err: err}
	for _, a := range entries {
		choices.Open[a.Text(list.Attribute)] = list.Open == nil || list.Open(a)
	}
	return choices
}

func (list ChoiceList) entries(ctx context.Context, s *Session) ([]Attributes, error) {
	if list.Entries != nil {
		return list.Entries(ctx, s)
	}
	return s.Entries(ctx, client.Request{Service: list.Service, Path: list.Path}, list.Key)
}
