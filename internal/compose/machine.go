package compose

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// The fields of two primitives, without their methods.
type (
	// ServerFields are those that a Machine passes to its server.
	ServerFields nova.Server
	// PortFields are those that an entry of a Machine's ports passes to its port.
	PortFields neutron.Port
)

// The roles that a machine can have in a cluster.
const (
	roleControlPlane = "controlPlane"
	roleWorker       = "worker"
	roleBastion      = "bastion"
)

// Machine is the spec of a server with everything that it needs.
type Machine struct {
	ServerFields
	ServerTags     []string        `json:"serverTags" spec:"additive" format:"tag" doc:"Tags for the server alone, besides those in tags."`
	Image          *resource.Ref   `json:"image" ref:"Image" doc:"The image to boot from, on a local disk or on the root volume. Give this or bootVolume."`
	Network        *resource.Ref   `json:"network" ref:"Network" doc:"The network of its one port, or the default for each of ports."`
	Subnet         *resource.Ref   `json:"subnet" ref:"Subnet" doc:"The same, as a subnet."`
	SecurityGroups []resource.Ref  `json:"securityGroups" ref:"SecurityGroup" spec:"set,maybenone" emptied:"list the groups, or write [] for none; without the key, a port keeps the groups that it has and a new one gets the default group" doc:"The groups of its one port, or the default for each of ports."`
	Trunk          bool            `json:"trunk" doc:"Whether its one port is a trunk's parent, or the default for each of ports. Subports that others add stay."`
	Ports          []MachinePort   `json:"ports" doc:"Its ports, in order. They are named <machine>-<suffix or index>, and outlive a replacement of the server."`
	RootVolume     *Disk           `json:"rootVolume" doc:"Boot from a volume <machine>-root, made from the image. It is replaced with the server."`
	Volumes        []MachineVolume `json:"volumes" doc:"Data volumes: its own, named <machine>-<name>, and others that it attaches. They outlive a replacement of the server."`
	// VolumeDevices hides the server's field from manifests, as each entry of Volumes has its device.
	VolumeDevices struct{}
	FloatingIP    *MachineAddress `json:"floatingIP" doc:"A floating IP, on the port that a router connects to its network: true, an address or its host name to borrow, or where to take one from."`
	Cluster       *resource.Ref   `json:"cluster" ref:"Cluster" doc:"The cluster whose network, tags and security group it gets."`
	Role          string          `json:"role" enum:"controlPlane,worker" doc:"Its role in the cluster. A control-plane machine serves the cluster's API once it is active. Default: worker."`
	SSH           *SSH            `json:"ssh" emptied:"give via or user; for no jump host and no user, leave the key out" doc:"Its jump host and its user, for the inventory on the status branch. The cloud never sees them."`
}

// MachinePort is an entry of a machine's ports.
type MachinePort struct {
	PortFields
	Network    *resource.Ref `json:"network" ref:"Network" doc:"The network that it is on. Default: its subnet's, else the machine's."`
	Subnet     *resource.Ref `json:"subnet" ref:"Subnet" doc:"The subnet to take its address from. This is short for one entry of addresses."`
	NameSuffix string        `json:"nameSuffix" spec:"fromgit" doc:"What follows the machine's name in the port's. Default: its place in the list, from 0."`
	Trunk      *bool         `json:"trunk" doc:"Whether it is a trunk's parent. Default: as the machine says."`
	Adoption
}

func machineKind() *resource.Kind {
	return resource.Define(resource.Def[*Machine]{
		Doc: "A server with its ports, volumes and floating IP, in one manifest. Its tags reach all of them that take tags. " +
			"The server is made when all else is ready, and the machine's status is the server's.",
		Ownership:  resource.Virtual,
		Principal:  "Server",
		Attributes: machineAttributes(),
		Summary:    (*Machine).summary,
	})
}

var _ = []resource.Validator{(*Machine)(nil), (*MachinePort)(nil)}
var _ resource.Excuser = (*MachinePort)(nil)

