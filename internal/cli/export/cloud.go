package export

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/keystone"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
)

// cloud is the work of selecting what an operator manages. What the cloud itself runs on is not selected, and so is looked up.
type cloud struct {
	observer.Observer
	*Selection
	snapshot *resource.Snapshot
}

const (
	defaultDomainID = "default"
	// heatProjectDescription is what Heat writes on the project that it makes for the users of each stack.
	heatProjectDescription = "Heat stack user project"
)

// madeByKeystone matches the IDs in Keystone's own database. One from LDAP is a hash of twice the length, or the directory's own name.
var madeByKeystone = regexp.MustCompile(`^[0-9a-f]{32}$`)

func (c *cloud) listing(kind string) resource.Listing {
	return c.snapshot.Listings[resource.Scope{Kind: kind}]
}

func (c *cloud) note(o *resource.Object, text string) {
	c.notes = append(c.notes, note{object: o, text: text})
}

// choose selects an object, unless there is a reason to look it up.
func (c *cloud) choose(o *resource.Object, whyNot string) {
	switch {
	case whyNot != "":
		c.note(o, "looked up, since "+whyNot)
	case o.Foreign:
		c.note(o, "looked up, since these credentials cannot take it over")
	case o.Marker != nil && resource.CheckOwner(o.Marker.Owner) != nil:
		c.note(o, "looked up, since an installation in another project has it")
	default:
		c.Chosen[IDOf(o)] = Choice{}
	}
}

func (c *cloud) chooseIdentities() {
	services := c.serviceProjects()
	for _, o := range c.listing("Project").Objects {
		c.choose(o, c.whyNoProject(o, services[o.ID]))
	}
	for _, o := range c.listing("Role").Objects {
		if !isBuiltInRole(o) {
			c.choose(o, "")
		}
	}
	for _, o := range c.listing("Group").Objects {
		if o.Marker != nil || madeByKeystone.MatchString(strings.ReplaceAll(o.ID, "-", "")) {
			c.choose(o, "")
		}
	}
	c.chooseDomains()
	c.chooseAssignments()
	c.nameNamesakes("Project")
	c.nameNamesakes("Group")
	c.nameNamesakes("Role")
}

func (c *cloud) isChosen(kind string, ref *resource.Ref) bool {
	if ref == nil {
		return false
	}
	_, chosen := c.Chosen[ObjectID{kind, ref.ID}]
	return chosen
}

// names returns the names of all objects of some kinds.
func (c *cloud) names(kinds ...string) map[ObjectID]string {
	names := map[ObjectID]string{}
	for _, kind := range kinds {
		for _, o := range c.listing(kind).Objects {
			names[IDOf(o)] = o.Name
		}
	}
	return names
}

// chooseAssignments names those that need a manifest: a chosen domain's and a chosen group's, unless a project's has them. A domain or
// a group with a marker may turn out to be another owner's, so its assignments get manifests only if it does.
func (c *cloud) chooseAssignments() {
	names := c.names("User", "Group", "Role", "Project", "Domain")
	marked := map[string]bool{}
	for _, o := range slices.Concat(c.listing("Domain").Objects, c.listing("Group").Objects) {
		marked[o.ID] = o.Marker != nil
	}
	isAdopted := func(kind string, ref *resource.Ref) bool { return c.isChosen(kind, ref) && !marked[ref.ID] }
	for _, o := range c.listing("RoleAssignment").Objects {
		a := o.Spec.(*keystone.RoleAssignment)
		if c.isChosen("Project", a.Project) || !isAdopted("Domain", a.Domain) && !isAdopted("Group", a.Group) {
			continue
		}
		word := map[string]string{}
		for _, at := range resource.AllRefs(a) {
			word[at.Field.Ref] = names[ObjectID{at.Field.Ref, at.Ref.ID}]
		}
		place := cmp.Or(word["Project"], word["Domain"], "system")
		c.Chosen[IDOf(o)] = Choice{Name: []string{place, word["Role"], cmp.Or(word["Group"], word["User"])}}
	}
}

