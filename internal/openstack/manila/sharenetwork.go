package manila

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ShareNetwork is the spec of a Manila share network.
type ShareNetwork struct {
	Name             *string       `json:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description      string        `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Subnet           *resource.Ref `json:"subnet" api:"neutron_subnet_id" spec:"immutable" ref:"Subnet" doc:"Where the server of its shares gets addresses. Leave it out on a cloud that has one network for all such servers."`
	Network          *resource.Ref `json:"network" api:"neutron_net_id" spec:"immutable" ref:"Network" doc:"The subnet's network. It follows from the subnet, and need not be given."`
	AvailabilityZone string        `json:"availabilityZone" api:"availability_zone" spec:"immutable" max:"255" doc:"The only one of Manila's zones that it serves. Default: all."`
}

// ShareNetworkKind defines ShareNetwork.
func ShareNetworkKind() rest.Kind {
	return shareNetworks().Define(resource.Def[*ShareNetwork]{
		Doc:       "The subnet in which Manila puts a server for the project's shares, on clouds whose share types need that.",
		OnDemand:  true,
		Duration:  time.Second,
		Links:     (*ShareNetwork).links,
		Preflight: (*ShareNetwork).preflight,
		Summary:   (*ShareNetwork).summary,
		Export:    (*ShareNetwork).export,
	}, rest.Driver{List: listShareNetworks, Create: createShareNetwork, Delete: deleteShareNetwork})
}

var _ resource.Validator = (*ShareNetwork)(nil)

// Validate implements resource.Validator.
func (n *ShareNetwork) Validate(errs *resource.FieldErrors) {
	if n.Network != nil && n.Subnet == nil {
		errs.Add("network", "a share network needs the subnet too; set subnet to one of %s", n.Network)
	}
}

func (n *ShareNetwork) links(*resource.Index) []resource.Link {
	if n.Subnet == nil {
		return nil
	}
	return []resource.Link{neutron.OffersSharing(*n.Subnet)}
}

// preflight checks what Manila takes on trust, and finds wrong only when the first share fails.
func (n *ShareNetwork) preflight(change resource.Change[*ShareNetwork], view resource.View) error {
	subnet := resource.SpecOf[neutron.Subnet](n.Subnet)
	switch {
	case !change.New:
		return nil
	case subnet != nil && n.Network != nil && subnet.Network.ID != n.Network.ID:
		return fmt.Errorf("subnet %s is not on network %s; leave network out", n.Subnet, n.Network)
	case change.Replaces():
		return view.CheckChoice(zoneList, n.AvailabilityZone)
	}
	return nil
}

func (n *ShareNetwork) summary() string {
	if n.Subnet == nil {
		return ""
	}
	return "on " + n.Subnet.String()
}

func (n *ShareNetwork) export(resource.Drafts, *resource.Object) error {
	n.Network = nil
	return nil
}

func shareNetworks() rest.Collection[ShareNetwork] {
	return rest.Collection[ShareNetwork]{
		Service: service(), Path: "share-networks", One: "share_network", Detail: true, Prefer: preferredVersion, Version: neededVersion,
		Marker: rest.InDescription(), Read: readShareNetwork,
	}
}

// readShareNetwork takes the oldest subnet for the share network's own, as that is the one that came with its create.
func readShareNetwork(a rest.Attributes, n *ShareNetwork, o *resource.Object) {
	subnets := rest.Get[[]rest.Attributes](a, "share_network_subnets")
	if len(subnets) == 0 {
		return
	}
	slices.MinFunc(subnets, func(a, b rest.Attributes) int { return a.Time("created_at").Compare(b.Time("created_at")) }).Decode(n)
	if len(subnets) > 1 {
		o.Unsupported = append(o.Unsupported, "further subnets")
		o.Occupied = "further subnets have been added to it; remove those first"
	}
}

// listShareNetworks asks for pages until one is empty. Manila cuts this listing short with no link to the rest.
func listShareNetworks(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	var entries []rest.Attributes
	for {
		page, err := shareNetworks().Entries(ctx, s, url.Values{"offset": {strconv.Itoa(len(entries))}})
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return shareNetworks().Objects(ctx, s, entries...)
		}
		entries = append(entries, page...)
		if len(rest.ByID(entries)) < len(entries) {
			return nil, resource.Errorf(resource.Transient, "the share networks changed while their pages were read")
		}
	}
}

// createShareNetwork looks up the subnet's network, which Manila wants to be told too.
func createShareNetwork(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	n, body := w.Spec.(*ShareNetwork), shareNetworks().Body(s, w)
	if n.Subnet != nil && n.Network == nil {
		r := client.Request{Service: client.Network, Method: http.MethodGet, Path: "subnets/" + url.PathEscape(n.Subnet.ID)}
		subnet, err := s.One(ctx, r, "subnet")
		if err != nil {
			return nil, err
		}
		body["neutron_net_id"] = subnet.Text("network_id")
	}
	return shareNetworks().Post(ctx, s, w, body)
}

// deleteShareNetwork waits a while for the server's ports, which go some time after it, so that the subnet can be deleted next.
// If they stay, it is the subnet that waits for them.
func deleteShareNetwork(ctx context.Context, s *rest.Session, o *resource.Object) error {
	err := shareNetworks().Delete(ctx, s, o)
	subnet := o.Spec.(*ShareNetwork).Subnet
	if err != nil || subnet == nil {
		return err
	}
	others, err := listShareNetworks(ctx, s)
	keepsPorts := func(other *resource.Object) bool {
		theirs := other.Spec.(*ShareNetwork).Subnet
		return other.ID != o.ID && theirs != nil && theirs.ID == subnet.ID
	}
	if err == nil && !slices.ContainsFunc(others, keepsPorts) {
		awaitServerPorts(ctx, s, subnet.ID)
	}
	return nil
}

func awaitServerPorts(ctx context.Context, s *rest.Session, subnetID string) {
	query := url.Values{"device_owner": {neutron.ShareServerOwner}, "project_id": {s.ProjectID}, "fixed_ips": {"subnet_id=" + subnetID}}
	awaitGone(ctx, s, client.Request{Service: client.Network, Path: "ports", Query: query}, "ports", func(rest.Attributes) bool { return true })
}
