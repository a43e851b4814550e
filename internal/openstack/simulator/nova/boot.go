package nova

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func base64Text(v any) string {
	_, err := base64.StdEncoding.DecodeString(attr.Str(v))
	return schema.Unless(err == nil && len(attr.Str(v)) <= 65535, "it is not base64 of at most 65535 characters")
}

func serverFields() schema.Fields {
	tag := schema.Matches(`^[^,/]{1,60}$`)
	nics := schema.ListOf(schema.Dict(map[string]schema.Check{"uuid": schema.UUID, "port": schema.Nullable(schema.UUID), "tag": tag}), schema.Unbounded)
	disk := schema.Dict(map[string]schema.Check{
		"source_type": schema.OneOf("volume", "image", "blank"), "destination_type": schema.OneOf("volume", "local"), "uuid": schema.Text(1, 255),
		"boot_index": schema.Anything, "volume_size": schema.Integer(1, schema.Unbounded), "delete_on_termination": schema.Boolean, "tag": tag,
	}, "source_type")
	return schema.Fields{
		"name":                    schema.Required(printableName()).Updatable(),
		"description":             schema.Mutable(schema.Nullable(schema.Matches(`^[^\pC]{0,255}$`)), nil),
		"flavorRef":               schema.Required(schema.Text(1, 255)),
		"imageRef":                schema.CreateOnly(schema.Matches(`^([0-9a-f-]{36})?$`), nil),
		"key_name":                schema.CreateOnly(printableName(), nil),
		"metadata":                schema.CreateOnly(schema.AnyObject, nil),
		"tags":                    schema.CreateOnly(serverTags(), nil),
		"user_data":               schema.CreateOnly(base64Text, nil),
		"config_drive":            schema.CreateOnly(schema.Boolean, nil),
		"availability_zone":       schema.CreateOnly(printableName(), nil),
		"block_device_mapping_v2": schema.CreateOnly(schema.ListOf(disk, schema.Unbounded), nil),
		"min_count":               schema.CreateOnly(schema.Integer(1, 1), nil),
		"max_count":               schema.CreateOnly(schema.Integer(1, 1), nil),
		"networks": schema.CreateOnly(func(v any) string {
			if v == "none" || v == "auto" {
				return ""
			}
			return nics(v)
		}, nil),
	}
}

