package nova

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
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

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

func serverMarker(a rest.Attributes) *resource.Marker {
	return rest.MarkerAmong(rest.Get[rest.Attributes](a, "metadata"), "Server")
}

// imageOfServer is empty for a server that boots from a volume.
func imageOfServer(a rest.Attributes) string { return rest.Get[rest.Attributes](a, "image").Text("id") }

func isSoftDeleted(a rest.Attributes) bool { return a.Text("status") == "SOFT_DELETED" }

// isDeletedServer is false for a soft-deleted server with a marker, which its owner has yet to remove. One without a marker
// must not be adopted, or stand in the way of its name.
func isDeletedServer(a rest.Attributes) bool {
	return a.Text("status") == "DELETED" || isSoftDeleted(a) && serverMarker(a) == nil
}

// checkWholeServer refuses the stub that Nova gives for a server whose cell is down. It has no marker, and is not unowned.
func checkWholeServer(a rest.Attributes) error {
	if isDeletedServer(a) || a.Text("id") != "" && a["metadata"] != nil && a["flavor"] != nil {
		return nil
	}
	return resource.Errorf(resource.Transient, "Nova shows only a stub of server %s; one of its cells may be down", a.Text("id"))
}

// getServer returns nil for a server that is gone.
func getServer(ctx context.Context, s *rest.Session, id string) (rest.Attributes, error) {
	a, err := s.One(ctx, client.Request{Service: client.Compute, Method: http.MethodGet, Path: serverPath(id), Prefer: serverView}, "server")
	if client.IsNotFound(err) || isDeletedServer(a) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return a, checkWholeServer(a)
}

// portsByServer returns the ports that are bound to the servers, or with nil to any. It may return others too.
func portsByServer(ctx context.Context, s *rest.Session, servers []string) (map[string][]rest.Attributes, error) {
	var filter url.Values
	if len(servers) > 0 && len(servers) <= rest.MaxFilterIDs {
		filter = url.Values{"device_id": servers}
	}
	entries, err := neutron.Ports().Entries(ctx, s, filter)
	if errors.Is(err, client.ErrNoService) {
		return nil, nil
	}
	ports := map[string][]rest.Attributes{}
	for _, port := range entries {
		if server := serverOfPort(port); server != "" {
			ports[server] = append(ports[server], port)
		}
	}
	return ports, err
}

// unlessPortless drops the refusal of a listing of ports if none of the servers has an address, and so has no need of it.
func unlessPortless(portsErr error, servers []rest.Attributes) error {
	hasAddress := func(a rest.Attributes) bool { return len(rest.Get[rest.Attributes](a, "addresses")) > 0 }
	if client.IsDenied(portsErr) && !slices.ContainsFunc(servers, hasAddress) {
		return nil
	}
	return portsErr
}

// listServers returns all servers and their ports. Nova leaves out the servers of a cell that is down and still
// answers 200, so the ports serve as a second witness.
func listServers(ctx context.Context, s *rest.Session) (servers []rest.Attributes, ports map[string][]rest.Attributes, err error) {
	var portsErr error
	var group sync.WaitGroup
	group.Go(func() { ports, portsErr = portsByServer(ctx, s, nil) })
	servers, err = serverEntries(ctx, s)
	group.Wait()
	err = cmp.Or(err, unlessPortless(portsErr, servers))
	if err != nil {
		return nil, nil, err
	}
	servers, err = s.Share("all servers", func() ([]rest.Attributes, error) { return completeServers(ctx, s, servers, ports) })
	return servers, ports, err
}

func completeServers(ctx context.Context, s *rest.Session, servers []rest.Attributes, ports map[string][]rest.Attributes) ([]rest.Attributes, error) {
	softDeleted, missed, err := unlistedServers(ctx, s, servers, ports)
	if err == nil && missed != "" {
		// It may have been made between the two listings, and then a second one has it.
		servers, err = s.FreshEntries(ctx, serverListing(nil), "servers")
		if err == nil {
			softDeleted, missed, err = unlistedServers(ctx, s, servers, ports)
		}
	}
	if err != nil {
		return nil, err
	}
	if missed != "" {
		return nil, resource.Errorf(resource.Transient, "Nova's listing leaves out server %s, which exists; one of its cells may be down", missed)
	}
	servers = slices.Concat(servers, softDeleted)
	for _, a := range servers {
		if err := checkWholeServer(a); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(servers), func(a rest.Attributes) bool { return isDeletedServer(a) || hasSuccessor(a, servers) }), nil
}

// hasSuccessor reports whether a server is soft-deleted and has been made again. As the older of two with one marker, it would
// otherwise be the one that is kept.
func hasSuccessor(a rest.Attributes, servers []rest.Attributes) bool {
	if !isSoftDeleted(a) {
		return false
	}
	old := serverMarker(a)
	return slices.ContainsFunc(servers, func(other rest.Attributes) bool {
		m := serverMarker(other)
		return m != nil && m.Owner == old.Owner && m.Key == old.Key && !isSoftDeleted(other)
	})
}

