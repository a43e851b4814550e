apiVersion: osgitops/v1
kind: Cluster
metadata: {name: k8s}
spec:
  cidr: 10.30.0.0/24
  tags: [k8s]
  securityGroups:
    workerRules: [{protocol: tcp, ports: 9100, remoteRole: controlPlane}]
  api:
    additionalPorts: [9345]
    allowedCIDRs: [203.0.113.0/24]
  bastion: {flavor: m1.tiny, image: debian-12}
---
apiVersion: osgitops/v1
kind: MachineGroup
metadata: {name: control}
spec:
  template: {cluster: k8s, role: controlPlane, flavor: m1.small, image: debian-12}
---
apiVersion: osgitops/v1
kind: Machine
metadata: {name: worker}
spec: {cluster: k8s, flavor: m1.small, image: debian-12}
