apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Network
metadata: {name: outer}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    external: true
    mtu: 1400
    tags: [a]
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Network
metadata: {name: inner}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    name: Inner network
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Subnet
metadata: {name: v4}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    networkRef: inner
    ipVersion: 4
    cidr: 10.0.0.0/24
    gateway: {type: IP, ip: 10.0.0.9}
    routerRef: edge
    dnsNameservers: [192.0.2.53]
    dnsPublishFixedIP: true
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: AddressScope
metadata: {name: corporate}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    name: Corporate
    ipVersion: 6
    shared: true
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Subnet
metadata: {name: v6}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    networkRef: inner
    ipVersion: 6
    cidr: 2001:db8::/64
    gateway: {type: Automatic}
    ipv6: {addressMode: slaac, raMode: slaac}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Subnet
metadata: {name: closed}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    networkRef: outer
    ipVersion: 4
    cidr: 10.1.0.0/24
    gateway: {type: None}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Router
metadata: {name: edge}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    externalGateways: [{networkRef: outer}]
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: RouterInterface
metadata: {name: edge-v6}
spec:
  type: Subnet
  routerRef: edge
  subnetRef: v6
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: SecurityGroup
metadata: {name: web}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    rules:
      - {direction: ingress, ethertype: IPv4, protocol: tcp, portRange: {min: 80, max: 81}, remoteIPPrefix: 10.0.0.0/8}
      - {direction: ingress, ethertype: IPv4, protocol: icmp, portRange: {min: 3, max: 4}}
      - {direction: ingress, ethertype: IPv4, protocol: icmp, portRange: {min: 8, max: 0}}
      - {direction: egress, ethertype: IPv6, protocol: udp, portRange: {min: 0, max: 0}}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Port
metadata: {name: web}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    networkRef: inner
    addresses: [{subnetRef: v4, ip: 10.0.0.5}]
    securityGroupRefs: [web]
    portSecurity: Enabled
    hostID: {id: node-1}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Port
metadata: {name: bare}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    networkRef: inner
    portSecurity: Inherit
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Trunk
metadata: {name: web}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    portRef: web
    subports: [{portRef: bare, segmentationID: 7, segmentationType: vlan}]
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: FloatingIP
metadata: {name: web}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    floatingNetworkRef: outer
    portRef: web
    fixedIP: 10.0.0.5
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Flavor
metadata: {name: tiny}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    ram: 512
    vcpus: 1
    disk: 0
    extraSpecs: [{name: 'hw:cpu_policy', value: shared}]
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Image
metadata: {name: base}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    content: {diskFormat: raw, download: {url: 'https://example.org/base.gz', decompress: gz}}
    properties:
      minDiskGB: 1
      hardware: {cpuCores: 2, qemuGuestAgent: true}
      operatingSystem: {version: '22.10'}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: KeyPair
metadata: {name: ops}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: ServerGroup
metadata: {name: apart}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    policy: anti-affinity
    rules: {maxServerPerHost: 2}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: VolumeType
metadata: {name: fast}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    extraSpecs: [{name: tier, value: ssd}]
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Volume
metadata: {name: data}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    size: 1
    volumeTypeRef: fast
    imageRef: base
    metadata: [{name: use, value: data}]
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Server
metadata: {name: web}
spec:
  cloudCredentialsRef: {cloudName: openstack, secretName: clouds}
  resource:
    imageRef: base
    flavorRef: tiny
    keypairRef: ops
    ports: [{portRef: web}]
    volumes: [{volumeRef: data, device: /dev/vdc}]
    metadata: [{key: role, value: web}]
    schedulerHints: {serverGroupRef: apart, targetCell: one}
