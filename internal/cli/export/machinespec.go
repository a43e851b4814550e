package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// folding is the work of writing the specs of all Machines.
type folding struct {
	*drafts
	kept separateObjects
	// users holds the manifests that refer to each manifest, and partKeys the keys that parts have been given.
	users    map[*draft][]*draft
	partKeys map[resource.Key]bool
}

// machine is a server's manifest that has become a Machine's.
type machine struct {
	*draft
	spec *compose.Machine
	// parts holds the manifests that it takes the place of, under the keys that their objects now have.
	parts map[resource.Key]*draft
}

func (f *folding) target(kind string, ref resource.Ref) *draft {
	return f.byObject[f.Object(kind, ref.ID)]
}

// chooseServers returns the servers that can be Machines. The names that their ports were given are free again.
func (f *folding) chooseServers() (servers []*draft) {
	for _, m := range f.manifests {
		server, ok := m.Spec.(*nova.Server)
		if !ok {
			continue
		}
		if why := f.whyNoMachine(m); why != "" {
			f.Note(m.object, "it is no Machine: "+why)
			continue
		}
		servers = append(servers, m)
		for _, entry := range server.Ports {
			if port := f.target("Port", entry.Port); port.object.Marker == nil {
				delete(f.byKey, port.Key)
			}
		}
	}
	return servers
}

// whyNoMachine says what keeps a server from being a Machine, or is empty. A Machine has a port, and all its ports are its own.
func (f *folding) whyNoMachine(server *draft) string {
	if why := f.kept[server.object]; why != "" {
		return why
	}
	ports := server.Spec.(*nova.Server).Ports
	if len(ports) == 0 {
		return "it has no port"
	}
	for _, entry := range ports {
		switch port := f.target("Port", entry.Port); {
		case port == nil:
			return "one of its ports has no manifest"
		case len(port.Policy.IgnoreFields) > 0:
			return "one of its ports needs policy.ignoreFields"
		case !samePolicy(server.Policy, port.Policy, false):
			return "one of its ports has another policy"
		}
	}
	return ""
}

// samePolicy reports whether a part would be treated as it is now under the policy of its Machine.
func samePolicy(whole, part resource.Policy, isDataOrAddress bool) bool {
	onDelete := func(p resource.Policy) string {
		if isDataOrAddress {
			return p.Written().OnDelete
		}
		return cmp.Or(p.Written().OnDelete, resource.Delete)
	}
	return onDelete(whole) == onDelete(part) && (whole.Protect == nil) == (part.Protect == nil)
}

// machine rewrites a server's manifest. The manifests of its parts are still there afterwards.
func (f *folding) machine(server *draft) *machine {
	was := server.Spec.(*nova.Server)
	m := &machine{draft: server, parts: map[resource.Key]*draft{}}
	m.spec = &compose.Machine{ServerFields: compose.ServerFields(*was), Image: was.Image}
	m.spec.ServerFields.Image, m.spec.ServerFields.Ports, m.spec.ServerFields.Volumes = nil, nil, nil
	m.Key.Kind, m.Spec = "Machine", m.spec

	var addresses []*draft
	for i, entry := range was.Ports {
		port := f.target("Port", entry.Port)
		f.addPort(m, port, i)
		for _, user := range f.users[port] {
			if ip, ok := user.Spec.(*neutron.FloatingIP); ok && ip.Port != nil {
				addresses = append(addresses, user)
			}
		}
	}
	precious := slices.Clone(addresses)
	for _, ref := range was.Volumes {
		if volume := f.target("Volume", ref); volume != nil {
			precious = append(precious, volume)
		}
	}
	// For a server, delete is the default and so is not stated.
	held := func(part *draft) bool { return part.Policy.OnDelete != resource.Delete }
	if m.Policy.OnDelete == "" && len(precious) > 0 && !slices.ContainsFunc(precious, held) {
		m.Policy.OnDelete = resource.Delete
	}
	if was.BootVolume != nil {
		f.addRootVolume(m, f.target("Volume", *was.BootVolume))
	}
	for _, ref := range was.Volumes {
		f.addVolume(m, ref)
	}
	f.addAddress(m, addresses)
	m.shareTags()
	return m
}