// unlistedServers reads the project's servers that have ports and are not among those listed. It returns the soft-deleted ones,
// which Nova never lists, or else the ID of one that the listing should have had.
func unlistedServers(ctx context.Context, s *rest.Session, servers []rest.Attributes, ports map[string][]rest.Attributes) (softDeleted []rest.Attributes, missed string, err error) {
	listed := rest.ByID(servers)
	for _, id := range slices.Sorted(maps.Keys(ports)) {
		if listed[id] != nil {
			continue
		}
		a, err := getServer(ctx, s, id)
		if err != nil && client.Status(err) != http.StatusForbidden {
			return nil, "", resource.Errorf(resource.Transient, "port %s is bound to server %s, which Nova neither lists nor shows; one of its cells may be down: %s",
				ports[id][0].Text("id"), id, err.Error())
		}
		if a == nil || s.IsOtherProject(a.Text("tenant_id")) {
			continue
		}
		if !isSoftDeleted(a) {
			return nil, id, nil
		}
		softDeleted = append(softDeleted, a)
	}
	return softDeleted, "", nil
}

// pollServers reads the servers that changed lately, which those being waited for mostly are, and then the rest.
// It leaves a server out only if Nova says that it is gone.
func pollServers(ctx context.Context, s *rest.Session, ids []string) (servers []rest.Attributes, err error) {
	since := time.Now().Add(-pollWindow).UTC().Format(time.RFC3339)
	ids = slices.Clone(ids)
	for i, query := range []url.Values{{"changes-since": {since}}, nil} {
		if len(ids) <= 1 || i > 0 && len(ids) <= maxSingleReads {
			break
		}
		entries, err := s.Entries(ctx, serverListing(query), "servers")
		if err != nil {
			return nil, err
		}
		listed := rest.ByID(entries)
		ids = slices.DeleteFunc(ids, func(id string) bool {
			known := listed[id] != nil && checkWholeServer(listed[id]) == nil
			if known && !isDeletedServer(listed[id]) {
				servers = append(servers, listed[id])
			}
			return known
		})
	}
	servers = withFaults(ctx, s, servers)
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

func listServerObjects(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	servers, ports, err := listServers(ctx, s)
	if err != nil {
		return nil, err
	}
	forgetFaults(s, servers)
	servers = withFaults(ctx, s, servers)
	// Neither of these two listings is needed, so their failure is not the servers': the first tells a root volume from the
	// others, and the second shows the group of a server that may be adopted.
	var volumes map[string]rest.Attributes
	if slices.ContainsFunc(servers, rootIsUnclear) {
		volumes, _ = volumesByID(ctx, s)
	}
	groupOf := map[string]string{}
	if slices.ContainsFunc(servers, func(a rest.Attributes) bool { return serverMarker(a) == nil }) {
		groups, _ := listServerGroups(ctx, s)
		for _, group := range groups {
			for _, member := range rest.Get[[]string](group, "members") {
				groupOf[member] = group.Text("id")
			}
		}
	}
	objects := make([]*resource.Object, len(servers))
	for i, a := range servers {
		boot, err := bootVolumeOf(ctx, s, a, volumes)
		if err != nil {
			return nil, err
		}
		objects[i] = serverObject(s, a, ports[a.Text("id")], boot)
		if err := readMigration(ctx, s, objects[i]); err != nil {
			return nil, err
		}
		markRootFromImage(objects[i], volumes)
		if objects[i].Marker == nil {
			objects[i].Spec.(*Server).ServerGroup = resource.ByID(groupOf[objects[i].ID])
		}
	}
	return objects, nil
}

// rootIsUnclear reports whether it takes a look at a server's volumes to tell what it boots from, where that matters.
func rootIsUnclear(a rest.Attributes) bool {
	if imageOfServer(a) == "" {
		return len(attachedVolumes(a)) > 1
	}
	return slices.ContainsFunc(attachedVolumes(a), func(v attachedVolume) bool { return v.DiesWithServer })
}

// markRootFromImage finds the root volume that Nova made because the server's image lists one, as a snapshot of a volume-backed
// server does. It has the device name that a local root disk would have. Any other volume that dies with a server may hold data.
func markRootFromImage(server *resource.Object, volumes map[string]rest.Attributes) {
	if server.Spec.(*Server).Image == nil {
		return
	}
	for i, link := range server.Links {
		volume := volumes[link.Subject()]
		device, _ := deviceOf(volume, server.ID)
		unowned := rest.Get[rest.Attributes](volume, "metadata")[rest.MarkerKey] == nil
		if driveLetters(device) == "a" && volume.Text("bootable") == "true" && unowned {
			server.Links[i].Renewed = true
		}
	}
}

// pollServerObjects asks Nova alone while the servers are busy. Their ports are read once, when the wait is over.
func pollServerObjects(ctx context.Context, s *rest.Session, ids []string) (objects []*resource.Object, err error) {
	servers, err := pollServers(ctx, s, ids)
	if err != nil {
		return nil, err
	}
	var finished []string
	for _, a := range servers {
		if serverState(a) != resource.Busy {
			finished = append(finished, a.Text("id"))
		}
	}
	var ports map[string][]rest.Attributes
	if len(finished) > 0 {
		ports, err = portsByServer(ctx, s, finished)
		if unlessPortless(err, servers) != nil {
			return nil, err
		}
	}
	for _, a := range servers {
		var boot string
		if serverState(a) != resource.Busy {
			boot, err = bootVolumeOf(ctx, s, a, nil)
			if err != nil {
				return nil, err
			}
		}
		o := serverObject(s, a, ports[a.Text("id")], boot)
		if err := readMigration(ctx, s, o); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func getServerObject(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	objects, err := pollServerObjects(ctx, s, []string{id})
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

func serverState(a rest.Attributes) resource.State {
	status, task := a.Text("status"), a.Text("OS-EXT-STS:task_state")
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

func serverObject(s *rest.Session, a rest.Attributes, ports []rest.Attributes, bootVolume string) *resource.Object {
	id, status := a.Text("id"), a.Text("status")
	spec := &Server{
		Name: new(a.Text("name")), Description: a.Text("description"), Tags: rest.Get[[]string](a, "tags"),
		Flavor: resource.Ref{ID: rest.Get[rest.Attributes](a, "flavor").Text("id")}, Image: resource.ByID(imageOfServer(a)),
		BootVolume: resource.ByID(bootVolume), KeyPair: resource.ByID(a.Text("key_name")),
		ConfigDrive: strings.EqualFold(a.Text("config_drive"), "true"), AvailabilityZone: a.Text("OS-EXT-AZ:availability_zone"),
		Metadata: rest.TextEntries(rest.Get[rest.Attributes](a, "metadata"), rest.AnyKeyBut(rest.MarkerKey)), PowerState: powerRunning,
		locked: rest.Get[bool](a, "locked"),
	}
	const shutDown = 4
	if status == "SHUTOFF" || strings.Contains(status, "RESIZE") && rest.Get[int](a, "OS-EXT-STS:power_state") == shutDown {
		spec.PowerState = powerStopped
	}
	o := &resource.Object{
		ID: id, Name: *spec.Name, Spec: spec, Marker: serverMarker(a), Foreign: s.IsOtherProject(a.Text("tenant_id")), Created: a.Time("created"),
		State: serverState(a), SoftDeleted: isSoftDeleted(a), Status: status, Outputs: map[string]any{},
	}
	o.Build = buildOf(a, o)
	if o.SoftDeleted {
		o.Restorable = "it was deleted, and `openstack server restore " + id + "` brings it back until Nova reclaims it"
	}
	fault := faultOf(a)
	if fault != "" {
		o.Status += ": " + fault
	}
	for name, fact := range map[string]string{
		"state": status, "fault": fault, "hostID": a.Text("hostId"), "zone": spec.AvailabilityZone, "image": imageOfServer(a),
		"flavor": spec.Flavor.ID, "keyPair": a.Text("key_name"), "created": a.Text("created"), "providerID": "openstack:///" + id,
	} {
		if fact != "" {
			o.Outputs[name] = fact
		}
	}
	for _, v := range attachedVolumes(a) {
		if v.ID != bootVolume {
			spec.Volumes = append(spec.Volumes, resource.Ref{ID: v.ID})
		}
		if v.DiesWithServer {
			o.Links = append(o.Links, resource.Deletes(v.ID))
		}
	}
	readServerPorts(a, ports, o)
	return o
}

// readServerPorts takes the addresses from the ports, as Nova's copy of them lags. Floating ones are their own objects'.
func readServerPorts(a rest.Attributes, ports []rest.Attributes, o *resource.Object) {
	// The order of the interfaces shows only in that copy. A port that it lacks was attached last.
	place := func(port rest.Attributes) int {
		if i := bytes.Index(a["addresses"], port["mac_address"]); i >= 0 {
			return i
		}
		return len(a["addresses"])
	}
	spec := o.Spec.(*Server)
	for _, port := range slices.SortedFunc(slices.Values(ports), func(p, q rest.Attributes) int {
		return cmp.Or(place(p)-place(q), cmp.Compare(p.Text("id"), q.Text("id")))
	}) {
		spec.Ports = append(spec.Ports, ServerPort{Port: resource.Ref{ID: port.Text("id")}})
		if madeByNova(port, a) {
			link := resource.Deletes(port.Text("id"))
			link.Separable = true
			o.Links = append(o.Links, link)
		}
		spec.portsDetached = spec.portsDetached || formerBindingOf(port).server != ""
		for _, fixed := range rest.Get[[]rest.Attributes](port, "fixed_ips") {
			if ip, err := resource.Format("ip", fixed.Text("ip_address")); err == nil {
				o.Addresses = append(o.Addresses, resource.Address{IP: ip, Network: port.Text("network_id"), Subnet: fixed.Text("subnet_id")})
				o.Links = append(o.Links, resource.Offers("address", resource.Literal(ip)))
			}
		}
	}
}