func (s *Service) createServer(q *core.Call) (int, any) {
	in := novastyle.Body(q, "server", serverFields(), schema.Post, map[string]int{"description": 19, "tags": 52})
	if q.Minor < 19 {
		in["description"] = in["name"]
	}
	if q.Minor >= 37 && !attr.Has(in, "networks") || q.Minor < 37 && attr.Str(in["networks"]) != "" {
		core.Reject(400, "Invalid input for field/attribute server. 'networks' is a required property, and a list before 2.37")
	}
	flavor := s.flavor(q, in["flavorRef"], 400)
	checkServerMetadata(attr.Merged(attr.Obj(in["metadata"])))
	if attr.Has(in, "key_name") && s.keypair(q, attr.Str(in["key_name"])) == nil {
		core.Reject(400, "Invalid key_name provided.")
	}
	if attr.Has(in, "availability_zone") && !slices.Contains(s.zones(), attr.Str(in["availability_zone"])) {
		core.Reject(400, "The requested availability zone is not available")
	}
	disks := attr.Objects(in["block_device_mapping_v2"])
	disks = withImageDisks(disks, s.glance.Get("images", in["imageRef"]))
	image := s.checkDisks(q, attr.Str(in["imageRef"]), disks, flavor)
	zone := s.zoneOfNewServer(attr.Str(in["availability_zone"]), disks)
	nics := s.checkNICs(q, in)
	hints := attr.Merged(attr.Obj(q.JSON()["OS-SCH-HNT:scheduler_hints"]), attr.Obj(q.JSON()["os:scheduler_hints"]))
	if attr.Has(hints, "target_cell") && printableName()(hints["target_cell"]) != "" {
		core.Reject(400, "An invalid 'name' value was provided. The name must be: printable characters. Can not start or end with whitespace.")
	}
	local := slices.DeleteFunc(slices.Clone(disks), func(disk object) bool { return disk["destination_type"] != "local" })
	if len(local) > 3 {
		core.Reject(400, "Block Device Mapping is Invalid: You specified more local devices than the limit allows")
	}
	if attr.Has(hints, "group") {
		group := s.Find(q, "server_groups", hints["group"], 400, "Instance group %v could not be found.")
		if s.Exceeds(q.Caller.ID, "server_group_members", s.Count("servers", "group", group.ID)+1) {
			core.Reject(403, "Quota exceeded, too many servers in group")
		}
	}
	s.checkComputeQuota(q.Caller.ID, "instances", 1)
	s.checkComputeQuota(q.Caller.ID, "cores", attr.Int(flavor.Fields["vcpus"]))
	s.checkComputeQuota(q.Caller.ID, "ram", attr.Int(flavor.Fields["ram"]))

	r := s.Draft("servers", q.Caller.ID, object{
		"name": in["name"], "description": in["description"], "status": "BUILD", "image": image, "key_name": in["key_name"],
		"metadata": attr.Merged(attr.Obj(in["metadata"])), "tags": attr.SortedSet(attr.List(in["tags"])), "locked": false, "hostId": "", "progress": 0,
		"config_drive": map[bool]string{true: "True"}[in["config_drive"] == true], zoneField: zone,
		"tenant_id": q.Caller.ID, "user_id": q.Caller.UserID, "created": attr.Now(attr.ZonedSeconds), "accessIPv4": "", "accessIPv6": "",
		"OS-DCF:diskConfig": "MANUAL", "OS-SRV-USG:launched_at": nil, "OS-EXT-SRV-ATTR:user_data": in["user_data"],
	})
	r.Fields["links"] = []any{object{"rel": "self", "href": q.Root + "/v2.1/servers/" + r.ID}}
	r.Hidden["group"] = hints["group"]
	setFlavor(r, flavor.Fields)
	for _, disk := range disks {
		if disk["source_type"] == "volume" {
			s.reserveVolume(r, s.cinder.Get("volumes", disk["uuid"]), disk)
		}
	}
	if s.Unstorable(q) {
		r.Set(object{"OS-EXT-STS:task_state": "scheduling"}) // Nova's conductor fails to store it, and tells nobody
		return 202, object{"server": attr.Pick(r.Fields, "id", "links")}
	}
	s.task(r, "spawning", s.Options.BootTime, func() {
		if refused := core.Catch(func() { s.boot(r, nics, disks) }); refused != nil {
			for _, port := range s.serverPorts(r) {
				s.unplug(port)
			}
			r.Set(object{"status": "ERROR", "fault": object{"code": 500, "message": refused.Message, "created": attr.Now(attr.ZonedSeconds)}})
		}
	})
	return 202, object{"server": attr.Merged(attr.Pick(r.Fields, "id", "links", "OS-DCF:diskConfig"), object{"adminPass": attr.NewHexID()[:12]})}
}

func isRoot(disk object) bool { return fmt.Sprint(disk["boot_index"]) == "0" }

// withImageDisks adds the disks that the image lists. A root among them takes the place of the image's own data.
func withImageDisks(disks []object, image *core.Record) []object {
	listed := glance.Mappings(image)
	if slices.ContainsFunc(listed, isRoot) {
		disks = slices.DeleteFunc(disks, func(disk object) bool { return isRoot(disk) && disk["source_type"] == "image" })
	}
	return append(disks, listed...)
}

// zoneOfNewServer gives the zone that was asked for. Where volumes attach within zones only, they must agree with it, or else decide.
func (s *Service) zoneOfNewServer(zone string, disks []object) string {
	for _, disk := range disks {
		if disk["source_type"] != "volume" || !s.Has(AttachesWithinZones) {
			continue
		}
		other := s.cinder.Get("volumes", disk["uuid"]).Str("availability_zone")
		zone = cmp.Or(zone, other)
		if zone != other {
			core.Reject(400, "The availability zone between the server and its attached volumes do not match: "+
				"Server and volumes are not in the same availability zone. Server is in: %s. Volumes are in: %s.", zone, other)
		}
	}
	return zone
}

