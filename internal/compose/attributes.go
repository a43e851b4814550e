package compose

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// An expression depends on the part that has the value. Machine.db.address is read from db's port, so two machines can each have
// the other's address, and replacing db's server changes nothing for those that use it.

// estate is the resources as expressions see them. It does not change once it is made.
type estate struct {
	kinds map[string]*resource.Kind
	byKey map[resource.Key]*resource.Resource
	// clouds holds the clouds that have a resource of a kind and a name.
	clouds map[resource.Key][]string
	names  map[string][]string
	// floating holds the floating IP that the manifests put on a port or a load balancer.
	floating map[resource.Key]*resource.Resource
	secrets  map[string]*Secret
	// held has the secrets that resources hold; see secretholder.go.
	held map[resource.Key]*Secret
	// unread says that a manifest has errors, so that what seems to be missing may not be.
	unread bool
}

func (x *expansion) newEstate() *estate {
	e := &estate{
		kinds: x.kinds, byKey: maps.Clone(x.byKey), clouds: map[resource.Key][]string{}, names: map[string][]string{},
		floating: map[resource.Key]*resource.Resource{}, secrets: map[string]*Secret{}, unread: x.unknownNames || len(x.faulty) > 0,
		held: map[resource.Key]*Secret{},
	}
	for _, r := range x.resources {
		name := resource.Key{Kind: r.Key.Kind, Name: r.Key.Name}
		if e.clouds[name] == nil && !r.Temporary() { // a temporary one is known to itself, and is in no list
			e.names[name.Kind] = append(e.names[name.Kind], name.Name)
		}
		e.clouds[name] = append(e.clouds[name], r.Key.Cloud)
		switch spec := r.Spec.(type) {
		case *Secret:
			e.secrets[name.Name], _ = x.manifests[r.Key].Spec.(*Secret)
		case resource.SecretHolder:
			e.held[r.Key] = x.heldSecret(r)
		case *neutron.FloatingIP:
			for _, to := range []*resource.Ref{spec.Port, spec.Balancer} {
				// Of several, the first by name counts, wherever their files are.
				if to != nil && (e.floating[to.Key] == nil || r.Key.Compare(e.floating[to.Key].Key) < 0) {
					e.floating[to.Key] = r
				}
			}
		}
	}
	delete(e.floating, resource.Key{})
	for _, names := range e.names {
		slices.Sort(names)
	}
	return e
}

// reading is one evaluation's way to the estate.
type reading struct {
	*estate
	// cloud is that of the manifest whose expression it is.
	cloud  string
	input  func(*resource.Input) (any, error)
	secret func(name string, of *Secret, value SecretValue) (any, error)
}

func (r *reading) resources(kind string) resource.Mapping { return kindMapping{r, kind} }

// kindMapping is what a kind's name stands for: its resources, by name.
type kindMapping struct {
	*reading
	kind string
}

func (m kindMapping) Names() []string { return m.names[m.kind] }

func (m kindMapping) Get(name string) (any, error) {
	key := resource.Key{Kind: m.kind, Name: name}
	clouds := m.clouds[key]
	switch {
	case len(clouds) == 0:
		return nil, resource.Missingf("%s %.64q is not defined", resource.Lower(m.kind), name)
	case m.kind == secretKindName:
		return secretMapping{m.reading, name}, nil
	case slices.Contains(clouds, m.cloud):
		key.Cloud = m.cloud
	case len(clouds) == 1:
		key.Cloud = clouds[0]
	default:
		return nil, fmt.Errorf("several other clouds have %s %q; give them different names", resource.WithArticle(resource.Lower(m.kind)), name)
	}
	return m.attributesOf(m.byKey[key]), nil
}

type secretMapping struct {
	*reading
	name string
}

func (m secretMapping) Names() []string {
	if m.secrets[m.name] == nil {
		return nil
	}
	return m.secrets[m.name].Keys()
}

func (m secretMapping) Get(key string) (any, error) {
	if secret := m.secrets[m.name]; secret != nil {
		if value, found := secret.forTemplate(m.name, key); found {
			return m.secret(step(step(secretKindName, m.name), key), secret, value)
		}
	}
	return nil, resource.Missingf("secret %q has no key %.64q", m.name, key)
}

var plainStep = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// step returns a path with one more name, as an expression would write it.
func step(path, name string) string {
	if plainStep.MatchString(name) {
		return path + "." + name
	}
	return path + "['" + name + "']"
}

// attributes is one resource in an expression.
type attributes struct {
	*reading
	of *resource.Resource
	// as is the resource that the expression named, of which this one may be a part.
	as resource.Key
}

func (r *reading) attributesOf(of *resource.Resource) attributes { return attributes{r, of, of.Key} }

// part returns another resource, whose attributes stand for those of this one.
func (a attributes) part(other *resource.Resource) attributes {
	return attributes{a.reading, other, a.as}
}

func (a attributes) sibling(kind, suffix string) *resource.Resource {
	return a.byKey[a.of.Key.Sibling(kind, a.of.Key.Name+suffix)]
}

func (a attributes) Names() (names []string) {
	for _, attribute := range a.kinds[a.of.Key.Kind].Attributes {
		if attribute.Name != floatingIPAttribute || a.floatingIP() != nil {
			names = append(names, attribute.Name)
		}
	}
	slices.Sort(names)
	return names
}

const floatingIPAttribute = "floatingIP"

