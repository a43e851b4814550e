package neutron

import (
	"cmp"
	"context"
	"errors"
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
	resource.InProject
	Name        *string   `json:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string    `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Shared      *bool     `json:"shared" api:"shared" usual:"false" doc:"Whether every project may use it."`
	Egress      Bandwidth `json:"egress" spec:"always" emptied:"give its rates; for no limit, leave the key out" doc:"The rules for what a server sends. Any other is drift."`
	Ingress     Bandwidth `json:"ingress" spec:"always" emptied:"give its rates; for no limit, leave the key out" doc:"The rules for what a server receives. Any other is drift."`
	DSCPMark    *int      `json:"dscpMark" spec:"always" doc:"The DSCP value of outgoing packets: 0, an even number from 8 to 40, 46, 48 or 56. Default: no marking."`

	EgressPackets  *PacketRate `json:"egressPackets" spec:"revocable" emptied:"give its rates; for no limit, leave the key out" doc:"The rules for how many packets a server sends."`
	IngressPackets *PacketRate `json:"ingressPackets" spec:"revocable" emptied:"give its rates; for no limit, leave the key out" doc:"The rules for how many packets a server receives."`
	MinKpps        *int        `json:"minKpps" spec:"revocable" min:"0" max:"2147483647" doc:"The guaranteed packet rate of both directions together, in place of one for each."`
	Sharing

	ruleIDs map[string]string // of an observed policy, by type and direction: "bandwidth_limit/egress"
}

// Bandwidth holds a policy's rules for one direction.
type Bandwidth struct {
	MaxKbps      *int `json:"maxKbps" spec:"always" min:"1" max:"2147483647" emptied:"give a rate; for no limit, leave the key out" doc:"The limit, in kilobits a second. Default: none."`
	MaxBurstKbps int  `json:"maxBurstKbps" spec:"always" min:"0" max:"2147483647" doc:"The burst that the limit allows, in kilobits. Default: the back end chooses."`
	MinKbps      *int `json:"minKbps" spec:"always" min:"0" max:"2147483647" doc:"The guaranteed rate. It cannot exceed the limit of either direction."`
}

// PacketRate holds a policy's rules on packets for one direction.
type PacketRate struct {
	MaxKpps      *int `json:"maxKpps" spec:"always" min:"1" max:"2147483647" emptied:"give a rate; for no limit, leave the key out" doc:"The limit, in thousands of packets a second. Default: none."`
	MaxBurstKpps int  `json:"maxBurstKpps" spec:"always" min:"0" max:"2147483647" doc:"The burst that the limit allows, in thousands of packets. Default: the back end chooses."`
	MinKpps      *int `json:"minKpps" spec:"always" min:"0" max:"2147483647" doc:"The guaranteed rate, which Nova finds a host for."`
}

