package kinds

import "github.com/osgitops/osgitops/internal/resource"

// Trunk is the spec of a Neutron trunk.
type Trunk struct {
	resource.Meta
	Port         resource.Ref `json:"port" api:"port_id" ref:"Port" spec:"required,immutable" doc:"The parent port, which carries the untagged traffic."`
	AdminStateUp *bool        `json:"adminStateUp" api:"admin_state_up" doc:"Whether its subports may be changed by others."`
	Subports     []Subport    `json:"subports" api:"sub_ports" spec:"always,set" doc:"The ports that it carries, each under its own VLAN ID."`
}

// Subport is a port that a trunk carries.
type Subport struct {
	Port             resource.Ref `json:"port" api:"port_id" ref:"Port" spec:"required" doc:"The port."`
	SegmentationType string       `json:"segmentationType" api:"segmentation_type" enum:"vlan,inherit" default:"vlan" doc:"With inherit, the port's network gives the VLAN ID."`
	SegmentationID   int          `json:"segmentationID" api:"segmentation_id" min:"1" max:"4094" doc:"The VLAN ID."`
}
