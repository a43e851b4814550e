package nova

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// A create takes no metadata, so a new aggregate has its marker for a name. The update that follows moves the marker to the
// metadata, and then gives it its name. It is thus known to be ours from the first call on.

const aggregatesPath = "os-aggregates"

func aggregatePath(id string) string { return aggregatesPath + "/" + url.PathEscape(id) }

func readAggregate(s *rest.Session, a rest.Attributes) (*resource.Object, error) {
	id := rest.Get[*int](a, "id")
	if id == nil {
		return nil, resource.Errorf(resource.Uncertain, "Nova shows an aggregate with no ID")
	}
	metadata := rest.Get[rest.Attributes](a, "metadata")
	spec := &HostAggregate{
		Name: new(a.Text("name")), AvailabilityZone: a.Text(zoneKey), Hosts: slices.Sorted(slices.Values(rest.Get[[]string](a, "hosts"))),
		Metadata: rest.TextEntries(metadata, rest.AnyKeyBut(rest.MarkerKey, zoneKey)),
	}
	o := &resource.Object{ID: strconv.Itoa(*id), Name: a.Text("name"), Spec: spec, Created: a.Time("created_at")}
	o.Marker = rest.MarkerAmong(metadata, "HostAggregate")
	if o.Marker == nil {
		o.Marker = rest.MarkerAmong(rest.Attributes{rest.MarkerKey: a["name"]}, "HostAggregate")
	}
	o.Foreign = o.Marker != nil && !rest.StampFits(o.Marker, s.ProjectID)
	if len(spec.Hosts) > 0 {
		o.Occupied = "Nova deletes no aggregate that has hosts, and it has " + strings.Join(spec.Hosts, ", ") + "; first apply it with hosts: []"
	}
	return o, nil
}

// listAggregates gives a member none, with no request, since Nova would refuse it.
func listAggregates(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if !s.Admin {
		return nil, nil
	}
	entries, err := s.Entries(ctx, request(http.MethodGet, aggregatesPath, nil), "aggregates")
	if err != nil {
		return nil, err
	}
	objects := make([]*resource.Object, len(entries))
	for i, a := range entries {
		objects[i], err = readAggregate(s, a)
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// callAggregate sends a request whose reply is an aggregate.
func callAggregate(ctx context.Context, s *rest.Session, method, path string, body any) (*resource.Object, error) {
	a, err := s.One(ctx, request(method, path, body), "aggregate")
	if err != nil {
		return nil, err
	}
	return readAggregate(s, a)
}

func getAggregate(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	return callAggregate(ctx, s, http.MethodGet, aggregatePath(id), nil)
}

func createAggregate(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	aggregate := map[string]string{"name": rest.Stamped(w.Marker, s.ProjectID).String()}
	return callAggregate(ctx, s, http.MethodPost, aggregatesPath, map[string]any{"aggregate": aggregate})
}

// updateAggregate takes hosts out first and adds them last, so that none is in it under a zone or metadata that is not meant for it.
func updateAggregate(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	have, want := w.Object.Spec.(*HostAggregate), w.Spec.(*HostAggregate)
	type call struct {
		method, path string
		body         map[string]any
	}
	var calls []call
	path := aggregatePath(w.Object.ID)
	act := func(action, key string, value any) {
		calls = append(calls, call{http.MethodPost, path + "/action", map[string]any{action: map[string]any{key: value}}})
	}
	for _, host := range missingFrom(want.Hosts, have.Hosts) {
		act("remove_host", "host", host)
	}
	entries := rest.DiffEntries(have.Metadata, want.Metadata)
	if w.Changes("availabilityZone") {
		entries.Set[zoneKey] = want.AvailabilityZone
	}
	if w.Changes("name") && w.Object.Marker != nil { // the old name may be all that carries it
		entries = entries.Marked(rest.Stamped(w.Object.Marker, s.ProjectID))
	}
	if len(entries.Set)+len(entries.Remove) > 0 {
		act("set_metadata", "metadata", withNulls(entries))
	}
	if w.Changes("name") {
		calls = append(calls, call{http.MethodPut, path, map[string]any{"aggregate": map[string]any{"name": want.Name}}})
	}
	for _, host := range missingFrom(have.Hosts, want.Hosts) {
		act("add_host", "host", host)
	}
	if w.WritesMarker() {
		act("set_metadata", "metadata", withNulls(rest.DiffEntries(nil, nil).Marked(rest.Stamped(w.Marker, s.ProjectID))))
	}
	for _, c := range calls {
		if err := s.Do(ctx, request(c.method, c.path, c.body), nil); err != nil {
			return nil, waitForHosts(err)
		}
	}
	return nil, nil
}

// withNulls is the form in which Nova takes changes to an aggregate's metadata.
func withNulls(changes rest.EntryChanges) map[string]any {
	metadata := map[string]any{}
	for _, key := range changes.Remove {
		metadata[key] = nil
	}
	for key, value := range changes.Set {
		metadata[key] = value
	}
	return metadata
}

// waitForHosts makes a wait of a refusal that ends when servers or hosts have moved.
func waitForHosts(err error) error {
	if client.Status(err)/100 == 4 && (strings.Contains(err.Error(), "instance") || strings.Contains(err.Error(), "already in availability zone")) {
		return resource.Errorf(resource.Waiting, "%w", err)
	}
	return err
}

func deleteAggregate(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if o.Occupied != "" {
		return resource.Errorf(resource.Waiting, "%s", o.Occupied)
	}
	return s.Do(ctx, request(http.MethodDelete, aggregatePath(o.ID), nil), nil)
}

func readComputeServices(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	r := request(http.MethodGet, "os-services", nil)
	r.Query = url.Values{"binary": {"nova-compute"}}
	return s.Entries(ctx, r, "services")
}

// readHostUse returns an entry for each compute host, which has the attribute servers if any of its hypervisors runs one.
func readHostUse(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	hosts, err := readComputeServices(ctx, s)
	if err != nil {
		return nil, err
	}
	r := request(http.MethodGet, "os-hypervisors/detail", nil)
	r.Query, r.Version = url.Values{"with_servers": {"true"}}, "2.53"
	hypervisors, err := s.Entries(ctx, r, "hypervisors")
	hosts = slices.Clone(hosts)
	for _, a := range hypervisors {
		if len(a.InUse("servers")) > 0 { // a later entry for a host has the say
			hosts = append(hosts, rest.Attributes{"host": rest.Get[rest.Attributes](a, "service")["host"], "servers": a["servers"]})
		}
	}
	return hosts, err
}
