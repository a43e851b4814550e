package neutron

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// QoSPolicy is the spec of a Neutron QoS policy. It has no tags, because Zed refuses a list of them at the policy's path.
type QoSPolicy struct {
	Name        *string   `json:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string    `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Shared      *bool     `json:"shared" api:"shared" usual:"false" doc:"Whether every project may use it."`
	Egress      Bandwidth `json:"egress" spec:"always" emptied:"give its rates; for no limit, leave the key out" doc:"The rules for what a server sends. Any other is drift."`
	Ingress     Bandwidth `json:"ingress" spec:"always" emptied:"give its rates; for no limit, leave the key out" doc:"The rules for what a server receives. Any other is drift."`
	DSCPMark    *int      `json:"dscpMark" spec:"always" doc:"The DSCP value of outgoing packets: 0, an even number from 8 to 40, 46, 48 or 56. Default: no marking."`

	ruleIDs map[string]string // of an observed policy, by type and direction: "bandwidth_limit/egress"
}

// Bandwidth holds a policy's rules for one direction.
type Bandwidth struct {
	MaxKbps      *int `json:"maxKbps" spec:"always" min:"1" max:"2147483647" emptied:"give a rate; for no limit, leave the key out" doc:"The limit, in kilobits a second. Default: none."`
	MaxBurstKbps int  `json:"maxBurstKbps" spec:"always" min:"0" max:"2147483647" doc:"The burst that the limit allows, in kilobits. Default: the back end chooses."`
	MinKbps      *int `json:"minKbps" spec:"always" min:"0" max:"2147483647" doc:"The guaranteed rate. It cannot exceed the limit of either direction."`
}

// QoSPolicyKind defines QoSPolicy.
func QoSPolicyKind() rest.Kind {
	return qosPolicies().Define(resource.Def[*QoSPolicy]{
		Doc:      "Limits, guarantees and a DSCP mark, for the networks, ports and floating IPs that name it. On most clouds only an admin can write one.",
		Offered:  resource.AnyName,
		OnDemand: true, Contained: true,
		Duration: time.Second,
	}, rest.Driver{List: listQoSPolicies, Update: updateQoSPolicy})
}

var _ resource.Validator = (*QoSPolicy)(nil)

// Validate implements resource.Validator.
func (p *QoSPolicy) Validate(errs *resource.FieldErrors) {
	marks := []int{0, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 46, 48, 56}
	if p.DSCPMark != nil && !slices.Contains(marks, *p.DSCPMark) {
		errs.Add("dscpMark", "Neutron does not take the mark %d; choose one of %v", *p.DSCPMark, marks)
	}
	for direction, b := range map[string]Bandwidth{"egress": p.Egress, "ingress": p.Ingress} {
		if b.MaxBurstKbps != 0 && b.MaxKbps == nil {
			errs.Add(direction+".maxBurstKbps", "a burst needs a limit; add maxKbps")
		}
		if exceeds(b.MinKbps, p.Egress.MaxKbps) || exceeds(b.MinKbps, p.Ingress.MaxKbps) {
			errs.Add(direction+".minKbps", "Neutron takes no minKbps above the maxKbps of either direction; lower it, or raise the limit")
		}
	}
}

func exceeds(a, b *int) bool { return a != nil && b != nil && *a > *b }

func qosPolicies() rest.Collection[QoSPolicy] {
	return rest.Collection[QoSPolicy]{
		Service: service(), Path: "qos/policies", One: "policy", Many: "policies", Extension: "qos", Shared: true,
		Extra: []string{"rules"}, Unsupported: []string{"is_default", "tags"}, Read: readQoSRules,
	}
}

// listQoSPolicies leaves out other projects' private policies, which an admin sees too.
func listQoSPolicies(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	all, err := qosPolicies().List(ctx, s)
	return slices.DeleteFunc(all, func(o *resource.Object) bool { return s.Admin && o.Foreign && rest.IsOff(o.Spec.(*QoSPolicy).Shared) }), err
}

func readQoSRules(a rest.Attributes, p *QoSPolicy, o *resource.Object) {
	p.ruleIDs = map[string]string{}
	directions := map[string]*Bandwidth{"egress": &p.Egress, "ingress": &p.Ingress}
	for _, rule := range rest.Get[[]rest.Attributes](a, "rules") {
		ruleType, direction := rule.Text("type"), rule.Text("direction")
		p.ruleIDs[ruleType+"/"+direction] = rule.Text("id")
		switch b := directions[direction]; {
		case ruleType == "dscp_marking":
			p.DSCPMark = rest.Get[*int](rule, "dscp_mark")
		case ruleType == "bandwidth_limit" && b != nil:
			b.MaxKbps, b.MaxBurstKbps = rest.Get[*int](rule, "max_kbps"), rest.Get[int](rule, "max_burst_kbps")
		case ruleType == "minimum_bandwidth" && b != nil:
			b.MinKbps = rest.Get[*int](rule, "min_kbps")
		default:
			o.Unsupported = append(o.Unsupported, ruleType+"_rules")
		}
	}
}

// rules gives the body of each rule, under the keys of ruleIDs.
func (p *QoSPolicy) rules() map[string]map[string]any {
	rules := map[string]map[string]any{}
	if p.DSCPMark != nil {
		rules["dscp_marking/"] = map[string]any{"dscp_mark": *p.DSCPMark}
	}
	for direction, b := range map[string]Bandwidth{"egress": p.Egress, "ingress": p.Ingress} {
		if b.MaxKbps != nil {
			rules["bandwidth_limit/"+direction] = map[string]any{"direction": direction, "max_kbps": *b.MaxKbps, "max_burst_kbps": b.MaxBurstKbps}
		}
		if b.MinKbps != nil {
			rules["minimum_bandwidth/"+direction] = map[string]any{"direction": direction, "min_kbps": *b.MinKbps}
		}
	}
	return rules
}

// updateQoSPolicy changes rules in place, so that a limit is never lifted on the way. Neutron refuses any step that leaves a
// guarantee above a limit, so guarantees that shrink or go come first, then limits, then the rest.
func updateQoSPolicy(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c, wanted, observed := qosPolicies(), w.Spec.(*QoSPolicy), w.Object.Spec.(*QoSPolicy)
	want, have := wanted.rules(), observed.rules()
	order := []string{"bandwidth_limit/egress", "bandwidth_limit/ingress", "dscp_marking/"}
	order = placeGuarantee(order, "minimum_bandwidth/egress", wanted.Egress, observed.Egress)
	order = placeGuarantee(order, "minimum_bandwidth/ingress", wanted.Ingress, observed.Ingress)
	for _, key := range order {
		ruleType, _, _ := strings.Cut(key, "/")
		path, body := c.At(w.Object.ID)+"/"+ruleType+"_rules", map[string]any{ruleType + "_rule": want[key]}
		var err error
		switch {
		case maps.Equal(want[key], have[key]):
		case have[key] == nil:
			err = c.Send(ctx, s, http.MethodPost, path, body)
		case want[key] == nil:
			err = c.Send(ctx, s, http.MethodDelete, path+"/"+observed.ruleIDs[key], nil)
		default:
			err = c.Send(ctx, s, http.MethodPut, path+"/"+observed.ruleIDs[key], body)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.Update(ctx, s, w)
}

// placeGuarantee puts a guarantee before the limits if it shrinks or goes, and otherwise after them.
func placeGuarantee(order []string, key string, want, have Bandwidth) []string {
	if want.MinKbps == nil || exceeds(have.MinKbps, want.MinKbps) {
		return slices.Insert(order, 0, key)
	}
	return append(order, key)
}
