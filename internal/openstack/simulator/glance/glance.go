// Package glance simulates images. It keeps the size and the checksums of their data, and not the data.
package glance

import (
	"cmp"
	"crypto/md5" //nolint:gosec // the API's checksum is MD5
	"crypto/sha512"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "image"

// Service is Glance. Other services read its collection "images".
type Service struct{ *core.Service }

// Register adds Glance to the cloud, with two public images.
func Register(c *core.Cloud) *Service {
	s := &Service{c.Register(&core.Service{Name: Name, CatalogType: "image", Prefix: "/v2", ReadRules: map[string]string{"images": "get_images"}})}
	s.CheckText = func(q *core.Call) {
		if s.Unstorable(q) {
			core.Reject(400, "Param values can't contain 4 byte Unicode.")
		}
	}
	s.ErrorBody = func(r *core.Refusal) any {
		title := http.StatusText(r.Status)
		return object{"code": fmt.Sprintf("%d %s", r.Status, title), "title": title, "message": r.Message + "<br /><br />\n\n\n"}
	}
	s.Versions = func(q *core.Call) (int, any) {
		return 300, object{"versions": []any{core.VersionEntry(q, "v2.15", "/v2/")}}
	}
	t := s.NewTable("images", core.Census{Path: "images?owner={project}", Key: "images"})
	t.Visible = func(q *core.Call, r *core.Record) bool {
		return r.Fields["visibility"] == "public" || r.Fields["visibility"] == "community" || isMember(q, r)
	}
	t.Touch = func(r *core.Record) { r.Fields["updated_at"] = attr.Now(attr.ZonedSeconds) }
	for _, name := range []string{"debian-12", "ubuntu-24.04"} {
		storeImage(s.addImage(s.Admin.ID, object{"name": name, "disk_format": "raw", "container_format": "bare", "visibility": "public"}), make([]byte, 4096))
	}
	s.On("GET /images", s.listImages)
	s.On("GET /images/*", func(q *core.Call) (int, any) { return 200, s.image(q).Fields })
	s.On("POST /images", func(q *core.Call) (int, any) {
		in := q.JSON()
		owner := cmp.Or(attr.Str(in["owner"]), q.Caller.ID)
		if owner != q.Caller.ID && !q.IsAdmin() {
			core.Reject(403, "You are not permitted to create images owned by '%s'", owner)
		}
		delete(in, "owner")
		for name, value := range in {
			checkImageField(q, name, value, schema.Post)
		}
		if s.Get("images", in["id"]) != nil {
			core.Reject(409, "Image with identifier %s already exists!", in["id"])
		}
		if s.AtQuota(q.Caller.ID, "image_count_total", "images") {
			core.Reject(413, "The request returned a 413 Request Entity Too Large. Project %s is over a limit for [Resource image_count_total]", q.Caller.ID)
		}
		return 201, s.addImage(owner, in).Fields
	})
	s.imageMemberRoutes()
	s.dataRoutes()
	s.On("PATCH /images/*", s.patchImage)
	for action, status := range map[string]string{"deactivate": "deactivated", "reactivate": "active"} {
		s.On("POST /images/*/actions/"+action, func(q *core.Call) (int, any) {
			r := s.writableImage(q)
			if r.Fields["status"] != "active" && r.Fields["status"] != "deactivated" {
				core.Reject(403, "Not allowed to %s image in status '%s'", action, r.Str("status"))
			}
			r.Set(object{"status": status})
			return 204, nil
		})
	}
	s.On("DELETE /images/*", func(q *core.Call) (int, any) {
		r := s.writableImage(q)
		if r.Fields["protected"] == true {
			core.Reject(403, "Image %s is protected and cannot be deleted.", r.ID)
		}
		r.Remove()
		return 204, nil
	})
	return s
}

// imageFields are an image's own fields; any other is a property, whose value is a text.
func imageFields() schema.Fields {
	fields := schema.Fields{
		"id":               schema.CreateOnly(schema.UUID, nil),
		"name":             schema.Mutable(schema.Nullable(schema.ShortText), nil),
		"disk_format":      schema.Mutable(schema.Nullable(schema.OneOf("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")), nil),
		"container_format": schema.Mutable(schema.Nullable(schema.OneOf("ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed")), nil),
		"visibility":       schema.Mutable(schema.OneOf("public", "private", "shared", "community"), "shared"),
		"protected":        schema.Mutable(schema.Boolean, false),
		"os_hidden":        schema.Mutable(schema.Boolean, false),
		"min_disk":         schema.Mutable(schema.Integer(0, schema.Unbounded), 0),
		"min_ram":          schema.Mutable(schema.Integer(0, schema.Unbounded), 0),
		"tags":             schema.Mutable(schema.ListOf(schema.ShortText, 128), []any{}),
	}
	for name := range strings.FieldsSeq("status owner size virtual_size checksum os_hash_algo os_hash_value created_at updated_at self file schema") {
		fields[name] = schema.Field{}
	}
	return fields
}

// Properties are the fields that are not Glance's own.
func Properties(r *core.Record) object {
	properties := attr.Merged(r.Fields)
	for name := range imageFields() {
		delete(properties, name)
	}
	return properties
}

// Gibibytes is the smallest disk that takes the image.
func Gibibytes(r *core.Record) int {
	return max(attr.Int(r.Fields["min_disk"]), (attr.Int(r.Fields["size"])+1<<30-1)>>30)
}

func checkImageField(q *core.Call, name string, value any, verb schema.Access) {
	f, own := imageFields()[name]
	if !own {
		f = schema.Mutable(schema.Text(0, 65535), nil)
	}
	switch {
	case f.Access&verb == 0 || strings.HasPrefix(name, "os_glance"):
		core.Reject(403, "Attribute '%s' is read-only.", name)
	case cmp.Or(schema.Text(1, 255)(name), f.Check(value)) != "":
		core.Reject(400, "Provided object does not match schema 'image': %s: %s", name, f.Check(value))
	case name == "visibility" && value == "public" && !q.IsAdmin():
		core.Reject(403, "You are not authorized to complete publicize_image action.")
	}
}

func (s *Service) addImage(project string, in object) *core.Record {
	r := s.Draft("images", project, imageFields().WithDefaults(in))
	r.Set(object{
		"status": "queued", "owner": project, "created_at": attr.Now(attr.ZonedSeconds), "tags": attr.SortedSet(attr.List(in["tags"])),
		"self": "/v2/images/" + r.ID, "file": "/v2/images/" + r.ID + "/file", "schema": "/v2/schemas/image",
	})
	return r
}

// storeImage keeps only what Glance says about the data.
func storeImage(r *core.Record, data []byte) {
	r.Set(object{
		"status": "active", "size": len(data), "virtual_size": len(data), "os_hash_algo": "sha512",
		"os_hash_value": fmt.Sprintf("%x", sha512.Sum512(data)),
		"checksum":      fmt.Sprintf("%x", md5.Sum(data)), //nolint:gosec // as above
	})
}

func needsContentType(q *core.Call, want string) {
	if got := q.Header.Get("Content-Type"); got != want {
		core.Reject(415, "Content-Type %s is not supported here.", got)
	}
}

func (s *Service) image(q *core.Call) *core.Record {
	return s.Find(q, "images", q.Args[0], 404, "No image found with ID %s")
}

func (s *Service) writableImage(q *core.Call) *core.Record {
	r := s.image(q)
	if !q.Owns(r) {
		core.Reject(403, "You are not authorized to complete modify_image action.")
	}
	return r
}

func (s *Service) listImages(q *core.Call) (int, any) {
	visibility := q.Query.Get("visibility")
	records := core.Filter(s.All("images"), func(r *core.Record) bool {
		listed := visibility == "all" || visibility == r.Fields["visibility"] || visibility == "" && (r.Fields["visibility"] != "community" || r.Project == q.Caller.ID)
		if isMember(q, r) && memberStatus(r, q.Caller.ID) != "accepted" && !q.Owns(r) && q.Query.Get("member_status") != "all" {
			return false
		}
		return listed && q.Sees(r) && r.Fields["os_hidden"] == q.Flag("os_hidden")
	})
	q.Query = maps.Clone(q.Query)
	if ids, several := strings.CutPrefix(q.Query.Get("id"), "in:"); several {
		records = core.Filter(records, func(r *core.Record) bool { return slices.Contains(strings.Split(ids, ","), r.ID) })
	} else {
		records = core.FilterBy(q, records, "id")
	}
	for name := range q.Query {
		if !slices.Contains([]string{"id", "visibility", "os_hidden", "limit", "marker", "sort", "sort_key", "sort_dir", "member_status"}, name) {
			records = core.FilterBy(q, records, name)
		}
	}
	if !q.Query.Has("limit") {
		q.Query.Set("limit", "25")
	}
	page, next := s.Page(q, core.AfterMarker(q, records, s.Get("images", q.Query.Get("marker")), core.NewestFirst, 400))
	body := object{"images": attr.Each(page, s.Store["images"].View), "first": "/v2/images", "schema": "/v2/schemas/images"}
	if next != "" {
		body["next"] = next
	}
	return 200, body
}

func (s *Service) patchImage(q *core.Call) (int, any) {
	needsContentType(q, "application/openstack-images-v2.1-json-patch")
	var changes []object
	q.Decode(&changes)
	r := s.writableImage(q)
	image := maps.Clone(r.Fields)
	for _, change := range changes {
		op := attr.Str(change["op"])
		pointer, rooted := strings.CutPrefix(attr.Str(change["path"]), "/")
		name := strings.NewReplacer("~1", "/", "~0", "~").Replace(pointer)
		_, own := imageFields()[name]
		switch {
		case !rooted || strings.Contains(pointer, "/") || schema.OneOf("add", "replace", "remove")(op) != "":
			core.Reject(400, "Invalid operation or JSON pointer for this resource: %s %v", op, change["path"])
		case op != "add" && !attr.Has(image, name):
			core.Reject(409, "Property %s does not exist.", name)
		case op == "remove" && own:
			core.Reject(403, "Property %s may not be removed.", name)
		case op == "remove":
			delete(image, name)
		case (name == "disk_format" || name == "container_format") && image["status"] != "queued":
			core.Reject(403, "Attribute %s can be only replaced for a queued image.", name)
		default:
			checkImageField(q, name, change["value"], schema.Put)
			image[name] = change["value"]
		}
	}
	r.Fields = image
	r.Set(object{"tags": attr.SortedSet(attr.List(image["tags"]))})
	return 200, r.Fields
}
