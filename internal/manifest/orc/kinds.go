package orc

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
)

const kindNames = "Network Subnet AddressScope Router RouterInterface SecurityGroup Port Trunk FloatingIP Server " +
	"ServerGroup KeyPair Volume VolumeType Image Flavor ShareNetwork " +
	"Domain Project User Group Role RoleAssignment Service Endpoint ApplicationCredential"

const (
	described = "name description tags "
	byTags    = "tags tagsAny notTags notTagsAny "
	neutron   = "name description " + byTags
)

func kindNamed(name string) (kind, bool) {
	k, ok := networkKind(name)
	if !ok {
		k, ok = identityKind(name)
	}
	if !ok {
		k, ok = otherKind(name)
	}
	k.name = name
	return k, ok
}

func networkKind(name string) (k kind, ok bool) {
	switch name {
	case "Network":
		k.revocable = "adminStateUp shared"
		k.resource = fields{}.with(described + "adminStateUp dnsDomain mtu portSecurityEnabled external shared availabilityZoneHints")
		k.filter = fields{"external": equals("external", "")}.with(neutron)
	case "Subnet":
		k.revocable = "enableDHCP"
		k.resource = fields{
			"networkRef": to("network"), "routerRef": to("router"), "ipVersion": oneOf("4", "6"),
			"gateway": inline(fields{"type": choice("gateway", map[string]string{"None": "none", "Automatic": "", "IP": ""}), "ip": to("gateway")}),
		}.with(described + "cidr allocationPools enableDHCP dnsNameservers dnsPublishFixedIP hostRoutes ipv6")
		k.filter = fields{
			"networkRef": refers("network", "Network"), "ipVersion": equals("ipVersion", ""), "gatewayIP": equals("gateway", "ip"), "cidr": equals("cidr", "cidr"),
			"ipv6": inline(fields{"addressMode": equals("ipv6.addressMode", ""), "raMode": equals("ipv6.raMode", "")}),
		}.with(neutron)
		k.finish = finishSubnet
	case "AddressScope":
		k.resource = fields{}.with("name ipVersion shared")
		k.filter = fields{"name": same, "ipVersion": equals("ipVersion", ""), "shared": equals("shared", "")}
	case "Router":
		k.revocable = "adminStateUp"
		k.resource = fields{"externalGateways": gateways}.with(described + "adminStateUp distributed availabilityZoneHints")
		k.filter = fields{}.with(neutron)
	case "RouterInterface":
		return kind{resource: fields{"type": oneOf("Subnet"), "routerRef": to("router"), "subnetRef": to("subnet"), "resyncPeriod": ignored}}, true
	case "SecurityGroup":
		k.resource = fields{
			"rules": list("rules", fields{"portRange": object("portRange", fields{}.with("min max"))}.with("description direction remoteIPPrefix protocol ethertype")),
		}.with(described + "stateful")
		k.filter = fields{}.with(neutron)
		k.finish = finishGroup
	case "Port":
		k.resource = fields{
			"networkRef": to("network"), "securityGroupRefs": to("securityGroups"),
			"addresses":    list("addresses", fields{"subnetRef": to("subnet"), "ip": same}),
			"portSecurity": choice("portSecurityEnabled", map[string]string{"Enabled": "true", "Disabled": "false", "Inherit": ""}),
			"hostID":       inline(fields{"id": to("hostID"), "serverRef": to("hostServer")}),
			"valueSpecs":   pairs("valueSpecs", "key"),
		}.with(described + "allowedAddressPairs adminStateUp vnicType macAddress trustedVIF propagateUplinkStatus")
		k.filter = fields{"networkRef": refers("network", "Network"), "adminStateUp": equals("adminStateUp", ""), "macAddress": equals("macAddress", "mac")}.with(neutron)
		k.finish = finishPort
	case "Trunk":
		k.revocable = "adminStateUp"
		k.resource = fields{
			"portRef": to("port"), "subports": list("subports", fields{"portRef": to("port")}.with("segmentationID segmentationType")),
		}.with(described + "adminStateUp")
		k.filter = fields{"portRef": refers("port", "Port"), "adminStateUp": equals("adminStateUp", "")}.with(neutron)
	case "FloatingIP":
		k.resource = fields{
			"floatingNetworkRef": to("floatingNetwork"), "floatingSubnetRef": to("floatingSubnet"), "portRef": to("port"),
		}.with("description tags floatingIP fixedIP")
		k.filter = fields{
			"floatingIP": equals("floatingIP", "ip"), "floatingNetworkRef": refers("floatingNetwork", "Network"),
			"portRef": refers("portID", "Port"), "status": equals("status", ""),
		}.with("description " + byTags)
	default:
		return k, false
	}
	k.resource["projectRef"] = project
	k.filter["projectRef"] = inProject
	return k, true
}

