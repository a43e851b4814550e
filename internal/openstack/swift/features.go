package swift

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
)

// The lists of choices that Swift's description of itself gives.
const (
	featureList = "container feature"
	policyList  = "storage policy"
)

// The features are named as the fields that need them.
const (
	versioningFeature = "versioning"
	quotaFeature      = "quota"
)

func choices() []rest.ChoiceList {
	return []rest.ChoiceList{
		{Name: featureList, Service: client.ObjectStore, Attribute: "name", Entries: features},
		{Name: policyList, Service: client.ObjectStore, Attribute: "name", Entries: policies, Hidden: alwaysHidden},
	}
}

func describe(ctx context.Context, s *rest.Session) (info rest.Attributes, err error) {
	err = s.Describe(ctx, client.ObjectStore, "info", &info)
	return info, err
}

// features lists those of a container's fields that rest on a middleware which the cloud has.
func features(ctx context.Context, s *rest.Session) (entries []rest.Attributes, err error) {
	info, err := describe(ctx, s)
	for middleware, feature := range map[string]string{"object_versioning": versioningFeature, "container_quotas": quotaFeature} {
		if info[middleware] != nil {
			entries = append(entries, rest.Attributes{"name": json.RawMessage(strconv.Quote(feature))})
		}
	}
	return entries, err
}

func policies(ctx context.Context, s *rest.Session) ([]rest.Attributes, error) {
	info, err := describe(ctx, s)
	return rest.Get[[]rest.Attributes](rest.Get[rest.Attributes](info, "swift"), "policies"), err
}

// alwaysHidden explains an empty list of policies: every Swift has one, so its operator keeps them from us.
func alwaysHidden(context.Context, *rest.Session) (bool, error) { return true, nil }
