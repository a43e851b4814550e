package quota

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// RegisteredLimit is the spec of a default that Keystone keeps for another service.
type RegisteredLimit struct {
	Name    *string `json:"name" spec:"immutable" min:"1" max:"255" doc:"The service's name for the resource, such as servers or class:VCPU. Default: metadata.name."`
	Service string  `json:"service" spec:"required,immutable,fromgit" max:"255" doc:"The service's type in the catalog, such as compute or image."`
	Limit   *int    `json:"limit" api:"default_limit" spec:"required" min:"-1" doc:"The limit of a project that has none of its own, or -1 for none."`
}

// RegisteredLimitKind defines RegisteredLimit.
func RegisteredLimitKind() rest.Kind {
	return registeredLimits().Define(resource.Def[*RegisteredLimit]{
		Doc: "A unified limit's default, in the region that osgitops is logged in to. Only admins can make one. " +
			"Keystone refuses to change or delete it while a project has its own value for it.",
		OnDemand: true, CloudWide: true, FixedMarker: true,
		Duration:  time.Second,
		Namesake:  (*RegisteredLimit).namesake,
		Links:     (*RegisteredLimit).links,
		Preflight: (*RegisteredLimit).preflight,
		Summary:   (*RegisteredLimit).summary,
	}, rest.Driver{List: listRegistered, Create: createRegistered, Update: updateRegistered, Delete: deleteRegistered})
}

func (l *RegisteredLimit) namesake(resource.View) func(*resource.Object) bool {
	return func(o *resource.Object) bool {
		return o.Name == *l.Name && o.Spec.(*RegisteredLimit).Service == l.Service
	}
}

func (l *RegisteredLimit) links(*resource.Index) []resource.Link {
	if l.Name == nil {
		return nil
	}
	return rest.HoldsName(new(unifiedName(l.Service, *l.Name)))
}

func (l *RegisteredLimit) preflight(_ resource.Change[*RegisteredLimit], view resource.View) error {
	if !view.Project().Admin {
		return errors.New("only an admin can register a limit, and these credentials lack the role admin")
	}
	return nil
}

func (l *RegisteredLimit) summary() string {
	return fmt.Sprintf("%s in %s, by default", resource.Show(l.Limit), l.Service)
}

func registeredLimits() rest.Collection[RegisteredLimit] {
	return rest.Collection[RegisteredLimit]{
		Service: rest.Service{
			Type: client.Identity, Marker: rest.InGlobalDescription(),
			Foreign: func(s *rest.Session, _ rest.Attributes) bool { return !s.Admin },
		},
		Path: "registered_limits", One: "registered_limit",
		ReadMore: func(ctx context.Context, s *rest.Session, a rest.Attributes, o *resource.Object) error {
			types, err := serviceTypes(ctx, s)
			o.Name = a.Text("resource_name")
			limit := o.Spec.(*RegisteredLimit)
			limit.Name, limit.Service = new(o.Name), types[a.Text("service_id")]
			return err
		},
	}
}

// listRegistered gives a member none, since only an admin can list the services that they are for.
func listRegistered(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if !s.Admin {
		return nil, nil
	}
	entries, err := registeredLimits().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	var inRegion []rest.Attributes
	for _, a := range entries {
		if a.Text("region_id") == s.Region {
			inRegion = append(inRegion, a)
		}
	}
	return registeredLimits().Objects(ctx, s, inRegion...)
}

func createRegistered(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	limit := w.Spec.(*RegisteredLimit)
	serviceID, err := serviceOfType(ctx, s, limit.Service)
	if err != nil {
		return nil, err
	}
	body := registeredLimits().Body(s, w)
	delete(body, "name")
	body["resource_name"], body["service_id"] = limit.Name, serviceID
	if s.Region != "" {
		body["region_id"] = s.Region
	}
	r := client.Request{Service: client.Identity, Method: http.MethodPost, Path: "registered_limits", AsSystem: true}
	r.Body = map[string]any{"registered_limits": []any{body}}
	var reply rest.Attributes
	err = s.Do(ctx, r, &reply)
	made := append(rest.Get[[]rest.Attributes](reply, "registered_limits"), nil)
	return rest.JustCreated(made[0], w, err)
}

// serviceOfType waits for a service that Keystone lacks, as a manifest may be about to make it.
func serviceOfType(ctx context.Context, s *rest.Session, serviceType string) (found string, err error) {
	types, err := serviceTypes(ctx, s)
	if err != nil {
		return "", err
	}
	for id, other := range types {
		if other == serviceType && found != "" {
			return "", fmt.Errorf("several services in Keystone have the type %q; delete those that are not in use", serviceType)
		}
		if other == serviceType {
			found = id
		}
	}
	if found == "" {
		return "", resource.Errorf(resource.Waiting, "Keystone has no service of the type %q; write its type, such as compute, and not its name", serviceType)
	}
	return found, nil
}

func updateRegistered(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if !w.Changes("limit") {
		return w.Object, nil
	}
	r := registeredLimits().Request(http.MethodPatch, registeredLimits().At(w.Object.ID), rest.Body(w))
	r.AsSystem = true
	o, err := registeredLimits().Call(ctx, s, r)
	return o, explainOverridden(err)
}

func deleteRegistered(ctx context.Context, s *rest.Session, o *resource.Object) error {
	r := registeredLimits().Request(http.MethodDelete, registeredLimits().At(o.ID), nil)
	r.AsSystem = true
	return explainOverridden(s.Do(ctx, r, nil))
}

// explainOverridden makes a wait of the refusal that ends with the last project's own limit.
func explainOverridden(err error) error {
	if client.Status(err) != http.StatusForbidden || !strings.Contains(err.Error(), "project limits associated") {
		return err
	}
	return resource.Errorf(resource.Waiting, "Keystone neither changes nor deletes a registered limit while a project has its own value for it; "+
		"take those out of quota.unified first")
}