func otherKind(name string) (k kind, ok bool) {
	switch name {
	case "Server":
		k.resource = fields{
			"imageRef": to("image"), "flavorRef": to("flavor"), "keypairRef": to("keypair"), "metadata": pairs("metadata", "key"),
			"bootVolume": inline(fields{"volumeRef": to("bootVolume"), "tag": to("bootVolumeTag")}),
			"userData":   object("userData", fields{"secretRef": to("secret")}),
			"ports":      list("ports", fields{"portRef": to("port")}),
			"volumes":    volumes,
			"schedulerHints": inline(fields{
				"serverGroupRef": to("serverGroup"), "differentHostServerRefs": to("schedulerHints/differentHostServers"),
				"sameHostServerRefs": to("schedulerHints/sameHostServers"), "query": to("schedulerHints/query"),
				"targetCell": to("schedulerHints/targetCell"), "differentCell": to("schedulerHints/differentCell"),
				"buildNearHostIP": to("schedulerHints/buildNearHostIP"), "additionalProperties": to("schedulerHints/additionalProperties"),
			}),
			"serverGroupRef": to("serverGroup"), // where earlier releases had it
		}.with("name tags availabilityZone configDrive")
		k.filter = fields{"availabilityZone": equals("zone", "")}.with("name " + byTags)
	case "ServerGroup":
		k.resource = fields{"rules": inline(fields{"maxServerPerHost": same})}.with("name policy")
		k.filter = fields{"name": same}
	case "KeyPair":
		k.resource = fields{}.with("name type publicKey")
		k.filter = fields{"name": same}
	case "Volume":
		k.resource = fields{"volumeTypeRef": to("volumeType"), "imageRef": to("image"), "metadata": pairs("metadata", "name")}.with("name description size availabilityZone")
		k.filter = fields{"size": equals("size", ""), "availabilityZone": equals("availabilityZone", "")}.with("name description")
	case "VolumeType":
		k.revocable = "isPublic"
		k.resource = fields{"extraSpecs": pairs("extraSpecs", "name")}.with("name description isPublic")
		k.finish = finishGlobal
		k.filter = fields{"isPublic": equals("isPublic", "")}.with("name description")
	case "Image":
		k.revocable = "protected"
		k.resource = fields{"properties": inline(imageProperties())}.with("name tags protected visibility content")
		k.filter = fields{"visibility": equals("visibility", "")}.with("name tags")
	case "Flavor":
		k.resource = fields{"extraSpecs": pairs("extraSpecs", "name")}.with("name id description ram vcpus disk swap ephemeral isPublic")
		k.finish = finishGlobal
		k.filter = fields{"ram": equals("ram", ""), "vcpus": equals("vcpus", ""), "disk": equals("disk", "")}.with("name")
	case "ShareNetwork":
		k.resource = fields{"networkRef": to("network"), "subnetRef": to("subnet")}.with("name description")
		k.filter = fields{}.with("name description")
	default:
		return k, false
	}
	return k, true
}

func imageProperties() fields {
	glance := func(name string) rule { return to("properties/" + name) }
	return fields{
		"minDiskGB": to("minDisk"), "minMemoryMB": to("minRAM"), "architecture": glance("architecture"), "hypervisorType": glance("hypervisor_type"),
		"operatingSystem": inline(fields{"distro": glance("os_distro"), "version": glance("os_version")}),
		"hardware": inline(fields{
			"cpuSockets": glance("hw_cpu_sockets"), "cpuCores": glance("hw_cpu_cores"), "cpuThreads": glance("hw_cpu_threads"),
			"cpuPolicy": glance("hw_cpu_policy"), "cpuThreadPolicy": glance("hw_cpu_thread_policy"), "cdromBus": glance("hw_cdrom_bus"),
			"diskBus": glance("hw_disk_bus"), "scsiModel": glance("hw_scsi_model"), "vifModel": glance("hw_vif_model"),
			"rngModel": glance("hw_rng_model"), "qemuGuestAgent": glance("hw_qemu_guest_agent"),
		}),
	}
}

