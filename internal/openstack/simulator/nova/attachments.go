package nova

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/cinder"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// serverPorts are in the order in which they were plugged in.
func (s *Service) serverPorts(r *core.Record) []*core.Record {
	ports := s.neutron.Where("ports", "device_id", r.ID)
	slices.SortStableFunc(ports, func(a, b *core.Record) int {
		return cmp.Compare(attr.Int(a.Hidden["slot"]), attr.Int(b.Hidden["slot"]))
	})
	return ports
}

// checkPort refuses a port that cannot be plugged in; one that does not exist, with the given status.
func (s *Service) checkPort(q *core.Call, id any, missing int) {
	switch port := s.neutron.Get("ports", id); {
	case port == nil || !q.Owns(port):
		core.Reject(missing, "Port id %s could not be found.", id)
	case port.Str("device_id") != "":
		core.Reject(409, "Port %s is still in use.", port.ID)
	case len(attr.List(port.Fields["fixed_ips"])) == 0:
		core.Reject(400, "Port %s requires a FixedIP in order to be used.", port.ID)
	}
}

func (s *Service) plug(r *core.Record, nic object) *core.Record {
	port := s.neutron.Get("ports", nic["port"])
	if nic["port"] == nil {
		port = s.neutron.MakePort(r.Project, object{"network_id": nic["uuid"]})
	}
	if port == nil || port.Str("device_id") != "" || s.neutron.Count("trunks", "subport", port.ID) > 0 {
		core.Reject(500, "Build of instance %s aborted: Failed to allocate the network(s), not rescheduling.", r.ID)
	}
	s.Serial++
	port.Hidden["slot"], port.Hidden["made by Nova"] = s.Serial, nic["port"] == nil // Nova remembers that for one server only
	port.Set(object{"device_id": r.ID, "device_owner": "compute:nova", "binding:host_id": r.Fields["OS-EXT-SRV-ATTR:host"], "status": "ACTIVE"})
	s.neutron.Plugged(port)
	return port
}

func (s *Service) unplug(port *core.Record) {
	port.Set(object{"device_id": "", "device_owner": "", "binding:host_id": "", "status": "DOWN"})
	s.neutron.Unplugged(port)
	if port.Hidden["made by Nova"] == true && !s.neutron.Trunked(port) {
		s.neutron.DeletePort(port)
	}
}

func (s *Service) attachmentRoutes() {
	s.interfaceRoutes()
	view := func(q *core.Call, attachment object) object {
		shown := attr.Pick(attachment, "id", "volumeId", "serverId", "device")
		if q.Minor >= 70 {
			shown["tag"] = attachment["tag"]
		}
		if q.Minor >= 79 {
			shown["delete_on_termination"] = attachment["delete_on_termination"]
		}
		return shown
	}
	statuses := []string{"ACTIVE", "PAUSED", "SHUTOFF", "VERIFY_RESIZE", "SHELVED_OFFLOADED"}
	s.On("GET /servers/*/os-volume_attachments", func(q *core.Call) (int, any) {
		return 200, object{"volumeAttachments": attr.Each(attr.Objects(s.instance(q).Hidden["volumes"]), func(a object) object { return view(q, a) })}
	})
	s.On("POST /servers/*/os-volume_attachments", func(q *core.Call) (int, any) {
		fields := schema.Fields{"volumeId": schema.Required(schema.UUID), "device": schema.CreateOnly(schema.Nullable(schema.Matches(`^/dev/[a-z]+[0-9]*$`)), nil), "tag": schema.CreateOnly(schema.Text(1, 60), nil), "delete_on_termination": schema.CreateOnly(schema.Boolean, nil)}
		in, r := novastyle.Body(q, "volumeAttachment", fields, schema.Post, map[string]int{"tag": 49, "delete_on_termination": 79}), s.instance(q)
		needsState(r, "attach_volume", true, statuses...)
		volume := s.attachable(q, in["volumeId"], 404)
		if s.Has(AttachesWithinZones) && volume.Fields["availability_zone"] != r.Fields[zoneField] {
			core.Reject(400, "Invalid volume: Instance %s and volume %s are not in the same availability_zone. Instance is in %s. Volume is in %s",
				r.ID, volume.ID, r.Str(zoneField), volume.Str("availability_zone"))
		}
		if asked := attr.Str(in["device"]); asked != "" {
			in["device"] = namedDevice(r, asked)
		}
		attachment := s.reserveVolume(r, volume, in)
		s.After(s.Options.ChangeTime, r, func() { s.connectVolume(attachment) })
		return 200, object{"volumeAttachment": view(q, attachment)}
	})
	s.On("DELETE /servers/*/os-volume_attachments/*", func(q *core.Call) (int, any) {
		r := s.instance(q)
		all := attr.Objects(r.Hidden["volumes"])
		i := slices.IndexFunc(all, func(a object) bool { return a["volumeId"] == q.Args[1] })
		if i < 0 {
			core.Reject(404, "Instance %s is not attached to volume %s", r.ID, q.Args[1])
		}
		if all[i]["device"] == rootDevice {
			core.Reject(400, "Cannot detach a root device volume")
		}
		needsState(r, "detach_volume", true, statuses...)
		volume := s.cinder.Find(q, "volumes", q.Args[1], 404, cinder.VolumeNotFound)
		if volume.Fields["status"] != "in-use" {
			core.Reject(400, "Invalid volume: Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach.")
		}
		volume.Set(object{"status": "detaching"})
		s.After(s.Options.ChangeTime, r, func() { s.detachVolume(r, volume.ID) })
		return 202, nil
	})
}

