package simulator

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
)

func base64Text(v any) string {
	_, err := base64.StdEncoding.DecodeString(str(v))
	return unless(err == nil && len(str(v)) <= 65535, "it is not base64 of at most 65535 characters")
}

func serverFields() schema {
	tag := matches(`^[^,/]{1,60}$`)
	nics := listOf(dict(map[string]check{"uuid": uuid, "port": nullable(uuid), "fixed_ip": ipAddress, "tag": tag}), unbounded)
	disk := dict(map[string]check{
		"source_type": oneOf("volume", "image", "snapshot", "blank"), "destination_type": oneOf("volume", "local"), "uuid": text(1, 255),
		"boot_index": anything, "volume_size": integer(1, unbounded), "volume_type": nullable(shortText), "delete_on_termination": boolean,
		"guest_format": shortText, "device_name": shortText, "device_type": shortText, "disk_bus": shortText, "tag": tag,
	}, "source_type")
	return schema{
		"name":                    {required | put, novaName(), nil},
		"description":             {both, nullable(matches(`^[^\pC]{0,255}$`)), nil},
		"flavorRef":               {required, text(1, 255), nil},
		"imageRef":                {post, matches(`^([0-9a-f-]{36})?$`), nil},
		"key_name":                {post, novaName(), nil},
		"metadata":                {post, anyObject, nil},
		"tags":                    {post, serverTags(), nil},
		"user_data":               {post, base64Text, nil},
		"config_drive":            {post, boolean, nil},
		"availability_zone":       {post, novaName(), nil},
		"security_groups":         {post, listOf(dict(map[string]check{"name": novaName()}), unbounded), nil},
		"block_device_mapping_v2": {post, listOf(disk, unbounded), nil},
		"min_count":               {post, integer(1, 1), nil},
		"max_count":               {post, integer(1, 1), nil},
		"networks": {post, func(v any) string {
			if v == "none" || v == "auto" {
				return ""
			}
			return nics(v)
		}, nil},
	}
}

func (c *Cloud) createServer(q *call) (int, any) {
	in := q.body("server", serverFields(), post, map[string]int{"description": 19, "tags": 52})
	if q.minor < 19 {
		in["description"] = in["name"]
	}
	if q.minor >= 37 && !has(in, "networks") || q.minor < 37 && str(in["networks"]) != "" {
		reject(400, "Invalid input for field/attribute server. 'networks' is a required property, and a list before 2.37")
	}
	flavor := c.flavor(q, in["flavorRef"], 400)
	checkServerMetadata(merged(obj(in["metadata"])))
	if has(in, "key_name") && c.keypair(q, str(in["key_name"])) == nil {
		reject(400, "Invalid key_name provided.")
	}
	if has(in, "availability_zone") && in["availability_zone"] != "nova" {
		reject(400, "The requested availability zone is not available")
	}
	disks := objects(in["block_device_mapping_v2"])
	image := c.checkDisks(q, str(in["imageRef"]), disks, flavor)
	nics := c.checkNICs(q, in)
	hints := merged(obj(q.json()["OS-SCH-HNT:scheduler_hints"]), obj(q.json()["os:scheduler_hints"]))
	if has(hints, "target_cell") && novaName()(hints["target_cell"]) != "" {
		reject(400, "An invalid 'name' value was provided. The name must be: printable characters. Can not start or end with whitespace.")
	}
	local := slices.DeleteFunc(slices.Clone(disks), func(disk object) bool { return disk["destination_type"] != "local" })
	if len(local) > 3 {
		reject(400, "Block Device Mapping is Invalid: You specified more local devices than the limit allows")
	}
	if has(hints, "group") {
		group := c.owned(q, "server_groups", hints["group"], 400, "Instance group %v could not be found.")
		if c.exceeds(q.caller.id, "server_group_members", c.count("servers", "group", group.id)+1) {
			reject(403, "Quota exceeded, too many servers in group")
		}
	}
	c.checkComputeQuota(q.caller.id, 1, num(flavor.f["vcpus"]), num(flavor.f["ram"]))

	r := c.draft("servers", q.caller.id, object{
		"name": in["name"], "description": in["description"], "status": "BUILD", "image": image, "key_name": in["key_name"],
		"metadata": merged(obj(in["metadata"])), "tags": tagSet(list(in["tags"])), "locked": false, "hostId": "", "progress": 0,
		"config_drive": map[bool]string{true: "True"}[in["config_drive"] == true], zoneField: str(in["availability_zone"]),
		"tenant_id": q.caller.id, "user_id": q.caller.userID, "created": now(zonedSeconds), "accessIPv4": "", "accessIPv6": "",
		"OS-DCF:diskConfig": "MANUAL", "OS-SRV-USG:launched_at": nil, "OS-EXT-SRV-ATTR:user_data": in["user_data"],
	})
	r.f["links"] = []any{object{"rel": "self", "href": q.root + "/v2.1/servers/" + r.id}}
	r.private["group"] = hints["group"]
	setFlavor(r, flavor.f)
	for _, disk := range disks {
		if disk["source_type"] == "volume" {
			c.reserveVolume(r, c.get("volumes", disk["uuid"]), disk)
		}
	}
	if c.unstorable(q) {
		r.set(object{"OS-EXT-STS:task_state": "scheduling"}) // Nova's conductor fails to store it, and tells nobody
		return 202, object{"server": pick(r.f, "id", "links")}
	}
	c.task(r, "spawning", c.options.BootTime, func() {
		if refused := attempt(func() { c.boot(r, nics, disks) }); refused != nil {
			for _, port := range c.serverPorts(r) {
				c.unplug(port)
			}
			r.set(object{"status": "ERROR", "fault": object{"code": 500, "message": refused.message, "created": now(zonedSeconds)}})
		}
	})
	return 202, object{"server": merged(pick(r.f, "id", "links", "OS-DCF:diskConfig"), object{"adminPass": newHexID()[:12]})}
}

