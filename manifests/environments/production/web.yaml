apiVersion: osgitops/v2
kind: MachineGroup
metadata: {name: web}
spec:
  replicas: 3
  antiAffinity: soft
  template:
    flavor: m1.small
