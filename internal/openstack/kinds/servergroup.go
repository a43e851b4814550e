package kinds

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// ServerGroup is the spec of a Nova server group.
type ServerGroup struct {
	Name             *string `json:"name" spec:"fixed,printable" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Policy           string  `json:"policy" spec:"required,immutable" enum:"affinity,anti-affinity,soft-affinity,soft-anti-affinity" doc:"Whether its servers share a host or avoid each other's. A soft policy gives way when no host fits."`
	MaxServerPerHost int     `json:"maxServerPerHost" spec:"immutable" min:"1" doc:"With anti-affinity, how many of its servers one host may run. Nova's default is 1."`
}

func serverGroupKind() kind {
	return kind{resource.Kind{
		Name: "ServerGroup", Spec: reflect.TypeFor[ServerGroup](), Service: string(client.Compute), Duration: time.Second,
		Ownership: resource.Recorded, OnDemand: true, Contained: true,
		Doc: "A rule for placing servers. It cannot carry a marker, so only the state file says that it is ours: " +
			"one that was there before, with the same name and policy, is used and never deleted.",
	}, serverGroupDriver{}}
}

// Validate implements resource.Validator.
func (g *ServerGroup) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, g.Name)
	validateOneLine(errs, "name", g.Name)
	if g.MaxServerPerHost != 0 && g.Policy != "anti-affinity" {
		errs.Add("maxServerPerHost", "maxServerPerHost needs the policy anti-affinity")
	}
}

// Cost implements resource.Coster.
func (*ServerGroup) Cost() map[string]int { return map[string]int{"server_groups": 1} }

// Summary implements resource.Summarizer.
func (g *ServerGroup) Summary() string { return g.Policy }

type serverGroupDriver struct{ neverUpdated }

// serverGroupRules is the microversion in which a group has one policy, and rules.
const serverGroupRules = "2.64"

func serverGroupObject(s *session, a attributes) *resource.Object {
	spec := &ServerGroup{Name: new(a.text("name")), Policy: a.text("policy")}
	if older := attribute[[]string](a, "policies"); len(older) > 0 {
		spec.Policy = cmp.Or(spec.Policy, older[0])
	}
	rules := attribute[attributes](a, "rules")
	quoted, _ := strconv.Atoi(rules.text("max_server_per_host")) // Nova keeps a number that was sent as a text
	spec.MaxServerPerHost = cmp.Or(attribute[int](rules, "max_server_per_host"), quoted)
	return &resource.Object{
		ID: a.text("id"), Name: *spec.Name, Spec: spec, Foreign: isOthers(s, a.text("project_id")),
		Facts: map[string]any{"members": slices.Sorted(slices.Values(attribute[[]string](a, "members")))},
	}
}

// listServerGroups reads on until a page is short, since Nova cuts this listing without a link to the rest.
func listServerGroups(ctx context.Context, s *session) (groups []attributes, err error) {
	r := client.Request{Service: client.Compute, Path: "os-server-groups", Prefer: serverGroupRules}
	for full := 0; ; r.Query = (url.Values{"offset": {strconv.Itoa(len(groups))}}) {
		page, err := listIdentified(ctx, s, r, "server_groups")
		if err != nil {
			return nil, err
		}
		known := len(groups)
		for _, a := range page {
			if !slices.ContainsFunc(groups[:known], func(b attributes) bool { return string(a["id"]) == string(b["id"]) }) {
				groups = append(groups, a)
			}
		}
		if full = max(full, len(page)); len(groups) == known || len(page) < full {
			return groups, nil
		}
	}
}

func (serverGroupDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	groups, err := listServerGroups(ctx, s)
	return eachObject(s, groups, serverGroupObject), err
}

func (serverGroupDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	r := novaRequest(http.MethodGet, "os-server-groups/"+url.PathEscape(id), nil)
	r.Prefer = serverGroupRules
	return oneObject(ctx, s, r, "server_group", serverGroupObject)
}

func (serverGroupDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	g := w.Spec.(*ServerGroup)
	group := map[string]any{"name": g.Name}
	r := novaRequest(http.MethodPost, "os-server-groups", map[string]any{"server_group": group})
	if g.MaxServerPerHost == 0 {
		group["policies"], r.Version = []string{g.Policy}, "2.15" // the first with soft policies
	} else {
		group["policy"], group["rules"], r.Version = g.Policy, map[string]int{"max_server_per_host": g.MaxServerPerHost}, serverGroupRules
	}
	return oneObject(ctx, s, r, "server_group", serverGroupObject)
}

func (serverGroupDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, novaRequest(http.MethodDelete, "os-server-groups/"+url.PathEscape(o.ID), nil), nil)
}
