package swift

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// The headers in which Swift shows and takes a container's settings.
const (
	readHeader       = "X-Container-Read"
	writeHeader      = "X-Container-Write"
	versioningHeader = "X-Versions-Enabled"
	policyHeader     = "X-Storage-Policy"
	countHeader      = "X-Container-Object-Count"
	entryPrefix      = "X-Container-Meta-"

	quotaBytesKey   = "quota-bytes"
	quotaObjectsKey = "quota-count"
)

var errNotSwift = errors.New("the reply is not Swift's; a proxy may have answered in its place")

func request(method, name string) client.Request {
	return client.Request{Service: client.ObjectStore, Method: method, Path: url.PathEscape(name), Header: map[string]string{}}
}

// listContainers makes a request for each container, as the account's listing has no markers, and counts that lag behind.
func listContainers(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	names, err := listNames(ctx, s)
	if err != nil {
		return nil, err
	}
	return readContainers(ctx, s, slices.DeleteFunc(names, func(name string) bool { return !isAddressable(name) }), false)
}

// listNames asks for pages until one is empty, since nothing else shows that a page was the last.
func listNames(ctx context.Context, s *rest.Session) (names []string, err error) {
	r := client.Request{Service: client.ObjectStore, AtRoot: true, Query: url.Values{"format": {"json"}}}
	for {
		page, err := readPage(ctx, s, r, "X-Account-Container-Count")
		if err != nil || len(page) == 0 {
			return names, err
		}
		if page[0] <= r.Query.Get("marker") {
			return nil, resource.Errorf(resource.Transient, "Swift's pages of containers never end")
		}
		names = append(names, page...)
		r.Query.Set("marker", page[len(page)-1])
	}
}

// readPage returns the names in one page of a listing. An empty reply counts only with the header that shows it to be Swift's.
func readPage(ctx context.Context, s *rest.Session, r client.Request, proof string) (names []string, err error) {
	err = s.Exchange(ctx, r, func(reply client.Reply) error {
		var entries []struct{ Name string }
		if reply.Header.Get(proof) == "" || reply.Status != http.StatusNoContent && json.Unmarshal(reply.Body, &entries) != nil {
			return errNotSwift
		}
		names = nil
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
		return nil
	})
	return names, err
}

func pollContainers(ctx context.Context, s *rest.Session, names []string) ([]*resource.Object, error) {
	return readContainers(ctx, s, names, true)
}

// readContainers leaves out those that are gone, which a listing may go on showing for a while.
func readContainers(ctx context.Context, s *rest.Session, names []string, newest bool) ([]*resource.Object, error) {
	return rest.ReadEach(ctx, names, func(ctx context.Context, name string) (*resource.Object, error) {
		return readContainer(ctx, s, name, newest)
	})
}

func getContainer(ctx context.Context, s *rest.Session, name string) (*resource.Object, error) {
	return readContainer(ctx, s, name, true)
}

// readContainer reads one container. With newest, Swift asks all of its copies, and not the first that answers.
func readContainer(ctx context.Context, s *rest.Session, name string, newest bool) (*resource.Object, error) {
	r := request(http.MethodHead, name)
	if newest {
		r.Header["X-Newest"] = "true"
	}
	var header http.Header
	err := s.Exchange(ctx, r, func(reply client.Reply) error {
		header = reply.Header
		if header.Get(countHeader) == "" {
			return errNotSwift
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	o := decodeContainer(name, header)
	address, err := s.URL(ctx, client.ObjectStore, r.Path)
	if err != nil {
		return nil, err
	}
	o.Outputs = resource.Values{"url": address}
	o.Occupied, err = readContents(ctx, s, name, header)
	if err != nil {
		return nil, err
	}
	return o, nil
}

func decodeContainer(name string, header http.Header) *resource.Object {
	c := &Container{
		Name: &name, Read: splitACL(header.Get(readHeader)), Write: splitACL(header.Get(writeHeader)),
		Versioning:    strings.EqualFold(header.Get(versioningHeader), "true"),
		Quota:         &ContainerQuota{Bytes: limit(header, quotaBytesKey), Objects: limit(header, quotaObjectsKey)},
		StoragePolicy: header.Get(policyHeader),
	}
	o := &resource.Object{ID: name, Name: name, Spec: c}
	if seconds, err := strconv.ParseFloat(header.Get("X-Timestamp"), 64); err == nil {
		o.Created = time.UnixMilli(int64(seconds * 1000)).UTC()
	}
	entries := rest.Attributes{}
	for field := range header {
		if key, isEntry := strings.CutPrefix(field, entryPrefix); isEntry {
			entries[strings.ToLower(key)], _ = json.Marshal(header.Get(field)) // any text can be encoded
		}
	}
	o.Marker = rest.MarkerAmong(entries, "Container")
	c.Metadata = rest.TextEntries(entries, func(key string) bool { return isFreeKey(key) && entryKey.MatchString(key) })
	for _, other := range []string{"X-Versions-Location", "X-History-Location", "X-Container-Sync-To", entryPrefix + "Temp-Url-Key"} {
		if header.Get(other) != "" {
			o.Unsupported = append(o.Unsupported, other)
		}
	}
	return o
}

// limit reads a quota. Swift does not enforce one that is no number.
func limit(header http.Header, key string) *int64 {
	n, err := strconv.ParseInt(header.Get(entryPrefix+key), 10, 64)
	if err != nil || n < 0 {
		return nil
	}
	return &n
}

// readContents says what keeps a container from being deleted, if anything does. Its count leaves out old versions.
func readContents(ctx context.Context, s *rest.Session, name string, header http.Header) (string, error) {
	const advice = "; osgitops never deletes those, so empty it first, or let it stay with policy.onDelete: keep"
	if header.Get(countHeader) != "0" {
		return "it holds objects" + advice, nil
	}
	if header.Get(versioningHeader) == "" { // it has never had versioning
		return "", nil
	}
	r := request(http.MethodGet, name)
	r.Query = url.Values{"format": {"json"}, "versions": {""}, "limit": {"1"}}
	versions, err := readPage(ctx, s, r, countHeader)
	if len(versions) > 0 {
		return "it holds old versions of objects" + advice, nil
	}
	return "", err
}
