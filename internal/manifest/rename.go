package manifest

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/resource"
)

// renames makes references and the names in expressions follow namePrefix and nameSuffix, in one build.
// Kustomize's own way fails on {existing: name}.
type renames struct {
	exists   map[resource.Key]bool
	byFormer map[resource.Key][]renamed
	// manifests are those whose references must follow, once all names are known.
	manifests []renamedManifest
}

// renamed is a present name, and how it came about.
type renamed struct {
	name string
	by   renaming
}

type renamedManifest struct {
	*resource.Manifest
	renaming *renaming
	// inModule says that its renamedFrom and its seed have been renamed with its stack.
	inModule bool
}

// renaming is what a build did to one document's name. A nil one changes nothing.
type renaming struct {
	*renames
	prefix, suffix string
}

// of returns the renaming that made one name of another.
func (n *renames) of(name, former string) *renaming {
	r := &renaming{renames: n}
	if i := strings.LastIndex(name, former); former != "" && i >= 0 {
		r.prefix, r.suffix = name[:i], name[i+len(former):]
	}
	return r
}

func (r *renaming) affixed(name string) string {
	if r == nil || name == "" {
		return name
	}
	return r.prefix + name + r.suffix
}

func (r *renaming) bare(name string) string {
	if r == nil {
		return name
	}
	return strings.TrimSuffix(strings.TrimPrefix(name, r.prefix), r.suffix)
}

// declare notes that the build has a name.
func (r *renaming) declare(key resource.Key, former string) {
	if r == nil {
		return
	}
	r.exists[resource.Key{Kind: key.Kind, Name: key.Name}] = true
	for _, was := range []resource.Key{{Kind: key.Kind, Name: former}, {Name: former}} {
		if was.Kind != "" || isComposite(key.Kind) {
			r.byFormer[was] = append(r.byFormer[was], renamed{key.Name, *r})
		}
	}
}

// add notes a manifest of the build.
func (r *renaming) add(m *resource.Manifest, former string, inModule bool) {
	if r != nil {
		r.declare(m.Key, former)
		r.manifests = append(r.manifests, renamedManifest{m, r, inModule})
	}
}

// isComposite reports whether a kind's parts can be referred to, by its name, a dash and more.
func isComposite(kind string) bool {
	return kind == "Machine" || kind == "MachineGroup" || kind == "Cluster" || kind == "LoadBalancer"
}

// pick returns the present name of what had a name before. A base that is used twice has two of each name, and the one that
// was renamed in the same way is meant.
func (r *renaming) pick(kind, name string) (string, bool) {
	candidates := r.byFormer[resource.Key{Kind: kind, Name: name}]
	if i := slices.IndexFunc(candidates, func(c renamed) bool { return c.by == *r }); i >= 0 {
		return candidates[i].name, true
	}
	if len(candidates) == 1 {
		return candidates[0].name, true
	}
	return name, false
}

// resolve returns the name that a written one stands for. whole says that it cannot be that of a composite's part.
func (r *renaming) resolve(kind, name string, whole bool) string {
	switch {
	case r == nil:
		return name
	case r.exists[resource.Key{Kind: kind, Name: r.affixed(name)}]:
		return r.affixed(name)
	case r.exists[resource.Key{Kind: kind, Name: name}]:
		return name
	}
	if present, ok := r.pick(kind, name); ok || whole {
		return present
	}
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '-') {
		if composite, ok := r.pick("", name[:end]); ok {
			return composite + name[end:]
		}
	}
	return name
}

// host returns the name that a written one stands for, where that can be a Machine's or a Server's.
func (r *renaming) host(name string) string {
	if server := r.resolve("Server", name, true); server != name {
		return server
	}
	return r.resolve("Machine", name, false)
}

// follow renames what the manifests of the build refer to.
func (n *renames) follow(kinds resource.Catalog) {
	for _, m := range n.manifests {
		m.follow(kinds)
	}
	n.manifests = nil
}

func (m renamedManifest) follow(kinds resource.Catalog) {
	rename := m.renaming.resolve
	if !m.inModule {
		m.Policy.RenamedFrom = m.renaming.affixed(m.Policy.RenamedFrom)
	}
	if secret, ok := m.Spec.(*compose.Secret); ok && !m.inModule {
		secret.Seed = m.renaming.affixed(secret.Seed)
	}
	if m.Existing != nil {
		for field, key := range m.Existing.Refs {
			m.Existing.Refs[field] = key.Sibling(key.Kind, rename(key.Kind, key.Name, false))
		}
	}
	if m.Spec == nil {
		return
	}
	specs := []any{m.Spec}
	if group, ok := m.Spec.(*compose.MachineGroup); ok {
		for _, machine := range group.Machines {
			specs = append(specs, machine)
		}
	}
	for _, spec := range specs {
		for _, at := range resource.AllRefs(spec) {
			if k := kinds.Kind(at.Field.Ref); k != nil && at.Ref.Name != "" {
				at.Ref.Name = rename(k.Name, at.Ref.Name, at.Field.External || k.Offered != nil && k.Offered(at.Ref.Name))
			}
		}
		resource.EachPayload(spec, func(p *resource.Payload, _ resource.Place) {
			if p.Secret != "" {
				p.Secret = rename(secretKind, p.Secret, true)
			}
		})
		if ssh := compose.SSHOf(spec); ssh != nil && ssh.Via != "" {
			ssh.Via = m.renaming.host(ssh.Via)
		}
		if user, ok := spec.(secretUser); ok {
			for _, name := range user.SecretNames() {
				*name = rename(secretKind, *name, true)
			}
		}
	}
}

// secretUser is a spec that names Secrets otherwise than in a payload.
type secretUser interface{ SecretNames() []*string }
