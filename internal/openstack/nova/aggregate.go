package nova

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// HostAggregate is the spec of a Nova host aggregate.
type HostAggregate struct {
	Name             *string           `json:"name" spec:"printable" min:"1" max:"255" doc:"The name in OpenStack, which is unique in the cloud. Default: metadata.name."`
	AvailabilityZone string            `json:"availabilityZone" spec:"revocable,printable" max:"255" doc:"The zone that its hosts are in. Nova can change it, but not take it away."`
	Hosts            []string          `json:"hosts" spec:"revocable,set,maybenone,fromgit" emptied:"list the hosts, or write [] for none" doc:"Its compute hosts, as the compute service list names them. Left out, others decide."`
	Metadata         map[string]string `json:"metadata" spec:"additive" doc:"What the scheduler matches flavors, images and projects against. Entries that others add stay."`
}

// zoneKey is the entry of an aggregate's metadata in which Nova keeps its zone.
const zoneKey = "availability_zone"

// The lists of choices that tell which compute hosts there are, and which of those have no servers.
const (
	computeHosts = "compute host"
	emptyHosts   = "empty compute host"
)

// HostAggregateKind defines HostAggregate.
func HostAggregateKind() rest.Kind {
	return rest.Define(client.Compute, resource.Def[*HostAggregate]{
		Doc:      "A set of compute hosts, for scheduling or as an availability zone. Only admins can make one. It is deleted only once it has no hosts.",
		OnDemand: true, CloudWide: true, Contained: true,
		Duration:  time.Second,
		Links:     (*HostAggregate).links,
		Preflight: (*HostAggregate).preflight,
		Summary:   (*HostAggregate).summary,
	}, rest.Driver{
		List: listAggregates, Get: getAggregate, Create: createAggregate, Update: updateAggregate, Delete: deleteAggregate,
		Choices: []rest.ChoiceList{
			{Name: computeHosts, Attribute: "host", Entries: readComputeServices},
			{Name: emptyHosts, Attribute: "host", Entries: readHostUse, Open: func(a rest.Attributes) bool { return a["servers"] == nil }},
		},
	})
}

var _ resource.Validator = (*HostAggregate)(nil)

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,255}$`)

// Validate implements resource.Validator.
func (a *HostAggregate) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, a.Name)
	rest.ValidateOneLine(errs, "name", a.Name)
	rest.ValidateOneLine(errs, "availabilityZone", &a.AvailabilityZone)
	rest.ValidateEntries(errs, "metadata", a.Metadata, rest.MarkerKey, zoneKey)
	if strings.Contains(a.AvailabilityZone, ":") || a.AvailabilityZone != strings.TrimSpace(a.AvailabilityZone) {
		errs.Add("availabilityZone", "the zone %q has a colon or an outer space, which Nova refuses; remove that", a.AvailabilityZone)
	}
	for i, host := range a.Hosts {
		if !hostName.MatchString(host) {
			errs.Add(resource.EntryPath("hosts", i), "%q is not a host's name: use 1 to 255 letters, digits and ._-", host)
		}
	}
}

func (a *HostAggregate) links(*resource.Index) []resource.Link {
	if a.Name == nil {
		return nil
	}
	return rest.HoldsName(new(strings.ToLower(*a.Name))) // Nova compares names in any case
}

func (a *HostAggregate) summary() string {
	hosts := fmt.Sprintf("%d hosts", len(a.Hosts))
	if len(a.Hosts) == 1 {
		hosts = "the host " + a.Hosts[0]
	}
	if a.AvailabilityZone == "" {
		return hosts
	}
	return hosts + " in the zone " + a.AvailabilityZone
}

// zoneOf returns the zone that the aggregate puts a host in, or "".
func (a *HostAggregate) zoneOf(host string) string {
	if slices.Contains(a.Hosts, host) {
		return a.AvailabilityZone
	}
	return ""
}

func (a *HostAggregate) preflight(change resource.Change[*HostAggregate], view resource.View) error {
	have := cmp.Or(change.Have, &HostAggregate{})
	switch {
	case !view.Project().Admin:
		return errors.New("only an admin can manage a host aggregate, and these credentials lack the role admin")
	case have.AvailabilityZone != "" && a.AvailabilityZone == "":
		return fmt.Errorf("the zone %q cannot be taken from an aggregate; put availabilityZone back, or move its hosts to a new one", have.AvailabilityZone)
	}
	if err := view.CheckChoice(computeHosts, missingFrom(have.Hosts, a.Hosts)...); err != nil {
		return err
	}
	others, err := view.All("HostAggregate")
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(slices.Clone(others), func(o *resource.Object) bool { return o == change.Object })
	for _, host := range resource.WithoutRepeats(slices.Concat(a.Hosts, have.Hosts)) {
		if before, after := have.zoneOf(host), a.zoneOf(host); before != after {
			if err := checkZoneMove(host, before, after, others, change.Key, view); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkZoneMove says why a host cannot go from one zone to another in an aggregate. Either zone may be empty.
func checkZoneMove(host, before, after string, others []*resource.Object, key resource.Key, view resource.View) error {
	for _, r := range view.Resources(key.Kind) {
		if zone := r.Spec.(*HostAggregate).zoneOf(host); r.Key != key && after != "" && zone != "" && zone != after {
			return fmt.Errorf("%s puts the host %s in the zone %q, and a host can be in only one; take it out of one of them", r.Key, host, zone)
		}
	}
	for _, o := range others {
		switch zone := o.Spec.(*HostAggregate).zoneOf(host); {
		case zone == "":
		case after == "" || zone == after:
			return nil // it is in that zone either way
		default:
			return resource.Errorf(resource.Waiting, "the aggregate %q has the host %s in the zone %q; it must leave that one first", o.Name, host, zone)
		}
	}
	if view.CheckChoice(emptyHosts, host) == nil {
		return nil
	}
	return resource.Errorf(resource.Waiting, "the host %s would move from %s to %s, and it has servers or Nova did not tell; move them away first",
		host, zoneInWords(before), zoneInWords(after))
}

func zoneInWords(zone string) string {
	if zone == "" {
		return "the default zone"
	}
	return fmt.Sprintf("the zone %q", zone)
}

// missingFrom returns those of the hosts that a list lacks.
func missingFrom(list, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return slices.Contains(list, host) })
}
