package quota

import (
	"context"
	"net/http"
	"net/url"
	"reflect"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
)

// The specs of the parts, one kind for each service, so that a service that is down hides only its own limits.
type (
	// ComputeQuota is a project's limits in Nova.
	ComputeQuota struct{ Set }
	// NetworkQuota is a project's limits in Neutron.
	NetworkQuota struct{ Set }
	// VolumeQuota is a project's limits in Cinder.
	VolumeQuota struct{ Set }
	// LoadBalancerQuota is a project's limits in Octavia.
	LoadBalancerQuota struct{ Set }
	// DNSQuota is a project's limits in Designate.
	DNSQuota struct{ Set }
	// ShareQuota is a project's limits in Manila.
	ShareQuota struct{ Set }
)

// ComputeKind defines ComputeQuota.
func ComputeKind() rest.Kind { return define[ComputeQuota](nova()) }

// NetworkKind defines NetworkQuota.
func NetworkKind() rest.Kind { return define[NetworkQuota](neutron()) }

// VolumeKind defines VolumeQuota.
func VolumeKind() rest.Kind { return define[VolumeQuota](cinder()) }

// LoadBalancerKind defines LoadBalancerQuota.
func LoadBalancerKind() rest.Kind { return define[LoadBalancerQuota](octavia()) }

// DNSKind defines DNSQuota.
func DNSKind() rest.Kind { return define[DNSQuota](designate()) }

// ShareKind defines ShareQuota.
func ShareKind() rest.Kind { return define[ShareQuota](manila()) }

// service is how one API keeps limits.
type service struct {
	api client.Service
	// block is its field in Quota, and spec is the type of its part.
	block string
	spec  reflect.Type

	// path is that of the collection, in which each project has an entry. key is around an entry in a body, unless it is empty.
	path, key string
	// defaults follows a project's path, and leads to the limits of a project that has none of its own.
	defaults string
	// listed says that one request gives the entries of all the projects that have limits of their own.
	listed bool
	// method changes an entry, and is PUT unless it is given.
	method string
	prefer string
	header map[string]string

	// belowUse returns what a write must say so that the service takes, or refuses, a limit below what is in use.
	// It is nil if the service has no such option.
	belowUse func(ctx context.Context, s *rest.Session, allow bool) (map[string]any, error)
	// checksSome says that the service refuses such a limit only if the project has one of its own already. The use is then read first.
	checksSome bool
}

func (s service) part() (client.Service, reflect.Type) { return s.api, s.spec }

func (s service) driver() rest.Driver {
	return rest.Driver{ListUnder: s.listUnder, Poll: s.poll, Update: s.write}
}

func services() []service {
	return []service{nova(), neutron(), cinder(), octavia(), designate(), manila()}
}

func nova() service {
	return service{
		api: client.Compute, block: "compute", spec: reflect.TypeFor[ComputeQuota](),
		path: "os-quota-sets", key: "quota_set", defaults: "defaults", belowUse: byForce,
		prefer: "2.57", // without the limits on networks and injected files, which Nova no longer has
	}
}

func neutron() service {
	return service{
		api: client.Network, block: "network", spec: reflect.TypeFor[NetworkQuota](),
		path: "quotas", key: "quota", defaults: "default", listed: true, belowUse: byNeutronsExtensions,
	}
}

func cinder() service {
	return service{
		api: client.Volume, block: "volume", spec: reflect.TypeFor[VolumeQuota](),
		path: "os-quota-sets", key: "quota_set", defaults: "defaults", checksSome: true,
	}
}

func octavia() service {
	return service{
		api: client.LoadBalancer, block: "loadBalancer", spec: reflect.TypeFor[LoadBalancerQuota](),
		path: "lbaas/quotas", key: "quota", defaults: "default", listed: true,
	}
}

func designate() service {
	return service{
		api: client.DNS, block: "dns", spec: reflect.TypeFor[DNSQuota](),
		path: "quotas", method: http.MethodPatch, header: map[string]string{"X-Auth-All-Projects": "true"},
	}
}

func manila() service {
	return service{
		api: client.Share, block: "share", spec: reflect.TypeFor[ShareQuota](),
		path: "quota-sets", key: "quota_set", defaults: "defaults", belowUse: byForce,
		prefer: "2.80", // with the limits on backups, which are the newest
	}
}

func byForce(_ context.Context, _ *rest.Session, allow bool) (map[string]any, error) {
	if !allow {
		return nil, nil
	}
	return map[string]any{"force": true}, nil
}

// byNeutronsExtensions says only what differs from this Neutron's own choice: it has looked at the use unasked since 2025.1,
// and one from before Yoga cannot look at all.
func byNeutronsExtensions(ctx context.Context, s *rest.Session, allow bool) (map[string]any, error) {
	checks, err := s.HasExtension(ctx, "quota-check-limit-default")
	if err != nil || checks {
		options, _ := byForce(ctx, s, allow)
		return options, err
	}
	canCheck, err := s.HasExtension(ctx, "quota-check-limit")
	if !canCheck || allow {
		return nil, err
	}
	return map[string]any{"check_limit": true}, nil
}

// request returns a call about one project.
func (s service) request(method, project string) client.Request {
	return client.Request{Service: s.api, Method: method, Path: s.path + "/" + url.PathEscape(project), Prefer: s.prefer, Header: s.header}
}
