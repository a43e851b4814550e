apiVersion: osgitops/v1
kind: Network
metadata: {name: legacy}
policy: {adopt: true}
spec: {tags: [ours]}
---
apiVersion: osgitops/v1
kind: Volume
metadata: {name: legacy}
policy: {adopt: if-fits, onDelete: keep}
spec: {size: 3}
---
apiVersion: osgitops/v1
kind: Server
metadata: {name: legacy}
policy: {adopt: true}
spec:
  flavor: m1.tiny
  image: debian-12
  ports: [{port: {existing: legacy}}]
  userData: "#cloud-config\n"
---
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: legacy}
policy: {adopt: 00000000-0000-4000-8000-000000000204}
