package kinds

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/glance/download"
	"github.com/osgitops/osgitops/internal/resource"
)

type imageDriver struct{}

func imageRequest(method, id string, body any) client.Request {
	return client.Request{Service: client.Image, Method: method, Path: "images/" + url.PathEscape(id), Body: body}
}

func imageObject(s *session, a attributes) *resource.Object {
	spec := &Image{Name: new(""), Properties: textEntries(a, isImageProperty)}
	a.decode(spec)
	if a.text("disk_format") != "" {
		spec.Content = &ImageContent{}
		a.decode(spec.Content)
	}
	o := &resource.Object{
		ID: a.text("id"), Name: a.text("name"), Spec: spec, Created: a.time("created_at"), Foreign: a.text("owner") != s.ProjectID,
		State: resource.Stalled, Status: a.text("status"), Facts: map[string]any{},
	}
	// Nova's snapshots and Cinder's uploads copy the properties of the image that they began as.
	if m := markerAmong(a, "Image"); m != nil && stampFits(m, o.ID) {
		o.Marker = m
	}
	switch o.Status {
	case "active":
		o.State = resource.Ready
	case "queued":
		if o.Marker != nil && !o.Foreign {
			o.Unfinished = "upload the image's data"
		}
	case "saving", "importing":
		o.State = resource.Busy
	case "killed":
		o.State = resource.Failed
	}
	for fact, name := range map[string]string{"size": "size", "virtualSize": "virtual_size"} {
		if size := attribute[int64](a, name); size > 0 {
			o.Facts[fact] = size
		}
	}
	if sum := a.text("os_hash_value"); sum != "" {
		o.Facts["hash"] = a.text("os_hash_algo") + ":" + sum
	}
	return o
}

func (imageDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := listIdentified(ctx, s, client.Request{Service: client.Image, Path: "images", Query: url.Values{"limit": {"1000"}}}, "images")
	// An admin is shown every project's images, whose names would then be in the way of lookups.
	return slices.DeleteFunc(eachObject(s, entries, imageObject), func(o *resource.Object) bool {
		return s.Admin && o.Foreign && o.Spec.(*Image).Visibility != "public"
	}), err
}

func (imageDriver) call(ctx context.Context, s *session, r client.Request) (*resource.Object, error) {
	var a attributes
	if err := s.Do(ctx, r, &a); err != nil {
		return nil, err
	}
	if a.text("id") == "" {
		return nil, resource.Errorf(resource.Uncertain, "Glance answered %s %s without the image", r.Method, r.Path)
	}
	return imageObject(s, a), nil
}

func (d imageDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	o, err := d.call(ctx, s, imageRequest(http.MethodGet, id, nil))
	if o != nil && strings.Contains(o.Status, "delete") { // an admin is shown deleted ones
		return nil, nil
	}
	return o, err
}

// create chooses the ID, so that the marker is stamped from the start. Protection follows the upload, which may yet fail.
func (d imageDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	spec, image, id := w.Spec.(*Image), body(w), randomUUID()
	delete(image, "protected")
	image["id"] = id
	if spec.Content != nil {
		maps.Copy(image, encodeStruct(reflect.ValueOf(*spec.Content), isSet))
	}
	for key, value := range diffEntries(nil, spec.Properties).marked(stampedWith(w.Marker, id)).set {
		image[key] = value
	}
	return d.call(ctx, s, client.Request{Service: client.Image, Method: http.MethodPost, Path: "images", Body: image})
}

func randomUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (d imageDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	if w.Object.Unfinished != "" && w.Marker != nil {
		return nil, d.upload(ctx, s, w)
	}
	var patch []map[string]any
	at := func(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
	attrs := body(w)
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		patch = append(patch, map[string]any{"op": "replace", "path": at(name), "value": attrs[name]})
	}
	properties := diffEntries(w.Object.Spec.(*Image).Properties, w.Spec.(*Image).Properties)
	if w.Remarks() {
		properties = properties.marked(stampedWith(w.Marker, w.Object.ID))
	}
	for _, key := range slices.Sorted(maps.Keys(properties.set)) {
		patch = append(patch, map[string]any{"op": "add", "path": at(key), "value": properties.set[key]})
	}
	for _, key := range properties.remove {
		patch = append(patch, map[string]any{"op": "remove", "path": at(key)})
	}
	if len(patch) == 0 {
		return nil, nil
	}
	r := imageRequest(http.MethodPatch, w.Object.ID, patch)
	r.ContentType = "application/openstack-images-v2.1-json-patch"
	return d.call(ctx, s, r)
}

// upload sends the data in chunks, and the last chunk only if the hash is right. Glance puts an image whose upload
// breaks off back in the queue, from where a later pass starts again.
func (d imageDriver) upload(ctx context.Context, s *session, w resource.Write) error {
	content := w.Spec.(*Image).Content
	if content == nil || content.Download == nil {
		return errors.New("the image has no data yet; give content.download")
	}
	source := download.Source{URL: content.Download.URL, Decompress: content.Download.Decompress}
	if hash := content.Download.Hash; hash != nil {
		source.Algorithm, source.Hash = hash.Algorithm, hash.Value
	}
	r := imageRequest(http.MethodPut, w.Object.ID, nil)
	r.Path, r.Stream = r.Path+"/file", source.Open
	err := s.Do(ctx, r, nil)
	if !errors.Is(err, download.ErrUnusable) || w.Marker.Adopted {
		return err
	}
	if failed := d.delete(ctx, s, w.Object); failed != nil && !client.IsNotFound(failed) {
		return resource.Errorf(resource.Terminal, "%w; the empty image could not be deleted: %s", err, failed.Error())
	}
	return resource.Errorf(resource.Terminal, "%w", err)
}

func (imageDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	if protected := o.Spec.(*Image).Protected; protected != nil && *protected {
		return resource.Errorf(resource.Waiting, "the image is protected in Glance; to let it go, run `openstack image set --unprotected %s`", o.ID)
	}
	return s.Do(ctx, imageRequest(http.MethodDelete, o.ID, nil), nil)
}
