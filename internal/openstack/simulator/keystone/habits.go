package keystone

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// LDAPDomain puts the domain named ldap into a large directory. Its users and groups cannot be written, and their listing is
// truncated unless it gives a name. As in any cloud with a driver for one domain, a listing with no domain_id has only the
// token's domain.
const LDAPDomain core.Habit = "the domain named ldap is in LDAP"

// CachesAssignments leaves a new assignment on the system out of the listing of all assignments, as Keystone's cache does for a while.
const CachesAssignments core.Habit = "new assignments on the system are not listed"
