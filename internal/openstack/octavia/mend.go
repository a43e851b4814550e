package octavia

import (
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Octavia takes an update of a listener or a pool whenever its balancer is ACTIVE, whatever the part's own status. The provider
// then writes the part again, and reports it ACTIVE. A part that this mends is Stalled, and its update is unfinished work.

// leftPending reports whether the OVN provider has finished a change without saying so of a part. It does that to a listener
// after each update of its monitor.
func leftPending(part, balancer rest.Attributes) bool {
	return part.Text("provisioning_status") == "PENDING_UPDATE" && provider(balancer.Text("provider")) == ovn
}

// mendablePool takes a pool in ERROR only if there is a sign that an update failed, and not its create. The OVN provider would
// call a pool ACTIVE that it never made.
func mendablePool(pool, balancer rest.Attributes) bool {
	used := len(pool.InUse("members", "healthmonitor_id", "session_persistence")) > 0
	return leftPending(pool, balancer) || pool.Text("provisioning_status") == "ERROR" && used
}

// mending is the Health of a kind whose objects an update can mend.
func mending[S any](_ *S, have *resource.Object) resource.Health {
	if have.State != resource.Stalled {
		return resource.Health{}
	}
	return resource.Health{Unfinished: "Octavia has left it as " + have.Status + ", so its settings are sent again"}
}

// keepAdminState adds the object's own admin_state_up to an update that does not change it. Without that, the OVN provider
// puts a pool in ERROR or leaves its listener pending, and forgets what the monitor found of a member.
func keepAdminState(body map[string]any, up *bool) {
	if _, changes := body["admin_state_up"]; !changes {
		body["admin_state_up"] = !rest.IsOff(up)
	}
}
