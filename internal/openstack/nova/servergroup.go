package nova

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ServerGroup is the spec of a Nova server group.
type ServerGroup struct {
	Name             *string `json:"name" spec:"fixed,printable" min:"1" max:"255" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Policy           string  `json:"policy" spec:"required,immutable" enum:"affinity,anti-affinity,soft-affinity,soft-anti-affinity" doc:"Whether its servers share a host or avoid each other's. A soft policy gives way when no host fits."`
	MaxServerPerHost int     `json:"maxServerPerHost" spec:"immutable" min:"1" doc:"With anti-affinity, how many of its servers one host may run. Nova's default is 1."`
}

// ServerGroupKind defines ServerGroup.
func ServerGroupKind() rest.Kind {
	return serverGroups().Define(resource.Def[*ServerGroup]{
		Doc: "A rule for placing servers. It cannot carry a marker, so only the state file says that it is ours: " +
			"one that was there before, with the same name and policy, is used and never deleted.",
		Ownership: resource.Recorded, OnDemand: true, Contained: true,
		Duration: time.Second,
		Quota:    resource.CountsAs[ServerGroup]("server_groups"),
		Summary:  func(g *ServerGroup) string { return g.Policy },
	}, rest.Driver{List: listServerGroupObjects, Create: createServerGroup})
}

var _ resource.Validator = (*ServerGroup)(nil)

// Validate implements resource.Validator.
func (g *ServerGroup) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, g.Name)
	rest.ValidateOneLine(errs, "name", g.Name)
	if g.MaxServerPerHost != 0 && g.Policy != "anti-affinity" {
		errs.Add("maxServerPerHost", "maxServerPerHost needs the policy anti-affinity")
	}
}

// serverGroupRules is the microversion in which a group has one policy, and rules.
const serverGroupRules = "2.64"

func serverGroups() rest.Collection[ServerGroup] {
	return rest.Collection[ServerGroup]{Service: service(), Path: "os-server-groups", One: "server_group", Prefer: serverGroupRules, Read: readServerGroup}
}

func readServerGroup(a rest.Attributes, spec *ServerGroup, o *resource.Object) {
	spec.Name, spec.Policy = new(o.Name), a.Text("policy")
	if older := rest.Get[[]string](a, "policies"); len(older) > 0 {
		spec.Policy = cmp.Or(spec.Policy, older[0])
	}
	rules := rest.Get[rest.Attributes](a, "rules")
	quoted, _ := strconv.Atoi(rules.Text("max_server_per_host")) // Nova keeps a number that was sent as a text
	spec.MaxServerPerHost = cmp.Or(rest.Get[int](rules, "max_server_per_host"), quoted)
	o.Outputs = resource.Values{"members": slices.Sorted(slices.Values(rest.Get[[]string](a, "members")))}
}

// listServerGroups reads on until a page is short, since Nova cuts this listing without a link to the rest.
func listServerGroups(ctx context.Context, s *rest.Session) (groups []rest.Attributes, err error) {
	var offset url.Values
	for full := 0; ; {
		page, err := serverGroups().Entries(ctx, s, offset)
		if err != nil {
			return nil, err
		}
		known := len(groups)
		for _, a := range page {
			if !slices.ContainsFunc(groups[:known], func(b rest.Attributes) bool { return string(a["id"]) == string(b["id"]) }) {
				groups = append(groups, a)
			}
		}
		full = max(full, len(page))
		if len(groups) == known || len(page) < full {
			return groups, nil
		}
		offset = url.Values{"offset": {strconv.Itoa(len(groups))}}
	}
}

func listServerGroupObjects(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	groups, err := listServerGroups(ctx, s)
	if err != nil {
		return nil, err
	}
	return serverGroups().Objects(ctx, s, groups...)
}

func createServerGroup(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	g := w.Spec.(*ServerGroup)
	group := map[string]any{"name": g.Name}
	r := request(http.MethodPost, "os-server-groups", map[string]any{"server_group": group})
	if g.MaxServerPerHost == 0 {
		group["policies"], r.Version = []string{g.Policy}, "2.15" // the first with soft policies
	} else {
		group["policy"], group["rules"], r.Version = g.Policy, map[string]int{"max_server_per_host": g.MaxServerPerHost}, serverGroupRules
	}
	return serverGroups().Call(ctx, s, r)
}
