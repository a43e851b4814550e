apiVersion: osgitops/v1
kind: Machine
metadata: {name: database}
spec:
  flavor: m1.small
  image: debian-12
  subnet: web
  securityGroups: [db]
  floatingIP: true
  rootVolume: {size: 2}
  volumes: [{name: data, size: 5}, {name: logs, size: 1}]
---
apiVersion: osgitops/v1
kind: Machine
metadata: {name: pet}
policy: {ignoreFields: [userData, flavor]}
spec: {flavor: m1.tiny, image: debian-12, subnet: web, userData: first}
---
apiVersion: osgitops/v1
kind: Volume
metadata: {name: archive}
policy: {protect: true}
spec: {size: 1}
---
apiVersion: osgitops/v1
kind: LoadBalancer
metadata: {name: inner}
spec: {subnet: web, vipAddress: 10.10.0.21, listeners: [{port: 5432, members: [{address: 10.10.0.55}]}]}
---
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: returned}
spec: {pool: spare}
---
apiVersion: osgitops/v1
kind: Volume
metadata: {name: released}
policy: {onDelete: keep}
spec: {size: 1}
