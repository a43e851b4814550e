# FloatingIP/returned is gone, so its pool retains the address. Volume/released is gone, and stays without an owner.
apiVersion: osgitops/v1
kind: Machine
metadata: {name: db}
policy: {renamedFrom: database}
spec:
  flavor: m1.small
  image: debian-12
  subnet: web
  securityGroups: [db]
  floatingIP: true
  rootVolume: {size: 2}
  volumes: [{name: data, size: 5}, {name: logs, size: 1}]
---
# Both ignored fields now differ from the server.
apiVersion: osgitops/v1
kind: Machine
metadata: {name: pet}
policy: {ignoreFields: [userData, flavor]}
spec: {flavor: m1.small, image: debian-12, subnet: web, userData: second}
---
# It is still protected, though the field is gone.
apiVersion: osgitops/v1
kind: Volume
metadata: {name: archive}
spec: {size: 1}
---
apiVersion: osgitops/v1
kind: LoadBalancer
metadata: {name: inner}
spec: {subnet: web, vipAddress: 10.10.0.21, listeners: [{port: 5432, members: [{address: 10.10.0.55}]}]}
