apiVersion: osgitops/v2
kind: Router
metadata: {name: shop}
spec:
  externalNetwork: public
---
apiVersion: osgitops/v2
kind: Network
metadata: {name: shop}
---
apiVersion: osgitops/v2
kind: Subnet
metadata: {name: shop}
spec:
  network: shop
  cidr: 10.20.0.0/24
  router: shop
---
apiVersion: osgitops/v2
kind: SecurityGroup
metadata: {name: web}
spec:
  rules:
    - {protocol: tcp, ports: 443}