func gateways(t *translator, key, n, out *yaml.Node) {
	for i, entry := range (fields{"networkRef": same}).entries(t, n) {
		if network := yamltree.Get(entry, "networkRef"); i > 0 || network == nil {
			t.fail(entry, "%s takes one entry, with a networkRef", t.here())
		} else {
			put(out, key, "externalNetwork", network)
		}
	}
}

func volumes(t *translator, key, n, out *yaml.Node) {
	names, devices := yamltree.List(n), yamltree.List(n)
	for _, entry := range (fields{"volumeRef": to("volume"), "device": same}).entries(t, n) {
		volume := yamltree.Get(entry, "volume")
		if volume == nil {
			t.fail(entry, "each entry of %s needs a volumeRef", t.here())
			continue
		}
		names.Content = append(names.Content, volume)
		if yamltree.Get(entry, "device") != nil {
			devices.Content = append(devices.Content, entry)
		}
	}
	put(out, key, "volumes", names)
	if len(devices.Content) > 0 {
		put(out, key, "volumeDevices", devices)
	}
}

func finishSubnet(t *translator, in, _ *yaml.Node) {
	version := yamltree.Get(in, "ipVersion")
	cidr := yamltree.Text(in, "cidr")
	if version != nil && cidr != "" && (version.Value == "6") != strings.Contains(cidr, ":") {
		t.fail(version, "ipVersion %.8s does not fit the cidr %.64q", version.Value, cidr)
	}
	if gateway := yamltree.Get(in, "gateway"); gateway != nil && (yamltree.Text(gateway, "type") == "IP") != (yamltree.Get(gateway, "ip") != nil) {
		t.fail(gateway, "a gateway has an ip if, and only if, its type is IP")
	}
}

// finishPort keeps the cloud from choosing an address and a security group, as ORC does.
func finishPort(_ *translator, in, spec *yaml.Node) {
	keepNull(in, "portSecurity", spec, "portSecurityEnabled")
	for name, value := range map[string]*yaml.Node{"addresses": yamltree.List(in), "securityGroups": yamltree.List(in), "adminStateUp": yamltree.Scalar(in, "true")} {
		if yamltree.Get(spec, name) == nil {
			yamltree.Set(spec, name, value)
		}
	}
}

// finishGroup translates port ranges, which for ICMP are a type and a code. ORC does not send a 0, so that means any.
func finishGroup(t *translator, in, spec *yaml.Node) {
	yamltree.Set(spec, "defaultEgress", yamltree.Scalar(in, "false"))
	written := yamltree.Items(yamltree.Get(in, "rules"))
	for i, entry := range yamltree.Items(yamltree.Get(spec, "rules")) {
		for name := range strings.FieldsSeq("direction protocol remoteIPPrefix ethertype") {
			keepNull(written[i], name, entry, name)
		}
		if strings.Contains(yamltree.Text(entry, "protocol"), "icmp") {
			keepNull(written[i], "portRange", entry, "icmpType")
		} else {
			keepNull(written[i], "portRange", entry, "ports")
		}
		ports := yamltree.Get(entry, "portRange")
		least, most := yamltree.Get(ports, "min"), yamltree.Get(ports, "max")
		yamltree.Set(entry, "portRange", nil)
		switch {
		case ports == nil:
		case least == nil || most == nil:
			t.fail(ports, "portRange needs min and max")
		case least.Value == "0" && most.Value == "0":
		case strings.Contains(yamltree.Text(entry, "protocol"), "icmp"):
			yamltree.Set(entry, "icmpType", least)
			if most.Value != "0" {
				yamltree.Set(entry, "icmpCode", most)
			}
		default:
			yamltree.Set(entry, "ports", yamltree.Scalar(least, least.Value+"-"+most.Value))
		}
	}
}

// finishGlobal is for the kinds that belong to the whole cloud.
func finishGlobal(_ *translator, in, spec *yaml.Node) { keepNull(in, "isPublic", spec, "isPublic") }

// keepNull translates a key that has no value. Such keys are otherwise dropped, and the reader must refuse those that widen access.
func keepNull(in *yaml.Node, from string, out *yaml.Node, to string) {
	for key, value := range yamltree.Pairs(in) {
		if key.Value == from && yamltree.IsNull(value) {
			put(out, key, to, value)
		}
	}
}
