package manila

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Share is the spec of a Manila share.
type Share struct {
	Name             *string           `json:"name" api:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description      string            `json:"description" api:"description" spec:"always" max:"255" doc:"Free text."`
	Size             int               `json:"size" api:"size" spec:"required" min:"1" doc:"Its size in GiB. It grows in place, and cannot shrink."`
	Protocol         string            `json:"protocol" api:"share_proto" spec:"immutable" enum:"NFS,CIFS,CEPHFS,GLUSTERFS,HDFS,MAPRFS" default:"NFS" doc:"How clients mount it."`
	ShareType        *resource.Ref     `json:"shareType" api:"share_type" spec:"immutable" ref:"ShareType" doc:"Its class of storage. Default: the cloud's."`
	ShareNetwork     *resource.Ref     `json:"shareNetwork" api:"share_network_id" spec:"immutable" ref:"ShareNetwork" doc:"Where its server is, if its type gives each project one."`
	AvailabilityZone string            `json:"availabilityZone" api:"availability_zone" spec:"immutable" max:"255" usual:"nova" doc:"Manila's zone to make it in."`
	Access           []ShareAccess     `json:"access" spec:"always,set" doc:"Who may mount it. Nobody else may, so rules that others add are removed."`
	Metadata         map[string]string `json:"metadata" spec:"additive" doc:"Free entries. Those that others add stay. The key osgitops holds the ownership marker."`

	// Granted has the rules of an observed share as Manila keeps them.
	Granted []GrantedRule
	// ExportPaths are where an observed share can be mounted, the best first.
	ExportPaths []string
}

// ShareKind defines Share.
func ShareKind() rest.Kind {
	return shares().Define(resource.Def[*Share]{
		Doc:        "A file system that several machines can mount. Its deletion waits while it has snapshots or replicas, and never removes those.",
		Loss:       resource.Loss{Reason: "replacing a share erases its files", Data: true},
		OnDemand:   true,
		Duration:   3 * time.Second,
		Attributes: shareAttributes(),
		Outputs:    func(s *Share) resource.Values { return resource.Values{"size": s.Size} },
		Preflight:  (*Share).preflight,
		Health:     (*Share).health,
		Summary:    func(s *Share) string { return fmt.Sprintf("%d GiB, %s", s.Size, s.Protocol) },
	}, rest.Driver{List: listShares, Get: getShare, Poll: pollShares, Update: updateShare, Choices: []rest.ChoiceList{zones()}})
}

func shareAttributes() []resource.Attribute {
	const example = "10.0.0.10:/shares/example"
	first := func(of resource.Subject) (any, error) {
		paths := of.Object.Spec.(*Share).ExportPaths
		if len(paths) == 0 {
			return nil, nil
		}
		return paths[0], nil
	}
	all := func(of resource.Subject) (any, error) {
		var paths []any
		for _, path := range of.Object.Spec.(*Share).ExportPaths {
			paths = append(paths, path)
		}
		if len(paths) == 0 {
			return nil, nil
		}
		return paths, nil
	}
	return []resource.Attribute{
		{Name: "exportPath", Doc: "What to mount: the export location that Manila prefers.", Example: example, Read: first},
		{Name: "exportPaths", Doc: "All its export locations, the preferred ones first.", Example: []any{example}, Read: all},
	}
}

var _ resource.Normalizer = (*Share)(nil)
var _ resource.Validator = (*Share)(nil)

// Normalize implements resource.Normalizer.
func (s *Share) Normalize() { s.Access = oneClientEach(s.Access) }

// Validate implements resource.Validator.
func (s *Share) Validate(errs *resource.FieldErrors) {
	rest.ValidateEntries(errs, "metadata", s.Metadata, rest.MarkerKey)
	for _, key := range slices.Sorted(maps.Keys(s.Metadata)) {
		switch {
		case s.Metadata[key] == "":
			errs.Add("metadata."+key, "metadata: the value of %q is empty, which Manila refuses; give it one, or remove the entry", key)
		case isSchedulerEntry(key):
			errs.Add("metadata."+key, "metadata: keys that begin with two underscores are Manila's own; choose another than %q", key)
		}
	}
	validateLevels(errs, s.Access)
}

// isSchedulerEntry reports whether a key of metadata is one in which Manila keeps a scheduler hint.
func isSchedulerEntry(key string) bool { return strings.HasPrefix(key, "__") }

func (s *Share) preflight(change resource.Change[*Share], view resource.View) error {
	if !change.New {
		if s.Size < change.Have.Size {
			return fmt.Errorf("a share cannot shrink from %d GiB to %d; set size to %[1]d or more", change.Have.Size, s.Size)
		}
		return nil
	}
	class := resource.SpecOf[ShareType](s.ShareType)
	switch {
	case class != nil && class.NeedsNetwork && s.ShareNetwork == nil:
		return fmt.Errorf("share type %s needs a share network; set shareNetwork, or choose another type", s.ShareType)
	case class != nil && !class.NeedsNetwork && s.ShareNetwork != nil:
		return fmt.Errorf("share type %s takes no share network; leave shareNetwork out, or choose another type", s.ShareType)
	case change.Replaces():
		return view.CheckChoice(zoneList, s.AvailabilityZone)
	}
	return nil
}

func (s *Share) health(have *resource.Object) resource.Health {
	failed := failedRules(s.Access, have.Spec.(*Share).Granted)
	if len(failed) == 0 {
		return resource.Health{}
	}
	return resource.Health{Unfinished: "Manila could not apply the access rule for " + describeRules(failed)}
}
