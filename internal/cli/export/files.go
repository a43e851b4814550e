package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/resource"
)

// files gives each network, server, machine, load balancer and project a file, with what belongs to it. The rest is filed by kind.
func (d *drafts) files() (map[string][]byte, error) {
	homes := d.homes()
	ordered := slices.SortedFunc(slices.Values(d.manifests), func(a, b *draft) int {
		place := func(m *draft) int { return slices.Index(d.kinds, d.kinds.Kind(m.Key.Kind)) }
		return cmp.Or(cmp.Compare(homes.depth(a), homes.depth(b)), cmp.Compare(place(a), place(b)), a.Key.Compare(b.Key))
	})
	files, comments := map[string][]byte{}, d.sources()
	for _, m := range ordered {
		text, err := manifest.Marshal([]*resource.Manifest{&m.Manifest})
		if err != nil {
			return nil, err
		}
		name := homes.file(m)
		if files[name] != nil {
			files[name] = append(files[name], "---\n"...)
		}
		files[name] = append(append(files[name], comments[m.Key]...), text...)
	}
	return files, nil
}

// homes says in whose file a manifest goes.
type homes map[*draft]*draft

func (d *drafts) homes() homes {
	h := homes{}
	for _, m := range d.manifests {
		for _, target := range d.targets(m) {
			switch m.Key.Kind + " " + target.Key.Kind {
			case "Server Port", "Server Volume", "Machine Volume":
				h[target] = cmp.Or(h[target], m)
			case "Subnet Network", "FloatingIP Port", "FloatingIP Machine", "Trunk Machine", "RouterInterface Router":
				h[m] = target
			case "Trunk Port": // its parent comes first, and then its subports
				if h[m] == nil {
					h[m] = target
				} else if h[target] == nil && h[m] != target {
					h[target] = m
				}
			}
		}
	}
	return h
}

func (h homes) depth(m *draft) int {
	if h[m] == nil {
		return 0
	}
	return 1 + h.depth(h[m])
}

// file is in lower case, for file systems that take two cases for one name.
func (h homes) file(m *draft) string {
	if h[m] != nil {
		return h.file(h[m])
	}
	kind := slug(resource.Lower(m.Key.Kind))
	if slices.Contains([]string{"Network", "Server", "Machine", "LoadBalancer", "Project"}, m.Key.Kind) {
		return kind + "-" + strings.ToLower(m.Key.Name) + ".yaml"
	}
	if stem, found := strings.CutSuffix(kind, "y"); found {
		kind = stem + "ie"
	}
	return kind + "s.yaml"
}
