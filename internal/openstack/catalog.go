// Package openstack is the catalog of the primitive kinds. Each is defined in the package of its service.
package openstack

import (
	"github.com/osgitops/osgitops/internal/openstack/barbican"
	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/designate"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/keystone"
	"github.com/osgitops/osgitops/internal/openstack/manila"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/openstack/quota"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/openstack/swift"
	"github.com/osgitops/osgitops/internal/resource"
)

// kinds lists every primitive, in the order of the reference page. Steps of Def.Prepare run in this order too.
func kinds() []rest.Kind {
	return []rest.Kind{
		neutron.NetworkKind(),
		neutron.NetworkSegmentKind(),
		neutron.NetworkAccessKind(),
		neutron.SubnetKind(),
		neutron.SubnetPoolKind(),
		neutron.SubnetPoolAccessKind(),
		neutron.AddressScopeKind(),
		neutron.AddressScopeAccessKind(),
		neutron.RouterKind(),
		neutron.RouteKind(),
		neutron.RouterInterfaceKind(),
		neutron.SecurityGroupKind(),
		neutron.SecurityGroupRuleKind(),
		neutron.SecurityGroupAccessKind(),
		neutron.AddressGroupKind(),
		neutron.AddressGroupAccessKind(),
		neutron.QoSPolicyKind(),
		neutron.QoSPolicyAccessKind(),
		neutron.PortKind(),
		neutron.TrunkKind(),
		neutron.FloatingIPKind(),
		neutron.FloatingIPAssociationKind(),
		neutron.PortForwardingKind(),
		neutron.FloatingIPPoolKind(),

		nova.ServerKind(),
		nova.PortAttachmentKind(),
		nova.VolumeAttachmentKind(),
		nova.ServerGroupKind(),
		nova.KeyPairKind(),
		cinder.VolumeKind(),
		cinder.VolumeSnapshotKind(),
		cinder.VolumeBackupKind(),
		glance.ImageKind(),
		glance.ImageMemberKind(),
		glance.ImageAcceptanceKind(),
		nova.FlavorKind(),
		nova.FlavorAccessKind(),
		cinder.VolumeTypeKind(),
		cinder.VolumeTypeAccessKind(),

		manila.ShareKind(),
		manila.ShareNetworkKind(),
		manila.ShareTypeKind(),
		swift.ContainerKind(),

		octavia.LoadBalancerKind(),
		octavia.BalancerListenerKind(),
		octavia.BalancerRoutesKind(),
		octavia.BalancerPoolKind(),
		octavia.BalancerMonitorKind(),
		octavia.BalancerMemberKind(),
		octavia.LoadBalancerFlavorKind(),
		barbican.CertificateKind(),

		designate.ZoneKind(),
		designate.RecordKind(),
		designate.ReverseRecordKind(),

		keystone.ApplicationCredentialKind(),
		keystone.DomainKind(),
		keystone.ProjectKind(),
		keystone.UserKind(),
		keystone.GroupKind(),
		keystone.GroupMemberKind(),
		keystone.RoleKind(),
		keystone.RoleAssignmentKind(),
		keystone.ServiceKind(),
		keystone.EndpointKind(),

		quota.ComputeKind(),
		quota.NetworkKind(),
		quota.VolumeKind(),
		quota.LoadBalancerKind(),
		quota.DNSKind(),
		quota.ShareKind(),
		quota.UnifiedKind(),
		quota.RegisteredLimitKind(),
		nova.HostAggregateKind(),
	}
}

// Catalog returns the definitions of all primitives.
func Catalog() (catalog resource.Catalog) {
	for _, k := range kinds() {
		catalog = append(catalog, k.Kind)
	}
	return catalog
}

// Connect returns the cloud behind a client. Login must be called before its other methods.
func Connect(api *client.Client) resource.Cloud { return rest.Connect(api, kinds()) }
