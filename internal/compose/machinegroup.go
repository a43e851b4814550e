package compose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// MachineGroup is the spec of several machines that are alike.
type MachineGroup struct {
	Replicas          *int     `json:"replicas" min:"0" default:"1" doc:"How many machines there are. They are named <group>-0, <group>-1 and so on, from firstIndex, and the highest go when it shrinks."`
	FirstIndex        int      `json:"firstIndex" min:"0" max:"1000000" doc:"The number of the first machine. A machine is known by its number, so raising this deletes the lowest. Default: 0."`
	Template          Machine  `json:"template" spec:"required" doc:"The spec of each machine."`
	AvailabilityZones []string `json:"availabilityZones" max:"255" doc:"Zones that the machines take in turn, by their numbers: the first zone is that of machine 0."`
	AntiAffinity      string   `json:"antiAffinity" enum:"soft,hard" doc:"Keep the machines on different hosts: where possible, or always."`
	MaxSurge          int      `json:"maxSurge" min:"0" doc:"How many temporary machines a roll adds first, and removes at its end. They are named <group>-surge-0 and so on, and their volumes are deleted with them. Default: 0."`
	MaxUnavailable    *int     `json:"maxUnavailable" min:"0" default:"1" doc:"How many fewer than replicas may be available while a change rolls through the machines. 0 needs a maxSurge."`
	MinReady          string   `json:"minReady" format:"duration" doc:"How old a server must be before it counts as available. Default: none, but 2m for a control plane."`
	Repair            *Repair  `json:"repair" doc:"Replace a machine that stays in ERROR, or keeps failing a load balancer's monitor. It keeps its ports and data volumes. Default: none is."`

	// Machines holds the template as it is evaluated for each machine, the temporary ones last, if it has expressions that use self.
	Machines []*Machine
}

const controlPlaneMinReady = 2 * time.Minute

func machineGroupKind() *resource.Kind {
	return resource.Define(resource.Def[*MachineGroup]{
		Doc: "Several machines from one template. A change that replaces or resizes servers rolls through them with no approval, " +
			"and stops at a machine that fails. It never replaces data volumes or floating IPs.",
		Ownership:  resource.Virtual,
		Attributes: []resource.Attribute{nameAttribute(), {Name: "machines", Doc: "Its machines, in order, each with the attributes of a Machine."}},
		Summary:    (*MachineGroup).summary,
	})
}

var _ resource.Validator = (*MachineGroup)(nil)

// Validate implements resource.Validator.
func (g *MachineGroup) Validate(errs *resource.FieldErrors) {
	t := &g.Template
	if len(g.AvailabilityZones) > 0 && t.AvailabilityZone != "" {
		errs.Add("availabilityZones", "give availabilityZones or the template's availabilityZone, not both")
	}
	if g.AntiAffinity != "" && t.ServerGroup != nil {
		errs.Add("antiAffinity", "a server can be in one group only: give antiAffinity or the template's serverGroup")
	}
	if *g.MaxUnavailable == 0 && g.MaxSurge == 0 {
		errs.Add("maxUnavailable", "with maxUnavailable: 0 no machine could ever be replaced; add maxSurge: 1, or allow one to be unavailable")
	}
	if g.Size() < 2 {
		return
	}
	first, second := exclusiveFields(g.machine(0)), exclusiveFields(g.machine(1))
	for _, path := range slices.Sorted(maps.Keys(first)) {
		switch {
		case first[path] == "" || first[path] != second[path]:
		case *g.Replicas > 1:
			errs.Add("template."+path, "template.%s can be one machine's only, and the group has %d; leave it out", path, *g.Replicas)
		case path != "floatingIP" && !strings.HasSuffix(path, ".adopt"): // a temporary machine takes neither
			errs.Add("template."+path, "template.%s can be one machine's only, and maxSurge adds a second; leave out one of the two", path)
		}
	}
}

