package glance

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

func images() rest.Collection[Image] {
	return rest.Collection[Image]{
		Service: rest.Service{
			Type: client.Image, Status: "status", Deleted: []string{"deleted", "pending_delete"}, // an admin is shown those
			Foreign: func(s *rest.Session, a rest.Attributes) bool { return a.Text("owner") != s.ProjectID },
		},
		Path: "images", Many: "images",
		Query:  func(*rest.Session) url.Values { return url.Values{"limit": {"1000"}} },
		States: map[resource.State][]string{resource.Ready: {"active"}, resource.Busy: {"saving", "uploading", "importing"}, resource.Failed: {"killed"}},
		Read:   readImage, ReadMore: placeImage, Unsupported: []string{"os_hidden"},
	}
}

func imageRequest(method, id string, body any) client.Request {
	return client.Request{Service: client.Image, Method: method, Path: images().At(id), Body: body}
}

func readImage(a rest.Attributes, spec *Image, o *resource.Object) {
	spec.Name = new(o.Name)
	spec.Properties = rest.TextEntries(a, isImageProperty)
	if a.Text("disk_format") != "" {
		spec.Content = &ImageContent{}
		a.Decode(spec.Content)
	}
	// Nova's snapshots and Cinder's uploads copy the properties of the image that they began as.
	if m := rest.MarkerAmong(a, "Image"); m != nil && rest.StampFits(m, o.ID) {
		o.Marker = m
	}
	o.Outputs = resource.Values{}
	for output, name := range map[string]string{"size": "size", "virtualSize": "virtual_size"} {
		if size := rest.Get[int64](a, name); size > 0 {
			o.Outputs[output] = size
		}
	}
	if sum := a.Text("os_hash_value"); sum != "" {
		o.Outputs["hash"] = a.Text("os_hash_algo") + ":" + sum
	}
	readReach(a, o)
	readProgress(a, o)
}

// createImage chooses the ID, so that the marker is stamped from the start. Protection follows the upload, which may yet fail.
func createImage(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	spec, image, id := w.Spec.(*Image), rest.Body(w), uuid.NewString()
	delete(image, "protected")
	image["id"] = id
	if spec.Project != nil {
		image["owner"], image[makerKey] = spec.Project.ID, wantedMaker(s, w)
	}
	if spec.Content != nil {
		maps.Copy(image, rest.Body(resource.Write{Spec: spec.Content}))
	}
	for key, value := range rest.DiffEntries(nil, spec.Properties).Marked(rest.Stamped(w.Marker, id)).Set {
		image[key] = value
	}
	return images().Post(ctx, s, w, image)
}

func updateImage(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if awaitsData(w.Object) && w.Marker != nil {
		return nil, fill(ctx, s, w)
	}
	var patch []map[string]any
	at := func(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
	attrs := rest.Body(w)
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		patch = append(patch, map[string]any{"op": "replace", "path": at(name), "value": attrs[name]})
	}
	properties := rest.DiffEntries(w.Object.Spec.(*Image).Properties, w.Spec.(*Image).Properties)
	if w.WritesMarker() {
		properties = properties.Marked(rest.Stamped(w.Marker, w.Object.ID))
	}
	for _, key := range slices.Sorted(maps.Keys(properties.Set)) {
		patch = append(patch, map[string]any{"op": "add", "path": at(key), "value": properties.Set[key]})
	}
	for _, key := range properties.Remove {
		patch = append(patch, map[string]any{"op": "remove", "path": at(key)})
	}
	switch maker := wantedMaker(s, w); maker {
	case w.Object.Spec.(*Image).maker:
	case "":
		patch = append(patch, map[string]any{"op": "remove", "path": at(makerKey)})
	default:
		patch = append(patch, map[string]any{"op": "add", "path": at(makerKey), "value": maker})
	}
	if len(patch) == 0 {
		return nil, nil
	}
	r := imageRequest(http.MethodPatch, w.Object.ID, patch)
	r.ContentType = "application/openstack-images-v2.1-json-patch"
	return images().Call(ctx, s, r)
}

func deleteImage(ctx context.Context, s *rest.Session, o *resource.Object) error {
	if protected := o.Spec.(*Image).Protected; protected != nil && *protected {
		return resource.Errorf(resource.Waiting, "the image is protected in Glance; to let it go, run `openstack image set --unprotected %s`", o.ID)
	}
	return images().Delete(ctx, s, o)
}

func imageMembers(method, id string, body any) client.Request {
	r := imageRequest(method, id, body)
	r.Path += "/members"
	return r
}

// readMembers gives the projects that an image is shared with. Glance has members only for that visibility.
func readMembers(ctx context.Context, s *rest.Session, old resource.Write) (map[string]string, error) {
	entries := map[string]string{}
	if old.Object.Spec.(*Image).Visibility != "shared" {
		return entries, nil
	}
	err := rest.ReadProjects(ctx, s, imageMembers(http.MethodGet, old.Object.ID, nil), "members", "member_id", entries)
	return entries, err
}

// grantMembers shares the new image. Each project can use it at once, and sees it in listings once it has accepted it.
func grantMembers(ctx context.Context, s *rest.Session, replacement *resource.Object, entries map[string]string) error {
	if replacement.Spec.(*Image).Visibility != "shared" {
		return nil
	}
	for _, project := range rest.NamesUnder(entries, rest.CarryoverProject) {
		err := rest.SendGrant(ctx, s, imageMembers(http.MethodPost, replacement.ID, map[string]string{"member": project}))
		if err != nil {
			return err
		}
	}
	return nil
}
