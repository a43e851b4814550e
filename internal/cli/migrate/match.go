package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// matcher finds an inventory's entries in the cloud.
type matcher struct {
	*Inventory
	kinds    resource.Catalog
	region   string
	snapshot *resource.Snapshot
	// index has each object under its ID, and a part also under the IDs of what it connects.
	index map[export.ObjectID][]*resource.Object

	// An entry has either objects or an obstacle.
	objects   map[*entry][]*resource.Object
	obstacles map[*entry]string
	chosen    map[export.ObjectID]export.Choice
}

// selection chooses the entries' objects. It is an error if there are none.
func (m *matcher) selection(snapshot *resource.Snapshot) (*export.Selection, error) {
	m.snapshot = snapshot
	m.objects = map[*entry][]*resource.Object{}
	m.obstacles = map[*entry]string{}
	m.chosen = map[export.ObjectID]export.Choice{}
	m.buildIndex()
	for _, e := range m.entries {
		objects, obstacle := m.find(e)
		if obstacle != "" {
			m.obstacles[e] = obstacle
			continue
		}
		m.objects[e] = objects
	}
	m.dropNameOnlyMatches()
	for _, e := range m.entries {
		m.choose(e)
	}
	if len(m.chosen) == 0 {
		return nil, m.nothingFound()
	}
	for _, e := range m.entries {
		m.chooseImplied(e)
	}
	selection := &export.Selection{Chosen: m.chosen, Omitted: map[export.ObjectID]bool{}, Notes: map[export.ObjectID]string{}}
	m.judgeStrayParts(selection)
	return selection, nil
}

func (m *matcher) listing(kind string) resource.Listing {
	return m.snapshot.Listings[resource.Scope{Kind: kind}]
}

// byID returns the object with exactly that ID, or nil.
func (m *matcher) byID(kind, id string) *resource.Object {
	for _, o := range m.index[export.ObjectID{Kind: kind, ID: id}] {
		if o.ID == id {
			return o
		}
	}
	return nil
}

func (m *matcher) isChosen(kind, id string) bool {
	_, chosen := m.chosen[export.ObjectID{Kind: kind, ID: id}]
	return chosen
}

func (m *matcher) buildIndex() {
	m.index = map[export.ObjectID][]*resource.Object{}
	add := func(o *resource.Object, ids ...string) {
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			key := export.ObjectID{Kind: o.Kind, ID: id}
			m.index[key] = append(m.index[key], o)
		}
	}
	for _, k := range m.kinds {
		for _, o := range m.listing(k.Name).Objects {
			ids := []string{o.ID}
			if k.Ownership == resource.Part {
				ids = append(ids, strings.Split(o.ID, "/")...)
				for _, at := range resource.AllRefs(o.Spec) {
					ids = append(ids, at.Ref.ID)
				}
			}
			if k.Name == "FloatingIP" {
				ids = append(ids, o.Name) // Nova's old API knows one by its address
			}
			add(o, ids...)
		}
	}
	// Both tools may know a router's interface by its port, which the interface names only if that is an object in its own right.
	for _, port := range m.listing("Port").Objects {
		for _, address := range port.Addresses {
			if o := m.byID("RouterInterface", fmt.Sprint(port.Outputs["deviceID"], "/", address.Subnet)); o != nil {
				add(o, port.ID)
			}
		}
	}
}

// matches returns the objects that have all of a target's IDs.
func (m *matcher) matches(t target) []*resource.Object {
	found := slices.Clone(m.index[export.ObjectID{Kind: t.kind, ID: t.ids[0]}])
	for _, id := range t.ids[1:] {
		others := m.index[export.ObjectID{Kind: t.kind, ID: id}]
		found = slices.DeleteFunc(found, func(o *resource.Object) bool { return !slices.Contains(others, o) })
	}
	return found
}

