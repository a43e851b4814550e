package nova

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// SoftDeletes keeps a deleted server as SOFT_DELETED, with its ports and volumes, as reclaim_instance_interval does.
// Only forceDelete removes it, and restore brings it back. It uses no quota, and only a listing with changes-since has it.
const SoftDeletes core.Habit = "nova soft-deletes servers"

// ForbidsForceDelete keeps the action forceDelete for administrators, as a cloud's policy can.
const ForbidsForceDelete core.Habit = "nova forbids forceDelete"

// AttachesWithinZones refuses a volume from another zone than the server's, as cross_az_attach = False does.
const AttachesWithinZones core.Habit = "nova attaches volumes within zones"

// HasThreeZones adds the zones az1 and az2 to nova.
const HasThreeZones core.Habit = "nova has three zones"

// GuaranteesBandwidth makes a port ask for resources if its QoS policy, or its network's, has a minimum bandwidth, as Neutron
// does on a physical network. A new server can then have the port only from microversion 2.72.
const GuaranteesBandwidth core.Habit = "ports ask nova for bandwidth"

// HasUnifiedLimits takes the limits from Keystone. Those that a test has set count as registered, and so does the one for
// servers. The others show as 0 and are not enforced, as from 2025.1 on.
const HasUnifiedLimits core.Habit = "nova has unified limits"
