# yaml-language-server: $schema=../.osgitops.schema.json
apiVersion: osgitops/v2
kind: Network
metadata: {name: starter}
---
apiVersion: osgitops/v2
kind: Subnet
metadata: {name: starter}
spec:
  network: starter
  cidr: 10.42.0.0/24
---
apiVersion: osgitops/v2
kind: SecurityGroup
metadata: {name: starter}
spec:
  description: Ping from anywhere, and SSH from the office
  rules:
    - {protocol: icmp}
    # This range is reserved for examples. Put your own in its place.
    - {protocol: tcp, ports: 22, remoteIPPrefix: 203.0.113.0/24}
