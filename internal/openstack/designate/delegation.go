package designate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// This file relates a zone's records to the zones below it. A child zone answers for its name and all under it, and Designate
// neither makes nor changes a record of the parent there.

// branch names the link between a record and a child zone that would have the record's name in it.
const branch = "DNS branch"

// zoneAmong returns the name of the record's zone, also where the spec is not resolved yet, or "" if only the cloud knows it.
func (r *DNSRecord) zoneAmong(manifest func(resource.Key) *resource.Resource) string {
	if zone := r.zone(); zone != "" {
		return zone
	}
	filter := r.Zone.Existing
	if zone := manifest(r.Zone.Key); zone != nil {
		if zone.Existing == nil {
			return *zone.Spec.(*DNSZone).Name
		}
		filter = zone.Existing
	}
	if filter == nil || !strings.Contains(filter.NameOrID+filter.Name, ".") { // no ID has one
		return ""
	}
	return Absolute(filter.NameOrID + filter.Name)
}

// nameLinks says which whole name the record serves, and offers each name that a child zone around it could have.
// It counts as content of such a zone, since a delegation that went while the zone is held could not be made again.
func (r *DNSRecord) nameLinks(desired *resource.Index) []resource.Link {
	zone := r.zoneAmong(desired.Get)
	if zone == "" {
		return nil
	}
	full := fullName(*r.Name, zone)
	links := []resource.Link{resource.Serves("DNS name", resource.Literal(full))}
	for _, name := range branches(full, zone) {
		child := neutron.OffersZone(name)
		links = append(links, resource.Offers(branch, resource.Literal(name)), resource.Fills(child.Name, child.Of...))
	}
	return links
}

// branches returns a whole name and those above it, as far as they are below a zone's.
func branches(full, zone string) []string {
	return slices.DeleteFunc(append([]string{full}, parentNames(full)...), func(name string) bool { return name == zone || !isWithin(name, zone) })
}

// checkChildZones returns why a zone takes no record of a whole name, if that is because of a zone below it.
func checkChildZones(full, zone string, view resource.View) error {
	existing, err := view.All("DNSZone")
	if err != nil {
		return err
	}
	for _, name := range branches(full, zone) {
		i := slices.IndexFunc(existing, func(o *resource.Object) bool { return o.Name == name })
		if i < 0 {
			continue
		}
		why := fmt.Sprintf("the name %s belongs to the zone %s, and while that exists Designate neither makes nor changes such a record in %s", full, name, zone)
		inGit := slices.ContainsFunc(view.Resources("DNSZone"), func(r *resource.Resource) bool { return *r.Spec.(*DNSZone).Name == name })
		if !inGit && existing[i].Marker != nil {
			return resource.Errorf(resource.Waiting, "%s; delete that zone with its records first", why)
		}
		return fmt.Errorf("%s; undo the change, or put the record in %s", why, name)
	}
	return nil
}

// placedRecord is a record with its whole name and that of its zone.
type placedRecord struct {
	*DNSRecord
	full, in string
}

// noteHiddenRecords tells each desired zone which records of the zones above it have names that it answers for.
func noteHiddenRecords(e *resource.Estate) {
	byCloud := map[string]map[string][]placedRecord{}
	for _, r := range e.Resources {
		zone, isZone := r.Spec.(*DNSZone)
		if !isZone || r.Existing != nil {
			continue
		}
		if byCloud[r.Key.Cloud] == nil {
			byCloud[r.Key.Cloud] = recordsByBranch(e, r.Key.Cloud)
		}
		if hides := describeHidden(*zone.Name, byCloud[r.Key.Cloud][*zone.Name]); hides != "" {
			e.Edit(r.Key).Spec.(*DNSZone).hides = hides
		}
	}
}

// recordsByBranch returns the records in Git and those that nobody owns, under each name that a child zone around them could have.
func recordsByBranch(e *resource.Estate, cloud string) map[string][]placedRecord {
	found := map[string][]placedRecord{}
	add := func(r *DNSRecord) {
		zone := r.zoneAmong(e.Get)
		if zone == "" {
			return
		}
		full := fullName(*r.Name, zone)
		for _, name := range branches(full, zone) {
			found[name] = append(found[name], placedRecord{r, full, zone})
		}
	}
	view := e.View(cloud)
	for _, r := range view.Resources("DNSRecord") {
		add(r.Spec.(*DNSRecord))
	}
	objects, _ := view.All("DNSRecord") // the plan reports a failed listing
	for _, o := range objects {
		if o.Marker == nil || o.Marker.Owner != e.Owner {
			add(o.Spec.(*DNSRecord))
		}
	}
	return found
}

// describeHidden names the records at or under a zone's name, but for its delegation and the addresses of the name servers in that.
func describeHidden(zone string, records []placedRecord) string {
	isDelegation := func(r placedRecord) bool { return r.Type == "NS" && r.full == zone }
	var servers, hidden []string
	for _, r := range records {
		if isDelegation(r) {
			servers = append(servers, r.Records...)
		}
	}
	for _, r := range records {
		isGlue := (r.Type == "A" || r.Type == "AAAA") && slices.Contains(servers, r.full)
		if !isDelegation(r) && !isGlue {
			hidden = append(hidden, fmt.Sprintf("the %s record %q of %s", r.Type, r.full, r.in))
		}
	}
	hidden = resource.WithoutRepeats(hidden)
	const most = 5
	if len(hidden) > most {
		hidden = append(hidden[:most], fmt.Sprintf("%d more", len(hidden)-most))
	}
	return strings.Join(hidden, ", ")
}

func (z *DNSZone) warning() string {
	if z.hides == "" {
		return ""
	}
	return "it hides " + z.hides + "; move what must still resolve into this zone"
}