// find returns an entry's objects, or why it cannot be taken over.
func (m *matcher) find(e *entry) (objects []*resource.Object, obstacle string) {
	if e.obstacle != "" {
		return nil, e.obstacle
	}
	k, project := m.kinds.Kind(e.kind), m.snapshot.Projects[""]
	switch {
	case e.region != "" && m.region != "" && e.region != m.region && k.Service != string(client.Identity):
		return nil, fmt.Sprintf("it is in the region %q; export again with credentials for that", e.region)
	case !mayManage(project, k):
		return nil, "only an admin can manage it; export again with an admin's credentials"
	case m.listing(e.kind).Err != nil:
		return nil, "the cloud does not let these credentials list its kind, " + e.kind
	}
	objects = m.matches(e.target)
	found := len(objects)
	objects = slices.DeleteFunc(objects, func(o *resource.Object) bool { return o.Foreign })
	switch {
	case len(objects) > 0:
		return objects, ""
	case m.isElsewhere(e):
		return nil, fmt.Sprintf("it is in the project %q; export again with credentials for that", e.project)
	case found > 0:
		return nil, "it belongs to another project"
	}
	return nil, "it is gone, or these credentials cannot see it"
}

func (m *matcher) isElsewhere(e *entry) bool {
	return e.project != "" && e.project != m.snapshot.Projects[""].ID && !slices.Contains(m.snapshot.Reach[""], e.project)
}

// hasNameForID reports whether an object of another project or cloud could have the entry's ID too.
func (m *matcher) hasNameForID(e *entry) bool {
	return e.kind == "KeyPair" || m.kinds.Kind(e.kind).ReusesIDs
}

// dropNameOnlyMatches drops what was found by a name alone, if nothing else of the same login is in this project.
// A container called "backups" is then most likely another one.
func (m *matcher) dropNameOnlyMatches() {
	missing, present := map[string]bool{}, map[string]bool{}
	for _, e := range m.entries {
		if e.obstacle != "" || m.hasNameForID(e) || m.kinds.Kind(e.kind).AdminOnly || m.kinds.Kind(e.kind).CloudWide {
			continue
		}
		if m.objects[e] == nil {
			missing[e.login] = true
		} else {
			present[e.login] = true
		}
	}
	for e := range m.objects {
		if m.hasNameForID(e) && missing[e.login] && !present[e.login] {
			m.obstacles[e] = "one of that name is here, but nothing that was made with it is, so that is taken for a namesake"
			delete(m.objects, e)
		}
	}
}

// choose selects an entry's objects. Of two entries for one object, the first gives the name.
func (m *matcher) choose(e *entry) {
	for _, o := range m.objects[e] {
		if served := m.servedBy(o); len(served) > 0 {
			m.objects[e] = served
			return
		}
		if !e.setting && !m.isChosen(o.Kind, o.ID) {
			m.chosen[export.IDOf(o)] = export.Choice{Name: e.words, Source: e.address}
		}
	}
}

// servedBy returns the router interface or the load balancer that has made a port its own. The port is then a part of that, and a
// marker on it would make it another thing.
func (m *matcher) servedBy(port *resource.Object) []*resource.Object {
	if port.Kind != "Port" || port.Marker != nil {
		return nil
	}
	for _, balancer := range m.listing("LoadBalancer").Objects {
		if balancer.Outputs["vipPortID"] == port.ID {
			return []*resource.Object{balancer}
		}
	}
	if port.Incidental {
		return m.matches(object("RouterInterface", port.ID))
	}
	return nil
}

// nothingFound is the error for an inventory of which nothing can be exported.
func (m *matcher) nothingFound() error {
	project := m.snapshot.Projects[""]
	var others []string
	for _, e := range m.entries {
		if e.obstacle == "" && m.isElsewhere(e) {
			others = append(others, fmt.Sprintf("%q", e.project))
		}
	}
	if len(others) > 0 {
		slices.Sort(others)
		return fmt.Errorf("nothing was written, as %s is of the project %s, and the credentials are for %q (%s); choose others with --cloud",
			m.noun, strings.Join(slices.Compact(others), " and "), project.Name, project.ID)
	}
	return fmt.Errorf("nothing was written, as project %q has nothing of %s that can be taken over; check that --cloud names its project and region\n%s",
		project.Name, m.noun, strings.TrimSuffix(indent("  ", m.notTaken()), "\n"))
}
