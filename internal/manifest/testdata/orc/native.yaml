# What each manifest in orc.yaml means.
apiVersion: osgitops/v1
kind: Network
metadata: {name: outer}
spec:
  external: true
  mtu: 1400
  tags: [a]
---
apiVersion: osgitops/v1
kind: Network
metadata: {name: inner}
spec:
  name: Inner network
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: v4}
spec:
  network: inner
  cidr: 10.0.0.0/24
  gateway: 10.0.0.9
  router: edge
  dnsNameservers: [192.0.2.53]
  dnsPublishFixedIP: true
---
apiVersion: osgitops/v1
kind: AddressScope
metadata: {name: corporate}
spec:
  name: Corporate
  ipVersion: 6
  shared: true
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: v6}
spec:
  network: inner
  cidr: 2001:db8::/64
  ipv6: {addressMode: slaac, raMode: slaac}
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: closed}
spec:
  network: outer
  cidr: 10.1.0.0/24
  gateway: none
---
apiVersion: osgitops/v1
kind: Router
metadata: {name: edge}
spec:
  externalNetwork: outer
---
apiVersion: osgitops/v1
kind: RouterInterface
metadata: {name: edge-v6}
spec:
  router: edge
  subnet: v6
---
apiVersion: osgitops/v1
kind: SecurityGroup
metadata: {name: web}
spec:
  defaultEgress: false
  rules:
    - {ethertype: IPv4, protocol: tcp, ports: 80-81, remoteIPPrefix: 10.0.0.0/8}
    - {ethertype: IPv4, protocol: icmp, icmpType: 3, icmpCode: 4}
    - {ethertype: IPv4, protocol: icmp, icmpType: 8}
    - {direction: egress, ethertype: IPv6, protocol: udp}
---
apiVersion: osgitops/v1
kind: Port
metadata: {name: web}
spec:
  network: inner
  addresses: [{subnet: v4, ip: 10.0.0.5}]
  securityGroups: [web]
  portSecurityEnabled: true
  hostID: node-1
  adminStateUp: true
---
apiVersion: osgitops/v1
kind: Port
metadata: {name: bare}
spec:
  network: inner
  addresses: []
  securityGroups: []
  adminStateUp: true
---
apiVersion: osgitops/v1
kind: Trunk
metadata: {name: web}
spec:
  port: web
  subports: [{port: bare, segmentationID: 7}]
---
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: web}
spec:
  floatingNetwork: outer
  port: web
  fixedIP: 10.0.0.5
---
apiVersion: osgitops/v1
kind: Flavor
metadata: {name: tiny}
spec:
  ram: 512
  vcpus: 1
  extraSpecs: {'hw:cpu_policy': shared}
---
apiVersion: osgitops/v1
kind: Image
metadata: {name: base}
spec:
  content: {diskFormat: raw, download: {url: 'https://example.org/base.gz', decompress: gz}}
  minDisk: 1
  properties: {hw_cpu_cores: 2, hw_qemu_guest_agent: true, os_version: 22.10}
---
apiVersion: osgitops/v1
kind: KeyPair
metadata: {name: ops}
spec:
  publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
---
apiVersion: osgitops/v1
kind: ServerGroup
metadata: {name: apart}
spec:
  policy: anti-affinity
  maxServerPerHost: 2
---
apiVersion: osgitops/v1
kind: VolumeType
metadata: {name: fast}
spec:
  extraSpecs: {tier: ssd}
---
apiVersion: osgitops/v1
kind: Volume
metadata: {name: data}
spec:
  size: 1
  volumeType: fast
  image: base
  metadata: {use: data}
---
apiVersion: osgitops/v1
kind: Server
metadata: {name: web}
spec:
  image: base
  flavor: tiny
  keypair: ops
  ports: [web]
  volumes: [data]
  volumeDevices: [{volume: data, device: /dev/vdc}]
  metadata: {role: web}
  serverGroup: apart
  schedulerHints: {targetCell: one}
