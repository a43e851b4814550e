package manila

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) share(q *core.Call) *core.Record {
	return s.Find(q, "shares", q.Args[0], 404, "Share %v could not be found.")
}

func (s *Service) shareRoutes() {
	s.serveListing("shares", "shares", func(q *core.Call) []*core.Record {
		binned := q.Minor >= 69 && q.Flag("is_soft_deleted")
		return core.Filter(s.newestFirst(q, "shares"), func(r *core.Record) bool { return (r.Fields["is_soft_deleted"] == true) == binned })
	})
	s.On("GET /shares/*", func(q *core.Call) (int, any) { return 200, object{"share": s.share(q).Fields} })
	s.On("POST /shares", s.createShare)
	s.On("PUT /shares/*", func(q *core.Call) (int, any) {
		r, in := s.share(q), q.Wrapped("share")
		for _, name := range []string{"name", "description"} {
			if attr.Has(in, "display_"+name) {
				novastyle.CheckField(name, in["display_"+name], schema.Nullable(schema.ShortText))
				r.Set(object{name: in["display_"+name]})
			}
		}
		return 200, object{"share": r.Fields}
	})
	s.On("DELETE /shares/*", s.deleteShare)
	s.On("POST /shares/*/action", s.act)
	s.On("GET /shares/*/export_locations", s.exportLocations)
	s.On("GET /messages", func(q *core.Call) (int, any) {
		messages := []any{}
		if r := s.Get("shares", q.Query.Get("resource_id")); q.Sees(r) && r.Hidden["fault"] != nil {
			messages = append(messages, object{"resource_id": r.ID, "user_message": r.Hidden["fault"]})
		}
		return 200, object{"messages": messages}
	})
	novastyle.Entries{
		Path: "/shares/*/metadata", Field: "metadata", Find: s.share, Deleted: 200,
		Check: func(_ *core.Record, metadata object) { checkMetadata(metadata) },
	}.Serve(s.Service)
}

func checkMetadata(metadata object) {
	for key, value := range metadata {
		if attr.Str(value) == "" {
			core.Reject(400, "Metadata property value is blank.")
		}
		novastyle.CheckField("metadata", key, schema.Text(1, 255))
		novastyle.CheckField("metadata", value, schema.Text(1, 1023))
	}
}

func (s *Service) createShare(q *core.Call) (int, any) {
	in := q.Wrapped("share")
	protocol, class := strings.ToUpper(attr.Str(in["share_proto"])), findShareType(attr.Str(in["share_type"]))
	hasServers := attr.Obj(class["extra_specs"])["driver_handles_share_servers"] == "True"
	switch {
	case protocol != "NFS" && protocol != "CIFS" && (protocol != "CEPHFS" || !s.Has(HasCephFS)):
		core.Reject(400, "Invalid input received: Invalid share protocol provided: %s. It is either disabled or unsupported.", protocol)
	case attr.Int(in["size"]) < 1:
		core.Reject(400, "Invalid input received: Share size '%v' must be an integer and greater than 0.", in["size"])
	case in["availability_zone"] != nil && in["availability_zone"] != zone:
		core.Reject(404, "Availability zone %v could not be found.", in["availability_zone"])
	case hasServers && in["share_network_id"] == nil:
		core.Reject(400, "Share network must be set when the driver_handles_share_servers is true.")
	}
	s.checkShareQuota(q.Caller.ID, attr.Int(in["size"]))
	checkMetadata(attr.Obj(in["metadata"]))
	var network *core.Record
	if in["share_network_id"] != nil {
		network = s.Find(q, "share_networks", in["share_network_id"], 404, networkNotFound)
	}
	r := s.Draft("shares", q.Caller.ID, object{
		"name": in["name"], "description": in["description"], "size": attr.Int(in["size"]), "share_proto": protocol,
		"share_type": class["id"], "share_type_name": class["name"], "share_network_id": in["share_network_id"],
		"metadata": attr.Merged(attr.Obj(in["metadata"])), "status": "creating", "availability_zone": nil, "project_id": q.Caller.ID,
		"is_public": false, "is_soft_deleted": false, "has_replicas": false, "created_at": attr.Now(attr.BareMicros),
	}).Save()
	s.After(s.Options.ChangeTime, r, func() { s.place(r, network, hasServers) })
	return 200, object{"share": r.Fields}
}

