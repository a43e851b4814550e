package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A rename with no renamedFrom is a removal beside a newcomer. While the newcomer is stopped and the removed object stays, that
// object must go on serving, so all that leads to it stays as well.

// predecessor is an orphan, with the stopped newcomers that may be meant to take its place.
type predecessor struct {
	old        *node
	successors []*node
}

// predecessors returns the orphans that have such newcomers. Those are of their kind, and have their manifest unless it is new.
func (d *draft) predecessors(stopped func(*node) bool) (found []predecessor) {
	p := d.planner
	if len(p.orphans) == 0 {
		return nil
	}
	type place struct {
		kind     string
		manifest resource.Key
	}
	var established map[resource.Key]bool
	newcomers := map[place][]*node{}
	for _, n := range d.nodes {
		if n.r == nil || n.object != nil || n.isPart() || n.borrowed || n.r.Temporary() || !stopped(n) || !p.leads(n) {
			continue
		}
		if established == nil {
			established = d.establishedManifests()
		}
		at := place{n.key.Kind, n.r.Origin()}
		if !established[at.manifest] {
			at.manifest = resource.Key{}
		}
		newcomers[at] = append(newcomers[at], n)
	}
	for _, m := range p.orphans {
		successors := newcomers[place{m.key.Kind, resource.Origin(m.key, m.path)}]
		if successors == nil {
			successors = newcomers[place{kind: m.key.Kind}]
		}
		if old := d.bySlot[m.slot]; successors != nil && p.leads(old) {
			found = append(found, predecessor{old, successors})
		}
	}
	return found
}

// leads reports whether a node is no mere accessory of a principal.
func (p *planner) leads(n *node) bool {
	composite := p.builtAround(n.path)
	return composite.IsZero() || p.principalOf(composite) == n.key
}

// establishedManifests returns the manifests that have an object which leads.
func (d *draft) establishedManifests() map[resource.Key]bool {
	established := map[resource.Key]bool{}
	for _, n := range d.nodes {
		if n.object != nil && !n.isPart() && !n.borrowed && n.action != Adopt && d.planner.leads(n) {
			established[resource.Origin(n.key, n.path)] = true
		}
	}
	return established
}

// keptInService is the guard for a predecessor whose successor is denied or held. It also keeps all from moving to the
// successor's ports, which needs no record of what a value was read from.
func (d *draft) keptInService() pins {
	out := pins{}
	stopped := func(n *node) bool { return n.pinned && (n.rootCause() == denied || n.rootCause() == needsApproval) }
	seen := map[*node]bool{}
	for _, kept := range d.predecessors(stopped) {
		if !kept.staysInService() {
			continue
		}
		for _, n := range d.stepsAwayFrom(kept.old) {
			out[n.slot] = kept.whyItStays()
		}
		if seen[kept.successors[0]] {
			continue
		}
		seen[kept.successors[0]] = true
		for _, successor := range kept.successors {
			for _, n := range d.stepsToward(successor) {
				out[n.slot] = *successor.awaited()
			}
		}
	}
	return out
}

// staysInService reports whether the old object is one that serves, such as a server, and waits for a person or a rule.
func (k predecessor) staysInService() bool {
	loss := k.old.kind.Loss
	serves := loss.Any() && !loss.Data && loss.Address == "" && !k.old.kind.CloudWide
	return serves && k.old.method != asDuplicate && k.old.action == "" && (k.old.held() || k.old.keptByRule())
}

// whyItStays is the status of what would have moved away from the old object.
func (k predecessor) whyItStays() status {
	why := *k.successors[0].awaited()
	why.detail = "it stays with " + k.old.key.String() + " until then: " + why.detail
	return why
}