// Validate implements resource.Validator.
func (m *Machine) Validate(errs *resource.FieldErrors) {
	if m.RootVolume != nil && (m.Image == nil || m.BootVolume != nil) {
		errs.Add("rootVolume", "rootVolume needs an image to be made from, and takes the place of bootVolume")
	}
	if m.RootVolume != nil && m.Rebuild {
		errs.Add("rebuild", "%s; remove rebuild to have the server replaced along with its root volume, or remove rootVolume", nova.RebuildNeedsLocalDisk)
	}
	if m.Role != "" && m.Cluster == nil {
		errs.Add("role", "a role needs a cluster")
	}
	named := map[string]bool{"volume root": m.RootVolume != nil}
	name := func(path, what, suffix string) {
		if !resource.IsName(suffix) {
			errs.Add(path, "%q is not valid in the name of a %s: %s", suffix, what, resource.NameRule)
		} else if named[what+" "+suffix] {
			errs.Add(path, "the machine already has a %s named %q; give this one another name", what, suffix)
		}
		named[what+" "+suffix] = true
	}
	for i, p := range m.Ports {
		name(fmt.Sprintf("ports[%d].nameSuffix", i), "port", p.suffix(i))
		if p.Subnet != nil && len(p.Addresses) > 0 {
			errs.Add(fmt.Sprintf("ports[%d].subnet", i), "a port takes subnet or addresses; name the subnet in each address")
		}
	}
	for i, v := range m.Volumes {
		if v.Name != "" {
			name(fmt.Sprintf("volumes[%d].name", i), "volume", v.Name)
		}
	}
}

func (m *Machine) portEntries() []MachinePort {
	if len(m.Ports) == 0 {
		return []MachinePort{{}}
	}
	return m.Ports
}

// Validate implements resource.Validator.
func (p *MachinePort) Validate(errs *resource.FieldErrors) { p.checkID(errs) }

// ExcusesEmpty implements resource.Excuser.
func (p *MachinePort) ExcusesEmpty(field string) bool {
	return (*neutron.Port)(&p.PortFields).ExcusesEmpty(field)
}

func (p *MachinePort) suffix(index int) string { return cmp.Or(p.NameSuffix, strconv.Itoa(index)) }

func (m *Machine) summary() string {
	server := nova.Server{Flavor: m.Flavor, Image: m.Image, BootVolume: m.BootVolume}
	has := []string{resource.Count(len(m.portEntries()), "port")}
	if len(m.Volumes) > 0 {
		has = append(has, resource.Count(len(m.Volumes), "volume"))
	}
	if m.FloatingIP.Wanted() {
		has = append(has, "a floating IP")
	}
	if len(has) > 2 {
		has = []string{has[0] + ", " + has[1], has[2]}
	}
	return server.Summary() + ", with " + strings.Join(has, " and ")
}

// machine is a Machine that is being expanded.
type machine struct {
	*resource.Resource
	spec *Machine
	// at is where its spec lies in the manifest's.
	at      string
	cluster *cluster
	role    string
	roll    *resource.Roll
}

func (x *expansion) newMachine(r *resource.Resource, at string) *machine {
	spec := r.Spec.(*Machine)
	m := &machine{Resource: r, spec: spec, at: at, cluster: x.clusters[named(r, "Cluster", spec.Cluster)], role: cmp.Or(spec.Role, roleWorker)}
	m.cluster.lead(r)
	return m
}

func (m *machine) tags() []string {
	if m.cluster == nil {
		return m.spec.Tags
	}
	return union(m.spec.Tags, m.cluster.spec.Tags)
}

// expandMachine adds a machine's parts. It returns the ports.
func (x *expansion) expandMachine(m *machine) []*resource.Resource {
	m.Retains = retained(m.Policy.IgnoreFields)
	spec := nova.Server(resource.Clone(m.spec.ServerFields))
	spec.Image, spec.Tags = resource.Clone(m.spec.Image), m.tags()
	if len(m.spec.ServerTags) > 0 {
		spec.Tags = union(spec.Tags, m.spec.ServerTags)
	}
	server := m.Part("Server", "", &spec)
	server.Policy.Adopt, server.Roll = m.Policy.Adopt, m.roll
	server.Policy.IgnoreFields = slices.DeleteFunc(slices.Clone(m.Policy.IgnoreFields), func(name string) bool { return x.kinds["Server"].Field(name) == nil })
	if slices.Contains(m.Policy.IgnoreFields, "serverTags") {
		server.Policy.IgnoreFields = union(server.Policy.IgnoreFields, []string{"tags"})
	}

	ports := x.machinePorts(m)
	for _, port := range ports {
		spec.Ports = append(spec.Ports, nova.ServerPort{Port: port.Ref()})
	}
	if m.spec.RootVolume != nil {
		spec.BootVolume, spec.Image = new(x.rootVolume(m, &spec).Ref()), nil
	}
	x.dataVolumes(m, &spec)
	served := ports[0]
	if m.spec.FloatingIP.Wanted() {
		address := x.machineAddress(m)
		ip := address.Spec.(*neutron.FloatingIP)
		ip.Port = new(x.routedPort(m.Resource, ports, ip).Ref())
		if ip.Pool != nil {
			server.After = append(server.After, address.Key)
		}
	}
	if m.cluster != nil {
		server.After = append(server.After, m.cluster.ready...)
		if i := slices.IndexFunc(ports, m.cluster.carries); i >= 0 {
			served = ports[i]
		}
		if m.role == roleControlPlane {
			m.cluster.controlPlane = append(m.cluster.controlPlane, neutron.Candidate{Port: served.Ref(), Server: new(server.Ref())})
		}
	}
	m.rolls(server)
	x.addPart(server, m.at, nil)
	return ports
}

