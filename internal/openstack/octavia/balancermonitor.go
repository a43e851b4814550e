package octavia

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Monitor says how the members of a pool are checked.
type Monitor struct {
	Type           string `json:"type" api:"type" spec:"short,immutable" enum:"TCP,HTTP,HTTPS,TLS-HELLO,PING,UDP-CONNECT,SCTP,none" doc:"The kind of check. Default: TCP; UDP-CONNECT for a UDP listener, and SCTP for an SCTP one."`
	Delay          int    `json:"delay" api:"delay" min:"1" default:"10" doc:"Seconds between checks."`
	Timeout        int    `json:"timeout" api:"timeout" min:"1" default:"5" doc:"Seconds to wait for an answer."`
	MaxRetries     int    `json:"maxRetries" api:"max_retries" min:"1" max:"10" default:"5" doc:"How many checks must pass before a member is online."`
	MaxRetriesDown int    `json:"maxRetriesDown" api:"max_retries_down" min:"1" max:"10" default:"3" doc:"How many checks must fail before a member is taken out."`
	URLPath        string `json:"urlPath" api:"url_path" max:"2048" doc:"The path that an HTTP or HTTPS check asks for. Default: /."`
	ExpectedCodes  string `json:"expectedCodes" spec:"fromgit" api:"expected_codes" doc:"The statuses that pass an HTTP or HTTPS check: one, a list such as 200,204, or a range such as 200-299. Default: 200."`
	AdminStateUp   *bool  `json:"adminStateUp" api:"admin_state_up" spec:"revocable" usual:"true" doc:"Whether it checks. Left out, one that someone else switched off stays so, and is reported as drift."`
}

var expectedCodes = regexp.MustCompile(`^(\d{3}(,\d{3})*|\d{3}-\d{3})?$`)

func (m *Monitor) overHTTP() bool { return m.Type == "HTTP" || m.Type == "HTTPS" }

var _ resource.Normalizer = (*Monitor)(nil)
var _ resource.Validator = (*Monitor)(nil)

// Normalize implements resource.Normalizer.
func (m *Monitor) Normalize() {
	m.ExpectedCodes = strings.ReplaceAll(m.ExpectedCodes, " ", "")
	if m.overHTTP() && m.URLPath == "" {
		m.URLPath = "/"
	}
	if m.overHTTP() && m.ExpectedCodes == "" {
		m.ExpectedCodes = "200"
	}
}

// Validate implements resource.Validator.
func (m *Monitor) Validate(errs *resource.FieldErrors) {
	switch {
	case !m.overHTTP() && m.URLPath+m.ExpectedCodes != "":
		errs.Add("", "urlPath and expectedCodes need a monitor of type HTTP or HTTPS")
	case m.overHTTP() && (!strings.HasPrefix(m.URLPath, "/") || strings.ContainsAny(m.URLPath, " \t\r\n")):
		errs.Add("urlPath", "urlPath %q is not a path such as /healthz", m.URLPath)
	case !expectedCodes.MatchString(m.ExpectedCodes):
		errs.Add("expectedCodes", "expectedCodes %q is not a status such as 200, a list such as 200,204 or a range such as 200-299", m.ExpectedCodes)
	}
}

// BalancerMonitor is the spec of a pool's health monitor.
type BalancerMonitor struct {
	Pool     resource.Ref `json:"pool" api:"pool_id" ref:"BalancerPool,parent,dies" spec:"required,immutable" doc:"The pool."`
	Balancer resource.Ref `json:"balancer" ref:"LoadBalancer,dies" spec:"required,immutable" doc:"The load balancer."`
	PartMeta
	Monitor
}

// BalancerMonitorKind defines BalancerMonitor.
func BalancerMonitorKind() rest.Kind {
	return monitors().define(resource.Def[*BalancerMonitor]{
		Doc: "The check of a pool's members.",
		Links: func(m *BalancerMonitor, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Holds("pool", m.Pool)}
		},
		Preflight: (*BalancerMonitor).preflight,
		Summary:   func(m *BalancerMonitor) string { return m.Type + " monitor of " + m.Pool.String() },
		Export:    (*BalancerMonitor).export,
	}, rest.Driver{Create: createMonitor})
}

// preflight keeps a monitor that works from being deleted for one that the provider lacks. A pool that has none loses nothing
// by the attempt, which ends in a warning.
func (m *BalancerMonitor) preflight(change resource.Change[*BalancerMonitor], view resource.View) error {
	refusal := providerOf(&m.Balancer).checkMonitor(m.Type)
	if !change.New || refusal == nil {
		return nil
	}
	existing, err := view.All("BalancerMonitor")
	if slices.ContainsFunc(existing, func(o *resource.Object) bool { return o.Spec.(*BalancerMonitor).Pool.ID == m.Pool.ID }) {
		return refusal
	}
	return err
}

// A pool that has no entry has said so itself.
func (m *BalancerMonitor) export(d resource.Drafts, _ *resource.Object) error {
	entry, backend := resource.ObservedOf[BalancerPool](d, &m.Pool).backend(d)
	if backend == nil {
		return nil
	}
	monitor, usual := m.Monitor, Monitor{Type: "TCP"}
	resource.Check(&usual)
	resource.OmitOptional(&monitor.AdminStateUp, true)
	if monitor == usual && entry.Protocol != "UDP" && entry.Protocol != "SCTP" {
		backend.Monitor = nil
		return nil
	}
	resource.Omit(&monitor.URLPath, "/")
	resource.Omit(&monitor.ExpectedCodes, "200")
	backend.Monitor = &monitor
	return nil
}

func monitors() parts[BalancerMonitor] {
	c := collection[BalancerMonitor]("healthmonitor",
		rest.AdminStateUp(), rest.Watching("httpMethod", "http_method", "GET"), rest.Watching("domainName", "domain_name", nil))
	c.Read = func(a rest.Attributes, m *BalancerMonitor, _ *resource.Object) {
		m.Pool.ID = cmp.Or(m.Pool.ID, parentID(a, "pools"))
	}
	return parts[BalancerMonitor]{c, func(m *BalancerMonitor) (*resource.Ref, string) { return &m.Balancer, m.Pool.ID }, nil}
}

func createMonitor(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	o, err := monitors().Create(ctx, s, w)
	if client.Status(err) == http.StatusNotImplemented {
		return nil, resource.Errorf(resource.Waived, "its members are not checked, as the provider has no such monitor; say monitor: none to accept that: %w", err)
	}
	return o, err
}