// stepsAwayFrom returns the nodes that would take something from an orphan or from its ports. Where a part would, its root is among
// them, since the part that supersedes it must wait too.
func (d *draft) stepsAwayFrom(old *node) (nodes []*node) {
	kept := append(d.connectionsOf(old), old)
	add := func(n *node) {
		if n == nil || n.isDrift || n.action == "" || slices.Contains(kept, n) {
			return
		}
		nodes = append(nodes, n, cmp.Or(n.root, n))
	}
	var sources []resource.Key
	for _, n := range kept {
		sources = append(sources, n.key)
		for _, u := range d.planner.users(n.key.Cloud, n.object) {
			user := d.byObject[u.object]
			if u.strength != required && d.planner.kinds[u.object.Kind].Ownership != resource.Part {
				continue
			}
			if remove := d.graph.removal(d, n.key.Cloud, u.object); remove != nil {
				add(d.byObject[remove.Object])
			} else if user != nil && user.action == Update && slices.Contains(user.fields, u.field) && !user.keeps(n.object) {
				add(user)
			}
		}
	}
	sources = append(sources, slices.DeleteFunc(slices.Clone(old.path), func(key resource.Key) bool { return d.planner.desired[key] != nil })...)
	for _, n := range d.recordedReaders() {
		if (n.action == Update || n.isPart() && n.action != "") && slices.ContainsFunc(sources, n.stopsReading) {
			add(n)
		}
	}
	return nodes
}

// recordedReaders returns the nodes whose objects were last written with a value of another resource.
func (d *draft) recordedReaders() []*node {
	if d.haveRead == nil {
		d.haveRead = []*node{}
		for _, n := range d.nodes {
			if n.record != nil && n.record.Applied != nil && len(n.record.Applied.Inputs) > 0 {
				d.haveRead = append(d.haveRead, n)
			}
		}
	}
	return d.haveRead
}

// stopsReading reports whether the node's object has a value of a resource which Git no longer takes it from.
func (n *node) stopsReading(source resource.Key) bool {
	return n.hasRead(source) && (n.r == nil || !slices.Contains(n.r.Sources, source))
}

// connectionsOf returns the nodes of what an object's parts join it to, as a server's do to its ports. It leaves out data, which
// those parts keep by themselves.
func (d *draft) connectionsOf(n *node) (nodes []*node) {
	for _, u := range d.planner.users(n.key.Cloud, n.object) {
		parents := d.planner.parentsOf(n.key.Cloud, u.object)
		if len(parents) == 0 || parents[0].object != n.object {
			continue
		}
		for _, p := range parents[1:] {
			if other := d.byObject[p.object]; other != nil && other.isConnection() {
				nodes = append(nodes, other)
			}
		}
	}
	return nodes
}

// stepsToward returns the nodes that would make the ports of a resource which has no object, or give their addresses to another.
func (d *draft) stepsToward(successor *node) (nodes []*node) {
	for _, part := range d.parts[successor] {
		for _, at := range resource.AllRefs(part.r.Spec) {
			switch port := d.bySlot[at.Ref.Key]; {
			case !at.Field.Parent || port == nil || port == successor || !port.isConnection():
			case port.action == Create:
				nodes = append(nodes, port)
			case port.object != nil && !d.planner.isConnected(port):
				nodes = append(nodes, d.changingReadersOf(port)...)
			}
		}
	}
	return nodes
}

// isConnected reports whether another object's part has the node's object as a further parent, as that of a server has its port.
func (p *planner) isConnected(n *node) bool {
	return slices.ContainsFunc(p.users(n.key.Cloud, n.object), func(u use) bool {
		return u.field != nil && u.field.Parent && p.parentsOf(n.key.Cloud, u.object)[0].object != n.object
	})
}

// changingReadersOf returns the updates and the new parts that take a value from a resource, with the roots of those parts.
func (d *draft) changingReadersOf(source *node) (nodes []*node) {
	for _, n := range d.nodes {
		if (n.action == Update || n.isPart() && n.action == Create) && !n.isDrift && slices.Contains(n.sources, source) {
			nodes = append(nodes, n, cmp.Or(n.root, n))
		}
	}
	return nodes
}

func (n *node) isConnection() bool { return !n.isPart() && !n.kind.Loss.Data }
