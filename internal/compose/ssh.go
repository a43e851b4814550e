package compose

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// SSH says how the inventory reaches a machine. It reaches none of the machine's parts, so the cloud never sees it.
type SSH struct {
	// Via is no reference, since it must order nothing.
	Via  string `json:"via" spec:"fromgit" emptied:"name the jump host; for none, or for its cluster's bastion, leave the key out" doc:"The name of a Machine or a Server to jump through. Default: its cluster's bastion, else none."`
	User string `json:"user" spec:"fromgit" max:"255" doc:"The user to log in as. A jump host has a user of its own."`
}

var _ resource.Validator = (*SSH)(nil)

// Validate implements resource.Validator.
func (s *SSH) Validate(errs *resource.FieldErrors) {
	if s.Via != "" && !resource.IsSSHWord(s.Via) || strings.Contains(s.Via, "@") {
		errs.Add("via", "ssh.via %q cannot be the name of a host in the inventory; give the plain name of one Machine or Server", s.Via)
	}
	if s.User != "" && !resource.IsSSHWord(s.User) {
		errs.Add("user", "ssh.user %q is not valid: use letters, digits, dots, dashes, underscores and @, and begin with a letter, a digit or _", s.User)
	}
}

// SSHOf returns what a spec says of SSH for its machines, or nil.
func SSHOf(spec any) *SSH {
	switch spec := spec.(type) {
	case *Machine:
		return spec.SSH
	case *MachineGroup:
		return spec.Template.SSH
	case *Cluster:
		if spec.Bastion != nil {
			return spec.Bastion.SSH
		}
	}
	return nil
}

// bindJumps finds each machine's jump host, and leaves it with the user in the machine's outputs.
func (x *expansion) bindJumps() {
	jumps := map[*resource.Resource]*resource.Resource{}
	var stated []*resource.Resource
	for _, r := range x.resources {
		spec, isMachine := r.Spec.(*Machine)
		if !isMachine {
			continue
		}
		if cluster := named(r, "Cluster", spec.Cluster); x.clusters[cluster] != nil && x.clusters[cluster].spec.Bastion != nil {
			jumps[r] = x.byKey[r.Key.Sibling("Machine", cluster.Name+bastionSuffix)]
		}
		if spec.SSH == nil || x.faulty[r.Origin()] {
			continue
		}
		access := resource.SSHAccess{User: spec.SSH.User}
		// A group may jump through one of its own machines, which is then reached as it would be without the field.
		if via := x.jumpHost(r, spec.SSH.Via); via != nil && (via != r || r.Origin().Kind != "MachineGroup") {
			access.Via = via.Key
			jumps[r] = via
			stated = append(stated, r)
		}
		r.Outputs = resource.Values{resource.SSHOutput: access}
	}
	for _, r := range stated {
		x.checkJumps(r, jumps)
	}
}

// jumpHost returns the machine or the server that r names. One in r's own cloud comes first. It returns nil if there is none.
func (x *expansion) jumpHost(r *resource.Resource, name string) *resource.Resource {
	if name == "" {
		return nil
	}
	machine := r.Key.Sibling("Machine", name)
	server := r.Key.Sibling("Server", name)
	// Each machine has a server of its name.
	if found := x.byKey[x.reach(server)]; found != nil {
		if whole := x.byKey[found.Key.Sibling("Machine", name)]; whole != nil {
			return whole
		}
		return found
	}
	group := x.byKey[r.Key.Sibling("MachineGroup", name)]
	cluster := x.byKey[r.Key.Sibling("Cluster", name)]
	switch {
	case x.unknownNames:
	case group != nil:
		first := MachineName(group.Key, group.Spec.(*MachineGroup).FirstIndex)
		x.failSSH(r, "ssh.via names %s; name one of its machines, such as %q", group.Key, first)
	case cluster != nil:
		x.failSSH(r, "ssh.via names %s; name a machine, such as a bastion %q", cluster.Key, MachineName(cluster.Key, 0))
	case len(x.elsewhere(server)) > 0:
		x.failSSH(r, "ssh.via: %s", x.undefined(server))
	default:
		x.failSSH(r, "ssh.via: %s", x.undefined(machine))
	}
	return nil
}

// maxJumps bounds a chain of jump hosts, which Ansible's inventory spells out for each host.
const maxJumps = 8

// checkJumps refuses a chain of jump hosts that returns to r, or is too long.
func (x *expansion) checkJumps(r *resource.Resource, jumps map[*resource.Resource]*resource.Resource) {
	chain := []*resource.Resource{r}
	names := []string{r.Key.Name}
	for via := jumps[r]; via != nil && !x.faulty[via.Origin()]; via = jumps[via] {
		names = append(names, via.Key.Name)
		switch {
		case via == r:
			x.failSSH(r, "ssh.via leads in a circle: %s; one of them must be reached with no jump", strings.Join(names, " → "))
			return
		case slices.Contains(chain, via):
			return // a machine of that circle reports it
		case len(chain) > maxJumps:
			x.failSSH(r, "ssh.via leads through more than %d jump hosts: %s; name one that is nearer to the start", maxJumps, strings.Join(names, " → "))
			return
		}
		chain = append(chain, via)
	}
}

func (x *expansion) failSSH(r *resource.Resource, format string, args ...any) {
	if !x.faulty[r.Origin()] {
		x.fail(r, specPath(x.source[r.Key], "ssh.via"), format, args...)
	}
}
