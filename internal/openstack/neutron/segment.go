package neutron

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// NetworkSegment is the spec of a segment that a network has besides the one that it was made with.
type NetworkSegment struct {
	Network resource.Ref `json:"network" ref:"Network,parent,dies" spec:"required,immutable" doc:"The network."`
	Segment
}

const segmentExtension = "segment"

// NetworkSegmentKind defines NetworkSegment.
func NetworkSegmentKind() rest.Kind {
	driver := rest.Driver{ListUnder: listSegments, Create: createSegment, Delete: deleteSegment}
	return rest.Define(client.Network, resource.Def[*NetworkSegment]{
		Doc:       "One of a network's further segments.",
		Ownership: resource.Part, Internal: true, PartOf: "segments",
		OnDemand:  true,
		Duration:  time.Second,
		Links:     (*NetworkSegment).links,
		Outputs:   (*NetworkSegment).outputs,
		Preflight: (*NetworkSegment).preflight,
		Lock:      func(s *NetworkSegment) string { return s.Network.ID }, // Neutron numbers a network's segments by counting them
		Summary:   func(s *NetworkSegment) string { return "segment " + s.String() },
		Export:    (*NetworkSegment).export,
	}, rest.ByParent(driver, rest.OwnIDs(listNetworks, func(n *Network) bool { return n.Provider != nil })))
}

func (n *Network) parts(r *resource.Resource) []*resource.Resource {
	parts := rest.AccessParts[NetworkAccess](r, n.grants())
	for _, segment := range n.Segments {
		parts = append(parts, r.Part("NetworkSegment", ":"+segment.String(), &NetworkSegment{r.Ref(), segment}))
	}
	return parts
}

func (s *NetworkSegment) id() string { return resource.PartID(s.Network.ID, s.String()) }

func (s *NetworkSegment) outputs() resource.Values {
	if s.Network.ID == "" {
		return nil
	}
	return resource.Values{"id": s.id()}
}

// segmentOn names the link between a segment and its subnets.
func segmentOn(physicalNetwork string) string { return "segment on " + physicalNetwork }

func (s *NetworkSegment) links(*resource.Index) []resource.Link {
	links := []resource.Link{s.claim().Against("Network")}
	if s.PhysicalNetwork != "" {
		place := segmentOn(s.PhysicalNetwork)
		links = append(links, resource.Offers(place, s.Network), resource.Holds(place, s.Network))
	}
	return links
}

func (*NetworkSegment) preflight(_ resource.Change[*NetworkSegment], view resource.View) error {
	if err := checkAdmin(view, "segments"); err != nil {
		return err
	}
	return checkExtension(view, true, "segments", segmentExtension)
}

func (s *NetworkSegment) export(d resource.Drafts, _ *resource.Object) error {
	if network := resource.DraftOf[Network](d, s.Network); network != nil {
		network.Segments = append(network.Segments, s.Segment)
	}
	return nil
}

func segments() rest.Collection[Segment] {
	return rest.Collection[Segment]{
		Service: rest.Service{Type: client.Network, Foreign: isForeign}, Path: "segments", One: "segment", Extension: segmentExtension,
	}
}

// segmentsByID reads a network's segments from their own collection, which alone has their IDs.
func segmentsByID(ctx context.Context, s *rest.Session, network string) (map[string]Segment, error) {
	entries, err := segments().Entries(ctx, s, url.Values{"network_id": {network}})
	found := map[string]Segment{}
	for _, a := range entries {
		found[a.Text("id")] = Segment{a.Text("network_type"), a.Text("physical_network"), rest.Get[*int](a, "segmentation_id")}
	}
	return found, err
}

func segmentObject(network string, segment Segment) *resource.Object {
	spec := &NetworkSegment{resource.Ref{ID: network}, segment}
	return &resource.Object{ID: spec.id(), Spec: spec}
}

// listSegments reads the networks, which show their segments in order and without those that Neutron adds to bind a port.
func listSegments(ctx context.Context, s *rest.Session, parents []string) (objects []*resource.Object, err error) {
	for some := range slices.Chunk(parents, rest.MaxFilterIDs) {
		entries, err := networks().Entries(ctx, s, url.Values{"id": some})
		if err != nil {
			return nil, err
		}
		for _, a := range entries {
			all := segmentsOf(a)
			for _, segment := range all[min(1, len(all)):] {
				objects = append(objects, segmentObject(a.Text("id"), segment))
			}
		}
	}
	return objects, nil
}

func createSegment(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	spec := w.Spec.(*NetworkSegment)
	body := map[string]any{"network_id": spec.Network.ID, "network_type": spec.Type}
	if spec.PhysicalNetwork != "" {
		body["physical_network"] = spec.PhysicalNetwork
	}
	if spec.SegmentationID != nil {
		body["segmentation_id"] = *spec.SegmentationID
	}
	if err := s.Do(ctx, segments().Request(http.MethodPost, segments().Path, body), nil); err != nil {
		return nil, err
	}
	return segmentObject(spec.Network.ID, spec.Segment), nil
}

func deleteSegment(ctx context.Context, s *rest.Session, o *resource.Object) error {
	spec := o.Spec.(*NetworkSegment)
	found, err := segmentsByID(ctx, s, spec.Network.ID)
	for id, segment := range found {
		if segment.String() == spec.String() {
			return segments().Send(ctx, s, http.MethodDelete, segments().At(id), nil)
		}
	}
	return err
}
