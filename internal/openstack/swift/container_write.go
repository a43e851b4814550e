package swift

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

const markerHeader = entryPrefix + rest.MarkerKey

// createContainer looks before it writes, since a PUT on a container that exists succeeds and changes it, and the listing
// may not show one that is new. For the same reason the PUT carries no setting that could open or limit another's container.
func createContainer(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	c := w.Spec.(*Container)
	there, err := getContainer(ctx, s, *c.Name)
	switch {
	case err == nil && isSameResource(there.Marker, w.Marker):
		return there, nil
	case err == nil:
		return nil, nameIsTaken(*c.Name)
	case !client.IsNotFound(err):
		return nil, err
	}

	r := request(http.MethodPut, *c.Name)
	r.Header[markerHeader] = w.Marker.String()
	if c.StoragePolicy != "" {
		r.Header[policyHeader] = c.StoragePolicy
	}
	var existed bool
	err = s.Exchange(ctx, r, func(reply client.Reply) error {
		existed = reply.Status == http.StatusAccepted && !reply.Repeated
		return nil
	})
	if err != nil {
		return nil, err
	}
	if existed { // someone made it between the two calls
		undo := request(http.MethodPost, *c.Name)
		setHeader(undo, markerHeader, "")
		return nil, cmp.Or(s.Do(ctx, undo, nil), nameIsTaken(*c.Name))
	}
	return &resource.Object{ID: *c.Name, Spec: resource.Clone(c), Marker: w.Marker, State: resource.Busy}, nil
}

func isSameResource(found, wanted *resource.Marker) bool {
	return found != nil && found.Owner == wanted.Owner && found.Key.Name == wanted.Key.Name
}

func nameIsTaken(name string) error {
	return resource.Errorf(resource.Waiting, "a container %q exists that is not this manifest's; give this one another name, "+
		"or adopt that one once Swift lists it", name)
}

// updateContainer sends all the changes and the marker in one call, which Swift applies as a whole.
func updateContainer(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	want, have := w.Spec.(*Container), w.Object.Spec.(*Container)
	r := request(http.MethodPost, w.Object.ID)
	if w.Changes("read") {
		setHeader(r, readHeader, strings.Join(want.Read, ","))
	}
	if w.Changes("write") {
		setHeader(r, writeHeader, strings.Join(want.Write, ","))
	}
	if w.Changes("versioning") {
		setHeader(r, versioningHeader, strconv.FormatBool(want.Versioning))
	}
	if w.Changes("quota") {
		quota := cmp.Or(want.Quota, &ContainerQuota{})
		setHeader(r, entryPrefix+quotaBytesKey, limitText(quota.Bytes))
		setHeader(r, entryPrefix+quotaObjectsKey, limitText(quota.Objects))
	}
	entries := rest.DiffEntries(have.Metadata, want.Metadata)
	if w.WritesMarker() {
		entries = entries.Marked(w.Marker)
	}
	for _, key := range entries.Remove {
		setHeader(r, entryPrefix+key, "")
	}
	for key, value := range entries.Set {
		setHeader(r, entryPrefix+key, value)
	}
	return nil, s.Do(ctx, r, nil)
}

// setHeader gives a setting its value, or removes it. Swift has a header for that, as proxies may drop one that is empty.
func setHeader(r client.Request, name, value string) {
	if value == "" {
		r.Header["X-Remove-"+strings.TrimPrefix(name, "X-")] = "true"
	} else {
		r.Header[name] = value
	}
}

func limitText(n *int64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(*n, 10)
}

// deleteContainer leaves it to Swift to refuse if an object has arrived since the last look.
func deleteContainer(ctx context.Context, s *rest.Session, o *resource.Object) error {
	err := s.Do(ctx, request(http.MethodDelete, o.ID), nil)
	if client.Status(err) == http.StatusConflict {
		return resource.Errorf(resource.Waiting, "it is not empty: %w", err)
	}
	return err
}
