package octavia

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// With no habit, the providers "lab" and "ovn" only accept or refuse. These make them behave as amphora and OVN's real driver do.
const (
	// AmphoraKeepsPorts gives each balancer of provider "lab" a security group and two ports beside its VIP. They are the
	// administrator's, and the ports are bound to servers.
	AmphoraKeepsPorts core.Habit = "amphora keeps ports"
	// AmphoraDrains shows a member with weight 0 as DRAINING, and one that is switched off as OFFLINE.
	AmphoraDrains core.Habit = "amphora drains"

	// NoSecurityGroups is an Octavia from before 2025.1, whose balancers have no vip_sg_ids.
	NoSecurityGroups core.Habit = "octavia has no security groups"

	// OVNIsDefault chooses "ovn" for a balancer that names no provider and no flavor.
	OVNIsDefault core.Habit = "ovn is the default provider"
	// OVNHasMonitors accepts monitors of the types TCP and UDP-CONNECT.
	OVNHasMonitors core.Habit = "ovn has monitors"
	// OVNKeepsPorts leaves the VIP's port without an owner, and makes a port for the checks on each subnet with checked members.
	OVNKeepsPorts core.Habit = "ovn keeps ports"
	// OVNNeedsAdminState mishandles an update without admin_state_up. A pool goes to ERROR if the update has session_persistence,
	// and otherwise its listener stays PENDING_UPDATE. A member becomes NO_MONITOR.
	OVNNeedsAdminState core.Habit = "ovn needs admin_state_up"
	// OVNLeavesListenerPending leaves a listener PENDING_UPDATE after an update of its monitor.
	OVNLeavesListenerPending core.Habit = "ovn leaves the listener pending"
	// OVNFailsMembersLate stands for guests that never answer. A new member is ONLINE until its monitor has given up, then ERROR.
	OVNFailsMembersLate core.Habit = "ovn fails members late"
)
