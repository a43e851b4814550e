package kinds

import (
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeAttachment is the spec of a data volume's place in a server. A boot volume has none.
type VolumeAttachment struct {
	Server resource.Ref `json:"server" spec:"required,immutable" ref:"Server,parent,dies" doc:"The server."`
	Volume resource.Ref `json:"volume" spec:"required,immutable" ref:"Volume,parent" doc:"The volume."`
}

func volumeAttachmentKind() kind {
	return kind{resource.Kind{
		Name: "VolumeAttachment", Spec: reflect.TypeFor[VolumeAttachment](), Service: string(cloud.Compute), Duration: 3 * time.Second,
		Ownership: resource.Part, Internal: true, PartOf: "volumes",
		Doc: "An entry of a server's volumes.",
	}, volumeAttachmentDriver{}}
}

// Lock implements resource.Locker.
func (a *VolumeAttachment) Lock() string { return "server:" + a.Server.ID }

// Claims implements resource.Claimer.
func (a *VolumeAttachment) Claims() []string { return volumeClaim(a.Volume) }

// Summary implements resource.Summarizer.
func (a *VolumeAttachment) Summary() string { return "volume " + a.Volume.String() }

func volumeClaim(volume resource.Ref) []string {
	if volume.ID == "" || isMultiattach(volume) {
		return nil
	}
	return []string{"volume " + volume.ID}
}

func isMultiattach(volume resource.Ref) bool {
	return volume.Object != nil && volume.Object.Facts["multiattach"] == true
}
