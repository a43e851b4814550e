// Package kinds has one file for each primitive: its spec, and how to list, create, update and delete it.
// A driver may assume that a spec has passed resource.Check, and that the references in a write are filled in.
package kinds

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// kind is a definition with its driver. Virtual kinds have none.
type kind struct {
	resource.Kind
	driver driver
}

// driver does for one kind what resource.Cloud describes.
type driver interface {
	list(ctx context.Context, s *session) ([]*resource.Object, error)
	get(ctx context.Context, s *session, id string) (*resource.Object, error)
	create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error)
	update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error)
	delete(ctx context.Context, s *session, o *resource.Object) error
}

// bulkDriver makes several objects of one batch in one call.
type bulkDriver interface {
	createAll(ctx context.Context, s *session, writes []resource.Write) ([]*resource.Object, error)
}

// pollDriver reads several objects more cheaply than a whole listing does. It may return others too.
type pollDriver interface {
	poll(ctx context.Context, s *session, ids []string) ([]*resource.Object, error)
}

func all() []kind {
	return []kind{
		networkKind(), subnetKind(), routerKind(), routeKind(), routerInterfaceKind(), securityGroupKind(), securityGroupRuleKind(),
		portKind(), trunkKind(), floatingIPKind(), floatingIPAssociationKind(), floatingIPPoolKind(),

		serverKind(), portAttachmentKind(), volumeAttachmentKind(), serverGroupKind(), keyPairKind(),
		volumeKind(), volumeSnapshotKind(), imageKind(), flavorKind(), volumeTypeKind(),

		loadBalancerKind(), balancerListenerKind(), balancerPoolKind(), balancerMonitorKind(), balancerMemberKind(),
		loadBalancerFlavorKind(),

		projectKind(), computeZoneKind(), volumeZoneKind(), networkZoneKind(), loadBalancerZoneKind(), loadBalancerProviderKind(),
	}
}

// specBehind returns the spec of what a reference names, or nil if that is not known.
func specBehind[S any](ref *resource.Ref) *S {
	if ref == nil || ref.Object == nil {
		return nil
	}
	spec, _ := ref.Object.Spec.(*S)
	return spec
}

// anyNameOffered is the Offered of kinds whose plain names need no manifest.
func anyNameOffered(string) bool { return true }

// Catalog returns the definitions of all primitives.
func Catalog() resource.Catalog {
	var catalog resource.Catalog
	for _, k := range all() {
		catalog = append(catalog, &k.Kind)
	}
	return catalog
}

// claimOn is a claim on what the values name together, or none while one of them is unknown.
func claimOn(values ...string) []string {
	if slices.Contains(values, "") {
		return nil
	}
	return []string{strings.Join(values, " ")}
}

// entryPath is the place of a list's entry, for a resource.FieldError.
func entryPath(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

// isOff reports whether a switch is set, and set to false.
func isOff(setting *bool) bool { return setting != nil && !*setting }

// alreadyExists tells the 409 for something that exists from one that passes, such as that for a busy load balancer.
func alreadyExists(err error) bool {
	return client.Status(err) == http.StatusConflict && resource.ClassOf(err) != resource.Transient
}

// checkUsualLimit refuses a replacement that has more entries in a field than OpenStack takes by default. The old object
// may show that this cloud takes more.
func checkUsualLimit(field string, want, have, usual int) error {
	if want <= max(usual, have) {
		return nil
	}
	return fmt.Errorf("%s has %d entries, and most clouds take %d; remove some, or add them in a commit that replaces nothing", field, want, usual)
}
