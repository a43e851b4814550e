package kinds

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

type serverDriver struct{}

const (
	// serverView is the last microversion that shows a server's flavor as an ID.
	serverView = "2.46"
	// pollWindow is how far back a poll asks for changes. A wrong clock makes polls dearer, and no less right.
	pollWindow = 5 * time.Minute
	// maxSingleReads is how many servers are read one by one before a whole listing is cheaper.
	maxSingleReads = 3
)

func serverPath(id string) string { return "servers/" + url.PathEscape(id) }

func serverListing(query url.Values) client.Request {
	return client.Request{Service: client.Compute, Path: "servers/detail", Query: query, Prefer: serverView}
}

func serverMarker(a attributes) *resource.Marker {
	return markerAmong(attribute[attributes](a, "metadata"), "Server")
}

// imageOfServer is empty for a server that boots from a volume.
func imageOfServer(a attributes) string { return attribute[attributes](a, "image").text("id") }

func isDeletedServer(a attributes) bool { return strings.HasSuffix(a.text("status"), "DELETED") }

// checkWholeServer refuses the stub that Nova gives for a server whose cell is down. It has no marker, and is not unowned.
func checkWholeServer(a attributes) error {
	if isDeletedServer(a) || a.text("id") != "" && a["metadata"] != nil && a["flavor"] != nil {
		return nil
	}
	return resource.Errorf(resource.Transient, "Nova shows only a stub of server %s; one of its cells may be down", a.text("id"))
}

// getServer returns nil for a server that is gone.
func getServer(ctx context.Context, s *session, id string) (attributes, error) {
	a, err := single(ctx, s, client.Request{Service: client.Compute, Method: http.MethodGet, Path: serverPath(id), Prefer: serverView}, "server")
	if client.IsNotFound(err) || isDeletedServer(a) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return a, checkWholeServer(a)
}

// portsByServer returns the ports that are bound to the servers, or with nil to any. It may return others too.
func portsByServer(ctx context.Context, s *session, servers []string) (map[string][]attributes, error) {
	var filter url.Values
	if len(servers) > 0 && len(servers) <= maxFilterIDs {
		filter = url.Values{"device_id": servers}
	}
	entries, err := portDriver().entries(ctx, s, filter)
	if errors.Is(err, client.ErrNoService) {
		return nil, nil
	}
	ports := map[string][]attributes{}
	for _, port := range entries {
		if server := serverOfPort(port); server != "" {
			ports[server] = append(ports[server], port)
		}
	}
	return ports, err
}

// listServers returns all servers and their ports. Nova leaves out the servers of a cell that is down and still
// answers 200, so the ports serve as a second witness.
func listServers(ctx context.Context, s *session) (servers []attributes, ports map[string][]attributes, err error) {
	var portsErr error
	var group sync.WaitGroup
	group.Go(func() { ports, portsErr = portsByServer(ctx, s, nil) })
	servers, err = s.list(ctx, serverListing(nil), "servers")
	group.Wait()
	if err = cmp.Or(err, portsErr); err != nil {
		return nil, nil, err
	}
	servers, err = s.share("all servers", func() ([]attributes, error) { return completeServers(ctx, s, servers, ports) })
	return servers, ports, err
}

func completeServers(ctx context.Context, s *session, servers []attributes, ports map[string][]attributes) ([]attributes, error) {
	unlisted, err := unlistedServer(ctx, s, servers, ports)
	if err == nil && unlisted != "" {
		// It may have been made between the two listings, and then a second one has it.
		if servers, err = s.listAfresh(ctx, serverListing(nil), "servers"); err == nil {
			unlisted, err = unlistedServer(ctx, s, servers, ports)
		}
	}
	if err != nil {
		return nil, err
	}
	if unlisted != "" {
		return nil, resource.Errorf(resource.Transient, "Nova's listing leaves out server %s, which exists; one of its cells may be down", unlisted)
	}
	for _, a := range servers {
		if err := checkWholeServer(a); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(servers), isDeletedServer), nil
}

