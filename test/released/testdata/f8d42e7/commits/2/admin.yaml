apiVersion: osgitops/v1
kind: Flavor
metadata: {name: scratch}
cloud: admin
spec: {vcpus: 2, ram: 1024, disk: 5, ephemeral: 2, swap: 128, extraSpecs: {"hw:cpu_policy": shared}}
---
apiVersion: osgitops/v1
kind: Flavor
metadata: {name: private}
cloud: admin
spec: {id: private-1, vcpus: 1, ram: 512, isPublic: false}
---
apiVersion: osgitops/v1
kind: VolumeType
metadata: {name: fast}
cloud: admin
spec: {description: On flash, extraSpecs: {tier: flash}}
---
apiVersion: osgitops/v1
kind: Network
metadata: {name: provider}
cloud: admin
spec: {shared: true}
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: provider}
cloud: admin
spec: {network: provider, cidr: 10.50.0.0/24}
---
apiVersion: osgitops/v1
kind: Machine
metadata: {name: builder}
cloud: admin
spec:
  flavor: scratch
  image: debian-12
  subnet: provider
  localDisks: [{name: tmp, size: 1}]
  volumes: [{name: cache, size: 1, volumeType: fast}]
---
# Only an admin can ask for an address that the project lacks. It is then owned, and not borrowed.
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: by-number}
cloud: admin
spec: {floatingIP: 198.18.0.210}