// QoSPolicyKind defines QoSPolicy.
func QoSPolicyKind() rest.Kind {
	return qosPolicies().Define(resource.Def[*QoSPolicy]{
		Doc:      "Limits, guarantees and a DSCP mark, for the networks, ports and floating IPs that name it. On most clouds only an admin can write one.",
		Offered:  resource.AnyName,
		OnDemand: true, Contained: true,
		Duration:  time.Second,
		Parts:     sharingParts[QoSPolicyAccess, *QoSPolicy],
		Preflight: (*QoSPolicy).preflight,
		Export:    (*QoSPolicy).export,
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
	for direction, rate := range p.packetRates() {
		switch field := direction + "Packets"; {
		case rate.MaxBurstKpps != 0 && rate.MaxKpps == nil:
			errs.Add(field+".maxBurstKpps", "a burst needs a limit; add maxKpps")
		case rate.MaxKpps == nil && rate.MinKpps == nil:
			errs.Add(field, "%s needs maxKpps or minKpps; for no rules, leave the key out", field)
		case rate.MinKpps != nil && p.MinKpps != nil:
			errs.Add(field+".minKpps", "Neutron guarantees a packet rate for each direction or for both together; remove one of the two minKpps")
		}
	}
}

// packetRates gives those that the policy has, by direction.
func (p *QoSPolicy) packetRates() map[string]*PacketRate {
	rates := map[string]*PacketRate{"egress": p.EgressPackets, "ingress": p.IngressPackets}
	maps.DeleteFunc(rates, func(_ string, rate *PacketRate) bool { return rate == nil })
	return rates
}

func (p *QoSPolicy) preflight(_ resource.Change[*QoSPolicy], view resource.View) error {
	egress, ingress := valueOf(p.EgressPackets), valueOf(p.IngressPackets)
	return cmp.Or(
		checkExtension(view, cmp.Or(egress.MaxKpps, ingress.MaxKpps) != nil, "maxKpps", "qos-pps"),
		checkExtension(view, cmp.Or(egress.MinKpps, ingress.MinKpps, p.MinKpps) != nil, "minKpps", "qos-pps-minimum"),
	)
}

// export leaves a member's manifests to look a policy up, since adopting it would write the marker. One that is marked keeps its
// manifest, or the next plan would delete it.
func (*QoSPolicy) export(d resource.Drafts, o *resource.Object) error {
	if o.Marker == nil && !d.Project().Admin {
		return errors.New("on most clouds only an admin can adopt a QoS policy, so it is looked up where it is used")
	}
	return nil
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
	packets := map[string]*PacketRate{"egress": {}, "ingress": {}}
	for _, rule := range rest.Get[[]rest.Attributes](a, "rules") {
		ruleType, direction := rule.Text("type"), rule.Text("direction")
		p.ruleIDs[ruleType+"/"+direction] = rule.Text("id")
		switch b, rate := directions[direction], packets[direction]; {
		case ruleType == "dscp_marking":
			p.DSCPMark = rest.Get[*int](rule, "dscp_mark")
		case ruleType == "bandwidth_limit" && b != nil:
			b.MaxKbps, b.MaxBurstKbps = rest.Get[*int](rule, "max_kbps"), rest.Get[int](rule, "max_burst_kbps")
		case ruleType == "minimum_bandwidth" && b != nil:
			b.MinKbps = rest.Get[*int](rule, "min_kbps")
		case ruleType == "packet_rate_limit" && rate != nil:
			rate.MaxKpps, rate.MaxBurstKpps = rest.Get[*int](rule, "max_kpps"), rest.Get[int](rule, "max_burst_kpps")
		case ruleType == "minimum_packet_rate" && rate != nil:
			rate.MinKpps = rest.Get[*int](rule, "min_kpps")
		case ruleType == "minimum_packet_rate":
			p.MinKpps = rest.Get[*int](rule, "min_kpps")
		default:
			o.Unsupported = append(o.Unsupported, ruleType+"_rules")
		}
	}
	p.EgressPackets, p.IngressPackets = packets["egress"], packets["ingress"]
	resource.OmitOptional(&p.EgressPackets, PacketRate{})
	resource.OmitOptional(&p.IngressPackets, PacketRate{})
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
	for direction, rate := range p.packetRates() {
		if rate.MaxKpps != nil {
			rules["packet_rate_limit/"+direction] = map[string]any{"direction": direction, "max_kpps": *rate.MaxKpps, "max_burst_kpps": rate.MaxBurstKpps}
		}
		if rate.MinKpps != nil {
			rules["minimum_packet_rate/"+direction] = map[string]any{"direction": direction, "min_kpps": *rate.MinKpps}
		}
	}
	if p.MinKpps != nil {
		rules["minimum_packet_rate/any"] = map[string]any{"direction": "any", "min_kpps": *p.MinKpps}
	}
	return rules
}

// updateQoSPolicy changes rules in place, so that a limit is never lifted on the way. Neutron refuses any step that leaves a
// guarantee above a limit, so guarantees that shrink or go come first, then limits, then the rest.
func updateQoSPolicy(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c, wanted, observed := qosPolicies(), w.Spec.(*QoSPolicy), w.Object.Spec.(*QoSPolicy)
	want, have := wanted.rules(), observed.rules()
	order := []string{"bandwidth_limit/egress", "bandwidth_limit/ingress", "dscp_marking/", "packet_rate_limit/egress", "packet_rate_limit/ingress"}
	for _, direction := range []string{"egress", "ingress", "any"} { // one for both directions excludes the other two
		key := "minimum_packet_rate/" + direction
		order = placeGuarantee(order, key, want[key] == nil)
	}
	order = placeGuarantee(order, "minimum_bandwidth/egress", wanted.Egress.guaranteesLess(observed.Egress))
	order = placeGuarantee(order, "minimum_bandwidth/ingress", wanted.Ingress.guaranteesLess(observed.Ingress))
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

func (b Bandwidth) guaranteesLess(before Bandwidth) bool {
	return b.MinKbps == nil || exceeds(before.MinKbps, b.MinKbps)
}

// placeGuarantee puts a guarantee before the limits if it shrinks or goes, and otherwise after them.
func placeGuarantee(order []string, key string, shrinks bool) []string {
	if shrinks {
		return slices.Insert(order, 0, key)
	}
	return append(order, key)
}
