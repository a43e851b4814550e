// Package glance has the kind of OpenStack's image service.
package glance

import (
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/glance/download"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Image is the spec of a Glance image.
type Image struct {
	resource.InProject
	Name       *string           `json:"name" api:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Tags       []string          `json:"tags" api:"tags" spec:"additive" format:"tag" doc:"Tags. Those that others add stay."`
	Content    *ImageContent     `json:"content" spec:"immutable,writeonly" doc:"Its data. Only an image that is adopted can do without."`
	Visibility string            `json:"visibility" api:"visibility" enum:"private,shared,community,public" usual:"shared" doc:"Who may use it. Only admins can make it public."`
	Protected  *bool             `json:"protected" api:"protected" usual:"false" doc:"Whether Glance refuses to delete it. Its deletion waits until that is lifted, by an earlier commit or by hand."`
	MinDisk    *int              `json:"minDisk" api:"min_disk" min:"0" usual:"0" doc:"The smallest disk that it boots on, in GiB."`
	MinRAM     *int              `json:"minRAM" api:"min_ram" min:"0" usual:"0" doc:"The least memory that it boots with, in MiB."`
	Properties map[string]string `json:"properties" spec:"additive" doc:"Properties under Glance's names, such as os_distro or hw_disk_bus. Those that others add stay. The key osgitops holds the ownership marker."`

	SharedWith []rest.Recipient `json:"sharedWith" spec:"parts,set,revocable,maybenone" emptied:"list the projects, or write [] for none" doc:"The projects that may use it. Any other member is then drift."`

	// maker is what an observed image has under makerKey.
	maker string
}

// ImageContent is an image's data, and its format.
type ImageContent struct {
	DiskFormat      string         `json:"diskFormat" api:"disk_format" spec:"required" enum:"ami,ari,aki,vhd,vhdx,vmdk,raw,qcow2,vdi,ploop,iso" doc:"The format of the disk, once decompressed."`
	ContainerFormat string         `json:"containerFormat" api:"container_format" default:"bare" enum:"ami,ari,aki,bare,ovf,ova,docker,compressed" doc:"What the disk is wrapped in."`
	Download        *ImageDownload `json:"download" spec:"local,opaque" doc:"Where the data comes from. It streams through osgitops to Glance, and is not stored on the way."`
}

// ImageDownload is where an image's data comes from.
type ImageDownload struct {
	URL        download.URL `json:"url" spec:"fromgit,required" doc:"An HTTP or HTTPS URL. Credentials and a query in it are never shown. Link-local addresses are refused."`
	Decompress string       `json:"decompress" enum:"gz,bz2,xz" doc:"The compression to undo on the way."`
	Hash       *ImageHash   `json:"hash" doc:"The hash of the file as it is downloaded, before decompression. If it differs, no image is left."`
}

// ImageHash is what a download must hash to.
type ImageHash struct {
	Algorithm string `json:"algorithm" spec:"required" enum:"md5,sha1,sha256,sha512" doc:"The hash function."`
	Value     string `json:"value" spec:"fromgit,required" doc:"The hash, in hexadecimal."`
}

// ImageKind defines Image.
func ImageKind() rest.Kind {
	return images().Define(resource.Def[*Image]{
		Doc: "A disk image, uploaded from a URL. When its content changes, the new image is made before the old one is deleted, " +
			"and is shared with the same projects.",
		Contained: true,
		Published: true,
		Duration:  30 * time.Second,
		Offered:   resource.AnyName,
		Parts:     (*Image).parts,
		Implies:   (*Image).implies,
		Preflight: (*Image).preflight,
		Health:    (*Image).health,
		Summary:   (*Image).summary,
		Export:    (*Image).export,
	}, rest.Driver{
		List: listImages, Find: findImages, Create: createImage, Update: updateImage, Delete: deleteImage,
		ReadCarryover: readMembers, GrantCarryover: grantMembers,
	})
}

var _ resource.Normalizer = (*ImageHash)(nil)
var _ = []resource.Validator{(*ImageHash)(nil), (*ImageDownload)(nil), (*Image)(nil)}

// Normalize implements resource.Normalizer.
func (h *ImageHash) Normalize() { h.Value = strings.ToLower(h.Value) }

// Validate implements resource.Validator.
func (h *ImageHash) Validate(errs *resource.FieldErrors) {
	size := map[string]int{"md5": 16, "sha1": 20, "sha256": 32, "sha512": 64}[h.Algorithm]
	if sum, err := hex.DecodeString(h.Value); err != nil || len(sum) != size {
		errs.Add("value", "the value is not a %s hash, which has %d hexadecimal digits", h.Algorithm, 2*size)
	}
}

// Validate implements resource.Validator.
func (d *ImageDownload) Validate(errs *resource.FieldErrors) {
	if err := d.URL.Check(); err != nil {
		errs.Add("url", "url cannot be downloaded: %v", err)
	}
}

// Validate implements resource.Validator.
func (i *Image) Validate(errs *resource.FieldErrors) {
	i.validateSharing(errs)
	for _, key := range slices.Sorted(maps.Keys(i.Properties)) {
		if !isImageProperty(key) {
			errs.Add("properties."+key, "properties: the key %q is reserved; use the field for it, or another key", key)
		} else if key == "" || utf8.RuneCountInString(key) > rest.MaxEntry {
			errs.Add("properties."+key, "properties: a key must have 1 to %d characters", rest.MaxEntry)
		}
	}
}

// isImageProperty tells a free property from the marker and Glance's own attributes, which lie side by side.
func isImageProperty(key string) bool {
	return !strings.HasPrefix(key, "os_glance") && !slices.Contains([]string{
		rest.MarkerKey, makerKey, "id", "name", "status", "visibility", "protected", "tags", "owner", "size", "virtual_size", "checksum",
		"os_hash_algo", "os_hash_value", "os_hidden", "min_disk", "min_ram", "disk_format", "container_format", "created_at",
		"updated_at", "deleted", "deleted_at", "is_public", "self", "file", "schema", "direct_url", "location", "locations", "stores",
	}, key)
}

func (i *Image) preflight(change resource.Change[*Image], _ resource.View) error {
	if change.New && (i.Content == nil || i.Content.Download == nil) {
		return errors.New("an image cannot be made without content.download; add that, or adopt an image that exists")
	}
	return nil
}

func (*Image) health(have *resource.Object) resource.Health {
	return resource.Health{Unfinished: unfinishedWork(have)}
}

func (i *Image) export(d resource.Drafts, o *resource.Object) error {
	if d.Portable() {
		d.Drop(o)
		d.Note(o, "left out, as Glance does not know where its data came from; the new project needs an image of this name")
		return nil
	}
	d.Note(o, "Glance does not know where its data came from; without content.download it cannot be made again")
	maps.DeleteFunc(i.Properties, func(key, _ string) bool { return strings.HasPrefix(key, "owner_specified.") })
	return nil
}

func (i *Image) summary() string {
	switch {
	case i.Content == nil:
		return ""
	case i.Content.Download == nil:
		return i.Content.DiskFormat
	}
	return i.Content.DiskFormat + ", from " + i.Content.Download.URL.String()
}

// CheckActive lets a manifest's image pass while it is on its way, since its users follow it anyway.
func CheckActive(image *resource.Ref) error {
	if image == nil || image.Object == nil {
		return nil
	}
	o := image.Object
	if o.Status == "active" || !image.Key.IsZero() && (o.State == resource.Busy || awaitsData(o)) {
		return nil
	}
	return resource.Errorf(resource.Waiting, "image %s is %s, and only an active one can be used", image, o.Status)
}

// DiskSize is the size in GiB of the smallest disk that takes the image.
func DiskSize(image *resource.Object) int {
	const gib = 1 << 30
	size, _ := image.Outputs["size"].(int64)
	virtual, _ := image.Outputs["virtualSize"].(int64)
	need := int((max(size, virtual) + gib - 1) / gib)
	if least := image.Spec.(*Image).MinDisk; least != nil {
		return max(need, *least)
	}
	return need
}
