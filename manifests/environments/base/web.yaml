apiVersion: osgitops/v2
kind: MachineGroup
metadata: {name: web}
spec:
  replicas: 1
  template:
    flavor: m1.tiny
    image: debian-12
    subnet: site
    securityGroups: [web]
    userData: {file: web.cloud-config}
---
apiVersion: osgitops/v2
kind: LoadBalancer
metadata: {name: site}
spec:
  subnet: site
  floatingIP: true
  listeners:
    - port: 80
      members: [{machineGroup: web}]
