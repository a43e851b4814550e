package nova

import (
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Server is the spec of a Nova server.
type Server struct {
	Name             *string           `json:"name" spec:"printable" min:"1" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description      string            `json:"description" spec:"always,printable" max:"255" doc:"Free text."`
	Tags             []string          `json:"tags" spec:"additive" format:"tag" doc:"Up to 50 tags. Those that others add stay."`
	Flavor           resource.Ref      `json:"flavor" spec:"required,disruptive" ref:"Flavor,loose" doc:"Its size. A change resizes the server, which restarts it, and confirms the resize."`
	Image            *resource.Ref     `json:"image" spec:"immutable,erases" unless:"rebuild" ref:"Image,loose" doc:"The image to boot from, on a local disk. Give this or bootVolume."`
	BootVolume       *resource.Ref     `json:"bootVolume" spec:"immutable,writeonly" ref:"Volume" doc:"The volume to boot from. It outlives the server."`
	BootVolumeTag    string            `json:"bootVolumeTag" spec:"local" format:"tag" doc:"A device tag, by which the guest finds the boot volume in its metadata. It is set when the server is made."`
	Ports            []ServerPort      `json:"ports" spec:"local" doc:"Its network interfaces, in order. Later changes attach and detach ports, and reorder none. With no ports, the server has no network."`
	Volumes          []resource.Ref    `json:"volumes" spec:"parts" ref:"Volume" doc:"Data volumes, attached once the server is up. They outlive it."`
	VolumeDevices    []VolumeDevice    `json:"volumeDevices" spec:"parts" doc:"Device names to ask for when some of the volumes are attached."`
	KeyPair          *resource.Ref     `json:"keypair" spec:"immutable,erases" unless:"rebuild" ref:"KeyPair,loose" doc:"The key pair whose public key the guest is given."`
	UserData         *resource.Payload `json:"userData" spec:"immutable,writeonly,erases" unless:"rebuild" doc:"What cloud-init is given, up to 49,149 bytes: a text, {file: path}, {template: path} or {secret: name, key: value}. It is never shown."`
	ConfigDrive      bool              `json:"configDrive" spec:"immutable,writeonly,always" doc:"Whether metadata and user data also come on a drive. A cloud may add one anyway."`
	Metadata         map[string]string `json:"metadata" spec:"additive" doc:"Entries that the guest can read. Those that others add stay. The key osgitops holds the ownership marker."`
	AvailabilityZone string            `json:"availabilityZone" spec:"immutable,writeonly" max:"255" usual:"nova" doc:"The zone to start it in. That the cloud's operator moves it later is no drift."`
	ServerGroup      *resource.Ref     `json:"serverGroup" spec:"immutable,writeonly" ref:"ServerGroup,loose" doc:"The group whose policy places it."`
	SchedulerHints   *SchedulerHints   `json:"schedulerHints" spec:"immutable,writeonly" doc:"Further wishes for its placement. They count only where the cloud has the scheduler's filter for them."`
	LocalDisks       []LocalDisk       `json:"localDisks" spec:"immutable,writeonly" doc:"Blank disks on the hypervisor, out of the flavor's ephemeral space. They are erased with the server."`
	PowerState       string            `json:"powerState" enum:"running,stopped" usual:"running" doc:"Whether it runs. Left out, a server that someone stopped stays so, and is shown as waiting."`
	Rebuild          bool              `json:"rebuild" spec:"local,manner" doc:"Whether a new image, keypair or userData rebuilds the server, which keeps its ID. That erases its local disks, and needs the same approval as a replacement. It must boot from a local disk."`

	// portsDetached says that an observed server's replacement was cut off after it had detached a port.
	portsDetached bool
	// locked says that Nova lets only an administrator delete or change an observed server.
	locked bool
}

// ServerPort is an entry of a server's ports.
type ServerPort struct {
	Port resource.Ref `json:"port" spec:"short,required" ref:"Port,loose" doc:"The port."`
	Tag  string       `json:"tag" format:"tag" doc:"A device tag, by which the guest finds the interface in its metadata. It is set when the port is attached."`
}

// LocalDisk is an entry of a server's local disks.
type LocalDisk struct {
	Name string `json:"name" spec:"required" format:"tag" doc:"A device tag, by which the guest finds the disk in its metadata."`
	Size int    `json:"size" spec:"required" min:"1" doc:"Its size in GiB."`
}

// SchedulerHints are passed to Nova's scheduler.
type SchedulerHints struct {
	DifferentHostServers []resource.Ref    `json:"differentHostServers" spec:"set" ref:"Server,loose" doc:"Servers whose hosts to avoid. Replacing one of them replaces this server."`
	SameHostServers      []resource.Ref    `json:"sameHostServers" spec:"set" ref:"Server,loose" doc:"Servers whose host to share. Replacing one of them replaces this server."`
	Query                string            `json:"query" spec:"opaque" doc:"A condition on the host, in the JSON of Nova's JsonFilter."`
	TargetCell           string            `json:"targetCell" spec:"printable" doc:"The cell to build it in."`
	DifferentCell        []string          `json:"differentCell" spec:"set,opaque" doc:"Cells to avoid."`
	BuildNearHostIP      string            `json:"buildNearHostIP" doc:"An address, perhaps with a prefix length, in whose range the host must be."`
	AdditionalProperties map[string]string `json:"additionalProperties" spec:"opaque" doc:"Any other hints, under Nova's names for them."`
}

// BootInputs are the fields, besides what it boots from, that replace a server.
type BootInputs struct {
	KeyPair          *resource.Ref     `json:"keypair" ref:"KeyPair,loose" doc:"The server's key pair."`
	UserData         *resource.Payload `json:"userData" doc:"The server's user data."`
	ConfigDrive      bool              `json:"configDrive" doc:"Whether the server has a config drive."`
	AvailabilityZone string            `json:"availabilityZone" doc:"The server's zone."`
	ServerGroup      *resource.Ref     `json:"serverGroup" ref:"ServerGroup,loose" doc:"The server's group."`
	SchedulerHints   *SchedulerHints   `json:"schedulerHints" doc:"The server's scheduler hints."`
	LocalDisks       []LocalDisk       `json:"localDisks" doc:"The server's local disks."`
}

// BootInputs returns a copy of the fields that a root volume must be replaced for.
func (s *Server) BootInputs() *BootInputs {
	return resource.Clone(&BootInputs{s.KeyPair, s.UserData, s.ConfigDrive, s.AvailabilityZone, s.ServerGroup, s.SchedulerHints, s.LocalDisks})
}

const (
	powerRunning, powerStopped = "running", "stopped"

	zoneList = "compute zone"

	maxServerTags = 50
	// MaxUserData is what fits in Nova's 65,535 characters of base64.
	MaxUserData = 65535 / 4 * 3
)

// ServerKind defines Server.
func ServerKind() rest.Kind {
	return rest.Define(client.Compute, resource.Def[*Server]{
		Doc: "A virtual machine. Its ports and volumes are resources of their own, and outlive it. " +
			"A port or volume that someone else attaches is left alone.",
		Loss:       resource.Loss{Reason: "replacing a server erases its local disks", Rebuild: "rebuilding a server erases its local disks"},
		Duration:   20 * time.Second,
		Attributes: ServerAttributes(),
		Parts:      (*Server).parts,
		Links:      (*Server).links,
		Preflight:  (*Server).preflight,
		Health:     (*Server).health,
		Quota:      (*Server).quota,
		Summary:    (*Server).Summary,
		Export:     (*Server).export,
	}, rest.Driver{
		List: listServerObjects, Get: getServerObject, Poll: pollServerObjects, Create: createServer, Update: updateServer,
		Delete:  deleteServerSparingPorts,
		Choices: []rest.ChoiceList{rest.Zones(zoneList, client.Compute)},
	})
}

// ServerAttributes are those that a server and a machine share. They are read from the server only if its ports have no manifests.
func ServerAttributes() []resource.Attribute {
	// A server is listed even if its ports cannot be, and would then seem to have no addresses.
	withPorts := func(read func([]resource.Address) any) func(resource.Subject) (any, error) {
		return func(of resource.Subject) (any, error) {
			if _, err := of.View.All("Port"); err != nil {
				return nil, err
			}
			return read(resource.SortedAddresses(of.Object)), nil
		}
	}
	return []resource.Attribute{
		{Name: "address", Doc: "The first IPv4 address of its ports, else the first IPv6 one.", Example: resource.ExampleAddress, Read: withPorts(resource.MainAddress)},
		{Name: "addresses", Doc: "The addresses of all its ports.", Example: []any{resource.ExampleAddress}, Read: withPorts(resource.AddressList)},
		neutron.FloatingIPAttribute(func(of resource.Subject) (ids []string, err error) {
			for _, p := range of.Object.Spec.(*Server).Ports {
				ids = append(ids, p.Port.ID)
			}
			_, err = of.View.All("Port")
			return ids, err
		}),
	}
}

var _ resource.Normalizer = (*Server)(nil)
var _ = []resource.Validator{(*Server)(nil), (*SchedulerHints)(nil)}

// Normalize implements resource.Normalizer. YAML ends a folded text with a line break, which Nova would refuse.
func (s *Server) Normalize() { s.Description = strings.TrimSpace(s.Description) }

// Validate implements resource.Validator.
func (s *Server) Validate(errs *resource.FieldErrors) {
	if (s.Image == nil) == (s.BootVolume == nil) {
		errs.Add("image", "give either image or bootVolume")
	}
	if s.BootVolumeTag != "" && s.BootVolume == nil {
		errs.Add("bootVolumeTag", "bootVolumeTag needs a volume to boot from; give one, or remove the tag")
	}
	if s.Rebuild && s.BootVolume != nil {
		errs.Add("rebuild", "%s, and it would leave volume %s as it is; remove rebuild", RebuildNeedsLocalDisk, s.BootVolume)
	}
	s.validateDevices(errs)
	if len(s.Tags) > maxServerTags {
		errs.Add("tags", "there are %d tags, and Nova takes %d", len(s.Tags), maxServerTags)
	}
	if strings.Contains(s.AvailabilityZone, ":") || s.AvailabilityZone != strings.TrimSpace(s.AvailabilityZone) {
		errs.Add("availabilityZone", "availabilityZone %q is not a zone's name: it can have no colon or outer space", s.AvailabilityZone)
	}
	rest.ValidateTrimmedName(errs, s.Name)
	rest.ValidateOneLine(errs, "name", s.Name)
	rest.ValidateOneLine(errs, "description", &s.Description)
	rest.ValidateEntries(errs, "metadata", s.Metadata, rest.MarkerKey)
	var volumes, ports []string
	tags := []string{s.BootVolumeTag}
	if s.BootVolume != nil {
		volumes = append(volumes, resource.Written(s.BootVolume))
	}
	once := func(seen *[]string, text, path, what string) {
		if text != "" && slices.Contains(*seen, text) {
			errs.Add(path, "the server has %s twice; remove one", what)
		}
		*seen = append(*seen, text)
	}
	for i, volume := range s.Volumes {
		once(&volumes, resource.Written(volume), resource.EntryPath("volumes", i), "volume "+volume.String())
	}
	for i, p := range s.Ports {
		once(&ports, resource.Written(p.Port), resource.EntryPath("ports", i), "port "+p.Port.String())
	}
	for i, disk := range s.LocalDisks {
		once(&tags, disk.Name, resource.EntryPath("localDisks", i), "local disk "+disk.Name)
	}
}

// Validate implements resource.Validator.
func (h *SchedulerHints) Validate(errs *resource.FieldErrors) {
	if _, err := resource.Format("cidr", h.BuildNearHostIP); err != nil && h.BuildNearHostIP != "" {
		errs.Add("buildNearHostIP", "buildNearHostIP: %v", err)
	}
	if _, ok := h.AdditionalProperties["group"]; ok {
		errs.Add("additionalProperties", "the hint group is set by the field serverGroup; use that")
	}
}

func (s *Server) parts(r *resource.Resource) (parts []*resource.Resource) {
	for _, p := range s.Ports {
		part := r.Part("PortAttachment", ":"+attachedName(p.Port), &PortAttachment{Server: r.Ref(), Port: p.Port, Tag: p.Tag})
		part.Implied = true
		parts = append(parts, part)
	}
	for _, volume := range s.Volumes {
		attachment := &VolumeAttachment{Server: r.Ref(), Volume: volume, Device: s.deviceFor(volume)}
		parts = append(parts, r.Part("VolumeAttachment", ":"+attachedName(volume), attachment))
	}
	return parts
}

// attachedName keeps a lookup apart from the manifest of the same name.
func attachedName(ref resource.Ref) string {
	if ref.Key.IsZero() {
		return "existing " + ref.String()
	}
	return ref.Key.Name
}

func (s *Server) links(desired *resource.Index) (links []resource.Link) {
	for i, p := range s.Ports {
		links = append(links, neutron.FollowsTrunk(p.Port), neutron.HoldsPort(p.Port).At("ports", i).Unique("port "+p.Port.String()))
	}
	for i, volume := range s.Volumes {
		links = append(links, resource.Follows("", volume), cinder.FollowsSnapshots(volume), holdsVolume(volume, desired).At("volumes", i))
	}
	if s.BootVolume != nil {
		links = append(links, cinder.FollowsSnapshots(*s.BootVolume))
	}
	if s.BootVolume != nil && !isMultiattach(*s.BootVolume) {
		links = append(links, holdsVolume(*s.BootVolume, desired).At("bootVolume", 0).Against("VolumeAttachment"))
	}
	return links
}

// holdsVolume makes it an error to give a volume to two servers, unless the manifests give reason to think that it can be shared.
func holdsVolume(ref resource.Ref, desired *resource.Index) resource.Link {
	link := resource.Holds("volume", ref)
	volume := resource.DesiredSpec[cinder.Volume](desired, ref.Key)
	if volume == nil {
		return link
	}
	if volume.VolumeType != nil {
		class := resource.DesiredSpec[cinder.VolumeType](desired, volume.VolumeType.Key)
		if class == nil || class.ExtraSpecs["multiattach"] == "<is> True" {
			return link
		}
	}
	return link.Unique("volume " + ref.String())
}

func (s *Server) health(have *resource.Object) resource.Health {
	if resizeUnconfirmed(have) {
		return resource.Health{Stalled: true, Unfinished: "confirm the resize"}
	}
	if have.Spec.(*Server).portsDetached {
		return resource.Health{Unfinished: "give it back the ports that a new server was to get"}
	}
	if s.PowerState == powerStopped {
		return resource.Health{Withdrawn: powerStopped, Remedy: s.remedy(have)}
	}
	return resource.Health{Stalled: have.Spec.(*Server).PowerState == powerStopped, Remedy: s.remedy(have)}
}

func (s *Server) quota() map[string]int {
	cost := map[string]int{"instances": 1}
	if flavor := resource.SpecOf[Flavor](&s.Flavor); flavor != nil {
		cost["cores"], cost["ram"] = flavor.VCPUs, flavor.RAM
	}
	for _, volume := range glance.MappedVolumes(s.Image) {
		cost["volumes"]++
		cost["gigabytes"] += volume.Size
	}
	return cost
}

// Summary names the flavor, and what the server boots from.
func (s *Server) Summary() string {
	var words []string
	for _, ref := range []*resource.Ref{&s.Flavor, s.Image} {
		if ref != nil && (ref.Name != "" || ref.Existing != nil || !ref.Key.IsZero()) { // a bare ID tells a reader nothing
			words = append(words, ref.String())
		}
	}
	if s.BootVolume != nil {
		words = append(words, "from volume "+s.BootVolume.String())
	}
	return strings.Join(words, ", ")
}

func (s *Server) export(d resource.Drafts, o *resource.Object) error {
	if o.SoftDeleted {
		d.Drop(o)
		d.Note(o, "left out, as it is deleted, and Nova only keeps it for a while")
		return nil
	}
	for _, group := range d.Objects("ServerGroup") {
		if members, _ := group.Outputs["members"].([]string); slices.Contains(members, o.ID) {
			s.ServerGroup = resource.ByID(group.ID)
		}
	}
	d.Note(o, "Nova does not show userData, schedulerHints, localDisks or device tags; a server that is made again has none")
	return nil
}