// unlistedServer returns the ID of a server of the project that has ports and is not among those listed.
func unlistedServer(ctx context.Context, s *session, servers []attributes, ports map[string][]attributes) (string, error) {
	listed := byID(servers)
	for _, id := range slices.Sorted(maps.Keys(ports)) {
		if listed[id] != nil {
			continue
		}
		a, err := getServer(ctx, s, id)
		if err != nil && client.Status(err) != http.StatusForbidden {
			return "", resource.Errorf(resource.Transient, "port %s is bound to server %s, which Nova neither lists nor shows; one of its cells may be down: %s",
				ports[id][0].text("id"), id, err.Error())
		}
		if a != nil && !isOthers(s, a.text("tenant_id")) {
			return id, nil
		}
	}
	return "", nil
}

// pollServers reads the servers that changed lately, which those being waited for mostly are, and then the rest.
// It leaves a server out only if Nova says that it is gone.
func pollServers(ctx context.Context, s *session, ids []string) (servers []attributes, err error) {
	since := time.Now().Add(-pollWindow).UTC().Format(time.RFC3339)
	ids = slices.Clone(ids)
	for i, query := range []url.Values{{"changes-since": {since}}, nil} {
		if len(ids) <= 1 || i > 0 && len(ids) <= maxSingleReads {
			break
		}
		entries, err := s.list(ctx, serverListing(query), "servers")
		if err != nil {
			return nil, err
		}
		listed := byID(entries)
		ids = slices.DeleteFunc(ids, func(id string) bool {
			known := listed[id] != nil && checkWholeServer(listed[id]) == nil
			if known && !isDeletedServer(listed[id]) {
				servers = append(servers, listed[id])
			}
			return known
		})
	}
	for _, id := range ids {
		a, err := getServer(ctx, s, id)
		if err != nil {
			return nil, err
		}
		if a != nil {
			servers = append(servers, a)
		}
	}
	return servers, nil
}

func (serverDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	servers, ports, err := listServers(ctx, s)
	if err != nil {
		return nil, err
	}
	// Neither of these two listings is needed, so their failure is not the servers': the first saves a request for each
	// server that boots from one of several volumes, and the second shows the group of a server that may be adopted.
	var volumes map[string]attributes
	if slices.ContainsFunc(servers, func(a attributes) bool { return imageOfServer(a) == "" && len(attachedVolumes(a)) > 1 }) {
		volumes, _ = volumesByID(ctx, s)
	}
	groupOf := map[string]string{}
	if slices.ContainsFunc(servers, func(a attributes) bool { return serverMarker(a) == nil }) {
		groups, _ := listServerGroups(ctx, s)
		for _, group := range groups {
			for _, member := range attribute[[]string](group, "members") {
				groupOf[member] = group.text("id")
			}
		}
	}
	objects := make([]*resource.Object, len(servers))
	for i, a := range servers {
		boot, err := bootVolumeOf(ctx, s, a, volumes)
		if err != nil {
			return nil, err
		}
		objects[i] = serverObject(s, a, ports[a.text("id")], boot)
		if objects[i].Marker == nil {
			objects[i].Spec.(*Server).ServerGroup = resource.ByID(groupOf[objects[i].ID])
		}
	}
	return objects, nil
}

// poll asks Nova alone while the servers are busy. Their ports are read once, when the wait is over.
func (serverDriver) poll(ctx context.Context, s *session, ids []string) (objects []*resource.Object, err error) {
	servers, err := pollServers(ctx, s, ids)
	if err != nil {
		return nil, err
	}
	var settled []string
	for _, a := range servers {
		if serverState(a) != resource.Busy {
			settled = append(settled, a.text("id"))
		}
	}
	var ports map[string][]attributes
	if len(settled) > 0 {
		if ports, err = portsByServer(ctx, s, settled); err != nil {
			return nil, err
		}
	}
	for _, a := range servers {
		var boot string
		if serverState(a) != resource.Busy {
			if boot, err = bootVolumeOf(ctx, s, a, nil); err != nil {
				return nil, err
			}
		}
		objects = append(objects, serverObject(s, a, ports[a.text("id")], boot))
	}
	return objects, nil
}

