package kinds

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Trunk is the spec of a Neutron trunk.
type Trunk struct {
	resource.Meta
	Port         resource.Ref `json:"port" api:"port_id" ref:"Port" spec:"required,immutable" doc:"The parent port, which carries the untagged traffic."`
	AdminStateUp *bool        `json:"adminStateUp" api:"admin_state_up" doc:"With false, others cannot change its subports."`
	Subports     []Subport    `json:"subports" api:"sub_ports" spec:"always,set" doc:"The ports that it carries, each under its own VLAN ID."`
}

// Subport is a port that a trunk carries.
type Subport struct {
	Port             resource.Ref `json:"port" api:"port_id" ref:"Port" spec:"required" doc:"The port."`
	SegmentationType string       `json:"segmentationType" api:"segmentation_type" enum:"vlan,inherit" default:"vlan" spec:"local" doc:"With inherit, the port's network gives the VLAN ID."`
	SegmentationID   int          `json:"segmentationID" api:"segmentation_id" min:"1" max:"4094" doc:"The VLAN ID."`
}

func trunkKind() kind {
	return neutronKind[Trunk](resource.Kind{
		Duration: time.Second, Doc: "Several networks on one interface of a server, told apart by VLAN IDs.",
	}, trunkDriver{neutron[Trunk]{
		path: "trunks", one: "trunk", extension: "trunk",
		read: func(_ attributes, t *Trunk, o *resource.Object) { o.Provides = []string{trunkOn(t.Port.ID)} },
	}})
}

// trunkOn is the name that a trunk provides to the server on its parent port, which must be deleted before it.
func trunkOn(portID string) string { return "trunk:" + portID }

// Validate implements resource.Validator.
func (t *Trunk) Validate(errs *resource.FieldErrors) {
	ports, vlans := map[string]bool{resource.Written(t.Port): true}, map[int]bool{}
	for i, sub := range t.Subports {
		switch at := entryPath("subports", i); {
		case ports[resource.Written(sub.Port)]:
			errs.Add(at, "port %s is in this trunk twice", sub.Port)
		case sub.SegmentationType == "inherit" && sub.SegmentationID != 0:
			errs.Add(at, "a subport that inherits its VLAN ID takes no segmentationID")
		case sub.SegmentationType == "inherit":
		case sub.SegmentationID == 0:
			errs.Add(at, "subport %s needs a segmentationID, or segmentationType: inherit", sub.Port)
		case vlans[sub.SegmentationID]:
			errs.Add(at, "two subports have the segmentationID %d", sub.SegmentationID)
		}
		ports[resource.Written(sub.Port)], vlans[sub.SegmentationID] = true, true
	}
}

// Claims implements resource.Claimer: a port is in one trunk at most.
func (t *Trunk) Claims() []string {
	claims := portClaim(t.Port)
	for _, sub := range t.Subports {
		claims = append(claims, portClaim(sub.Port)...)
	}
	return claims
}

// Yield implements resource.Yielder.
func (t *Trunk) Yield(claim string) any {
	less := resource.Clone(t)
	less.Subports = slices.DeleteFunc(less.Subports, func(sub Subport) bool { return slices.Contains(portClaim(sub.Port), claim) })
	return less
}

// Cost implements resource.Coster.
func (*Trunk) Cost() map[string]int { return map[string]int{"trunk": 1} }

// Summary implements resource.Summarizer.
func (t *Trunk) Summary() string { return "on port " + t.Port.String() }

func (t *Trunk) locked() bool { return isOff(t.AdminStateUp) }

type trunkDriver struct{ neutron[Trunk] }

// unlock is needed before a trunk whose admin state is down can be changed or deleted.
func (d trunkDriver) unlock(ctx context.Context, s *session, o *resource.Object) error {
	if !o.Spec.(*Trunk).locked() {
		return nil
	}
	return neutronCall(ctx, s, http.MethodPut, d.at(o.ID), map[string]any{d.one: map[string]any{"admin_state_up": true}}, nil)
}

func (d trunkDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	if !changes(w, "subports") {
		return d.neutron.update(ctx, s, w)
	}
	want, have := w.Spec.(*Trunk), w.Object.Spec.(*Trunk)
	if err := d.unlock(ctx, s, w.Object); err != nil {
		return nil, err
	}
	if err := d.move(ctx, s, w.Object.ID, "remove_subports", have.Subports, want.Subports); err != nil {
		return nil, err
	}
	if err := d.move(ctx, s, w.Object.ID, "add_subports", want.Subports, have.Subports); err != nil {
		return nil, err
	}
	if w.Fields = slices.DeleteFunc(slices.Clone(w.Fields), func(name string) bool { return name == "subports" }); want.locked() {
		w.Fields = append(w.Fields, "adminStateUp")
	}
	return d.neutron.update(ctx, s, w)
}

// move adds or removes the subports that are not among the others.
func (d trunkDriver) move(ctx context.Context, s *session, id, action string, subports, others []Subport) error {
	var list []map[string]any
	for _, sub := range subports {
		if !slices.ContainsFunc(others, func(o Subport) bool { return o.Port.ID == sub.Port.ID && o.SegmentationID == sub.SegmentationID }) {
			list = append(list, body(resource.Write{Spec: &sub}))
		}
	}
	if len(list) == 0 {
		return nil
	}
	return neutronCall(ctx, s, http.MethodPut, d.at(id)+"/"+action, map[string]any{"sub_ports": list}, nil)
}

func (d trunkDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	if err := d.unlock(ctx, s, o); err != nil {
		return err
	}
	return d.neutron.delete(ctx, s, o)
}
