apiVersion: osgitops/v2
kind: MachineGroup
metadata: {name: web}
spec:
  replicas: 2
  template:
    flavor: m1.tiny
    image: debian-12
    subnet: shop
    securityGroups: [web]
---
apiVersion: osgitops/v2
kind: LoadBalancer
metadata: {name: shop}
spec:
  subnet: shop
  floatingIP: true
  listeners:
    - port: 443
      members: [{machineGroup: web}]
