package neutron

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Segment says how a network's traffic is carried between hosts.
type Segment struct {
	Type            string `json:"type" api:"provider:network_type" spec:"required,immutable" enum:"flat,vlan,vxlan,geneve,gre,local" doc:"The kind of segment. The cloud's operator chooses which of them Neutron offers."`
	PhysicalNetwork string `json:"physicalNetwork" api:"provider:physical_network" spec:"fromgit,immutable" max:"64" doc:"The name that the hosts have for the wire, such as physnet1. Only flat and vlan have one."`
	SegmentationID  *int   `json:"segmentationID" api:"provider:segmentation_id" spec:"immutable" min:"1" doc:"The VLAN's or the tunnel's ID. In provider it can be left to Neutron."`
}

// segmentAttributes are what a network shows of its segments: the first three if it has one, and otherwise a list of those.
func segmentAttributes() []string {
	return []string{"provider:network_type", "provider:physical_network", "provider:segmentation_id", "segments"}
}

// segmentsOf returns a network's segments, the one that it was made with first. Only admins are shown any.
func segmentsOf(network rest.Attributes) (segments []Segment) {
	for _, a := range append([]rest.Attributes{network}, rest.Get[[]rest.Attributes](network, "segments")...) {
		var segment Segment
		a.Decode(&segment)
		if segment.Type != "" {
			segments = append(segments, segment)
		}
	}
	return segments
}

func (s Segment) isPhysical() bool { return s.Type == "flat" || s.Type == "vlan" }

// highestID returns the highest segmentation ID of the segment's type, or 0 if that has none.
func (s Segment) highestID() int {
	return map[string]int{"vlan": 4094, "vxlan": 1<<24 - 1, "geneve": 1<<24 - 1, "gre": 1<<31 - 1}[s.Type]
}

// isComplete reports whether the segment leaves nothing for Neutron to choose.
func (s Segment) isComplete() bool { return s.SegmentationID != nil || s.highestID() == 0 }

func (s Segment) String() string {
	text := s.Type
	if s.SegmentationID != nil {
		text += " " + strconv.Itoa(*s.SegmentationID)
	}
	if s.PhysicalNetwork != "" {
		text += " on " + s.PhysicalNetwork
	}
	return text
}

var _ resource.Validator = (*Segment)(nil)

// Validate implements resource.Validator.
func (s *Segment) Validate(errs *resource.FieldErrors) {
	switch {
	case s.isPhysical() && s.PhysicalNetwork == "":
		errs.Add("", "a %s segment needs physicalNetwork, such as physnet1", s.Type)
	case !s.isPhysical() && s.PhysicalNetwork != "":
		errs.Add("physicalNetwork", "a %s segment is on no physical network; remove physicalNetwork", s.Type)
	}
	switch id := valueOf(s.SegmentationID); {
	case id > 0 && s.highestID() == 0:
		errs.Add("segmentationID", "a %s segment has no ID; remove segmentationID", s.Type)
	case id > s.highestID():
		errs.Add("segmentationID", "segmentationID is %d, and that of a %s segment is at most %d", id, s.Type, s.highestID())
	}
}

// claim is the link by which a segment is one network's alone. It is about nothing while Neutron is yet to choose the ID.
func (s Segment) claim() resource.Link {
	if !s.isComplete() || s.Type == "local" {
		return resource.Holds("segment", resource.Literal(""))
	}
	return resource.Holds("segment", resource.Literal(s.String()))
}

func (n *Network) segmentLinks() (links []resource.Link) {
	if n.Provider != nil {
		links = append(links, n.Provider.claim().At("provider", 0).Unique("the segment "+n.Provider.String()))
	}
	for i, segment := range n.Segments {
		links = append(links, segment.claim().At("segments", i).Unique("the segment "+segment.String()))
	}
	return links
}

// readProvider also tells the planner of the further segments, which a new network could not take while this one has them.
func (n *Network) readProvider(a rest.Attributes, o *resource.Object) {
	for i, segment := range segmentsOf(a) {
		if i == 0 {
			n.Provider = &segment
		} else {
			n.further = append(n.further, segment)
			o.Links = append(o.Links, segment.claim())
		}
	}
}

func (n *Network) validateSegments(errs *resource.FieldErrors) {
	taken := []string{valueOf(n.Provider).PhysicalNetwork}
	for i, segment := range n.Segments {
		at := resource.EntryPath("segments", i)
		if !segment.isComplete() {
			errs.Add(at, "a further %s segment needs its segmentationID", segment.Type)
		}
		if segment.PhysicalNetwork != "" && slices.Contains(taken, segment.PhysicalNetwork) {
			errs.Add(at, "the network has a segment on %s already, and can have only one there", segment.PhysicalNetwork)
		}
		taken = append(taken, segment.PhysicalNetwork)
	}
}

func checkAdmin(view resource.View, field string) error {
	if view.Project().Admin {
		return nil
	}
	return fmt.Errorf("only an admin can set or see %s; remove it, or use credentials with the role admin", field)
}

func (n *Network) checkProvider(change resource.Change[*Network], view resource.View) error {
	if n.Provider == nil || !change.New {
		return nil
	}
	if err := checkAdmin(view, "provider"); err != nil {
		return err
	}
	return checkExtension(view, true, "provider", "provider")
}

// createNetwork makes a taken segment a final refusal. If it were a wait, the next try of a replacement would delete the old
// network first, in case that has what the new one lacks.
func createNetwork(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	o, err := networks().Create(ctx, s, w)
	provider := w.Spec.(*Network).Provider
	if provider != nil && (says(err, "VlanIdInUse") || says(err, "FlatNetworkInUse") || says(err, "TunnelIdInUse")) {
		return nil, resource.Errorf(resource.Terminal, "%s has the segment %s; choose another: %w", holderOf(ctx, s, *provider), provider, err)
	}
	return o, err
}

// holderOf names the network that has a segment. It may be in any project.
func holderOf(ctx context.Context, s *rest.Session, segment Segment) string {
	entries, _ := networks().Entries(ctx, s, url.Values{"provider:network_type": {segment.Type}})
	same := func(other Segment) bool { return other.String() == segment.String() }
	for _, a := range entries {
		if slices.ContainsFunc(segmentsOf(a), same) {
			return fmt.Sprintf("the network %s of the project %s", cmp.Or(a.Text("name"), a.Text("id")), a.Text("project_id"))
		}
	}
	return "another network"
}

// export leaves out the tunnel that every network has. A segment belongs to one network, so a portable export has none.
func (n *Network) export(d resource.Drafts, o *resource.Object) error {
	if n.Provider != nil && !n.Provider.isPhysical() {
		n.Provider = nil
	}
	if d.Portable() && (n.Provider != nil || n.Segments != nil) {
		n.Provider, n.Segments = nil, nil
		d.Note(o, "its segments are left out, as no other network can have them")
	}
	return nil
}