// nameNamesakes puts the domain's name before a name that several domains have, except in the domain of the credentials.
func (c *cloud) nameNamesakes(kind string) {
	domains, count := c.names("Domain"), map[string]int{}
	for _, name := range c.names(kind) {
		count[name]++
	}
	for _, o := range c.listing(kind).Objects {
		domain := domainOf(o)
		if !c.excludes(o) && count[o.Name] > 1 && domain != "" && domain != c.snapshot.Projects[""].DomainID {
			c.Chosen[IDOf(o)] = Choice{Name: []string{domains[ObjectID{"Domain", domain}], o.Name}}
		}
	}
}

// domainOf returns the ID of the domain that an object is in, or "".
func domainOf(o *resource.Object) string {
	for _, at := range resource.AllRefs(o.Spec) {
		if at.Field.Ref == "Domain" {
			return at.Ref.ID
		}
	}
	return ""
}

func isBuiltInRole(o *resource.Object) bool {
	builtIn := []string{"admin", "manager", "member", "reader", "service", "_member_"}
	return o.Spec.(*keystone.Role).Domain == nil && slices.Contains(builtIn, strings.ToLower(o.Name))
}

// serviceProjects returns the IDs of the projects in which someone has the role service.
func (c *cloud) serviceProjects() map[string]bool {
	roles, projects := map[string]bool{}, map[string]bool{}
	for _, o := range c.listing("Role").Objects {
		roles[o.ID] = isBuiltInRole(o) && strings.EqualFold(o.Name, "service")
	}
	for _, o := range c.listing("RoleAssignment").Objects {
		if a := o.Spec.(*keystone.RoleAssignment); a.Project != nil && roles[a.Role.ID] {
			projects[a.Project.ID] = true
		}
	}
	return projects
}

// whyNoProject says why the cloud runs on a project, or is empty. Older clouds have no role service, so the usual names count too.
func (c *cloud) whyNoProject(o *resource.Object, hasServices bool) string {
	const rest = "; its quota and its users' roles are left as they are"
	switch name := strings.ToLower(o.Name); {
	case o.ID == c.snapshot.Projects[""].ID:
		return "the credentials are for it" + rest
	case hasServices, name == "service", name == "services":
		return "the cloud's services log in to it" + rest
	case name == "admin":
		return "the cloud's admins log in to it" + rest
	case o.Spec.(*keystone.Project).Description == heatProjectDescription:
		return "Heat made it for a stack, and deletes it with that"
	}
	return ""
}

// chooseDomains selects those that a chosen object is in.
func (c *cloud) chooseDomains() {
	needed := map[string]bool{}
	for _, kind := range []string{"Project", "Group", "Role"} {
		for _, o := range c.listing(kind).Objects {
			if !c.excludes(o) {
				needed[domainOf(o)] = true
			}
		}
	}
	login := c.snapshot.Projects[""]
	for _, o := range c.listing("Domain").Objects {
		switch {
		case o.ID == defaultDomainID:
		case o.ID == login.DomainID || o.ID == login.UserDomainID:
			c.choose(o, "the credentials are in it")
		case needed[o.ID]:
			c.choose(o, "")
		default:
			c.choose(o, "it has no project, group or role that is exported")
		}
	}
}

// chooseNetworks selects those that other projects can use, with their subnets. The routers on them are their projects' business.
func (c *cloud) chooseNetworks(sharedWithSome map[string]bool) {
	for _, o := range c.listing("Network").Objects {
		if network := o.Spec.(*neutron.Network); *network.Shared || *network.External || sharedWithSome[o.ID] {
			c.choose(o, "")
		}
	}
	for _, o := range c.listing("Subnet").Objects {
		if c.isChosen("Network", &o.Spec.(*neutron.Subnet).Network) {
			c.choose(o, "")
		}
	}
	for _, o := range c.listing("RouterInterface").Objects {
		c.Omitted[IDOf(o)] = true
	}
}
