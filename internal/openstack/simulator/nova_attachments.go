package simulator

import (
	"cmp"
	"net/http"
	"slices"
)

// serverPorts are in the order in which they were plugged in.
func (c *Cloud) serverPorts(r *record) []*record {
	ports := c.where("ports", "device_id", r.id)
	slices.SortStableFunc(ports, func(a, b *record) int { return cmp.Compare(num(a.private["slot"]), num(b.private["slot"])) })
	return ports
}

// checkNIC refuses a port or a network that cannot be plugged in; one that does not exist, with the given status.
func (c *Cloud) checkNIC(q *call, nic object, missing int) {
	if nic["port"] == nil {
		switch network := c.get("networks", nic["uuid"]); {
		case network == nil || !c.neutronSees(q, network):
			reject(missing, "Network %v could not be found.", nic["uuid"])
		case !q.owns(network) && network.f["shared"] != true:
			reject(403, "It is not allowed to create an interface on external network %s", network.id)
		case c.count("subnets", "network_id", network.id) == 0:
			reject(400, "Network %s requires a subnet in order to boot instances on.", network.id)
		}
		return
	}
	switch port := c.owned(q, "ports", nic["port"], missing, "Port id %s could not be found."); {
	case port.str("device_id") != "":
		reject(409, "Port %s is still in use.", port.id)
	case len(list(port.f["fixed_ips"])) == 0:
		reject(400, "Port %s requires a FixedIP in order to be used.", port.id)
	}
}

func (c *Cloud) plug(r *record, nic object) *record {
	port := c.get("ports", nic["port"])
	if nic["port"] == nil {
		in := object{"network_id": nic["uuid"]}
		if nic["fixed_ip"] != nil {
			in["fixed_ips"] = []any{object{"ip_address": nic["fixed_ip"]}}
		}
		if len(list(nic["security_groups"])) > 0 {
			in["security_groups"] = nic["security_groups"]
		}
		port = c.makePort(r.project, in)
		port.private["made by Nova"] = true
	}
	if port == nil || port.str("device_id") != "" || c.count("trunks", "subport", port.id) > 0 {
		reject(500, "Build of instance %s aborted: Failed to allocate the network(s), not rescheduling.", r.id)
	}
	c.serial++
	port.private["slot"], port.private["tag"] = c.serial, nic["tag"]
	port.set(object{"device_id": r.id, "device_owner": "compute:nova", "binding:host_id": r.f["OS-EXT-SRV-ATTR:host"], "status": "ACTIVE"})
	return port
}

func (c *Cloud) unplug(port *record) {
	port.set(object{"device_id": "", "device_owner": "", "binding:host_id": "", "status": "DOWN"})
	if port.private["made by Nova"] == true && !c.trunked(port) {
		c.deletePort(port)
	}
}

func (c *Cloud) attachmentRoutes(s *service) {
	c.interfaceRoutes(s)
	view := func(q *call, attachment object) object {
		if q.minor < 79 {
			return pick(attachment, "id", "volumeId", "serverId", "device")
		}
		return pick(attachment, "id", "volumeId", "serverId", "device", "delete_on_termination")
	}
	attached := func(q *call) (*record, object) {
		r := c.instance(q)
		for _, attachment := range objects(r.private["volumes"]) {
			if attachment["volumeId"] == q.args[1] {
				return r, attachment
			}
		}
		panic(&refusal{status: 404, message: "Instance " + r.id + " is not attached to volume " + q.args[1]})
	}
	statuses := []string{"ACTIVE", "PAUSED", "SHUTOFF", "VERIFY_RESIZE", "SHELVED_OFFLOADED"}
	s.on("GET /servers/*/os-volume_attachments", func(q *call) (int, any) {
		return 200, object{"volumeAttachments": each(objects(c.instance(q).private["volumes"]), func(a object) object { return view(q, a) })}
	})
	s.on("GET /servers/*/os-volume_attachments/*", func(q *call) (int, any) {
		_, attachment := attached(q)
		return 200, object{"volumeAttachment": view(q, attachment)}
	})
	s.on("POST /servers/*/os-volume_attachments", func(q *call) (int, any) {
		fields := schema{"volumeId": {required, uuid, nil}, "device": {post, nullable(shortText), nil}, "tag": {post, text(1, 60), nil}, "delete_on_termination": {post, boolean, nil}}
		in, r := q.body("volumeAttachment", fields, post, map[string]int{"tag": 49, "delete_on_termination": 79}), c.instance(q)
		needsState(r, "attach_volume", true, statuses...)
		attachment := c.reserveVolume(r, c.attachable(q, in["volumeId"], 404), in)
		c.after(c.options.ChangeTime, r, func() { c.connectVolume(attachment) })
		return 200, object{"volumeAttachment": view(q, attachment)}
	})
	s.on("DELETE /servers/*/os-volume_attachments/*", func(q *call) (int, any) {
		r, attachment := attached(q)
		if attachment["device"] == rootDevice {
			reject(400, "Cannot detach a root device volume")
		}
		needsState(r, "detach_volume", true, statuses...)
		volume := c.owned(q, "volumes", q.args[1], 404, volumeNotFound)
		if volume.f["status"] != "in-use" {
			reject(400, "Invalid volume: Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach.")
		}
		volume.set(object{"status": "detaching"})
		c.after(c.options.ChangeTime, r, func() { c.detachVolume(r, volume.id) })
		return 202, nil
	})
}

