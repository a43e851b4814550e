package conformance

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	firstKey    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG9l1Bg/gaV8slpr3a1Tt6+hrbkmZRty2mhW8XF9K+op ops@example.org"
	secondKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	certificate = `-----BEGIN CERTIFICATE-----
MIIBNDCB56ADAgECAhRWz6lpvV5N2P23vNAfEFqIbdnNrzAFBgMrZXAwDzENMAsG
A1UEAwwEdGVzdDAgFw0yNjEyMjUwOTIwNTNaGA8yMTI2MTIwMTA5MjA1M1owDzEN
MAsGA1UEAwwEdGVzdDAqMAUGAytlcAMhAOMU9hW9waIH2RsVRoFTs/1rHGR1RAIM
ndGHIu4e6OH0o1MwUTAdBgNVHQ4EFgQU6CUbDFixixL5h/UiyI/V85K7sHYwHwYD
VR0jBBgwFoAU6CUbDFixixL5h/UiyI/V85K7sHYwDwYDVR0TAQH/BAUwAwEB/zAF
BgMrZXADQQA+9Rz4zh8qAGInoCaYbHPqvYFBup5MWjQ146NroXKhjKxv7OcbKcQd
v/lQ3vRGDBAss5gO1f6K6DnFfBesk2EH
-----END CERTIFICATE-----`
)

// collection is where Nova, Cinder or Glance keeps a kind, and the key that wraps one object in a body.
type collection struct {
	service   client.Service
	path, key string
}

var (
	servers      = collection{client.Compute, "servers", "server"}
	serverGroups = collection{client.Compute, "os-server-groups", "server_group"}
	keyPairs     = collection{client.Compute, "os-keypairs", "keypair"}
	flavors      = collection{client.Compute, "flavors", "flavor"}
	volumes      = collection{client.Volume, "volumes", "volume"}
	snapshots    = collection{client.Volume, "snapshots", "snapshot"}
	volumeTypes  = collection{client.Volume, "types", "volume_type"}
	images       = collection{client.Image, "images", ""}
)

// at gives what lies in an object under a path such as "metadata/role", as fmt prints it.
func (c collection) at(p *rig.Project, id, path string) string {
	var value any = p.ByHand(c.service, http.MethodGet, c.path+"/"+id, nil)
	for step := range strings.SplitSeq(strings.TrimPrefix(c.key+"/"+path, "/"), "/") {
		object, _ := value.(attrs)
		value = object[step]
	}
	return fmt.Sprint(value)
}

// absent is what collection.at gives for a path that leads nowhere.
const absent = "<nil>"

func (c collection) has(want fields) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		for path, value := range want {
			assert.Equal(p.T, value, c.at(p, id, path), path)
		}
	}
}

func (c collection) await(p *rig.Project, id, status string) {
	p.Eventually(c.key+" is "+status, func() bool {
		return c.at(p, id, "status") == status && c.at(p, id, "OS-EXT-STS:task_state") == absent
	})
}

func (c collection) remove(p *rig.Project, id string) {
	p.ByHand(c.service, http.MethodDelete, c.path+"/"+id, nil)
}

// act sends an action to a server, and waits for its outcome.
func act(p *rig.Project, id, action string, arguments any, status string) {
	p.ByHand(client.Compute, http.MethodPost, "servers/"+id+"/action", attrs{action: arguments})
	servers.await(p, id, status)
}

// attached gives the names of a server's ports and volumes, sorted.
func attached(p *rig.Project, id string) []string {
	names := column(p.ByHand(client.Network, http.MethodGet, "ports?device_id="+id, nil)["ports"], "name")
	for _, volume := range column(p.ByHand(client.Compute, http.MethodGet, "servers/"+id+"/os-volume_attachments", nil)["volumeAttachments"], "volumeId") {
		names = append(names, volumes.at(p, volume, "name"))
	}
	slices.Sort(names)
	return names
}

func hasAttached(names ...string) func(*rig.Project, string) {
	return func(p *rig.Project, id string) { assert.Equal(p.T, names, attached(p, id)) }
}

// portsNamed is a network with those ports.
func portsNamed(names ...string) string {
	text := rig.Doc("Network/net", "") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24")
	for _, name := range names {
		text += rig.Doc("Port/"+name, "network: net")
	}
	return text
}

func gzipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.Bytes()
}

// disks is the URL of a server whose files hold their own names: /one is "one", and /one.gz is that compressed.
var disks = sync.OnceValue(func() string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, packed := strings.CutSuffix(r.URL.Path[1:], ".gz"); packed {
			_, _ = w.Write(gzipped(name))
		} else {
			_, _ = w.Write([]byte(name))
		}
	})).URL
})

func diskContent(name string) string {
	return fmt.Sprintf("{diskFormat: raw, download: {url: '%s/%s.gz', decompress: gz, hash: {algorithm: sha256, value: '%x'}}}", disks(), name, sha256.Sum256(gzipped(name)))
}