// place ends a share's creation. As in Manila, a share network that does not suit it is noticed only now.
func (s *Service) place(r, network *core.Record, hasServers bool) {
	r.Hidden["hosts"] = []any{"10.0.0.20", "10.0.0.10"}
	switch {
	case network != nil && !hasServers:
		r.Hidden["fault"] = "create: Driver does not expect share-network to be provided with current configuration."
	case network != nil:
		refused := core.Catch(func() { r.Hidden["hosts"] = s.serverAddresses(network) })
		if refused != nil {
			r.Hidden["fault"] = "create: Could not find an existing share server or allocate one on the share network provided."
		}
	}
	if r.Hidden["fault"] != nil {
		delete(r.Hidden, "hosts")
		r.Set(object{"status": "error"})
		return
	}
	r.Set(object{"status": "available", "availability_zone": zone})
}

// exportLocations has the preferred one last, so that a client which takes the first is found out.
func (s *Service) exportLocations(q *core.Call) (int, any) {
	r := s.share(q)
	hosts, locations := attr.List(r.Hidden["hosts"]), []any{}
	for i, host := range hosts {
		path := fmt.Sprintf("%s:/shares/share_%d", host, r.Serial)
		locations = append(locations, object{"id": fmt.Sprint(r.ID, "-", i), "path": path, "preferred": i == len(hosts)-1})
	}
	return 200, object{"export_locations": locations}
}

func (s *Service) deleteShare(q *core.Call) (int, any) {
	r := s.share(q)
	if !slices.Contains([]string{"available", "error", "inactive"}, r.Str("status")) {
		core.Reject(403, "Invalid share: Share status must be one of ('available', 'error', 'inactive').")
	}
	if n := s.Count("share_snapshots", "share_id", r.ID); n > 0 {
		core.Reject(403, "Invalid share: Share still has %d dependent snapshots.", n)
	}
	r.Set(object{"status": "deleting"})
	s.After(s.Options.ChangeTime, r, func() {
		for _, rule := range s.Where("share_access_rules", "share_id", r.ID) {
			rule.Remove()
		}
		r.Remove()
	})
	return 202, nil
}

func (s *Service) act(q *core.Call) (int, any) {
	r, in := s.share(q), q.JSON()
	switch {
	case attr.Has(in, "restore"):
		r.Set(object{"is_soft_deleted": false})
	case r.Fields["is_soft_deleted"] == true:
		core.Reject(403, "Cannot change share '%s' since it has been soft deleted.", r.ID)
	case r.Str("status") != "available":
		core.Reject(400, "Invalid share: Share %s status must be 'available', but current status is: %s.", r.ID, r.Str("status"))
	case attr.Has(in, "allow_access"):
		return 200, object{"access": s.allow(r, q.Wrapped("allow_access")).Fields}
	case attr.Has(in, "deny_access"):
		s.deny(q, r, q.Wrapped("deny_access")["access_id"])
	case attr.Has(in, "extend"):
		s.extend(r, attr.Int(q.Wrapped("extend")["new_size"]))
	case attr.Has(in, "soft_delete"):
		r.Set(object{"is_soft_deleted": true})
	default:
		core.Reject(400, "There is no such action.")
	}
	return 202, nil
}

func (s *Service) extend(r *core.Record, size int) {
	if size <= attr.Int(r.Fields["size"]) {
		core.Reject(400, "Invalid input received: New size for extend must be greater than current size. (current: %v, extended: %d).", r.Fields["size"], size)
	}
	r.Set(object{"status": "extending"})
	s.After(s.Options.ChangeTime, r, func() { r.Set(object{"status": "available", "size": size}) })
}

func (s *Service) snapshotRoutes() {
	s.serveListing("snapshots", "snapshots", func(q *core.Call) []*core.Record { return s.newestFirst(q, "share_snapshots") })
	s.On("POST /snapshots", func(q *core.Call) (int, any) {
		in := q.Wrapped("snapshot")
		share := s.Find(q, "shares", in["share_id"], 404, "Share %v could not be found.")
		r := s.Draft("share_snapshots", share.Project, object{"name": in["name"], "share_id": share.ID, "status": "available"})
		return 202, object{"snapshot": r.Save().Fields}
	})
	snapshot := func(q *core.Call) *core.Record {
		return s.Find(q, "share_snapshots", q.Args[0], 404, "Snapshot %v could not be found.")
	}
	s.On("GET /snapshots/*", func(q *core.Call) (int, any) { return 200, object{"snapshot": snapshot(q).Fields} })
	s.On("DELETE /snapshots/*", func(q *core.Call) (int, any) {
		snapshot(q).Remove()
		return 202, nil
	})
}