func (f *folding) addPort(m *machine, port *draft, index int) {
	spec := port.Spec.(*neutron.Port)
	entry := compose.MachinePort{PortFields: compose.PortFields(*spec), Network: new(spec.Network), Adoption: adoption(port)}
	entry.PortFields.Network = resource.Ref{}
	place := strconv.Itoa(index)
	suffix := f.take(m, port, cmp.Or(m.ownSuffix(port), place))
	if suffix != place {
		entry.NameSuffix = suffix
	}
	entry.Name = m.nameOf(port, suffix)
	m.spec.Ports = append(m.spec.Ports, entry)
}

// addRootVolume takes in a volume that already lives and dies with its server, since a Machine's root volume does.
func (f *folding) addRootVolume(m *machine, volume *draft) {
	if volume == nil {
		return
	}
	o, spec := volume.object, volume.Spec.(*cinder.Volume)
	goesWithServer := slices.Contains(resource.Subjects(m.object.Links, resource.LinkDeletes), o.ID)
	why := f.whySeparate(m, volume, false, append(diskFields(), "image")...)
	switch {
	case why != "":
	case !goesWithServer && (o.Marker == nil || !o.Marker.Disposable):
		why = "it outlives its server, and a rootVolume would be deleted with it"
	case spec.Image == nil:
		why = "a rootVolume needs an image, and it shows none"
	case !f.isFree(m.partKey("Volume", "root"), volume):
		why = "another volume has the name that it would get"
	}
	if why != "" {
		f.noteSeparate(volume, why)
		return
	}
	m.spec.RootVolume = new(m.disk(volume, f.take(m, volume, "root")))
	m.spec.Image, m.spec.BootVolume = spec.Image, nil
}

func (f *folding) addVolume(m *machine, ref resource.Ref) {
	entry := compose.MachineVolume{Volume: &ref}
	if volume := f.target("Volume", ref); volume != nil {
		if why := f.whySeparate(m, volume, true, diskFields()...); why != "" {
			f.noteSeparate(volume, why)
		} else {
			name := f.take(m, volume, m.volumeSuffix(volume))
			entry = compose.MachineVolume{Name: name, Disk: m.disk(volume, name)}
			entry.Size = entry.Disk.Size
		}
	}
	m.spec.Volumes = append(m.spec.Volumes, entry)
}

// diskFields are the fields of a Volume that a Machine can state too.
func diskFields() []string {
	return []string{"name", "description", "size", "volumeType", "availabilityZone", "metadata"}
}

func (m *machine) disk(volume *draft, suffix string) compose.Disk {
	spec := volume.Spec.(*cinder.Volume)
	return compose.Disk{
		Size: spec.Size, VolumeType: spec.VolumeType, AvailabilityZone: spec.AvailabilityZone,
		VolumeName: m.nameOf(volume, suffix), Description: spec.Description, Metadata: spec.Metadata, Adoption: adoption(volume),
	}
}

// addAddress takes in the first of the floating IPs that it can. That is then called after the machine.
func (f *folding) addAddress(m *machine, addresses []*draft) {
	key := resource.Key{Kind: "FloatingIP", Name: m.Key.Name}
	for _, address := range addresses {
		why := f.whySeparate(m, address, true, "description", "tags", "floatingNetwork", "floatingIP", "pool", "port")
		if why == "" && (m.spec.FloatingIP != nil || !f.isFree(key, address)) {
			why = "a Machine has one floating IP, under its own name, and another has that"
		}
		if why != "" {
			f.noteSeparate(address, why)
			continue
		}
		spec := address.Spec.(*neutron.FloatingIP)
		public := neutron.PublicAddress{Address: spec.FloatingIP, FloatingNetwork: spec.FloatingNetwork, Pool: spec.Pool}
		if public == (neutron.PublicAddress{}) {
			public.Address = "true"
		}
		m.spec.FloatingIP = &compose.MachineAddress{PublicAddress: public, Description: spec.Description, Tags: spec.Tags}
		if spec.Pool == nil {
			m.spec.FloatingIP.Adoption = adoption(address)
		}
		m.parts[key] = address
	}
}

