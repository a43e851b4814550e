package nova

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const (
	taskState         = "OS-EXT-STS:task_state"
	zoneField         = "OS-EXT-AZ:availability_zone"
	softDeleted       = "SOFT_DELETED"
	maxServerMetadata = 128
	maxTombstones     = 20_000
)

func serverTags() schema.Check { return schema.ListOf(schema.Matches(`^[^,/]{1,60}$`), 50) }

func vmState(r *core.Record) string {
	renamed := map[string]string{"BUILD": "building", "SHUTOFF": "stopped", "VERIFY_RESIZE": "resized", "RESIZE": "active", "RESCUE": "rescued"}
	return cmp.Or(renamed[r.Str("status")], strings.ToLower(r.Str("status")))
}

// needsState refuses an action unless the server has one of these statuses and, if idle is set, no task.
func needsState(r *core.Record, action string, idle bool, statuses ...string) {
	if !slices.Contains(statuses, r.Str("status")) {
		core.Reject(409, "Cannot '%s' instance %s while it is in vm_state %s", action, r.ID, vmState(r))
	}
	if idle && r.Fields[taskState] != nil {
		core.Reject(409, "Cannot '%s' instance %s while it is in task_state %s", action, r.ID, r.Str(taskState))
	}
}

// needsUnlocked refuses a member's action on a server that a test has patched to be locked.
func needsUnlocked(q *core.Call, r *core.Record) {
	if r.Fields["locked"] == true && !q.IsAdmin() {
		core.Reject(409, "Instance %s is locked", r.ID)
	}
}

func (s *Service) instance(q *core.Call) *core.Record {
	r := s.Find(q, "servers", q.Args[0], 404, "Instance %s could not be found.")
	if s.inDownCell(r) {
		core.Reject(500, "Unexpected API Error. <class 'nova.exception.NovaException'>")
	}
	return r
}

func (s *Service) serverView(r *core.Record, minor int, admin bool) object {
	view := attr.Merged(r.Fields, object{"OS-EXT-STS:vm_state": vmState(r), "OS-EXT-STS:power_state": map[string]int{"ACTIVE": 1, "VERIFY_RESIZE": 1, "RESIZE": 1, "PAUSED": 3, "SHUTOFF": 4}[r.Str("status")]})
	view["os-extended-volumes:volumes_attached"] = attr.Each(attr.Objects(r.Hidden["volumes"]), func(a object) object {
		return object{"id": a["volumeId"], "delete_on_termination": a["delete_on_termination"]}
	})
	addresses := object{}
	for _, port := range s.serverPorts(r) {
		network := s.neutron.Get("networks", port.Fields["network_id"]).Str("name")
		add := func(address any, kind string) {
			version := map[bool]int{true: 4, false: 6}[attr.Addr(address).Is4()]
			addresses[network] = append(attr.List(addresses[network]), object{"addr": address, "version": version, "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": port.Fields["mac_address"]})
		}
		for _, ip := range attr.Objects(port.Fields["fixed_ips"]) {
			add(ip["ip_address"], "fixed")
		}
		for _, ip := range s.neutron.Where("floatingips", "port_id", port.ID) {
			add(ip.Fields["floating_ip_address"], "floating")
		}
	}
	view["addresses"] = addresses
	if flavor := attr.Obj(r.Hidden["flavor"]); minor >= 47 {
		view["flavor"] = attr.Merged(attr.Pick(flavor, "vcpus", "ram", "disk", "swap", "extra_specs"), object{"original_name": flavor["name"], "ephemeral": flavor["OS-FLV-EXT-DATA:ephemeral"]})
	}
	for name, since := range map[string]int{"locked": 9, "description": 19, "tags": 26} {
		if minor < since {
			delete(view, name)
		}
	}
	if !admin {
		delete(view, "OS-EXT-SRV-ATTR:user_data")
		delete(view, "OS-EXT-SRV-ATTR:host")
	}
	if view["status"] != "ERROR" && view["status"] != "DELETED" {
		delete(view, "fault")
	}
	return view
}

