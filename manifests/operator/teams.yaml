# A cloud's teams. One more entry onboards a team, and taking it out removes the team once its project is empty.
# Apply this with an admin's credentials and a --secret-key-file. A new user's first password is printed by:
#
#   osgitops secret manifests/operator sandbox-dev password --owner OWNER --secret-key-file FILE
apiVersion: osgitops/v2
kind: Values
metadata: {name: cloud}
spec:
  teams:
    storefront:
      users: [storefront-dev, storefront-ops]
      cidr: 10.1.0.0/24
      instances: 20
    analytics:
      users: [analytics-dev]
      cidr: 10.2.0.0/24
      instances: 10
      flavor: {vcpus: 4, ram: 16384, disk: 40}
    sandbox:
      users: [sandbox-dev]
      cidr: 10.3.0.0/24
      instances: 1
---
apiVersion: osgitops/v2
kind: Stack
forEach: ${{ Values.cloud.teams }}
metadata:
  name: ${{ each.key }}
policy:
  renamedFrom: ${{ each.value.?renamedFrom.orValue(null) }}
spec:
  module: team
  params: ${{ each.value }}
