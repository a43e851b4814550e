package glance

import (
	"context"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// makerKey is the property that names the admin's project on an image that was made for another. Other kinds have that in the
// marker's stamp, which an image needs for its own ID.
const makerKey = "osgitops_maker"

// placeImage says which project an image is in, and whether its marker is of this project's making.
func placeImage(_ context.Context, s *rest.Session, a rest.Attributes, o *resource.Object) error {
	spec := o.Spec.(*Image)
	spec.maker = a.Text(makerKey)
	o.Marker = rest.Stamped(o.Marker, spec.maker)
	s.Place(o, a.Text("owner"), spec.Visibility == "public" || spec.Visibility == "community")
	return nil
}

// wantedMaker is the value that makerKey must have after a write, or "" for none.
func wantedMaker(s *rest.Session, w resource.Write) string {
	if w.Marker == nil || resource.ProjectOf(w.Spec) == nil {
		return ""
	}
	return s.ProjectID
}
