apiVersion: osgitops/v1
kind: Router
metadata: {name: edge}
spec:
  description: The way out
  externalNetwork: public
  routes: [{destination: 192.0.2.0/24, nextHop: 10.10.0.9}]
---
apiVersion: osgitops/v1
kind: Network
metadata:
  name: web
  labels: {team: shop}
policy: {protect: true}
spec: {name: Web traffic, description: Größe, tags: [prod, web], mtu: 1400, adminStateUp: true, portSecurityEnabled: true}
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: web}
spec:
  network: web
  cidr: 10.10.0.0/24
  gateway: 10.10.0.1
  allocationPools: [{start: 10.10.0.100, end: 10.10.0.200}]
  enableDHCP: true
  dnsNameservers: [192.0.2.53, 192.0.2.54]
  hostRoutes: [{destination: 198.51.100.0/24, nextHop: 10.10.0.9}]
  router: edge
---
apiVersion: osgitops/v1
kind: Network
metadata: {name: storage}
policy: {onDelete: keep}
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: storage}
spec: {network: storage, cidr: 10.11.0.0/24, gateway: none}
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: storage-v6}
spec:
  network: storage
  cidr: 2001:db8:1::/64
  ipv6: {addressMode: slaac, raMode: slaac}
---
apiVersion: osgitops/v1
kind: Network
metadata: {name: backbone}
existing: {tags: [backbone]}
---
apiVersion: osgitops/v1
kind: RouterInterface
metadata: {name: backbone}
spec: {subnet: {existing: backbone}, router: edge}
---
apiVersion: osgitops/v1
kind: SecurityGroup
metadata: {name: web}
spec:
  description: Public web traffic, and SSH from the office
  rules:
    - {protocol: tcp, ports: [80, 443], description: web}
    - {protocol: tcp, ports: 22, remoteIPPrefix: [203.0.113.0/24, "2001:db8:2::/48"]}
    - {protocol: udp, ports: 60000-61000, ethertype: IPv6}
    - {protocol: icmp, icmpType: 0, icmpCode: 0}
    - {protocol: 112, remoteGroup: web}
---
apiVersion: osgitops/v1
kind: SecurityGroup
metadata: {name: db}
spec:
  stateful: true
  defaultEgress: false
  rules:
    - {protocol: tcp, ports: 5432, remoteGroup: web}
    - {direction: egress, protocol: udp, ports: 53, remoteIPPrefix: 192.0.2.53/32}
---
apiVersion: osgitops/v1
kind: Port
metadata: {name: web}
spec:
  addresses: [{subnet: web, ip: 10.10.0.10}]
  securityGroups: [web, default]
  allowedAddressPairs: [10.10.0.11, {ip: 10.10.1.0/24, mac: "02:00:00:00:00:02"}]
  macAddress: "02:00:00:00:00:01"
---
apiVersion: osgitops/v1
kind: Port
metadata: {name: backbone}
spec: {network: backbone, securityGroups: []}
---
apiVersion: osgitops/v1
kind: Port
metadata: {name: parent}
spec: {network: web}
---
apiVersion: osgitops/v1
kind: Port
metadata: {name: vlan}
spec: {network: storage, portSecurityEnabled: false, adminStateUp: false}
---
apiVersion: osgitops/v1
kind: Trunk
metadata: {name: parent}
spec:
  port: parent
  subports: [{port: vlan, segmentationID: 100}]