// checkDisks gives the server's image field, which is empty when it boots from a volume.
func (s *Service) checkDisks(q *core.Call, imageID string, disks []object, flavor *core.Record) (image any) {
	roots, remaining := 0, attr.Int(flavor.Fields["OS-FLV-EXT-DATA:ephemeral"])
	for _, disk := range disks {
		if attr.Has(disk, "tag") && q.Minor < 42 {
			core.Reject(400, novastyle.UnknownField, "tag")
		}
		if isRoot(disk) {
			roots++
		}
		switch local := disk["destination_type"] != "volume"; {
		case disk["source_type"] == "volume":
			volume := s.attachable(q, disk["uuid"], 400)
			if isRoot(disk) {
				checkBootVolume(volume, flavor)
			}
		case disk["source_type"] == "snapshot":
			s.cinder.Find(q, "snapshots", disk["snapshot_id"], 400, "Block Device Mapping is Invalid: failed to get snapshot %v.")
		case local && disk["source_type"] == "blank":
			remaining -= attr.Int(disk["volume_size"])
			if remaining < 0 {
				core.Reject(400, "Ephemeral disks requested are larger than the instance type allows.")
			}
		case local && (disk["uuid"] != imageID || !isRoot(disk)):
			core.Reject(400, "Block Device Mapping is Invalid: Mapping image to local is not supported.")
		case local:
			roots-- // the image itself, counted below
		case !attr.Has(disk, "volume_size"):
			core.Reject(400, "Block Device Mapping is Invalid: Images with destination_type 'volume' need to have a non-zero size specified")
		case disk["source_type"] == "image":
			s.checkImageFits(q, disk["uuid"], attr.Int(disk["volume_size"]), attr.Int(flavor.Fields["ram"]))
		}
	}
	image = ""
	if slices.ContainsFunc(glance.Mappings(s.glance.Get("images", imageID)), isRoot) {
		image = object{"id": imageID}
		s.checkImageFits(q, imageID, 0, attr.Int(flavor.Fields["ram"]))
	} else if imageID != "" {
		roots++
		image = object{"id": imageID}
		s.checkImageFits(q, imageID, attr.Int(flavor.Fields["disk"]), attr.Int(flavor.Fields["ram"]))
		if attr.Int(flavor.Fields["disk"]) == 0 && !q.IsAdmin() {
			core.Reject(403, "Only volume-backed servers are allowed for flavors with zero disk.")
		}
	}
	if roots != 1 {
		core.Reject(400, "Block Device Mapping is Invalid: Boot sequence for the instance and image/block device mapping combination is not valid.")
	}
	return image
}

func checkBootVolume(volume, flavor *core.Record) {
	if volume.Fields["bootable"] != "true" {
		core.Reject(400, "Block Device %s is not bootable.", volume.ID)
	}
	if least, _ := strconv.Atoi(attr.Str(attr.Obj(volume.Fields["volume_image_metadata"])["min_ram"])); least > attr.Int(flavor.Fields["ram"]) {
		core.Reject(400, "Flavor's memory is too small for requested image.")
	}
}

func (s *Service) checkImageFits(q *core.Call, id any, gibibytes, ram int) {
	switch image := s.glance.Get("images", id); {
	case !q.Sees(image):
		core.Reject(400, "Can not find requested image")
	case image.Fields["status"] != "active":
		core.Reject(400, "Image %s is not active.", id)
	case attr.Int(image.Fields["min_ram"]) > ram:
		core.Reject(400, "Flavor's memory is too small for requested image.")
	case gibibytes > 0 && glance.Gibibytes(image) > gibibytes:
		core.Reject(400, "Flavor's disk is smaller than the minimum size specified in image metadata. Flavor disk is %d bytes, minimum size is %d bytes.", gibibytes<<30, glance.Gibibytes(image)<<30)
	}
}

