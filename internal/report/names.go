package report

import (
	"cmp"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// imagesByVolume returns the names of the images that volumes were filled from, by the ID of the volume.
func imagesByVolume(statuses []*planner.ResourceStatus) map[string]string {
	images := map[string]string{}
	for _, s := range statuses {
		if image := s.Names["image"]; image != "" && s.Key.Kind == volumeKind {
			images[idOf(s)] = image
		}
	}
	return images
}

// imageOf returns the name of an object's image. A server that boots from a volume has the image of that volume.
func (v planIndex) imageOf(s *planner.ResourceStatus) string {
	if s.Key.Kind == serverKind && s.Object != nil {
		for _, at := range resource.AllRefs(s.Object.Spec) {
			if at.Field.Name == "bootVolume" {
				return v.images[at.Ref.ID]
			}
		}
	}
	return s.Names["image"]
}

// Runs names the flavor and the image that a server has now, as in "m1.small, debian-12". It is empty for other resources.
// It is not escaped.
func (r Resource) Runs() string {
	if r.Kind != machineKind && r.Kind != serverKind || r.Flavor+r.Image == "" {
		return ""
	}
	flavorID, _ := r.Facts["flavor"].(string)
	imageID, _ := r.Facts["image"].(string)
	return joinSet(", ", cmp.Or(r.Flavor, flavorID), cmp.Or(r.Image, imageID))
}

// joinSet joins the texts that are not empty.
func joinSet(separator string, texts ...string) string {
	return strings.Join(filtered(texts, func(text string) bool { return text != "" }), separator)
}