func (s *Service) serverRoutes() {
	t := s.NewTable("servers", core.Census{
		Path: "servers/detail", Key: "servers",
		// Nova lists a server as DELETED for a moment, between tearing it down and removing its row.
		Name: func(listed object) (string, bool) { return attr.Str(listed["name"]), listed["status"] != "DELETED" },
	})
	t.Keys = func(r *core.Record) []core.Key {
		return []core.Key{{Name: "group", Value: attr.Str(r.Hidden["group"])}}
	}
	t.Touch = func(r *core.Record) { r.Fields["updated"] = attr.Now(attr.ZonedSeconds) }
	t.View = func(r *core.Record) object { return s.serverView(r, 46, true) }
	novastyle.ReadRoutes(s.Service, "server", s.listServers, s.instance, func(q *core.Call, r *core.Record) object {
		if s.inDownCell(r) {
			return attr.Merged(attr.Pick(r.Fields, "id", "tenant_id", "created", "links"), object{"status": "UNKNOWN"})
		}
		view := s.serverView(r, q.Minor, q.IsAdmin())
		if len(q.Args) == 0 { // a listing looks for faults in one cell's database, and that is seldom the server's
			delete(view, "fault")
		}
		if q.Minor >= 71 && len(q.Args) > 0 { // a listing never has them
			view["server_groups"] = []any{}
			if group := s.Get("server_groups", r.Hidden["group"]); group != nil {
				view["server_groups"] = []any{group.ID}
			}
		}
		return view
	})
	s.On("POST /servers", s.createServer)
	s.On("PUT /servers/*", func(q *core.Call) (int, any) {
		in, r := novastyle.Body(q, "server", serverFields(), schema.Put, map[string]int{"description": 19}), s.instance(q)
		r.Set(in)
		return 200, object{"server": s.serverView(r, q.Minor, q.IsAdmin())}
	})
	s.On("DELETE /servers/*", func(q *core.Call) (int, any) {
		r := s.instance(q)
		needsUnlocked(q, r)
		if s.Has(SoftDeletes) && r.Fields["OS-SRV-USG:launched_at"] != nil {
			s.task(r, "soft-deleting", s.Options.ChangeTime, func() { r.Set(object{"status": softDeleted}) })
		} else {
			s.deleteServer(r)
		}
		return 204, nil
	})
	s.On("POST /servers/*/action", s.serverAction)
	s.On("GET /servers/*/os-instance-actions", func(q *core.Call) (int, any) {
		return 200, object{"instanceActions": append([]any{}, attr.List(s.instance(q).Hidden["actions"])...)}
	})
	s.On("PUT /servers/*/tags", func(q *core.Call) (int, any) {
		q.NeedsMicroversion(26)
		r, tags := s.instance(q), q.JSON()["tags"]
		needsState(r, "update tags", false, "ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")
		novastyle.CheckField("tags", tags, serverTags())
		r.Fields["tags"] = attr.SortedSet(attr.List(tags)) // they are in a table of their own, so `updated` stays
		return 200, attr.Pick(r.Fields, "tags")
	})
	novastyle.Entries{
		Path: "/servers/*/metadata", Field: "metadata", Find: s.instance, Deleted: 204,
		Check: func(r *core.Record, metadata object) {
			needsState(r, "update metadata", true, "ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")
			checkServerMetadata(metadata)
		},
	}.Serve(s.Service)
}

func (s *Service) listServers(q *core.Call) []*core.Record {
	records, marked := s.Where("servers", "project", q.ListedProject()), s.Get("servers", q.Query.Get("marker"))
	if marker := q.Query.Get("marker"); marked == nil && marker != "" {
		if i := slices.IndexFunc(s.tombstones, func(r *core.Record) bool { return r.ID == marker }); i >= 0 {
			marked = s.tombstones[i]
		}
	}
	if q.Query.Has("changes-since") {
		since, err := time.Parse(time.RFC3339, q.Query.Get("changes-since"))
		if err != nil {
			core.Reject(400, "Invalid input for query parameters changes-since. '%s' is not a 'date-time'", q.Query.Get("changes-since"))
		}
		records = append(records, core.Filter(slices.Clone(s.tombstones), func(r *core.Record) bool { return r.Project == q.Caller.ID })...)
		oldest := since.UTC().Format(attr.ZonedSeconds)
		records = core.Filter(records, func(r *core.Record) bool { return r.Str("updated") >= oldest })
	} else {
		records = core.Filter(records, func(r *core.Record) bool { return r.Fields["status"] != softDeleted })
	}
	if q.Query.Has("name") {
		pattern, err := regexp.Compile("(?i)" + q.Query.Get("name"))
		if err != nil {
			core.Reject(400, "Invalid input for query parameters name. '%s' is not a 'regex'", q.Query.Get("name"))
		}
		records = core.Filter(records, func(r *core.Record) bool { return pattern.MatchString(r.Str("name")) })
	}
	if q.Query.Has("tags") && q.Minor >= 26 {
		for tag := range strings.SplitSeq(q.Query.Get("tags"), ",") {
			records = core.Filter(records, func(r *core.Record) bool { return slices.Contains(attr.List(r.Fields["tags"]), any(tag)) })
		}
	}
	showsStubs := q.Minor >= 69 && len(q.Query) == 0
	records = core.Filter(core.FilterBy(q, records, "status"), func(r *core.Record) bool { return showsStubs || !s.inDownCell(r) })
	return core.AfterMarker(q, records, marked, core.NewestFirst, 400)
}

func (s *Service) deleteServer(r *core.Record) {
	r.Set(object{taskState: "deleting"})
	s.After(s.Options.ChangeTime, r, func() { s.destroyServer(r) })
}

// destroyServer lets go of its ports and volumes, and leaves a tombstone for listings with changes-since.
func (s *Service) destroyServer(r *core.Record) {
	for _, port := range s.serverPorts(r) {
		s.unplug(port)
	}
	for _, attachment := range attr.Objects(r.Hidden["volumes"]) {
		volume := s.detachVolume(r, attachment["volumeId"])
		if volume != nil && attachment["delete_on_termination"] == true && s.cinder.Count("snapshots", "volume_id", volume.ID) == 0 {
			volume.Remove()
		}
	}
	r.Set(object{"status": "DELETED", taskState: nil, "metadata": object{}, "tags": []any{}, "OS-EXT-SRV-ATTR:user_data": nil})
	r.Remove()
	s.tombstones = append(s.tombstones[max(0, len(s.tombstones)+1-maxTombstones):], r)
}

func checkServerMetadata(metadata object) {
	novastyle.CheckField("metadata", metadata, novastyle.Metadata())
	if len(metadata) > maxServerMetadata {
		core.Reject(403, "Maximum number of metadata items exceeds %d", maxServerMetadata)
	}
}