func (s *Service) interfaceRoutes() {
	s.On("POST /servers/*/os-interface", func(q *core.Call) (int, any) {
		fields := schema.Fields{"port_id": schema.Required(schema.UUID), "tag": schema.CreateOnly(schema.Text(1, 60), nil)}
		in, r := novastyle.Body(q, "interfaceAttachment", fields, schema.Post, map[string]int{"tag": 49}), s.instance(q)
		needsState(r, "attach_interface", true, "ACTIVE", "PAUSED", "SHUTOFF")
		s.checkPort(q, in["port_id"], 404)
		port := s.plug(r, object{"port": in["port_id"]})
		return 200, object{"interfaceAttachment": object{"port_id": port.ID, "net_id": port.Fields["network_id"], "fixed_ips": port.Fields["fixed_ips"]}}
	})
	s.On("DELETE /servers/*/os-interface/*", func(q *core.Call) (int, any) {
		r, port := s.instance(q), s.neutron.Get("ports", q.Args[1])
		if port == nil { // a needless detach of one that exists is accepted
			core.Reject(404, "Port %s is not attached", q.Args[1])
		}
		needsState(r, "detach_interface", true, "ACTIVE", "PAUSED", "SHUTOFF")
		s.After(s.Options.ChangeTime, port, func() {
			if port.Fields["device_id"] == r.ID {
				s.unplug(port)
			}
		})
		return 202, nil
	})
}

const rootDevice = "/dev/sda"

func (s *Service) attachable(q *core.Call, id any, missing int) *core.Record {
	volume := s.cinder.Find(q, "volumes", id, missing, cinder.VolumeNotFound)
	if volume.Fields["status"] != "available" {
		core.Reject(400, "Invalid volume: Volume %s status must be available or downloading to reserve, but the current status is %s.", id, volume.Str("status"))
	}
	return volume
}

// namedDevice gives a device the letters that were asked for, on the server's own bus, as every driver but libvirt does.
func namedDevice(server *core.Record, asked string) string {
	_, letters, _ := strings.Cut(strings.TrimPrefix(asked, "/dev/"), "d")
	device := "/dev/sd" + letters
	taken := func(a object) bool { return a["device"] == device }
	if device == rootDevice || slices.ContainsFunc(attr.Objects(server.Hidden["volumes"]), taken) {
		core.Reject(409, "The supplied device path (%s) is in use.", asked)
	}
	return device
}

// reserveVolume is the first half of attaching: Nova lists the volume, and Cinder shows no attachment yet.
func (s *Service) reserveVolume(r, volume *core.Record, request object) object {
	device, all := rootDevice, attr.Objects(r.Hidden["volumes"])
	for i := 1; !isRoot(request) && (i == 1 || slices.ContainsFunc(all, func(a object) bool { return a["device"] == device })); i++ {
		device = "/dev/sd" + string(rune('a'+i%26))
		if i >= 26 {
			device = "/dev/sd" + string([]rune{rune('a' + i/26 - 1), rune('a' + i%26)})
		}
	}
	if asked := attr.Str(request["device"]); asked != "" {
		device = asked
	}
	attachment := object{"id": volume.ID, "volumeId": volume.ID, "serverId": r.ID, "device": device, "delete_on_termination": request["delete_on_termination"] == true}
	if tag := request["tag"]; tag != nil {
		attachment["tag"] = tag
	}
	r.Hidden["volumes"] = append(attr.List(r.Hidden["volumes"]), attachment)
	volume.Set(object{"status": "reserved"})
	return attachment
}

func (s *Service) connectVolume(attachment object) {
	if volume := s.cinder.Get("volumes", attachment["volumeId"]); volume != nil {
		volume.Set(object{"status": "in-use", "attachments": []any{object{
			"id": volume.ID, "volume_id": volume.ID, "attachment_id": attr.NewID(), "server_id": attachment["serverId"],
			"device": attachment["device"], "host_name": nil, "attached_at": attr.Now(attr.BareMicros),
		}}})
	}
}

func (s *Service) detachVolume(r *core.Record, id any) *core.Record {
	r.Hidden["volumes"] = slices.DeleteFunc(slices.Clone(attr.List(r.Hidden["volumes"])), func(a any) bool { return attr.Obj(a)["volumeId"] == id })
	volume := s.cinder.Get("volumes", id)
	if volume != nil {
		volume.Set(object{"status": "available", "attachments": []any{}})
	}
	return volume
}