func isRoot(disk object) bool { return fmt.Sprint(disk["boot_index"]) == "0" }

// checkDisks gives the server's image field, which is empty when it boots from a volume.
func (c *Cloud) checkDisks(q *call, imageID string, disks []object, flavor *record) (image any) {
	roots, room := 0, map[bool]int{true: num(flavor.f["swap"]), false: num(flavor.f["OS-FLV-EXT-DATA:ephemeral"])}
	for _, disk := range disks {
		if has(disk, "volume_type") && q.minor < 67 || has(disk, "tag") && q.minor < 42 {
			reject(400, jsonSchemaWording().unknown, "volume_type' or 'tag")
		}
		if isRoot(disk) {
			roots++
		}
		switch local, swap := disk["destination_type"] != "volume", disk["guest_format"] == "swap"; {
		case disk["source_type"] == "volume":
			if volume := c.attachable(q, disk["uuid"], 400); isRoot(disk) {
				checkBootVolume(volume, flavor)
			}
		case local && disk["source_type"] == "blank":
			if room[swap] -= num(disk["volume_size"]); room[swap] < 0 {
				reject(400, "%s requested are larger than the instance type allows.", map[bool]string{true: "Swap drives", false: "Ephemeral disks"}[swap])
			}
		case local && (disk["uuid"] != imageID || !isRoot(disk)):
			reject(400, "Block Device Mapping is Invalid: Mapping image to local is not supported.")
		case local:
			roots-- // the image itself, counted below
		case !has(disk, "volume_size"):
			reject(400, "Block Device Mapping is Invalid: Images with destination_type 'volume' need to have a non-zero size specified")
		case disk["source_type"] == "image":
			c.checkImageFits(q, disk["uuid"], num(disk["volume_size"]), num(flavor.f["ram"]))
		}
	}
	if image = ""; imageID != "" {
		roots++
		image = object{"id": imageID}
		c.checkImageFits(q, imageID, num(flavor.f["disk"]), num(flavor.f["ram"]))
		if num(flavor.f["disk"]) == 0 && !q.isAdmin() {
			reject(403, "Only volume-backed servers are allowed for flavors with zero disk.")
		}
	}
	if roots != 1 {
		reject(400, "Block Device Mapping is Invalid: Boot sequence for the instance and image/block device mapping combination is not valid.")
	}
	return image
}

func checkBootVolume(volume, flavor *record) {
	if volume.f["bootable"] != "true" {
		reject(400, "Block Device %s is not bootable.", volume.id)
	}
	if least, _ := strconv.Atoi(str(obj(volume.f["volume_image_metadata"])["min_ram"])); least > num(flavor.f["ram"]) {
		reject(400, "Flavor's memory is too small for requested image.")
	}
}

