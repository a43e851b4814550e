apiVersion: osgitops/v1
kind: Network
metadata: {name: bare}
---
apiVersion: osgitops/v1
kind: Machine
metadata: {name: heir}
spec: {flavor: m1.tiny, image: debian-12, subnet: web, floatingIP: 198.18.0.2}