func (d serverDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	objects, err := d.poll(ctx, s, []string{id})
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

const awaitsConfirmation = "VERIFY_RESIZE"

func serverState(a attributes) resource.State {
	status, task := a.text("status"), a.text("OS-EXT-STS:task_state")
	switch {
	case status == "ERROR" && task != "deleting":
		return resource.Failed
	case task != "" || slices.Contains([]string{"BUILD", "REBUILD", "RESIZE", "REVERT_RESIZE", "MIGRATING", "REBOOT", "HARD_REBOOT", "PASSWORD"}, status):
		return resource.Busy
	case status == "ACTIVE" || status == "SHUTOFF" || status == awaitsConfirmation:
		return resource.Ready
	}
	return resource.Stalled
}

func serverObject(s *session, a attributes, ports []attributes, bootVolume string) *resource.Object {
	id, status := a.text("id"), a.text("status")
	spec := &Server{
		Name: new(a.text("name")), Description: a.text("description"), Tags: attribute[[]string](a, "tags"),
		Flavor: resource.Ref{ID: attribute[attributes](a, "flavor").text("id")}, Image: resource.ByID(imageOfServer(a)),
		BootVolume: resource.ByID(bootVolume), KeyPair: resource.ByID(a.text("key_name")),
		ConfigDrive: strings.EqualFold(a.text("config_drive"), "true"), AvailabilityZone: a.text("OS-EXT-AZ:availability_zone"),
		Metadata: textEntries(attribute[attributes](a, "metadata"), anyKeyBut(markerKey)), PowerState: powerRunning,
	}
	const shutDown = 4
	if status == "SHUTOFF" || strings.Contains(status, "RESIZE") && attribute[int](a, "OS-EXT-STS:power_state") == shutDown {
		spec.PowerState = powerStopped
	}
	o := &resource.Object{
		ID: id, Name: *spec.Name, Spec: spec, Marker: serverMarker(a), Foreign: isOthers(s, a.text("tenant_id")), Created: a.time("created"),
		State: serverState(a), Status: status, Facts: map[string]any{},
	}
	fault := strings.Join(strings.Fields(attribute[attributes](a, "fault").text("message")), " ")
	if fault != "" {
		o.Status += ": " + fault
	}
	if status == awaitsConfirmation {
		o.Unfinished = "confirm the resize"
	}
	for name, fact := range map[string]string{
		"state": status, "fault": fault, "hostID": a.text("hostId"), "zone": spec.AvailabilityZone, "image": imageOfServer(a),
		"flavor": spec.Flavor.ID, "keyPair": a.text("key_name"), "created": a.text("created"), "providerID": "openstack:///" + id,
	} {
		if fact != "" {
			o.Facts[name] = fact
		}
	}
	for _, v := range attachedVolumes(a) {
		if v.ID == bootVolume {
			o.Uses = append(o.Uses, v.ID)
		} else {
			spec.Volumes = append(spec.Volumes, resource.Ref{ID: v.ID})
		}
		if v.DiesWithServer {
			o.Takes = append(o.Takes, v.ID)
		}
	}
	readServerPorts(a, ports, o)
	return o
}

// readServerPorts takes the addresses from the ports, as Nova's copy of them lags. Floating ones are their own objects'.
func readServerPorts(a attributes, ports []attributes, o *resource.Object) {
	// The order of the interfaces shows only in that copy. A port that it lacks was attached last.
	place := func(port attributes) int {
		if i := bytes.Index(a["addresses"], port["mac_address"]); i >= 0 {
			return i
		}
		return len(a["addresses"])
	}
	spec := o.Spec.(*Server)
	for _, port := range slices.SortedFunc(slices.Values(ports), func(p, q attributes) int {
		return cmp.Or(place(p)-place(q), cmp.Compare(p.text("id"), q.text("id")))
	}) {
		spec.Ports = append(spec.Ports, ServerPort{Port: resource.Ref{ID: port.text("id")}})
		o.Precedes = append(o.Precedes, trunkOn(port.text("id")))
		if madeByNova(port, a) {
			o.Takes = append(o.Takes, port.text("id"))
		}
		for _, fixed := range attribute[[]attributes](port, "fixed_ips") {
			if ip, err := resource.Format("ip", fixed.text("ip_address")); err == nil {
				o.Addresses = append(o.Addresses, resource.Address{IP: ip, Network: port.text("network_id"), Subnet: fixed.text("subnet_id")})
				o.Provides = append(o.Provides, "address:"+ip)
			}
		}
	}
}