func glanceHash(data string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(data))) }

// replacements changes each field by itself. The lab takes seconds to make a server, so there they change at once.
func replacements(set fields, check func(*rig.Project, string)) (changes []change) {
	if !rig.OnLab {
		for _, field := range slices.Sorted(maps.Keys(set)) {
			changes = append(changes, change{set: fields{field: set[field]}, replaces: true})
		}
		changes[len(changes)-1].check = check
		return changes
	}
	return []change{{set: set, replaces: true, check: check}}
}

func computeRows() []row { return slices.Concat(serverRows(), placementRows(), storageRows()) }

func serverRows() []row {
	data := rig.Doc("Volume/one", "size: 1") + rig.Doc("Volume/two", "size: 1")
	return []row{{
		kind: "Server", title: "in place", context: portsNamed("a", "b") + data,
		spec:  fields{"flavor": "m1.tiny", "image": "debian-12", "ports": "[a]", "volumes": "[one]", "metadata": "{role: web, a.json: b}", "tags": "[x]"},
		check: hasAttached("a", "one"),
		changes: []change{
			{
				set:   fields{"name": "'web 1'", "description": "front", "tags": "[y]", "metadata": "{role: db}", "availabilityZone": "nova"},
				check: servers.has(fields{"name": "web 1", "description": "front", "tags": "[y]", "metadata/role": "db", "metadata/a.json": absent}),
			},
			{
				set: fields{"flavor": "m1.small", "ports": "[{port: b, tag: storage}]", "volumes": "[two]", "description": ""},
				check: func(p *rig.Project, id string) {
					servers.has(fields{"status": "ACTIVE", "flavor/original_name": "m1.small"})(p, id)
					hasAttached("b", "two")(p, id)
				},
			},
			{set: fields{"powerState": "stopped"}, check: servers.has(fields{"status": "SHUTOFF"})},
			{set: fields{"powerState": "running"}, check: servers.has(fields{"status": "ACTIVE"})},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Compute, http.MethodPost, "servers/"+id+"/metadata", attrs{"metadata": attrs{"role": "other"}})
			act(p, id, "os-stop", nil, "SHUTOFF")
		},
	}, {
		kind: "Server", title: "replaced",
		context: portsNamed("a") + rig.Doc("Volume/one", "size: 1") + rig.Doc("KeyPair/ops", "publicKey: "+firstKey) + rig.Doc("ServerGroup/apart", "policy: soft-anti-affinity"),
		spec:    fields{"flavor": "m1.tiny", "image": "debian-12", "ports": "[{port: a, tag: front}]", "volumes": "[one]", "userData": "first"},
		changes: replacements(fields{
			"image": "ubuntu-24.04", "keypair": "ops", "userData": "second", "configDrive": "true", "serverGroup": "apart",
			"schedulerHints": "{additionalProperties: {rack: a}, buildNearHostIP: 10.0.0.1/24}",
		}, func(p *rig.Project, id string) {
			servers.has(fields{"key_name": "ops", "config_drive": "True"})(p, id)
			assert.Len(p.T, servers.at(p, id, "server_groups"), len("["+id+"]"), "it is in one group")
			hasAttached("a", "one")(p, id)
		}),
	}, {
		kind: "Server", title: "from a volume",
		context: rig.Doc("Volume/one", "size: 5, image: debian-12") + rig.Doc("Volume/two", "size: 5, image: debian-12"),
		spec:    fields{"flavor": "m1.tiny", "bootVolume": "one", "volumes": "[two]", "powerState": "stopped"},
		check:   servers.has(fields{"status": "SHUTOFF", "image": "", "addresses": "map[]"}),
		changes: []change{{set: fields{"bootVolume": "two", "volumes": "[one]", "powerState": ""}, replaces: true, check: hasAttached("one", "two")}},
	}, {
		kind: "Server", title: "with local disks", admin: true, context: rig.Doc("Flavor/NAME", "vcpus: 1, ram: 512, disk: 5, ephemeral: 3"),
		spec:       fields{"flavor": "NAME", "image": "debian-12", "localDisks": "[{name: etcd, size: 1}]"},
		changes:    []change{{set: fields{"localDisks": "[{name: etcd, size: 1}, {name: logs, size: 2}]"}, replaces: true}},
		noAdoption: "the other rows of servers have it",
	}}
}

