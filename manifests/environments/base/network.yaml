apiVersion: osgitops/v2
kind: Router
metadata: {name: site}
spec:
  externalNetwork: public
---
apiVersion: osgitops/v2
kind: Network
metadata: {name: site}
---
apiVersion: osgitops/v2
kind: Subnet
metadata: {name: site}
spec:
  network: site
  cidr: 10.40.0.0/24
  router: site
---
apiVersion: osgitops/v2
kind: SecurityGroup
metadata: {name: web}
spec:
  rules:
    - {protocol: tcp, ports: 80, remoteIPPrefix: 10.40.0.0/24}
