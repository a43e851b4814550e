package compose

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/kinds"
	"github.com/osgitops/osgitops/internal/resource"
)

// checkExclusive refuses two resources that ask for what only one can have.
func (x *expansion) checkExclusive() {
	holders := map[resource.Key]*resource.Resource{}
	for _, r := range x.resources {
		if r.Existing != nil || x.faulty[r.Origin()] {
			continue
		}
		hold := func(path, what string, identity ...any) {
			claim := r.Key.Sibling(r.Key.Kind, what)
			for _, ref := range identity {
				claim.Name += resource.Written(ref)
			}
			if first := holders[claim]; first != nil {
				x.failField(r, path, "%s is also given to %s, and only one can have it", what, x.place(first))
			}
			holders[claim] = r
		}
		switch spec := r.Spec.(type) {
		case *kinds.Server:
			for i, p := range spec.Ports {
				hold(fmt.Sprintf("ports[%d]", i), "port "+p.Port.String(), p.Port)
			}
			for i, volume := range spec.Volumes {
				if x.singleAttach(volume) {
					hold(fmt.Sprintf("volumes[%d]", i), "volume "+volume.String(), volume)
				}
			}
			if volume := spec.BootVolume; volume != nil && x.singleAttach(*volume) {
				hold("bootVolume", "volume "+volume.String(), volume)
			}
		case *kinds.RouterInterface:
			hold("", fmt.Sprintf("the interface of router %s on subnet %s", spec.Router, spec.Subnet), spec.Router, spec.Subnet)
		case *kinds.Trunk:
			hold("port", "port "+spec.Port.String(), spec.Port)
			for i, sub := range spec.Subports {
				hold(fmt.Sprintf("subports[%d]", i), "port "+sub.Port.String(), sub.Port)
			}
		case *kinds.FloatingIP:
			if spec.FloatingIP != "" {
				hold("floatingIP", "address "+spec.FloatingIP)
			}
		}
	}
}

// singleAttach reports whether the manifests give no reason to think that a volume can be attached to several servers.
func (x *expansion) singleAttach(ref resource.Ref) bool {
	volume := specOf[kinds.Volume](x, ref.Key)
	if volume == nil || volume.VolumeType == nil {
		return volume != nil
	}
	class := specOf[kinds.VolumeType](x, volume.VolumeType.Key)
	return class != nil && class.ExtraSpecs["multiattach"] != "<is> True"
}