func placementRows() []row {
	return []row{{
		kind: "ServerGroup", spec: fields{"name": "apart", "policy": "soft-affinity"}, check: serverGroups.has(fields{"name": "apart", "policy": "soft-affinity"}),
		changes: []change{
			{set: fields{"policy": "anti-affinity"}, replaces: true},
			{set: fields{"maxServerPerHost": "2"}, replaces: true, check: serverGroups.has(fields{"policy": "anti-affinity", "rules/max_server_per_host": "2"})},
		},
		drift: serverGroups.remove,
	}, {
		kind: "KeyPair", spec: fields{"name": "'ops key'", "publicKey": `"` + firstKey + `\n"`}, check: keyPairs.has(fields{"public_key": firstKey}),
		changes: []change{
			{set: fields{"publicKey": secondKey}, replaces: true, check: keyPairs.has(fields{"public_key": secondKey})},
			{set: fields{"publicKey": fmt.Sprintf("%q", certificate), "type": "x509"}, replaces: true, check: keyPairs.has(fields{"type": "x509"})},
		},
		drift: keyPairs.remove,
	}, {
		kind: "Flavor", admin: true,
		spec:  fields{"name": "NAME.small", "vcpus": "1", "ram": "64", "extraSpecs": "{'hw:watchdog_action': reset, a.json: b}"},
		check: flavors.has(fields{"disk": "0", "extra_specs": "map[a.json:b hw:watchdog_action:reset]"}),
		changes: append([]change{
			{set: fields{"description": "small", "extraSpecs": "{'hw:watchdog_action': pause}"}, check: flavors.has(fields{"extra_specs": "map[hw:watchdog_action:pause]"})},
		}, replacements(
			fields{"vcpus": "2", "ram": "128", "disk": "1", "swap": "8", "ephemeral": "3", "isPublic": "false"},
			flavors.has(fields{"vcpus": "2", "ram": "128", "disk": "1", "swap": "8", "OS-FLV-EXT-DATA:ephemeral": "3", "os-flavor-access:is_public": "false"}),
		)...),
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Compute, http.MethodPost, "flavors/"+id+"/os-extra_specs", attrs{"extra_specs": attrs{"hw:watchdog_action": "none"}})
		},
	}, {
		kind: "Flavor", title: "with an ID", admin: true, spec: fields{"id": "NAME-1", "vcpus": "1", "ram": "64"},
		changes: []change{{set: fields{"id": "NAME-2"}, replaces: true, check: func(p *rig.Project, id string) { assert.Equal(p.T, p.Name+"-2", id) }}},
	}}
}

func storageRows() []row {
	return []row{{
		kind: "Volume", spec: fields{"size": "5", "metadata": "{a.json: b, use: logs}", "availabilityZone": "nova"},
		check: volumes.has(fields{"size": "5", "status": "available", "metadata/use": "logs"}),
		changes: []change{
			{
				set:   fields{"name": "'my data'", "description": "kept", "size": "6", "metadata": "{use: data}"},
				check: volumes.has(fields{"name": "my data", "description": "kept", "size": "6", "metadata/use": "data", "metadata/a.json": absent}),
			},
			{set: fields{"image": "debian-12"}, replaces: true, check: volumes.has(fields{"bootable": "true", "volume_image_metadata/image_name": "debian-12"})},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Volume, http.MethodPut, "volumes/"+id, attrs{"volume": attrs{"description": "by hand"}})
		},
	}, {
		kind: "Volume", title: "of a type", admin: true, context: rig.Doc("VolumeType/NAME", ""), spec: fields{"size": "1"},
		changes: []change{{set: fields{"volumeType": "NAME"}, replaces: true, check: func(p *rig.Project, id string) {
			volumes.has(fields{"volume_type": p.Name})(p, id)
		}}},
	}, {
		kind: "VolumeType", admin: true, spec: fields{"isPublic": "false", "extraSpecs": "{tier: slow, a.json: b}"},
		check: volumeTypes.has(fields{"is_public": "false", "extra_specs": "map[a.json:b tier:slow]"}),
		changes: []change{{
			set:   fields{"name": "NAME-fast", "description": "fast", "isPublic": "true", "extraSpecs": "{tier: fast}"},
			check: volumeTypes.has(fields{"is_public": "true", "extra_specs": "map[tier:fast]"}),
		}},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Volume, http.MethodPost, "types/"+id+"/extra_specs", attrs{"extra_specs": attrs{"tier": "slow"}})
		},
	}, {
		kind: "Image", spec: fields{"content": diskContent("one"), "protected": "true", "tags": "[x]", "minRAM": "64", "properties": "{os_distro: debian, a/b: c}"},
		check: images.has(fields{"status": "active", "protected": "true", "os_hash_value": glanceHash("one"), "os_distro": "debian", "min_ram": "64"}),
		changes: []change{
			{
				set:   fields{"name": "'my disk'", "protected": "false", "tags": "[y]", "visibility": "community", "minRAM": "0", "minDisk": "1", "properties": "{os_version: '12'}"},
				check: images.has(fields{"name": "my disk", "tags": "[y]", "visibility": "community", "min_ram": "0", "min_disk": "1", "os_distro": absent, "os_version": "12"}),
			},
			{set: fields{"content": diskContent("two")}, replaces: true, check: images.has(fields{"os_hash_value": glanceHash("two")})},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Image, http.MethodPatch, "images/"+id, []attrs{{"op": "remove", "path": "/os_version"}})
		},
	}}
}
