package neutron

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Trunk is the spec of a Neutron trunk.
type Trunk struct {
	resource.InProject
	resource.Meta
	Port         resource.Ref `json:"port" api:"port_id" ref:"Port" spec:"required,immutable" doc:"The parent port, which carries the untagged traffic."`
	AdminStateUp *bool        `json:"adminStateUp" api:"admin_state_up" usual:"true" doc:"With false, others cannot change its subports."`
	Subports     []Subport    `json:"subports" api:"sub_ports" spec:"always,set" doc:"The ports that it carries, each under its own VLAN ID."`
}

// Subport is a port that a trunk carries.
type Subport struct {
	Port             resource.Ref `json:"port" api:"port_id" ref:"Port" spec:"required" doc:"The port."`
	SegmentationType string       `json:"segmentationType" api:"segmentation_type" enum:"vlan,inherit" default:"vlan" spec:"local" doc:"With inherit, the port's network gives the VLAN ID."`
	SegmentationID   int          `json:"segmentationID" api:"segmentation_id" min:"1" max:"4094" doc:"The VLAN ID."`
}

// TrunkKind defines Trunk.
func TrunkKind() rest.Kind {
	return trunks().Define(resource.Def[*Trunk]{
		Doc:      "Several networks on one interface of a server, told apart by VLAN IDs.",
		Duration: time.Second,
		Links:    (*Trunk).links,
		Quota:    resource.CountsAs[Trunk]("trunk"),
		Summary:  func(t *Trunk) string { return "on port " + t.Port.String() },
	}, rest.Driver{Update: updateTrunk, Delete: deleteTrunk})
}

func trunks() rest.Collection[Trunk] {
	return rest.Collection[Trunk]{Service: service(), Path: "trunks", One: "trunk", Extension: "trunk", Watch: []rest.Watch{rest.AdminStateUp()}}
}

var _ resource.Validator = (*Trunk)(nil)

// Validate implements resource.Validator.
func (t *Trunk) Validate(errs *resource.FieldErrors) {
	ports, vlans := map[string]bool{resource.Written(t.Port): true}, map[int]bool{}
	for i, sub := range t.Subports {
		switch at := resource.EntryPath("subports", i); {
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

// links puts a port in one trunk at most.
func (t *Trunk) links(*resource.Index) []resource.Link {
	links := []resource.Link{resource.Offers("trunk", t.Port), HoldsPort(t.Port).At("port", 0).Unique("port " + t.Port.String())}
	for i, sub := range t.Subports {
		links = append(links, HoldsPort(sub.Port).At("subports", i).Unique("port "+sub.Port.String()))
	}
	return links
}

// HoldsPort is the same claim for servers and trunks, which tells the planner that a trunk may have to wait for a server to go.
func HoldsPort(port resource.Ref) resource.Link { return resource.Holds("port", port) }

// FollowsTrunk is the link of whatever binds a port. Once bound, it can neither become a trunk's parent nor stop being one.
func FollowsTrunk(port resource.Ref) resource.Link { return resource.Follows("trunk", port) }

func (t *Trunk) locked() bool { return rest.IsOff(t.AdminStateUp) }

// unlockTrunk is needed before a trunk whose admin state is down can be changed or deleted.
func unlockTrunk(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if !o.Spec.(*Trunk).locked() {
		return nil
	}
	return trunks().Send(ctx, s, http.MethodPut, trunks().At(o.ID), map[string]any{"trunk": map[string]any{"admin_state_up": true}})
}

func updateTrunk(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if !w.Changes("subports") {
		return trunks().Update(ctx, s, w)
	}
	want, have := w.Spec.(*Trunk), w.Object.Spec.(*Trunk)
	if err := unlockTrunk(ctx, s, w.Object); err != nil {
		return nil, err
	}
	if err := moveSubports(ctx, s, w.Object.ID, "remove_subports", have.Subports, want.Subports); err != nil {
		return nil, err
	}
	if err := moveSubports(ctx, s, w.Object.ID, "add_subports", want.Subports, have.Subports); err != nil {
		return nil, err
	}
	w.Fields = slices.DeleteFunc(slices.Clone(w.Fields), func(name string) bool { return name == "subports" })
	if want.locked() {
		w.Fields = append(w.Fields, "adminStateUp")
	}
	return trunks().Update(ctx, s, w)
}

// moveSubports adds or removes the subports that are not among the others.
func moveSubports(ctx context.Context, s *rest.Session, id, action string, subports, others []Subport) error {
	var list []map[string]any
	for _, sub := range subports {
		if !slices.ContainsFunc(others, func(o Subport) bool { return o.Port.ID == sub.Port.ID && o.SegmentationID == sub.SegmentationID }) {
			list = append(list, rest.Body(resource.Write{Spec: &sub}))
		}
	}
	if len(list) == 0 {
		return nil
	}
	return trunks().Send(ctx, s, http.MethodPut, trunks().At(id)+"/"+action, map[string]any{"sub_ports": list})
}

func deleteTrunk(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if err := unlockTrunk(ctx, s, o); err != nil {
		return err
	}
	return trunks().Delete(ctx, s, o)
}