// exclusiveFields returns the values that no two machines can share, by their paths.
func exclusiveFields(m *Machine) map[string]string {
	values := map[string]string{"name": resource.Written(m.Name), "bootVolume": resource.Written(m.BootVolume)}
	if m.FloatingIP != nil {
		values["floatingIP"] = m.FloatingIP.Borrowed()
		values["floatingIP.adopt"] = m.FloatingIP.Adopt
	}
	if m.RootVolume != nil {
		values["rootVolume.adopt"] = m.RootVolume.Adopt
	}
	for i, v := range m.Volumes {
		values[fmt.Sprintf("volumes[%d].adopt", i)] = v.Adopt
	}
	for i, p := range m.Ports {
		values[fmt.Sprintf("ports[%d].adopt", i)] = p.Adopt
		values[fmt.Sprintf("ports[%d].macAddress", i)] = p.MACAddress
		for j, address := range p.Addresses {
			values[fmt.Sprintf("ports[%d].addresses[%d].ip", i, j)] = address.IP
		}
	}
	return values
}

// machine returns the spec of the machine at a place in the group, from 0.
func (g *MachineGroup) machine(place int) *Machine {
	if place < len(g.Machines) {
		return g.Machines[place]
	}
	return &g.Template
}

// suffixes returns what follows the group's name in that of each of its own machines.
func (g *MachineGroup) suffixes() []string {
	var suffixes []string
	for i := 0; g.Replicas != nil && i < min(*g.Replicas, MaxResources); i++ {
		suffixes = append(suffixes, replicaSuffix(g.FirstIndex+i))
	}
	return suffixes
}

// MachineField returns the field of a kind that holds the spec of its machines, or "".
func MachineField(kind string) string {
	return map[string]string{"MachineGroup": "template", "Cluster": "bastion"}[kind]
}

// MachineName returns the name of a group's machine with an index, or of a cluster's bastion.
func MachineName(of resource.Key, index int) string {
	if of.Kind == "Cluster" {
		return of.Name + bastionSuffix
	}
	return of.Name + replicaSuffix(index)
}

func (g *MachineGroup) summary() string {
	if g.Replicas == nil {
		return ""
	}
	return resource.Count(*g.Replicas, "machine") + ": " + g.Template.summary()
}

func replicaSuffix(i int) string { return "-" + strconv.Itoa(i) }

func (x *expansion) expandGroup(r *resource.Resource, g *MachineGroup) {
	if !x.fits(r, g.Size()*LeastResources("Machine")) {
		return
	}
	x.clusters[named(r, "Cluster", g.Template.Cluster)].lead(r)
	roll := &resource.Roll{Set: r.Key, MaxUnavailable: *g.MaxUnavailable, Repair: x.repairOf(r, g)}
	roll.MinReady, _ = time.ParseDuration(g.MinReady)
	if g.MinReady == "" && g.Template.Role == roleControlPlane {
		roll.MinReady = controlPlaneMinReady
	}
	var serverGroup *resource.Ref
	if g.AntiAffinity != "" {
		policy := map[string]string{"soft": "soft-anti-affinity", "hard": "anti-affinity"}[g.AntiAffinity]
		part := r.Part("ServerGroup", "", &nova.ServerGroup{Policy: policy})
		x.addPart(part, "antiAffinity", shapes{"antiAffinity": "policy"})
		serverGroup = new(part.Ref())
	}
	shape := x.machineShapes("template")
	shape["availabilityZones"], shape["antiAffinity"] = "availabilityZone", "serverGroup"
	for i := 0; i < g.Size() && !x.full; i++ {
		spec := resource.Clone(g.machine(i))
		spec.ServerGroup = cmp.Or(resource.Clone(serverGroup), spec.ServerGroup)
		if zones := g.AvailabilityZones; len(zones) > 0 {
			spec.AvailabilityZone = zones[(g.FirstIndex+i)%len(zones)]
		}
		part := r.Part("Machine", g.Suffix(i), spec)
		if !x.addPart(part, "template", shape) {
			continue
		}
		m := x.newMachine(part, "template")
		m.roll = roll
		if g.isTemporary(i) {
			x.expandTemporary(m)
		} else {
			x.expandMachine(m)
		}
	}
}

// union returns the texts of both lists, each once.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
