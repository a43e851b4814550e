// Package swift has the kinds of OpenStack's object storage service.
package swift

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Container is the spec of a Swift container.
type Container struct {
	Name          *string           `json:"name" spec:"fixed,opaque" doc:"The name in OpenStack, which cannot change. Default: metadata.name."`
	Read          []string          `json:"read" spec:"always,opaque" doc:"Who may read its objects besides the project: PROJECT_ID:USER_ID, with * for any; a role's name; .r:* for everyone; .rlistings to let those list it too."`
	Write         []string          `json:"write" spec:"always,opaque" doc:"Who may add and delete objects besides the project: PROJECT_ID:USER_ID, with * for any, or a role's name."`
	Versioning    bool              `json:"versioning" spec:"always" emptied:"write true, or false to stop keeping old versions" doc:"Whether an object that is overwritten or deleted is kept as an old version."`
	Quota         *ContainerQuota   `json:"quota" spec:"always" emptied:"give bytes or objects, or leave the key out for no limit" doc:"Limits on what it holds."`
	StoragePolicy string            `json:"storagePolicy" spec:"immutable" usual:"Policy-0,default-placement" doc:"How its objects are stored. Default: the cloud's."`
	Metadata      map[string]string `json:"metadata" spec:"additive,opaque" doc:"Free entries, with keys in lower case, such as web-index. Those that others add stay. The key osgitops holds the ownership marker."`
}

// ContainerQuota limits a container. Swift refuses an upload that would exceed it.
type ContainerQuota struct {
	Bytes   *int64 `json:"bytes" spec:"always" min:"0" emptied:"write a number, or leave the key out for no limit" doc:"The most bytes in all."`
	Objects *int64 `json:"objects" spec:"always" min:"0" emptied:"write a number, or leave the key out for no limit" doc:"The most objects."`
}

// ContainerKind defines Container.
func ContainerKind() rest.Kind {
	return rest.Define(client.ObjectStore, resource.Def[*Container]{
		Doc:      "A bucket for objects. It is never deleted or replaced while it holds any, or old versions of any.",
		Loss:     resource.Loss{Reason: "a new container lacks the keys and settings that others gave the old one", Data: true},
		OnDemand: true, Contained: true, ReusesIDs: true,
		Duration: time.Second,
		Attributes: []resource.Attribute{{
			Name: "url", Doc: "Its address, at the endpoint that osgitops uses.", Example: "https://swift.example.org/v1/AUTH_0123/backups",
			Read: func(of resource.Subject) (any, error) { return of.Object.Outputs["url"], nil },
		}},
		Outputs:   (*Container).outputs,
		Links:     func(c *Container, _ *resource.Index) []resource.Link { return rest.HoldsName(c.Name) },
		Preflight: (*Container).preflight,
		Summary:   (*Container).summary,
	}, rest.Driver{
		List: listContainers, Get: getContainer, Poll: pollContainers, Choices: choices(),
		Create: createContainer, Update: updateContainer, Delete: deleteContainer,
	})
}

// The limits of a Swift that its operator has not changed, in bytes.
const (
	maxName  = 256
	maxValue = 256
)

// entryKey is what survives as the end of a header's name, whatever a proxy does to case and underscores.
var entryKey = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,127}$`)

// isFreeKey reports whether an entry belongs in Metadata. The others have fields of their own, or are the secrets that sign temporary URLs.
func isFreeKey(key string) bool {
	return !slices.Contains([]string{rest.MarkerKey, quotaBytesKey, quotaObjectsKey}, key) && !strings.HasPrefix(key, "temp-url-key")
}

var _ resource.Normalizer = (*Container)(nil)
var _ resource.Validator = (*Container)(nil)

// Normalize implements resource.Normalizer.
func (c *Container) Normalize() {
	normalizeACL(c.Read)
	normalizeACL(c.Write)
	if c.Quota != nil && *c.Quota == (ContainerQuota{}) {
		c.Quota = nil
	}
}

// Validate implements resource.Validator.
func (c *Container) Validate(errs *resource.FieldErrors) {
	if c.Name != nil && (!isAddressable(*c.Name) || len(*c.Name) > maxName || strings.ContainsFunc(*c.Name, unicode.IsControl)) {
		errs.Add("name", "name %q is not valid: use 1 to %d bytes with no slash or control character, other than . and ..", *c.Name, maxName)
	}
	if c.StoragePolicy != "" && !fitsHeader(c.StoragePolicy) {
		errs.Add("storagePolicy", "storagePolicy %q has a control character or an outer space; remove that", c.StoragePolicy)
	}
	validateACL(errs, "read", c.Read)
	validateACL(errs, "write", c.Write)
	for _, key := range slices.Sorted(maps.Keys(c.Metadata)) {
		switch path, value := "metadata."+key, c.Metadata[key]; {
		case resource.IsPlaceholder(key):
		case !entryKey.MatchString(key):
			errs.Add(path, "metadata: the key %q is not valid: use 1 to 128 lower-case letters, digits, dots and dashes", key)
		case !isFreeKey(key):
			errs.Add(path, "metadata: the key %q is reserved; choose another", key)
		case !resource.IsPlaceholder(value) && (!fitsHeader(value) || len(value) > maxValue):
			errs.Add(path, "metadata: the value of %q is not valid: use 1 to %d bytes on one line, with no outer space", key, maxValue)
		}
	}
}

// isAddressable reports whether a name can be one segment of a URL.
func isAddressable(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

// fitsHeader reports whether a text comes back from a header as it was sent.
func fitsHeader(text string) bool {
	return text != "" && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func (c *Container) outputs() resource.Values {
	if c.Name == nil {
		return resource.Values{"id": ""}
	}
	return resource.Values{"id": *c.Name}
}

// preflight asks for the features that the step would begin to use. A Swift that lacks one takes its headers and does nothing.
func (c *Container) preflight(change resource.Change[*Container], view resource.View) error {
	if !isAddressable(*c.Name) {
		return fmt.Errorf("%q cannot be a container's name; set name", *c.Name)
	}
	have := cmp.Or(change.Have, &Container{})
	var features []string
	if c.Versioning && !have.Versioning {
		features = append(features, versioningFeature)
	}
	if c.Quota != nil && have.Quota == nil {
		features = append(features, quotaFeature)
	}
	err := view.CheckChoice(featureList, features...)
	if err != nil || !change.New {
		return err
	}
	return view.CheckChoice(policyList, c.StoragePolicy)
}

func (c *Container) summary() string {
	var words []string
	switch {
	case slices.Contains(c.Read, anyReferrer), slices.Contains(c.Read, anyUser):
		words = append(words, "public")
	case len(c.Read) > 0, len(c.Write) > 0:
		words = append(words, "shared")
	default:
		words = append(words, "private")
	}
	if c.Versioning {
		words = append(words, "versioned")
	}
	return strings.Join(words, ", ")
}
