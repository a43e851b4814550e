package keystone

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Endpoint is the spec of an address in Keystone's catalog. It has no name: its object is called by its URL.
type Endpoint struct {
	// Keystone defines no description for an endpoint, but keeps any attribute that it is given.
	Description string       `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Service     resource.Ref `json:"service" api:"service_id" ref:"Service" spec:"required,immutable" doc:"The service that answers there."`
	Interface   string       `json:"interface" api:"interface" spec:"required" enum:"public,internal,admin" doc:"Which clients it is for."`
	URL         string       `json:"url" api:"url" spec:"required" max:"225" doc:"The address, in which Keystone fills in %(project_id)s for each token."`
	Region      string       `json:"region" api:"region_id" spec:"always" max:"255" doc:"The ID of a region that Keystone has. Default: none."`
	Enabled     *bool        `json:"enabled" api:"enabled" spec:"revocable" usual:"true" emptied:"write false, or true to have it in the catalog" doc:"Whether it is in the catalog. Keystone's default is true."`
}

// EndpointKind defines Endpoint.
func EndpointKind() rest.Kind {
	return endpoints().Define(resource.Def[*Endpoint]{
		Doc:      "An address of a service in the cloud's catalog. Only admins can see or make one.",
		OnDemand: true, CloudWide: true, Contained: true,
		Duration:  time.Second,
		Preflight: (*Endpoint).preflight,
		Summary:   func(e *Endpoint) string { return e.Interface + " " + e.URL },
	}, rest.Driver{List: listEndpoints, Update: patch(endpoints())})
}

var _ resource.Validator = (*Endpoint)(nil)

var (
	urlWithScheme = regexp.MustCompile(`^[A-Za-z0-9+.-]+:\S+$`)
	substitution  = regexp.MustCompile(`[%$]\((project_id|tenant_id|user_id|compute_host|public_endpoint)\)s|%%`)
)

// Validate implements resource.Validator. A URL that Keystone cannot fill in can spoil the catalog of every token.
func (e *Endpoint) Validate(errs *resource.FieldErrors) {
	switch plain := substitution.ReplaceAllString(e.URL, ""); {
	case e.URL == "" || resource.IsPlaceholder(e.URL):
	case !urlWithScheme.MatchString(e.URL):
		errs.Add("url", "url %q is not an address; write it as https://api.example.org/v1", e.URL)
	case strings.Contains(plain, "%") || strings.Contains(plain, "$("):
		errs.Add("url", "url %q has something that Keystone cannot fill in; write %%(project_id)s for the project, and %%%% for a percent sign", e.URL)
	}
}

func (e *Endpoint) preflight(change resource.Change[*Endpoint], view resource.View) error {
	if change.Object == nil {
		return e.checkNoTwin(view)
	}
	used := func(login resource.Project) bool {
		return change.Have.leadsTo(login.AuthURL) && !e.leadsTo(login.AuthURL)
	}
	if slices.ContainsFunc(view.Logins(), used) {
		return errors.New("osgitops logs in at this endpoint, and never disables or moves it; undo the change, or first change auth_url")
	}
	return nil
}

// checkNoTwin refuses to add an endpoint beside one that clients could not tell from it. Having no name, it has no namesake.
func (e *Endpoint) checkNoTwin(view resource.View) error {
	all, err := view.All("Endpoint")
	for _, o := range all {
		other := o.Spec.(*Endpoint)
		if o.Marker == nil && other.Service.ID == e.Service.ID && other.Interface == e.Interface && other.Region == e.Region {
			return fmt.Errorf("the service already has such an endpoint, at %s; take it over with policy.adopt: %s, or delete it", other.URL, o.ID)
		}
	}
	return err
}

// leadsTo reports whether the catalog has the endpoint as the Keystone at some address.
func (e *Endpoint) leadsTo(authURL string) bool {
	root := func(address string) string {
		return strings.TrimSuffix(strings.TrimRight(strings.ToLower(address), "/"), "/v3")
	}
	return !rest.IsOff(e.Enabled) && root(e.URL) == root(authURL)
}

func endpoints() rest.Collection[Endpoint] {
	return rest.Collection[Endpoint]{
		Service: service(), Path: "endpoints", One: "endpoint", Watch: watchEnabled(),
		ReadMore: func(_ context.Context, s *rest.Session, _ rest.Attributes, o *resource.Object) error {
			e := o.Spec.(*Endpoint)
			o.Name = e.URL
			if e.leadsTo(s.AuthURL) {
				o.Occupied = "osgitops logs in at this endpoint, " + neverDeleted
			}
			return nil
		},
		Write: func(_ resource.Write, _ *Endpoint, body map[string]any) {
			if body["region_id"] == "" {
				body["region_id"] = nil
			}
		},
	}
}

func listEndpoints(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if !s.Admin {
		return nil, errOnlyAdminsSee("endpoints")
	}
	return listWithNames(ctx, s, endpoints(), "service", services())
}