func (c *Cloud) interfaceRoutes(s *service) {
	view := func(q *call, port *record) object {
		view := object{"port_id": port.id, "net_id": port.f["network_id"], "mac_addr": port.f["mac_address"], "port_state": port.f["status"], "fixed_ips": port.f["fixed_ips"]}
		if q.minor >= 70 {
			view["tag"] = port.private["tag"]
		}
		return view
	}
	plugged := func(q *call) (r, port *record) {
		r, port = c.instance(q), c.get("ports", q.args[1])
		if port == nil || q.Method == http.MethodGet && port.f["device_id"] != r.id { // a needless detach is accepted
			reject(404, "Port %s is not attached", q.args[1])
		}
		return r, port
	}
	s.on("GET /servers/*/os-interface", func(q *call) (int, any) {
		return 200, object{"interfaceAttachments": each(c.serverPorts(c.instance(q)), func(port *record) object { return view(q, port) })}
	})
	s.on("GET /servers/*/os-interface/*", func(q *call) (int, any) {
		_, port := plugged(q)
		return 200, object{"interfaceAttachment": view(q, port)}
	})
	s.on("POST /servers/*/os-interface", func(q *call) (int, any) {
		fields := schema{"port_id": {post, uuid, nil}, "net_id": {post, uuid, nil}, "tag": {post, text(1, 60), nil}}
		in, r := q.body("interfaceAttachment", fields, post, map[string]int{"tag": 49}), c.instance(q)
		if has(in, "port_id") == has(in, "net_id") {
			reject(400, "Must input one of network_id and port_id")
		}
		needsState(r, "attach_interface", true, "ACTIVE", "PAUSED", "SHUTOFF")
		nic := object{"port": in["port_id"], "uuid": in["net_id"], "tag": in["tag"]}
		c.checkNIC(q, nic, 404)
		return 200, object{"interfaceAttachment": view(q, c.plug(r, nic))}
	})
	s.on("DELETE /servers/*/os-interface/*", func(q *call) (int, any) {
		r, port := plugged(q)
		needsState(r, "detach_interface", true, "ACTIVE", "PAUSED", "SHUTOFF")
		c.after(c.options.ChangeTime, port, func() {
			if port.f["device_id"] == r.id {
				c.unplug(port)
			}
		})
		return 202, nil
	})
}

const rootDevice = "/dev/sda"

func (c *Cloud) attachable(q *call, id any, missing int) *record {
	volume := c.owned(q, "volumes", id, missing, volumeNotFound)
	if volume.f["status"] != "available" {
		reject(400, "Invalid volume: Volume %s status must be available or downloading to reserve, but the current status is %s.", id, volume.str("status"))
	}
	return volume
}

// reserveVolume is the first half of attaching: Nova lists the volume, and Cinder shows no attachment yet.
func (c *Cloud) reserveVolume(r, volume *record, request object) object {
	device, all := rootDevice, objects(r.private["volumes"])
	for i := 1; !isRoot(request) && (i == 1 || slices.ContainsFunc(all, func(a object) bool { return a["device"] == device })); i++ {
		device = "/dev/sd" + string(rune('a'+i%26))
		if i >= 26 {
			device = "/dev/sd" + string([]rune{rune('a' + i/26 - 1), rune('a' + i%26)})
		}
	}
	attachment := object{"id": volume.id, "volumeId": volume.id, "serverId": r.id, "device": device, "delete_on_termination": request["delete_on_termination"] == true}
	r.private["volumes"] = append(list(r.private["volumes"]), attachment)
	volume.set(object{"status": "reserved"})
	return attachment
}

func (c *Cloud) connectVolume(attachment object) {
	if volume := c.get("volumes", attachment["volumeId"]); volume != nil {
		volume.set(object{"status": "in-use", "attachments": []any{object{
			"id": volume.id, "volume_id": volume.id, "attachment_id": newID(), "server_id": attachment["serverId"],
			"device": attachment["device"], "host_name": nil, "attached_at": now(bareMicros),
		}}})
	}
}

func (c *Cloud) detachVolume(r *record, id any) *record {
	r.private["volumes"] = slices.DeleteFunc(slices.Clone(list(r.private["volumes"])), func(a any) bool { return obj(a)["volumeId"] == id })
	volume := c.get("volumes", id)
	if volume != nil {
		volume.set(object{"status": "available", "attachments": []any{}})
	}
	return volume
}
