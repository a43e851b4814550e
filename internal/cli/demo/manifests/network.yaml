apiVersion: osgitops/v1
kind: Router
metadata: {name: shop}
spec:
  externalNetwork: public
---
apiVersion: osgitops/v1
kind: Network
metadata: {name: shop}
---
apiVersion: osgitops/v1
kind: Subnet
metadata: {name: shop}
spec:
  network: shop
  cidr: 10.20.0.0/24
  router: shop
---
apiVersion: osgitops/v1
kind: SecurityGroup
metadata: {name: web}
spec:
  rules:
    - {protocol: tcp, ports: 443}
