package simulator

import (
	"cmp"
	"crypto/md5" //nolint:gosec // Glance's checksum is MD5
	"crypto/sha512"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// imageFields are an image's own fields; any other is a property, whose value is a text.
func imageFields() schema {
	fields := schema{
		"id":               {post, uuid, nil},
		"name":             {both, nullable(shortText), nil},
		"disk_format":      {both, nullable(oneOf("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")), nil},
		"container_format": {both, nullable(oneOf("ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed")), nil},
		"visibility":       {both, oneOf("public", "private", "shared", "community"), "shared"},
		"protected":        {both, boolean, false},
		"os_hidden":        {both, boolean, false},
		"min_disk":         {both, integer(0, unbounded), 0},
		"min_ram":          {both, integer(0, unbounded), 0},
		"tags":             {both, listOf(shortText, 128), []any{}},
	}
	for name := range strings.FieldsSeq("status owner size virtual_size checksum os_hash_algo os_hash_value created_at updated_at self file schema") {
		fields[name] = field{}
	}
	return fields
}

func imageProperties(r *record) object {
	properties := merged(r.f)
	for name := range imageFields() {
		delete(properties, name)
	}
	return properties
}

func seesImage(q *call, r *record) bool {
	return q.owns(r) || r.f["visibility"] == "public" || r.f["visibility"] == "community"
}

// imageGibibytes is the smallest disk that takes the image.
func imageGibibytes(r *record) int { return max(num(r.f["min_disk"]), (num(r.f["size"])+1<<30-1)>>30) }

func checkImageField(q *call, name string, value any, verb access) {
	f, own := imageFields()[name]
	if !own {
		f = field{both, text(0, 65535), nil}
	}
	switch {
	case f.access&verb == 0 || strings.HasPrefix(name, "os_glance"):
		reject(403, "Attribute '%s' is read-only.", name)
	case cmp.Or(text(1, 255)(name), f.check(value)) != "":
		reject(400, "Provided object does not match schema 'image': %s: %s", name, f.check(value))
	case name == "visibility" && value == "public" && !q.isAdmin():
		reject(403, "You are not authorized to complete publicize_image action.")
	}
}

func (c *Cloud) addImage(project string, in object) *record {
	r := c.draft("images", project, imageFields().filled(in))
	r.set(object{
		"status": "queued", "owner": project, "created_at": now(zonedSeconds), "tags": tagSet(list(in["tags"])),
		"self": "/v2/images/" + r.id, "file": "/v2/images/" + r.id + "/file", "schema": "/v2/schemas/image",
	})
	return r
}

// storeImage keeps only what Glance says about the data.
func storeImage(r *record, data []byte) {
	r.set(object{
		"status": "active", "size": len(data), "virtual_size": len(data), "os_hash_algo": "sha512",
		"os_hash_value": fmt.Sprintf("%x", sha512.Sum512(data)),
		"checksum":      fmt.Sprintf("%x", md5.Sum(data)), //nolint:gosec // as above
	})
}

func (c *Cloud) glance() *service {
	s := &service{name: Image, catalogType: "image", prefix: "/v2"}
	s.errorBody = func(r *refusal) any {
		title := http.StatusText(r.status)
		return object{"code": fmt.Sprintf("%d %s", r.status, title), "title": title, "message": r.message + "<br /><br />\n\n\n"}
	}
	s.versions = func(q *call) (int, any) { return 300, object{"versions": []any{versionEntry(q, "v2.15", "/v2/")}} }
	c.newTable("images").touch = func(r *record) { r.f["updated_at"] = now(zonedSeconds) }
	for _, name := range []string{"debian-12", "ubuntu-24.04"} {
		storeImage(c.addImage(c.admin.id, object{"name": name, "disk_format": "raw", "container_format": "bare", "visibility": "public"}), make([]byte, 4096))
	}
	s.on("GET /images", c.listImages)
	s.on("GET /images/*", func(q *call) (int, any) { return 200, c.image(q).f })
	s.on("POST /images", func(q *call) (int, any) {
		in := q.json()
		for name, value := range in {
			checkImageField(q, name, value, post)
		}
		if c.get("images", in["id"]) != nil {
			reject(409, "Image with identifier %s already exists!", in["id"])
		}
		if c.exceeds(q.caller.id, "image_count_total", c.count("images", "project", q.caller.id)+1) {
			reject(413, "The request returned a 413 Request Entity Too Large. Project %s is over a limit for [Resource image_count_total]", q.caller.id)
		}
		return 201, c.addImage(q.caller.id, in).f
	})
	c.imageMemberRoutes(s)
	s.on("PATCH /images/*", c.patchImage)
	s.on("PUT /images/*/file", func(q *call) (int, any) {
		needsContentType(q, "application/octet-stream")
		r := c.writableImage(q)
		if r.f["status"] != "queued" {
			reject(409, "Image status transition from %s to saving is not allowed", r.str("status"))
		}
		if r.f["disk_format"] == nil || r.f["container_format"] == nil {
			reject(400, "Properties disk_format, container_format must be set prior to saving data.")
		}
		storeImage(r, q.Body)
		return 204, nil
	})
	s.on("PUT /images/*/tags/*", func(q *call) (int, any) {
		r := c.writableImage(q)
		r.set(object{"tags": tagSet(append(slices.Clone(list(r.f["tags"])), q.args[1]))})
		return 204, nil
	})
	s.on("DELETE /images/*/tags/*", func(q *call) (int, any) {
		r := c.writableImage(q)
		r.set(object{"tags": withoutTag(list(r.f["tags"]), q.args[1])})
		return 204, nil
	})
	s.on("DELETE /images/*", func(q *call) (int, any) {
		r := c.writableImage(q)
		if r.f["protected"] == true {
			reject(403, "Image %s is protected and cannot be deleted.", r.id)
		}
		r.remove()
		return 204, nil
	})
	return s
}

func needsContentType(q *call, want string) {
	if got := q.Header.Get("Content-Type"); got != want {
		reject(415, "Content-Type %s is not supported here.", got)
	}
}

func (c *Cloud) image(q *call) *record {
	r := c.get("images", q.args[0])
	if r == nil || !seesImage(q, r) {
		reject(404, "No image found with ID %s", q.args[0])
	}
	return r
}

func (c *Cloud) writableImage(q *call) *record {
	r := c.image(q)
	if !q.owns(r) {
		reject(403, "You are not authorized to complete modify_image action.")
	}
	return r
}

func (c *Cloud) listImages(q *call) (int, any) {
	visibility := q.Query.Get("visibility")
	records := keep(c.all("images"), func(r *record) bool {
		listed := visibility == "all" || visibility == r.f["visibility"] || visibility == "" && (r.f["visibility"] != "community" || r.project == q.caller.id)
		return listed && seesImage(q, r) && r.f["os_hidden"] == spells(q.Query.Get("os_hidden"), true) &&
			!slices.ContainsFunc(q.Query["tag"], func(tag string) bool { return !slices.Contains(list(r.f["tags"]), any(tag)) })
	})
	for name := range q.Query {
		if !slices.Contains([]string{"visibility", "os_hidden", "tag", "limit", "marker", "sort", "sort_key", "sort_dir", "member_status"}, name) {
			records = filterBy(q, records, name)
		}
	}
	if !q.Query.Has("limit") {
		q.Query = cloneQuery(q.Query)
		q.Query.Set("limit", "25")
	}
	page, next := c.page(q, afterMarker(q, records, c.get("images", q.Query.Get("marker")), newestFirst, 400))
	body := object{"images": each(page, c.tables["images"].view), "first": "/v2/images", "schema": "/v2/schemas/images"}
	if next != "" {
		body["next"] = next
	}
	return 200, body
}

func (c *Cloud) patchImage(q *call) (int, any) {
	needsContentType(q, "application/openstack-images-v2.1-json-patch")
	var changes []object
	q.decode(&changes)
	r := c.writableImage(q)
	image := maps.Clone(r.f)
	for _, change := range changes {
		op := str(change["op"])
		pointer, rooted := strings.CutPrefix(str(change["path"]), "/")
		name := strings.NewReplacer("~1", "/", "~0", "~").Replace(pointer)
		_, own := imageFields()[name]
		switch {
		case !rooted || strings.Contains(pointer, "/") || oneOf("add", "replace", "remove")(op) != "":
			reject(400, "Invalid operation or JSON pointer for this resource: %s %v", op, change["path"])
		case op != "add" && !has(image, name):
			reject(409, "Property %s does not exist.", name)
		case op == "remove" && own:
			reject(403, "Property %s may not be removed.", name)
		case op == "remove":
			delete(image, name)
		case (name == "disk_format" || name == "container_format") && image["status"] != "queued":
			reject(403, "Attribute %s can be only replaced for a queued image.", name)
		default:
			checkImageField(q, name, change["value"], put)
			image[name] = change["value"]
		}
	}
	r.f = image
	r.set(object{"tags": tagSet(list(image["tags"]))})
	return 200, r.f
}