func (a attributes) Get(name string) (any, error) {
	kind := a.kinds[a.of.Key.Kind]
	switch {
	case kind.Attribute(name) == nil:
		return nil, resource.Missingf("%s has no attribute %.64q", resource.WithArticle(kind.Name), name)
	case name == floatingIPAttribute && a.floatingIP() != nil:
		return a.part(a.floatingIP()).read("address", name)
	case name == resource.GeneratedSecret:
		return a.heldSecret()
	case a.of.Existing != nil:
		return a.read(name, name)
	case name == floatingIPAttribute:
		return nil, resource.Missingf("%s has no floating IP; give it one, or test for it with has()", a.as)
	case name == "name":
		return a.name(), nil
	}
	switch spec := a.of.Spec.(type) {
	case *Machine:
		return a.ofMachine(spec, name)
	case *MachineGroup:
		return a.machines(spec), nil
	case *Cluster:
		return a.endpoint(spec)
	case *nova.Server:
		if ports := a.ports(); name != "id" && len(ports) == len(spec.Ports) {
			return a.addressesOf(ports, name)
		}
	}
	return a.read(name, name)
}

// read returns an attribute of the resource's own object. The expression calls it by the name asked.
func (a attributes) read(name, asked string) (any, error) {
	return a.input(&resource.Input{Name: step(step(a.as.Kind, a.as.Name), asked), Key: a.of.Key, Attribute: a.kinds[a.of.Key.Kind].Attribute(name)})
}

// name is known from Git, so reading it depends on nothing.
func (a attributes) name() string {
	if stated := a.kinds[a.of.Key.Kind].Texts(a.of.Spec, "name"); len(stated) == 1 {
		return stated[0]
	}
	return a.of.Key.Name
}

// ports returns those of a machine or a server that have a manifest.
func (a attributes) ports() (ports []*resource.Resource) {
	server := a.of
	if _, ok := server.Spec.(*Machine); ok {
		server = a.sibling("Server", "")
	}
	if server == nil {
		return nil
	}
	if spec, ok := server.Spec.(*nova.Server); ok {
		for _, p := range spec.Ports {
			if port := a.byKey[p.Port.Key]; port != nil {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func (a attributes) floatingIP() *resource.Resource {
	for _, holder := range append(a.ports(), a.of) {
		if ip := a.floating[holder.Key]; ip != nil {
			return ip
		}
	}
	return nil
}

// addressesOf returns the attribute address or addresses. It reads no more ports than it needs.
func (a attributes) addressesOf(ports []*resource.Resource, name string) (any, error) {
	var all []any
	for _, port := range ports {
		value, err := a.part(port).read(name, name)
		if !isAnswer(err) {
			return nil, err
		}
		switch value := value.(type) {
		case []any:
			all = append(all, value...)
		case string:
			if ip, _ := netip.ParseAddr(value); ip.Is4() {
				return value, nil
			}
			all = append(all, value)
		}
	}
	switch {
	case len(all) == 0:
		return nil, resource.Missingf("%s has no address; give it a port on a subnet", a.as)
	case name == "address":
		return all[0], nil
	}
	return all, nil
}

func (a attributes) ofMachine(spec *Machine, name string) (any, error) {
	switch name {
	case "ports":
		var ports []any
		for _, port := range a.ports() {
			ports = append(ports, a.attributesOf(port))
		}
		return ports, nil
	case "volumes":
		volumes := volumeMapping{}
		for _, volume := range append(slices.Clip(spec.Volumes), MachineVolume{Name: "root"}) {
			if part := a.sibling("Volume", "-"+volume.Name); part != nil && slices.Contains(part.Path, a.of.Key) {
				volumes[volume.Name] = a.attributesOf(part)
			}
		}
		return volumes, nil
	}
	if server := a.sibling("Server", ""); server != nil {
		return a.part(server).Get(name)
	}
	return nil, resource.Missingf("%s has errors", a.as)
}

// volumeMapping holds a machine's volumes, by their names in its spec.
type volumeMapping map[string]attributes

func (m volumeMapping) Names() []string { return slices.Sorted(maps.Keys(m)) }

func (m volumeMapping) Get(name string) (any, error) {
	volume, found := m[name]
	if !found {
		return nil, resource.Missingf("the machine has no volume %.64q", name)
	}
	return volume, nil
}

func (a attributes) machines(group *MachineGroup) []any {
	machines := []any{}
	for _, suffix := range group.suffixes() {
		if machine := a.sibling("Machine", suffix); machine != nil {
			machines = append(machines, a.attributesOf(machine))
		}
	}
	return machines
}

func (a attributes) endpoint(spec *Cluster) (any, error) {
	for _, kind := range []string{"FloatingIP", "LoadBalancer"} {
		if holder := a.sibling(kind, apiSuffix); holder != nil && slices.Contains(holder.Path, a.of.Key) {
			address, err := a.part(holder).read("address", "endpoint")
			return net.JoinHostPort(fmt.Sprint(address), strconv.Itoa(spec.API.port())), err
		}
	}
	return nil, resource.Missingf("%s has no endpoint; give its api a load balancer or a floating IP", a.as)
}

func nameAttribute() resource.Attribute {
	return resource.Attribute{Name: "name", Doc: "Its name."}
}

func machineAttributes() []resource.Attribute {
	return slices.Concat(resource.CommonAttributes(), nova.ServerAttributes(), []resource.Attribute{
		{Name: "ports", Doc: "Its ports, in order, each with the attributes of a Port."},
		{Name: "volumes", Doc: "Its volumes by name, each with the attributes of a Volume, as in volumes.data.id."},
	})
}