// rolls lets a part of a group's machine be replaced without approval, unless the policy says otherwise.
func (m *machine) rolls(part *resource.Resource) {
	if m.roll != nil {
		part.Policy.Replace = cmp.Or(part.Policy.Replace, resource.ReplaceAllow)
	}
}

func (x *expansion) rootVolume(m *machine, server *nova.Server) *resource.Resource {
	spec := m.spec.RootVolume.volume(server.AvailabilityZone)
	spec.Image, spec.Boots = server.Image, server.BootInputs()
	root := m.Part("Volume", "-root", spec)
	root.Disposable = true
	m.rolls(root)
	m.spec.RootVolume.applyTo(root)
	shape := shapes{"image": "image", "rootVolume": m.spec.RootVolume.shape()}
	for _, f := range resource.FieldsOf(reflect.TypeFor[nova.BootInputs]()) {
		shape[f.Name] = "server"
	}
	x.addPart(root, m.at+".rootVolume", shape)
	return root
}

func (x *expansion) machinePorts(m *machine) (ports []*resource.Resource) {
	for i, entry := range m.spec.portEntries() {
		at := fmt.Sprintf("%s.ports[%d]", m.at, i)
		spec := x.portSpec(m, resource.Clone(entry), at)
		port := m.Part("Port", "-"+entry.suffix(i), spec)
		entry.applyTo(port)
		if m.cluster != nil && x.filtered(port) {
			port.Shared = []string{"allowedAddressPairs", "securityGroups"}
			spec.SecurityGroups = append(spec.SecurityGroups, m.cluster.groups[m.role])
		}
		x.addPart(port, at, shapes{"ports": all, "tags": "tags", "network": "network addresses", "subnet": "network addresses", "securityGroups": "securityGroups"})
		ports = append(ports, port)
		if entry.Trunk == nil && m.spec.Trunk || entry.Trunk != nil && *entry.Trunk {
			trunk := m.Part("Trunk", "-"+entry.suffix(i), &neutron.Trunk{Meta: resource.Meta{Tags: slices.Clone(spec.Tags)}, Port: port.Ref()})
			trunk.Shared = []string{"subports"}
			x.addPart(trunk, at+".trunk", shapes{"tags": "tags", "ports": "tags"})
		}
	}
	return ports
}

// portSpec gives a port what its entry leaves out: the machine's choice, else the cluster's.
func (x *expansion) portSpec(m *machine, entry MachinePort, at string) *neutron.Port {
	spec := neutron.Port(entry.PortFields)
	spec.Tags = union(spec.Tags, m.tags())
	network, subnet := entry.Network, entry.Subnet
	for _, address := range spec.Addresses {
		subnet = cmp.Or(subnet, address.Subnet)
	}
	if network == nil && subnet == nil {
		network, subnet = m.spec.Network, m.spec.Subnet
	}
	if network == nil && subnet == nil && m.cluster != nil {
		subnet = &m.cluster.subnet
	}
	if network == nil && subnet == nil && m.spec.Cluster == nil && !x.faulty[m.Origin()] {
		x.fail(m.Resource, specPath(at), "a machine's port needs a network: give network, subnet or cluster")
	}
	if defined := specOf[neutron.Subnet](x, named(m.Resource, "Subnet", subnet)); network == nil && defined != nil {
		network = &defined.Network
	}
	if subnet != nil && len(spec.Addresses) == 0 {
		spec.Addresses = []neutron.PortAddress{{Subnet: resource.Clone(subnet)}}
	} else if subnet != nil && network == nil {
		// The port learns its network from a subnet that is looked up.
		spec.Addresses[0].Subnet = cmp.Or(spec.Addresses[0].Subnet, resource.Clone(subnet))
	}
	if network != nil {
		spec.Network = *network
	}
	switch port := (&resource.Resource{Key: m.Key, Spec: &spec}); {
	case spec.SecurityGroups != nil:
	case x.filtered(port):
		spec.SecurityGroups = slices.Clone(m.spec.SecurityGroups)
	default:
		spec.SecurityGroups = []resource.Ref{}
	}
	return &spec
}

// filtered reports whether a port has port security, as far as the manifests tell.
func (x *expansion) filtered(port *resource.Resource) bool {
	spec := port.Spec.(*neutron.Port)
	enabled := spec.PortSecurityEnabled
	if network := specOf[neutron.Network](x, named(port, "Network", &spec.Network)); enabled == nil && network != nil {
		enabled = network.PortSecurityEnabled
	}
	return enabled == nil || *enabled
}