func (c *Cloud) checkImageFits(q *call, id any, gibibytes, ram int) {
	switch image := c.get("images", id); {
	case image == nil || !seesImage(q, image):
		reject(400, "Can not find requested image")
	case image.f["status"] != "active":
		reject(400, "Image %s is not active.", id)
	case num(image.f["min_ram"]) > ram:
		reject(400, "Flavor's memory is too small for requested image.")
	case gibibytes > 0 && imageGibibytes(image) > gibibytes:
		reject(400, "Flavor's disk is smaller than the minimum size specified in image metadata. Flavor disk is %d bytes, minimum size is %d bytes.", gibibytes<<30, imageGibibytes(image)<<30)
	}
}

// checkNICs gives the networks and ports to plug in.
func (c *Cloud) checkNICs(q *call, in object) []object {
	nics := objects(in["networks"])
	if len(nics) == 0 && in["networks"] != "none" {
		usable := keep(c.all("networks"), func(r *record) bool { return r.project == q.caller.id || r.f["shared"] == true })
		switch {
		case len(usable) > 1:
			reject(409, "Multiple possible networks found, use a Network ID to be more specific.")
		case len(usable) == 1:
			nics = []object{{"uuid": usable[0].id}}
		case in["networks"] == "auto":
			reject(400, "Unable to automatically allocate a network for project %s", q.caller.id)
		}
	}
	var groups []any
	for _, named := range objects(in["security_groups"]) {
		c.defaultGroup(q.caller.id)
		group := cmp.Or(c.get("security_groups", named["name"]), c.first("security_groups", "project and name", q.caller.id+" "+str(named["name"])))
		if group == nil || group.project != q.caller.id {
			reject(400, "Security group %s not found.", named["name"])
		}
		groups = append(groups, group.id)
	}
	for i, nic := range nics {
		if has(nic, "tag") && q.minor < 42 {
			reject(400, jsonSchemaWording().unknown, "tag")
		}
		if nic["port"] != nil && slices.ContainsFunc(nics[:i], func(other object) bool { return other["port"] == nic["port"] }) {
			reject(400, "Port ID %s is specified multiple times", nic["port"])
		}
		c.checkNIC(q, nic, 400)
		nic["security_groups"] = groups
	}
	return nics
}

// boot is what the scheduler and the host do; a refusal is the server's fault.
func (c *Cloud) boot(r *record, nics, disks []object) {
	if fault := c.mishaps.builds[r.str("name")]; fault != "" {
		reject(500, "%s", fault)
	}
	host := c.schedule(r)
	r.f[zoneField], r.f["OS-EXT-SRV-ATTR:host"] = "nova", host
	for _, nic := range nics {
		c.plug(r, nic)
	}
	for _, disk := range disks {
		if disk["source_type"] != "volume" && disk["destination_type"] == "volume" {
			in := object{"size": disk["volume_size"], "volume_type": disk["volume_type"]}
			in[map[any]string{"image": "imageRef", "snapshot": "snapshot_id", "blank": "source_volid"}[disk["source_type"]]] = disk["uuid"]
			c.reserveVolume(r, c.makeVolume(&call{caller: c.byID[r.project]}, in), disk)
		}
	}
	for _, attachment := range objects(r.private["volumes"]) {
		c.connectVolume(attachment)
	}
	r.set(object{"status": "ACTIVE", "hostId": fmt.Sprintf("%x", sha256.Sum224([]byte(r.project+host))), "OS-SRV-USG:launched_at": now(bareMicros)})
}

// schedule gives the first host that the server's group allows.
func (c *Cloud) schedule(r *record) string {
	group := c.get("server_groups", r.private["group"])
	for i := range c.options.Hosts {
		host := "compute-" + strconv.Itoa(i)
		if group == nil || group.f["policy"] != "anti-affinity" {
			return host
		}
		neighbours := keep(c.where("servers", "group", group.id), func(other *record) bool { return other.f["OS-EXT-SRV-ATTR:host"] == host })
		if len(neighbours) < max(1, num(obj(group.f["rules"])["max_server_per_host"])) {
			return host
		}
	}
	panic(&refusal{status: 500, message: "No valid host was found. There are not enough hosts available."})
}