// checkNICs gives the networks and ports to plug in.
func (s *Service) checkNICs(q *core.Call, in object) []object {
	nics := attr.Objects(in["networks"])
	if len(nics) == 0 && in["networks"] != "none" {
		usable := core.Filter(s.neutron.All("networks"), func(r *core.Record) bool { return r.Project == q.Caller.ID || r.Fields["shared"] == true })
		switch {
		case len(usable) > 1:
			core.Reject(409, "Multiple possible networks found, use a Network ID to be more specific.")
		case len(usable) == 1:
			nics = []object{{"uuid": usable[0].ID}}
		case in["networks"] == "auto":
			core.Reject(400, "Unable to automatically allocate a network for project %s", q.Caller.ID)
		}
	}
	for i, nic := range nics {
		if attr.Has(nic, "tag") && q.Minor < 42 {
			core.Reject(400, novastyle.UnknownField, "tag")
		}
		if nic["port"] != nil && slices.ContainsFunc(nics[:i], func(other object) bool { return other["port"] == nic["port"] }) {
			core.Reject(400, "Port ID %s is specified multiple times", nic["port"])
		}
		switch network := s.neutron.Get("networks", nic["uuid"]); {
		case nic["port"] != nil:
			s.checkPort(q, nic["port"], 400)
			if q.Minor < 72 && s.asksForResources(s.neutron.Get("ports", nic["port"])) {
				core.Reject(400, "Creating servers with ports having resource requests, like a port with a QoS minimum bandwidth policy, "+
					"is not supported until microversion 2.72.")
			}
		case !q.Sees(network):
			core.Reject(400, "Network %v could not be found.", nic["uuid"])
		case !q.Owns(network) && !s.neutron.IsSharedWith(network, q.Caller.ID):
			core.Reject(403, "It is not allowed to create an interface on external network %s", network.ID)
		case s.neutron.Count("subnets", "network_id", network.ID) == 0:
			core.Reject(400, "Network %s requires a subnet in order to boot instances on.", network.ID)
		}
	}
	return nics
}

func (s *Service) asksForResources(port *core.Record) bool {
	network := s.neutron.Get("networks", port.Fields["network_id"])
	policy := s.neutron.Get("qos_policies", cmp.Or(port.Str("qos_policy_id"), network.Str("qos_policy_id")))
	if policy == nil || !s.Has(GuaranteesBandwidth) {
		return false
	}
	return slices.ContainsFunc(attr.Objects(policy.Fields["rules"]), func(rule object) bool { return rule["type"] == "minimum_bandwidth" })
}

// boot is what the scheduler and the host do; a refusal is the server's fault.
func (s *Service) boot(r *core.Record, nics, disks []object) {
	if fault := s.Faults.builds[r.Str("name")]; fault != "" {
		core.Reject(500, "%s", fault)
	}
	host := s.schedule(r)
	r.Fields[zoneField], r.Fields["OS-EXT-SRV-ATTR:host"] = cmp.Or(r.Str(zoneField), "nova"), host
	for _, nic := range nics {
		s.plug(r, nic)
	}
	for _, disk := range disks {
		if disk["source_type"] != "volume" && disk["destination_type"] == "volume" {
			in := object{"size": disk["volume_size"], "imageRef": disk["uuid"], "snapshot_id": disk["snapshot_id"]}
			volume := s.cinder.MakeVolume(&core.Call{Caller: s.ProjectsByID[r.Project]}, in)
			volume.Set(object{"bootable": strconv.FormatBool(isRoot(disk))})
			s.reserveVolume(r, volume, disk)
		}
	}
	for _, attachment := range attr.Objects(r.Hidden["volumes"]) {
		s.connectVolume(attachment)
	}
	r.Set(object{"status": "ACTIVE", "hostId": fmt.Sprintf("%x", sha256.Sum224([]byte(r.Project+host))), "OS-SRV-USG:launched_at": attr.Now(attr.BareMicros)})
}

// schedule gives the first host that the server's group allows.
func (s *Service) schedule(r *core.Record) string {
	group := s.Get("server_groups", r.Hidden["group"])
	for i := range s.Options.Hosts {
		host := "compute-" + strconv.Itoa(i)
		if group == nil || group.Fields["policy"] != "anti-affinity" {
			return host
		}
		neighbours := core.Filter(s.Where("servers", "group", group.ID), func(other *core.Record) bool { return other.Fields["OS-EXT-SRV-ATTR:host"] == host })
		if len(neighbours) < max(1, attr.Int(attr.Obj(group.Fields["rules"])["max_server_per_host"])) {
			return host
		}
	}
	panic(&core.Refusal{Status: 500, Message: "No valid host was found. There are not enough hosts available."})
}