// whySeparate says what keeps a volume or a floating IP out of a Machine, which can state the given fields of it, or is empty.
func (f *folding) whySeparate(m *machine, part *draft, isDataOrAddress bool, fields ...string) string {
	isOtherServer := func(user *draft) bool { return user != m.draft && user.object != nil && user.object.Kind == "Server" }
	switch {
	case f.kept[part.object] != "":
		return f.kept[part.object]
	case slices.ContainsFunc(f.users[part], isOtherServer):
		return "several servers have it"
	case len(part.Policy.IgnoreFields) > 0:
		return "it needs policy.ignoreFields"
	case !samePolicy(m.Policy, part.Policy, isDataOrAddress):
		return "it has another policy"
	}
	for _, field := range f.kinds.Kind(part.Key.Kind).Fields() {
		if !field.Internal && field.Stated(part.Spec) && !slices.Contains(fields, field.Name) {
			return "a Machine cannot state its " + field.Name
		}
	}
	return ""
}

func (f *folding) noteSeparate(part *draft, why string) {
	f.Note(part.object, "it is no part of its server's Machine: "+why)
}

// shareTags leaves in the machine's tags only those that all its parts have, since they reach all of them.
func (m *machine) shareTags() {
	m.spec.ServerTags = m.spec.Tags
	lists := []*[]string{&m.spec.ServerTags}
	for i := range m.spec.Ports {
		lists = append(lists, &m.spec.Ports[i].Tags)
	}
	if m.spec.FloatingIP != nil {
		lists = append(lists, &m.spec.FloatingIP.Tags)
	}
	m.spec.Tags = slices.DeleteFunc(slices.Clone(m.spec.Tags), func(tag string) bool {
		return slices.ContainsFunc(lists, func(list *[]string) bool { return !slices.Contains(*list, tag) })
	})
	for _, list := range lists {
		*list = slices.DeleteFunc(slices.Clone(*list), func(tag string) bool { return slices.Contains(m.spec.Tags, tag) })
	}
}

func adoption(part *draft) compose.Adoption { return compose.Adoption{Adopt: part.Policy.Adopt} }

func (m *machine) partKey(kind, suffix string) resource.Key {
	return resource.Key{Kind: kind, Name: m.Key.Name + "-" + suffix}
}

// nameOf returns the name that a part must state, which is none if it gets that anyway.
func (m *machine) nameOf(part *draft, suffix string) *string {
	if part.object.Name == m.partKey(part.Key.Kind, suffix).Name {
		return nil
	}
	return new(part.object.Name)
}

// ownSuffix returns what follows the machine's name in a part's marker or in its name, if either starts with that.
func (m *machine) ownSuffix(part *draft) string {
	names := []string{part.object.Name}
	if marker := part.object.Marker; marker != nil {
		names = slices.Insert(names, 0, marker.Key.Name)
	}
	for _, name := range names {
		if suffix, found := strings.CutPrefix(name, m.Key.Name+"-"); found && resource.IsName(suffix) {
			return suffix
		}
	}
	return ""
}

// volumeSuffix reads like the name of the volume's manifest, unless that is only made of the server's.
func (m *machine) volumeSuffix(volume *draft) string {
	name, own := slug(volume.Key.Name), slug(m.Key.Name)
	for _, separator := range []string{"-", "_", "."} {
		name = strings.TrimPrefix(name, own+separator)
	}
	if _, err := strconv.Atoi(name); err == nil || name == own {
		name = ""
	}
	return cmp.Or(m.ownSuffix(volume), name, "data")
}

// isFree reports whether a part can have a key: no other part has it, no object outside the selection, and no other manifest.
func (f *folding) isFree(key resource.Key, part *draft) bool {
	return !f.partKeys[key] && !f.reserved[key] && (f.byKey[key] == nil || f.byKey[key] == part)
}

// take makes a manifest a part of the machine. It returns the suffix, which gets a number if it is not free.
func (f *folding) take(m *machine, part *draft, wish string) string {
	suffix := wish
	for n := 2; !f.isFree(m.partKey(part.Key.Kind, suffix), part); n++ {
		suffix = fmt.Sprintf("%s-%d", wish[:min(len(wish), maxGeneratedName)], n)
	}
	key := m.partKey(part.Key.Kind, suffix)
	f.partKeys[key], m.parts[key] = true, part
	return suffix
}
