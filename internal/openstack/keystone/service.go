package keystone

import (
	"context"
	"errors"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Service is the spec of an entry in Keystone's catalog.
type Service struct {
	Name        *string `json:"name" min:"1" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string  `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Type        string  `json:"type" api:"type" spec:"required" max:"255" doc:"What clients look for, such as compute or object-store."`
	Enabled     *bool   `json:"enabled" api:"enabled" spec:"revocable" usual:"true" emptied:"write false, or true to have it in the catalog" doc:"Whether it is in the catalog, with its endpoints. Keystone's default is true."`
}

// ServiceKind defines Service.
func ServiceKind() rest.Kind {
	return services().Define(resource.Def[*Service]{
		Doc:      "A service in the cloud's catalog. Only admins can see or make one, and it is deleted only when it has no endpoints.",
		OnDemand: true, CloudWide: true, Contained: true,
		Duration:  time.Second,
		Preflight: (*Service).preflight,
		Summary:   func(s *Service) string { return s.Type },
	}, rest.Driver{List: listServices, Update: patch(services()), Delete: deleteService, Contents: serviceContents})
}

const identityType = "identity"

func (s *Service) preflight(change resource.Change[*Service], _ resource.View) error {
	inUse := change.Have != nil && change.Have.Type == identityType && !rest.IsOff(change.Have.Enabled)
	if inUse && (rest.IsOff(s.Enabled) || s.Type != identityType) {
		return errors.New("osgitops logs in to this service, and never disables it or changes its type; undo the change")
	}
	return nil
}

func services() rest.Collection[Service] {
	return rest.Collection[Service]{
		Service: service(), Path: "services", One: "service", Watch: watchEnabled(),
		Read: func(a rest.Attributes, s *Service, o *resource.Object) {
			readEnclosure(a, o)
			if s.Type == identityType && !rest.IsOff(s.Enabled) {
				o.Occupied = "osgitops logs in to this service, " + neverDeleted
			}
		},
	}
}

// neverDeleted ends the sentence that says why an entry of the catalog stays.
const neverDeleted = "and never deletes it; to let go of it, first apply its manifest with policy.onDelete: keep"

// listServices spares a member the request that Keystone would refuse.
func listServices(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if !s.Admin {
		return nil, errOnlyAdminsSee("services")
	}
	return services().List(ctx, s)
}

// serviceContents finds the endpoints that Keystone would delete along with a service.
func serviceContents(ctx context.Context, s *rest.Session, id string) resource.Contents {
	return search(ctx, s, id, []place{inKeystone("endpoint", "service_id", id)})
}

func deleteService(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if err := rest.CheckEmpty(serviceContents(ctx, s, o.ID)); err != nil {
		return err
	}
	return services().Delete(ctx, s, o)
}
